"""Ready-made scripts for the upstream. They differ in how they answer the requests that Baton makes for itself.

The cooperative ones take each sentence of a user message that starts with "We decided" or "Wir haben entschieden"
for a decision, and as a lasting one if it says "always" or "immer".
"""

import json
import random
import re

from tests.support.upstream import Reply, Request, call, text_of

NEXT_STEP = "Carry on with the parser's error messages."
WHITEPAPER = "The importer reads one record at a time."
DIARY = "Worked on the importer."
NONSENSE = "Purple monkeys dishwash the {[ moon"

_DECISION = re.compile(r"^(?:We decided|Wir haben entschieden)[^\n]*?\.(?=\s|$)", re.MULTILINE)
_WORDS = "parser buffer reads each line and hands it to the downstream stage while old rows wait in a small queue"


def filler(tokens: int, seed: object = 0) -> str:
    """Prose of about that many tokens, which differs from seed to seed."""
    words = random.Random(str(seed)).choices(_WORDS.split(), k=max(1, tokens * 8 // 9))
    return " ".join(" ".join(words[start : start + 12]) + "." for start in range(0, len(words), 12))


def decisions_in(request: Request) -> list[str]:
    said = (text_of(message) for message in request.messages if message["role"] == "user")
    return list(dict.fromkeys(sentence for text in said for sentence in _DECISION.findall(text)))


def _entry(sentence: str) -> dict[str, object]:
    lasting = {"lasting": True} if re.search("always|immer", sentence) else {}
    return {"decision": sentence, "why": "The user said so.", "quote": sentence, **lasting}


def is_confirming(request: Request) -> bool:
    """Whether Baton asks once more, about two passages alone."""
    return bool(request.purpose) and request.last.endswith("Answer yes or no.")


def by_text(request: Request) -> Reply | str:
    """Never calls a tool, and fills in the JSON form that it is asked for. It stands by what it said replaces what."""
    if is_confirming(request):
        return '{"answer": "yes"}'
    if request.purpose in (None, "curate"):
        return "Noted."
    form = {
        "decisions": [_entry(sentence) for sentence in decisions_in(request)],
        "undecided": None,
        "next_step": NEXT_STEP,
        "lasting": [],
        "whitepaper": [{"topic": "Importer", "text": WHITEPAPER}],
        "diary": DIARY,
    }
    schema = request.body.get("response_format", {}).get("json_schema", {}).get("schema")
    if not schema:
        return "I have no tools."
    return json.dumps({key: form[key] for key in schema["properties"] if key in form}, ensure_ascii=False)


def by_tools(request: Request) -> Reply | str:
    """Calls Baton's tools in a ritual, once; where it is offered none, it answers as `by_text`."""
    if request.purpose in (None, "curate") or "baton_decide" not in request.tools or "response_format" in request.body:
        return by_text(request)
    asked = next((m for m in reversed(request.messages) if m["role"] != "tool"), {})
    if any(c["id"].startswith("r") for c in asked.get("tool_calls") or []):
        return "Written."
    calls = [call("baton_decide", **_entry(sentence)) for sentence in decisions_in(request)]
    if request.purpose in ("hard", "handoff"):
        calls.append(call("baton_write", doc="whitepaper", topic="Importer", text=WHITEPAPER))
        calls.append(call("baton_write", doc="diary", topic="Importer", text=DIARY))
    if request.purpose != "capture":
        calls.append(call("baton_write", doc="workpaper", topic="Importer", text=NEXT_STEP, kind="resume"))
    # The ID marks a call as made in a ritual, which is how the next round knows that the work is done.
    return Reply(calls=[{**c, "id": "r" + c["id"][1:]} for c in calls]) if calls else "Nothing new."


def nonsense(request: Request) -> str:
    return "Noted." if request.purpose is None else NONSENSE
