"""The text of the memory files: JSON for facts, Markdown for skills and rules.

Both put an entry on lines of its own that don't depend on their neighbours, so that git's union merge of two branches
is a valid file again. An entry that both branches changed is then there twice, and the later one counts.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, fields
from datetime import datetime
from difflib import get_close_matches
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from aams.memory.entry import Kind, MemoryRecord, clean, identify, stamp
from aams.text.markdown import escape, unescape

FORMAT = 1

_ENTRY = TypeAdapter(MemoryRecord)
_DEFAULTS = {field.name: field.default for field in fields(MemoryRecord)}
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_VERSION = re.compile(r"<!--\s*format:?\s*(\d{1,9})", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+")
_RECORD = "<!-- {"
_HEADINGS = {Kind.RULE: "Rules", Kind.SKILL: "Skills"}


class UnreadableFile(Exception):
    """A file can't be read as it is."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def record(entry: MemoryRecord) -> dict[str, Any]:
    """The fields that differ from their defaults, the text first."""
    return {"text": entry.text} | {
        name: value for name, default in _DEFAULTS.items() if (value := getattr(entry, name)) != default
    }


def from_record(values: Mapping[str, Any]) -> MemoryRecord:
    """Parse a stored entry. Raises ValueError, which says which field is wrong."""
    given = {name.strip().lower(): value for name, value in values.items() if value is not None}
    if "type" in given:
        given["kind"] = given.pop("type")
    for name in given.keys() - _DEFAULTS.keys():
        close = get_close_matches(name, _DEFAULTS, 1)
        raise ValueError(f'"{name}" is not a field' + (f'; did you mean "{close[0]}"?' if close else ""))
    for name in ("kind", "origin", "status"):
        if isinstance(given.get(name), str):
            given[name] = given[name].strip().lower()
    for name in ("id", "text", "quote", "topic", "source"):  # a person may have typed a secret or a control code
        if isinstance(given.get(name), str):
            given[name] = clean(given[name])
    for name in ("created", "updated", "expires"):
        if given.get(name):
            try:
                given[name] = stamp(datetime.fromisoformat(str(given[name]).strip()))
            except (ValueError, OverflowError):
                raise ValueError(f'"{name}" is {given[name]!r}; write a date as 2030-01-31') from None
    for name in (name for name, default in _DEFAULTS.items() if default is MISSING and not given.get(name)):
        raise ValueError(f'"{name}" is missing or empty')
    try:
        return _ENTRY.validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f'"{first["loc"][0]}": {first["msg"]}') from None


def _refuse_conflict(text: str) -> None:
    if marker := _CONFLICT.search(text):
        raise UnreadableFile(text.count("\n", 0, marker.start()) + 1, "a merge conflict marker; resolve the conflict")


def _refuse_newer(version: int, line: int) -> None:
    if version > FORMAT:
        raise UnreadableFile(line, f"format {version} is newer than this Baton reads ({FORMAT}); upgrade baton-gateway")


class _Pairs(list[tuple[str, Any]]):
    """A JSON object, with its repeated keys."""


def _line_of(text: str, key: str) -> int:
    return text.count("\n", 0, max(text.find(json.dumps(key, ensure_ascii=False)), 0)) + 1


def parse_json(text: str, kind: Kind | None) -> list[MemoryRecord]:
    """`kind` is that of the entries that don't name theirs."""
    if not text.strip():
        return []
    _refuse_conflict(text)
    try:
        pairs = json.loads(text, object_pairs_hook=_Pairs)
    except json.JSONDecodeError as error:
        raise UnreadableFile(error.lineno, f"not valid JSON: {error.msg} (column {error.colno})") from None
    except (RecursionError, ValueError):
        raise UnreadableFile(1, "not valid JSON: nested too deeply, or a number is too long") from None
    if not isinstance(pairs, _Pairs):
        raise UnreadableFile(1, 'expected an object of the form {"ID": {"text": "..."}, "format": 1}')
    for key, value in pairs:
        if key.strip().lower() == "format":
            if not re.fullmatch(r"[0-9]{1,9}(\.0)?", str(value).strip()):
                raise UnreadableFile(
                    _line_of(text, key), f'"format" is {value!r}; it must be a number, such as {FORMAT}'
                )
            _refuse_newer(int(float(value)), _line_of(text, key))
    entries = []
    for key, value in pairs:
        if key.strip().lower() == "format":
            continue
        try:
            if not isinstance(value, _Pairs):
                raise ValueError('expected an object of the form {"text": "..."}')
            entries.append(from_record({"kind": kind, **dict(value), "id": key}))
        except ValueError as error:
            raise UnreadableFile(_line_of(text, key), f"entry {key}: {error}") from None
    return entries


