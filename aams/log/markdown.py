"""A chat's events, told as Markdown for a person: what happened and what was written, not each turn."""

from collections.abc import Mapping
from typing import Any

from aams.text.markdown import escape
from aams.text.plain import one_line, shorten

Record = Mapping[str, Any]

_LEVELS = {
    "tools": "written by the model",
    "text": "written by the model, as text",
    "floor": "the model gave nothing usable, so Baton kept your words and the file trail",
}
_REASONS = {"handoff": " after a handoff", "compaction": " after the client compacted", "undo": " after an undo"}
_DOCUMENTS = {"resume": "Next step", "closed": "Task closed", "diary": "Diary", "memory": "Memory"}
_UNKNOWN = (None, "", "unknown")
_FILL_STEP = 0.25


class History:
    """Remembers just enough of one chat to leave out what has been told."""

    def __init__(self) -> None:
        self._step = (0, 0)  # the session, and the highest step of fill told in it
        self._day = ""

    def title(self, record: Record) -> str:
        return (
            f"# Chat {_text(record['chat'])}\n\nTimes are UTC. The `.jsonl` file beside this one has every event.\n\n"
        )

    def tell(self, record: Record) -> str:
        """The lines for this event; "" for one that isn't worth any."""
        day, time = record["ts"][:10], record["ts"][11:16]
        if record["event"] == "session":
            self._day = day
            facts = [f"Began {day} {time}{_REASONS.get(str(record.get('reason')), '')}"]
            if record.get("brief_tokens"):
                facts.append(f"brief of {_count(record['brief_tokens'], 'token')}")
            if record.get("fill"):
                facts.append(f"window {_percent(record['fill'])} full")
            return f"\n## Session {record['session']}\n\n{' · '.join(filter(None, facts))}\n\n"
        filled = self._filled(record) if record["event"] in ("turn", "ritual") else ""
        line = filled if record["event"] == "turn" else _line(record)  # a ritual's line names the fill itself
        if not line:
            return ""
        stamp = time if day == self._day else f"{day} {time}"
        self._day = day
        return f"- {stamp} {line}\n"

    def _filled(self, record: Record) -> str:
        fill = record.get("fill")
        step = (record["session"], int(fill / _FILL_STEP) if isinstance(fill, int | float) else 0)
        if not step[1] or step <= self._step:
            return ""
        self._step = step
        size = f" ({_count(record['tokens'], 'token')})" if record.get("tokens") else ""
        return f"The window is {_percent(fill)} full{size}."


def _line(record: Record) -> str:
    get = record.get
    at = f" at {_percent(get('fill'))}" if get("fill") else ""
    match record["event"]:
        case "chat":
            facts = [f"{key} {_text(get(key))}" for key in ("client", "model", "parent") if get(key) not in _UNKNOWN]
            facts += [f"window of {_count(get('window'), 'token')}"] if get("window") else []
            return f"**Chat opened**{': ' if facts else ''}{', '.join(facts)}."
        case "ritual":
            took = f" in {get('seconds'):.1f} s" if isinstance(get("seconds"), int | float) else ""
            idle = ", while the chat was idle" if get("idle") else ""
            level = _LEVELS.get(str(get("level")), _text(get("level")))
            return f"**{_text(get('ritual')).upper()} ritual**{at}{took}{idle}: {level}.{_wrote(record)}"
        case "capture":
            return f"**Captured** up to message {_text(get('covered'))}.{_wrote(record)}" if get("wrote") else ""
        case "decision":
            return _decision(record)
        case "replacement":
            return f"{_text(get('id'))} replaces {_text(get('replaces'))}."
        case "document":
            name = one_line(str(get("path") or "")).rpartition("/")[2].replace("`", "")
            label = _DOCUMENTS.get(str(get("doc"))) or f"{_text(get('doc')).capitalize()} `{name}`"
            return f"{label}: {_text(get('text'))}"
        case "receipt":
            parts = (("carried", "carried over"), ("left_out", "left out"), ("recall_only", "by recall only"))
            facts = [f"{label}: {_size(get(key))}" for key, label in parts if get(key) is not None]
            verdict = f"**Missing: {_text(get('missing'))}.**" if get("missing") else "No decision is missing."
            return f"Receipt ({', '.join(facts)}). {verdict}"
        case "handoff":
            then = "the chat stops here" if get("mode") == "stop" else "the chat goes on in a fresh window"
            return f"**Handoff**{at}: {then}."
        case "compaction":
            return "**The client compacted** its history, which ends the session."
        case "undo":
            undone = f" No longer in force: {_text(get('decisions'))}." if get("decisions") else ""
            return f"**Undo:** the chat went back to an earlier message.{undone}"
        case "guard":
            return f"**Goes against {_text(get('id'))}:** {_text(get('text'))}"
        case "check":
            check = " ".join(_text(get(key)) for key in ("id", "kind", "what"))
            return f"**{'Proposed' if get('proposed') else 'New'} check:** {check}"
        case "stop":
            return f"**Stopped** a call that {_text(get('does'))}, under {_text(get('id'))}."
        case "loop":
            return f"**Ended a loop:** {_text(get('call'))}"
        case "git":
            return f"The brief has no word from git: {_text(get('cause'))}."
        case "notice":
            return f"Told you: {_text(get('text'))}"
        case "error":
            return f"**The turn failed.** {_text(get('cause'))}"
        case "failure":
            return f"**Failed: {_text(get('what'))}.** {_text(get('cause'))}"
    return ""


def _decision(record: Record) -> str:
    get = record.get
    lines = [f"**{'Open question' if get('open') else 'Decision'} {_text(get('id'))}:** {_text(get('text'))}"]
    if get("why"):
        lines.append(f"Why: {_text(get('why'))}")
    if get("quote"):
        lines.append(f"The {_text(get('voice')) or 'chat'} said: “{_text(get('quote'))}”")
    return "\n  - ".join(lines)


def _wrote(record: Record) -> str:
    return f" Wrote {_text(record['wrote'])}." if record.get("wrote") else ""


def _text(value: object) -> str:
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "" if value is None else escape(shorten(one_line(str(value)), 400))


def _percent(fill: object) -> str:
    return f"{fill * 100:.0f} %" if isinstance(fill, int | float) else "?"


def _count(number: object, noun: str) -> str:
    return f"{number:,} {noun}s" if isinstance(number, int) else f"{_text(number)} {noun}s"


def _size(value: object) -> str:
    return str(len(value)) if isinstance(value, list | dict) else _text(value)
