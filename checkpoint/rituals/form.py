"""What the form asks in each ritual."""

import re

from checkpoint.model import Json, Purpose
from checkpoint.tools.forms import TEXT, FormField, form_of, list_of
from checkpoint.tools.own import Decide, Write
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import ToolCall
from checkpoint.window import tokens

_SHORTEST_NOTES = 10  # tokens
_MARKUP = re.compile(r"(?:```\w*\s*)?(?:\{|\[\s*\{|<\|?(?:tool_call|function)|\[TOOL_CALLS)")


def form_for(purpose: Purpose, known: list[str], offered: str = "") -> Form:
    """`known` are the IDs that the instruction shows; the model can name no others. `offered` is an unfinished task."""
    reference: Json = {"type": "string", "enum": known}
    fields = {}
    if offered:  # first, so that the entries go to that task's workpaper
        fields["continues"] = FormField({"type": "string", "enum": ["no", "yes"]}, lambda item: _join(item, offered))
    # A small model that quotes first lists every message, and one that has to give a reason makes one up.
    optional = "why lasting protects forbids requires" + " replaces" * bool(known)
    fields["decisions"] = FormField(
        list_of(Decide, 10, "subject value quote", optional, replaces=reference), _decide, True
    )
    # One open question, after the decisions: a small model fills any list, and takes a status for the value.
    fields["undecided"] = FormField({**TEXT, "type": ["string", "null"]}, _leave_open, True)
    if purpose in ("capture", "soft") and known:
        conflicts = list_of(Write, 2, "how decision", decision=reference)
        fields["conflicts"] = FormField(conflicts, lambda item: _write(item, "workpaper", "conflict", item.get("how")))
    if purpose == "hard":
        if known:
            lasting = list_of(Write, 8, "decision topic", "text", decision=reference)
            fields["lasting"] = FormField(lasting, lambda item: _write(item, "whitepaper", text=item.get("decision")))
        statements = list_of(Write, 3, "topic text", "replaces")
        fields["whitepaper"] = FormField(statements, lambda item: _write(item, "whitepaper"))
        fields["memory"] = FormField(list_of(Write, 3, "topic text"), lambda item: _write(item, "memory"))
        fields["diary"] = FormField(TEXT, lambda item: _write(item, "diary"), True)
    return form_of(fields)


def notes_form() -> Form:
    """The form that asks for notes, for a model that has not answered in prose."""
    schema = {**TEXT, "maxLength": 900}
    return form_of({"next_step": FormField(schema, lambda item: _write(item, "workpaper", "resume"), True)})


def as_notes(prose: str) -> ToolCall | None:
    """Make a call that stores prose as notes. None if it is too short, or is a broken form or call."""
    if tokens.count(prose) < _SHORTEST_NOTES or _MARKUP.match(prose):
        return None
    return _write({"prose": True}, "workpaper", "resume", prose)


def _decide(item: Json) -> ToolCall:
    worded = ": ".join(str(item[key]) for key in ("subject", "value") if item.get(key))
    return ToolCall(Decide.name, {"decision": worded, **item})


def _leave_open(item: Json) -> ToolCall:
    return _write({"quote": item.get("text"), **item}, "workpaper", "open")


def _join(item: Json, task: str) -> ToolCall | None:
    is_yes = str(item.get("text")).strip().lower() in ("yes", "true")
    return _write({"topic": task}, "workpaper", text="Another chat goes on with this task.") if is_yes else None


def _write(item: Json, doc: str, kind: str = "note", text: object = None) -> ToolCall:
    return ToolCall(Write.name, {"topic": doc, "text": text, **item, "doc": doc, "kind": kind})
