"""The JSON forms of the `text` level, one for each ritual, and the tool calls that a filled form stands for."""

from collections.abc import Iterator

from checkpoint.model import Json, Purpose
from checkpoint.tools.arguments import Arguments
from checkpoint.tools.own import Decide, Write
from checkpoint.tools.text_calls import Form
from checkpoint.tools.toolbox import Call

_TEXT: Json = {"type": "string", "maxLength": 300}


class Choice(Decide):
    """A decision as the form has it. Its `value` can be checked against the passage, where a free wording can't."""

    subject: str = ""
    value: str = ""


def _part(tool: type[Arguments], required: tuple[str, ...], optional: tuple[str, ...] = (), **known: Json) -> Json:
    """Some of a tool's arguments, in this order, and bounded: a small model can repeat itself without end."""
    fields = tool.shape()["properties"]
    properties = {name: known.get(name) or _bounded(fields[name]) for name in (*required, *optional)}
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _bounded(field: Json) -> Json:
    return {"string": _TEXT, "array": _list(_TEXT, 3)}.get(field["type"], {"type": field["type"]})


def _list(item: Json, most: int) -> Json:
    return {"type": "array", "items": item, "maxItems": most}


def _decision(reference: Json) -> Json:
    """A small model that quotes first lists every message, and one that has to give a reason makes one up."""
    optional = ("why", "rejected", "lasting", *(["replaces"] if reference["enum"] else []))
    return _part(Choice, ("subject", "value", "quote"), optional, replaces=reference)


def form_for(purpose: Purpose, known: list[str]) -> Form:
    """`known` are the IDs of the decisions that the instruction shows; the model can name no others."""
    reference: Json = {"type": "string", "enum": known}
    # One open question, after the decisions: a small model fills any list, and takes a status for the value.
    undecided = {**_TEXT, "type": ["string", "null"]}
    properties: Json = {"decisions": _list(_decision(reference), 10), "undecided": undecided}
    required = ["decisions", "undecided"]
    if purpose in ("capture", "soft") and known:
        properties["conflicts"] = _list(_part(Write, ("how", "decision"), how=_TEXT, decision=reference), 2)
    if purpose == "hard":
        if known:
            properties["lasting"] = _list(_part(Write, ("topic", "decision"), decision=reference), 8)
        properties |= {
            "whitepaper": _list(_part(Write, ("topic", "text"), ("replaces",)), 3),
            "memory": _list(_part(Write, ("topic", "text")), 3),
            "diary": _TEXT,
        }
        required.append("diary")
    if purpose == "handoff":
        properties["next_step"] = {"type": "string", "maxLength": 600}
        required.append("next_step")
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Form(schema, lambda filled: list(_calls(filled)))


def _calls(filled: Json) -> Iterator[Call]:
    def items(key: str) -> list[Json]:
        values = filled.get(key) or []
        listed = values if isinstance(values, list) else [values]
        return [value if isinstance(value, dict) else {"text": value} for value in listed if value]

    def write(doc: str, item: Json, **more: object) -> Call:
        return Call(Write.name, {"topic": doc, **item, "doc": doc, **more})

    for item in items("decisions"):
        worded = ": ".join(str(item[key]) for key in ("subject", "value") if item.get(key))
        yield Call(Choice.name, {"decision": worded, **item})
    for item in items("undecided"):
        yield write("workpaper", {"quote": item.get("text"), **item}, kind="open")
    for item in items("conflicts"):
        yield write("workpaper", item, kind="conflict", text=item.get("how"))
    for item in items("lasting"):
        yield write("whitepaper", item, text=item.get("text") or item.get("decision"))
    for doc in ("whitepaper", "memory", "diary"):
        for item in items(doc):
            yield write(doc, item, kind="note")
    for item in items("next_step"):
        yield write("workpaper", item, kind="resume")