def write_json(entries: Iterable[MemoryRecord], kind: Kind | None, ascii_only: bool = False) -> str:
    dump = partial(json.dumps, ensure_ascii=ascii_only)
    lines = []
    for entry in sorted(entries, key=lambda entry: entry.id):
        values = {name: value for name, value in record(entry).items() if name != "id"}
        if entry.kind is kind:
            del values["kind"]
        lines.append(f"  {dump(entry.id)}: {dump(values)},\n")
    # "format" comes last so that every entry's line ends with a comma.
    return "{\n" + "".join(lines) + f'  "format": {FORMAT}\n}}\n'


def _blocks(text: str, kind: Kind) -> Iterator[tuple[str, MemoryRecord | None]]:
    """The file in pieces that add up to it, each with the entry that it states, if any."""
    _refuse_conflict(text)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    start = 0
    while start < len(lines):
        first, end = lines[start].strip(), start + 1
        entry = None
        if first.startswith("<!--"):
            while "-->" not in lines[end - 1]:
                if end == len(lines):
                    raise UnreadableFile(start + 1, "a comment is never closed; end it with -->")
                end += 1
            if version := _VERSION.match(first):
                _refuse_newer(int(version[1]), start + 1)
        elif first and not first.startswith("#"):
            while end < len(lines) and _continues(lines[end]):
                end += 1
            if any(character.isalnum() for line in lines[start:end] for character in line):
                entry = _item(lines[start:end], kind, end)
        yield "".join(lines[start:end]), entry
        start = end


def _continues(line: str) -> bool:
    return bool(line.strip()) and line[0] in " \t"


def _item(lines: list[str], kind: Kind, last_line: int) -> MemoryRecord:
    first = lines[0].strip()
    bullet = _BULLET.match(first)
    rest = (line.rstrip().removeprefix("  ") for line in lines[1:])
    text, marked, comment = "\n".join([first[bullet.end() if bullet else 0 :], *rest]).rpartition(_RECORD)
    if not marked:
        text = clean(unescape(comment))
        return MemoryRecord(identify(kind, text), kind, text)
    try:
        values, _ = json.JSONDecoder().raw_decode("{" + comment)
        text = unescape((text.rstrip() + comment.partition("-->")[2]).strip())  # a person may have written on
        return from_record({**values, "kind": kind, "text": text})
    except (ValueError, RecursionError) as error:
        raise UnreadableFile(
            last_line, f"the entry is damaged: {error}. Repair or delete the comment at its end"
        ) from None


def parse_markdown(text: str, kind: Kind) -> list[MemoryRecord]:
    return [entry for _, entry in _blocks(text, kind) if entry]


def _markdown_item(entry: MemoryRecord) -> str:
    values = {name: value for name, value in record(entry).items() if name not in ("text", "kind")}
    comment = json.dumps(values).replace(">", "\\u003e").replace("<", "\\u003c")
    text = escape(entry.text).replace("\n", "\n  ")
    return f"- {text} <!-- {comment} -->\n"


def write_markdown(text: str, kind: Kind, updates: Mapping[str, MemoryRecord | None]) -> str:
    """`text` with these entries changed, added or (None) taken out. Every other line stays as it is."""
    if not text.strip():
        note = f"format {FORMAT}. One {kind} a list item. Edit or add freely; Baton keeps the comments."
        text = f"# {_HEADINGS[kind]}\n<!-- {note} -->\n\n"
    waiting = {key: entry for key, entry in updates.items() if entry}
    pieces = []
    for piece, entry in _blocks(text, kind):
        if entry is None or entry.id not in updates:
            pieces.append(piece if piece.endswith("\n") else piece + "\n")
        elif entry.id in waiting:
            pieces.append(_markdown_item(waiting.pop(entry.id)))
    return "".join(pieces) + "".join(map(_markdown_item, waiting.values()))
