"""How an entry reads in a prompt or a search result, and under which label."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from aams.memory.entry import Entry, Kind, Origin
from aams.memory.guides import Guide
from checkpoint.search.alignment import share

VERSION = 2  # of how a line reads. The index keeps lines, and is built anew when this changes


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


def with_words(entry: Entry, entries: Mapping[str, Entry]) -> Entry:
    """The first release kept a skill or rule in the model's wording alone. Its words are in what it covers."""
    below = [entries[key].words for key in entry.covers if key in entries]
    if entry.basis is not Origin.USER or entry.quote or not below or entry.text in below:
        return entry
    return replace(entry, quote=max(reversed(below), key=lambda words: share(entry.text, words)))


def line_of(entry: Entry, file: str, covered_by: str = "") -> Line:
    text = entry.stated
    if entry.basis is Origin.IMPORT and entry.topic:  # a heading may be "Never do this"
        text = f"{entry.topic}: {text}"
    if entry.disputes:
        text += " (in conflict with an earlier line, and not settled: ask the user if they can't both hold)"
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
