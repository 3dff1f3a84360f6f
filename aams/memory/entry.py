"""A rule, skill or fact as the memory's files store it, and a change to one."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

from aams.records import CHECK_KINDS, Check, DocumentError, Source
from aams.secrets.redaction import is_masked
from aams.text import markdown
from aams.text.plain import shorten

MAX_TEXT = 1200  # characters; more than this is a document, and belongs into one


class Kind(StrEnum):
    RULE = "rule"
    SKILL = "skill"
    USER = "user"
    FEEDBACK = "feedback"
    CONTEXT = "context"
    CODE = "code"  # behaviour so regular that a script, lint rule or hook should take it over


FACTS = (Kind.USER, Kind.FEEDBACK, Kind.CONTEXT)


def fact_kind(name: str) -> Kind | None:
    """The type of fact that a model means by `name`, if it is one."""
    return next((kind for kind in FACTS if kind == name.strip().lower()), None)


class Origin(StrEnum):
    """What an entry rests on."""

    PERSON = "person"  # typed or edited by a person
    USER = "user"  # the user's words, which code found in a chat
    IMPORT = "import"  # a file that a person imported
    MODEL = "model"
    TOOL = "tool"


AUTHORITY = {Origin.PERSON: 3, Origin.USER: 3, Origin.IMPORT: 2, Origin.MODEL: 1, Origin.TOOL: 0}
_PREFIXES = {Kind.RULE: "R", Kind.SKILL: "S", Kind.CODE: "C"}


@dataclass(frozen=True)
class MemoryRecord:
    id: str
    kind: Kind
    text: str
    origin: Origin = Origin.PERSON
    quote: str = ""  # the words that it rests on, where they differ from `text`
    source: str = ""  # `chat#number`, or the name of an imported file
    topic: str = ""
    created: str = ""  # ISO 8601, UTC, as are the next two
    updated: str = ""
    expires: str = ""
    status: Literal["in force", "superseded", "retired", "undone"] = "in force"
    successor: str = ""
    covers: tuple[str, ...] = ()  # the entries that a skill or rule stands for, or a code candidate's evidence
    seen: int = 1  # how often it was said
    local: bool = False  # holds words of a chat that are to stay out of git
    disputes: str = ""  # an entry of the user's that it may replace, until a person has settled that
    author: str = ""  # git's names for those who said it, with commas between them
    protects: tuple[str, ...] = ()
    forbids: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    proposed: tuple[str, ...] = ()  # checks that wait for approval, each as "forbids git push"

    @property
    def checks(self) -> tuple[Check, ...]:
        found = []
        for kind in CHECK_KINDS:
            found += [Check(kind, what) for what in getattr(self, kind)]
            found += [Check(kind, one[len(kind) :].strip(), True) for one in self.proposed if one.startswith(kind)]
        return tuple(check for check in found if check.what.strip())

    def with_checks(self, checks: Sequence[Check]) -> "MemoryRecord":
        holding: dict[str, Any] = {}
        for kind in CHECK_KINDS:
            holding[kind] = tuple(check.what for check in checks if check.kind == kind and not check.proposed)
        return replace(self, **holding, proposed=tuple(f"{one.kind} {one.what}" for one in checks if one.proposed))

    def in_force(self, now: str) -> bool:
        has_expired = "" < self.expires <= now and self.kind not in (Kind.RULE, Kind.SKILL)
        return self.status == "in force" and not has_expired

    @cached_property
    def edited(self) -> bool:
        """Whether a person has changed the text: an ID is made from the text that the entry began with."""
        return self.id != identify(self.kind, self.text) and not is_masked(self.text)

    @property
    def basis(self) -> Origin:
        """The origin. An edit overrules the words that an entry came from, but lends a model's note no authority."""
        return Origin.PERSON if self.origin in (Origin.USER, Origin.IMPORT) and self.edited else self.origin

    @property
    def words(self) -> str:
        """The evidence for it."""
        return self.text if self.edited else self.quote or self.text

    @property
    def stated(self) -> str:
        """How it reads anywhere: a model's wording never stands for the words that it rests on."""
        if not self.quote or self.edited:
            return self.text
        return f'"{self.quote}" (the model\'s reading: {self.text})'

    @property
    def message(self) -> Source | None:
        """The message that it rests on. An imported entry names a file instead."""
        chat, _, number = self.source.rpartition("#")
        return Source(chat, int(number)) if number.isdecimal() and len(number) < 18 else None

    @property
    def unsorted(self) -> bool:
        """Written without a type: it can't expire before the curator has given it one."""
        return self.kind is Kind.CONTEXT and not self.expires


def identify(kind: Kind, text: str) -> str:
    """An ID from the content: branches can't hand out one ID for two things, and a repeat is the same entry."""
    return f"{_PREFIXES.get(kind, 'M')}-{digest(text)}"


def digest(text: str) -> str:
    """The same for any letter case, spacing and composition of accents."""
    plain = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:10]


def clean(text: str) -> str:
    """`text` as it may be stored: without secrets, control codes and empty lines."""
    return "\n".join(filter(None, markdown.clean(text).split("\n")))


def new_entry(kind: Kind, text: str, origin: Origin, now: str, **more: Any) -> MemoryRecord:
    text = clean(text)
    if not any(character.isalnum() for character in text):
        raise DocumentError("The entry has no text. Say in a sentence what is to be remembered.")
    if len(text) > MAX_TEXT:
        raise DocumentError(f"The entry has {len(text)} characters and may have {MAX_TEXT}. Split or shorten it.")
    entry = replace(MemoryRecord(identify(kind, text), kind, text, origin, created=now, updated=now), **more)
    quote = shorten(clean(entry.quote), MAX_TEXT)
    return replace(entry, quote="" if quote == text else quote, topic=shorten(markdown.clean_line(entry.topic), 80))


def stamp(moment: datetime) -> str:
    """Format a time so that comparing the texts compares the times."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")[:19] + "Z"


def covered(entries: Iterable[MemoryRecord], now: str) -> dict[str, str]:
    """Map each entry that a skill or rule in force stands for to the ID of that skill or rule."""
    above = [entry for entry in entries if entry.kind in (Kind.SKILL, Kind.RULE) and entry.in_force(now)]
    return {below: entry.id for entry in above for below in entry.covers if below != entry.id}


@dataclass(frozen=True)
class Change:
    before: MemoryRecord | None  # None: it is added
    after: MemoryRecord | None  # None: its addition is undone, or it is forgotten

    @property
    def entry(self) -> MemoryRecord:
        entry = self.after or self.before
        assert entry is not None
        return entry

    def onto(self, current: MemoryRecord | None) -> "Change | None":
        """The same change, made to the entry as it is now. None if someone has changed the same thing meanwhile."""
        if current in (self.before, self.after):
            return Change(current, self.after)
        if current is None or self.before is None or self.after is None or current.text != self.before.text:
            return None
        values = {}
        for name in (field.name for field in fields(MemoryRecord)):
            old, new = getattr(self.before, name), getattr(self.after, name)
            if old != new:
                if name != "updated" and getattr(current, name) not in (old, new):
                    return None
                values[name] = new
        return Change(current, replace(current, **values))
