"""How an entry reads in a prompt or a search result, and under which label."""

from enum import StrEnum
from typing import NamedTuple

from aams.memory.entry import Entry, Kind, Origin
from aams.memory.guides import Guide
from checkpoint.memory.grounding import strays


class Section(StrEnum):
    RULES = "rules"
    GUIDES = "guides"
    SKILLS = "skills"
    STANDING = "standing"  # who the user is, and what they have corrected
    CONTEXT = "context"
    NOTES = "notes"  # the model's own
    NONE = ""


class Line(NamedTuple):
    entry: str
    file: str
    section: str
    rank: str
    created: str
    expires: str
    line: str
    pointer: str
    label: str
    words: str  # what it is found by


_BASES = {
    Origin.PERSON: "written by a person",
    Origin.USER: "from the user's words",
    Origin.IMPORT: "imported",
    Origin.MODEL: "the model's own note, not the user's words",
    Origin.TOOL: "from tool output, not the user's words",
}


def label(entry: Entry, covered_by: str = "") -> str:
    parts = [entry.id, entry.kind.value, _BASES[entry.basis], entry.source, entry.created[:10]]
    if entry.status != "in force":
        parts.append(f"NO LONGER IN FORCE: {entry.status}" + (f" by {entry.successor}" if entry.successor else ""))
    elif covered_by:
        parts.append(f"covered by {covered_by}")
    return ", ".join(filter(None, parts))


def line_of(entry: Entry, file: str, covered_by: str = "") -> Line:
    # Where the model has added to the user's words, only those words may speak with the user's voice.
    reworded = entry.basis in (Origin.USER, Origin.IMPORT) and entry.quote and strays(entry.text, entry.quote)
    text = f'"{entry.quote}" (the model\'s reading: {entry.text})' if reworded else entry.text
    return Line(
        entry.id,
        file,
        Section.NONE if covered_by else _section(entry),
        f"{min(entry.seen, 999) if entry.kind is not Kind.CONTEXT else 0:03} {entry.created or 'Z'}",
        entry.created,
        entry.expires,
        text,
        "",
        label(entry, covered_by),
        f"{entry.id} {entry.topic} {entry.text} {entry.quote}",
    )


def line_of_guide(guide: Guide) -> Line:
    pointer = f"{guide.path}: {guide.title}"
    words = f"{guide.path} {guide.title} {guide.text}"
    return Line(guide.path, guide.path, Section.GUIDES, "", "", "", guide.text, pointer, "", words)


def _section(entry: Entry) -> Section:
    if entry.status != "in force" or entry.kind is Kind.CODE:
        return Section.NONE
    if entry.kind in (Kind.RULE, Kind.SKILL):  # these got here by approval, or from the user's words
        return Section.RULES if entry.kind is Kind.RULE else Section.SKILLS
    if entry.basis is Origin.TOOL:  # a web page or a file must not write the next session's system prompt
        return Section.NONE
    if entry.basis is Origin.MODEL:
        return Section.NOTES
    return Section.CONTEXT if entry.kind is Kind.CONTEXT and entry.expires else Section.STANDING
