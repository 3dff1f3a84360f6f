"""A workpaper's working state: a list that Baton keeps current, around the lines that a person wrote or changed."""

import re
from collections.abc import Callable, Sequence

from aams.pages import entries
from aams.pages.page import Page, PaperSection
from aams.records import Item, ItemKind
from aams.secrets.redaction import is_masked
from aams.text.markdown import clean_line, escape
from aams.text.names import short_id
from aams.text.plain import shorten

_LABELS: dict[ItemKind, str] = {
    "active": "[ ] **Now:**",
    "open": "[ ]",
    "done": "[x]",
    "failing": "**Failing:**",
    "tried": "**Tried:**",
    "ran": "**Ran:**",
    "running": "**Still running:**",
    "did": "**Did:**",
    "plan": "**Approved plan:**",
    "changed": "**Changed most:**",
    "unanswered": "**Unanswered:**",
    "finished": "**Finished:**",
    "since": "**Since the notes:**",
    "report": "**Report:**",
    "skill": "**Skill:**",
    "mode": "**Mode:**",
    "reply": "**Last reply:**",
}
_KINDS = {label.lower(): kind for kind, label in _LABELS.items()}
_LINE = re.compile(
    rf"(?P<line>[-*] +(?P<label>{'|'.join(map(re.escape, _LABELS.values()))}) +(?P<text>.*?)"
    rf"(?: \({entries.SOURCE}\))?)(?: <!-- (?P<mark>\w+) -->)?\s*$",
    re.IGNORECASE,
)
_NOT_VERBATIM = ("active", "open", "done", "reply", "changed", "unanswered", "finished", "since")
_COMMANDS = ("failing", "tried", "ran", "running", "did")
_LONGEST = 400  # characters


def read(page: Page, reveal: entries.Reveal) -> tuple[Item, ...]:
    found = filter(None, (_LINE.match(page.lines[number]) for number in page.body(PaperSection.STATE)))
    items = []
    for line in found:
        if text := reveal(line["text"]):
            source = entries.read_source(line[4], line[5]) if line[4] else None
            items.append(Item(_KINDS[line["label"].lower()], text, source))
    return tuple(dict.fromkeys(items))  # a merge may have left a line twice


def write(page: Page, items: Sequence[Item], verbatim: Callable[[str], str], command: Callable[[str], str]) -> None:
    """A line that no longer matches its mark is a person's. It stays, and stands for the item with its text."""
    for number in reversed(page.body(PaperSection.STATE)):
        if (line := _LINE.match(page.lines[number])) and _is_batons(line):
            page.splice(number, number + 1 + (page.lines[number - 1 : number + 2 : 2] == ["", ""]), [])
    theirs = {line["text"] for number in page.body(PaperSection.STATE) if (line := _LINE.match(page.lines[number]))}
    lines = []
    for item in items:
        plain = shorten(clean_line(item.text), _LONGEST)
        written = escape if item.kind in _NOT_VERBATIM else command if item.kind in _COMMANDS else verbatim
        if plain and (text := written(plain)) not in theirs:
            source = f" ({entries.write_source(item.source)})" if item.source else ""
            lines.append(f"- {_LABELS[item.kind]} {text}{source}")
    page.add(PaperSection.STATE, [f"{line} <!-- {short_id(line)} -->" for line in lines])


def _is_batons(line: re.Match[str]) -> bool:
    """A value that was taken out later changes a line too, and no person did that."""
    return line["mark"] == short_id(line["line"]) or bool(line["mark"] and is_masked(line["line"]))
