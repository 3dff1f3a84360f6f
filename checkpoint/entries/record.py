"""An entry of any kind. A decision is stored in a workpaper and the other kinds in the memory's files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from aams.memory.entry import AUTHORITY, Kind, MemoryRecord, Origin, digest
from aams.records import AGENT, Check, Decision, Passage, Source, Status, Voice
from aams.text.plain import one_line

ID = re.compile(r"\b(?:D-\w{4,12}|[MSRC]-[0-9a-f]{10})\b", re.IGNORECASE)
_REPLY = re.compile(r'(.*?) \(in reply to the assistant\'s "(.*)"\)', re.DOTALL)
_VOICES = {Origin.MODEL: Voice.ASSISTANT, Origin.TOOL: Voice.TOOL}


@dataclass(frozen=True)
class Entry:
    id: str
    kind: str  # decision, question, or one of the memory's `Kind`
    text: str  # the model's wording, or a person's
    passage: Passage
    status: Status
    when: str
    fingerprint: str  # of its passage: entries with the same one say the same sentence
    authority: int  # as in `AUTHORITY`
    stored: Decision | MemoryRecord
    edited: bool = False  # a person reworded it, so `text` outranks the passage
    successor: str = ""
    conflicts: tuple[str, ...] = ()
    expires: str = ""
    other: str = ""  # who wrote it, if that is not this machine's user: a teammate, a stranger, or `AGENT`

    @classmethod
    def of(cls, stored: Decision | MemoryRecord) -> "Entry":
        return _of_decision(stored) if isinstance(stored, Decision) else _of_memory(stored)

    @property
    def words(self) -> str:
        """What speaks for it. The model's wording does so only where there is no passage."""
        return self.text if self.edited or not self.passage.text else exchange(self.passage)

    @property
    def is_users(self) -> bool:
        return self.authority >= AUTHORITY[Origin.IMPORT]

    @property
    def stands(self) -> bool:
        return self.status in (Status.IN_FORCE, Status.OPEN)

    @property
    def is_lasting(self) -> bool:
        return self.stored.lasting if isinstance(self.stored, Decision) else not self.expires

    @property
    def checks(self) -> tuple[Check, ...]:
        return self.stored.checks

    @property
    def is_anothers(self) -> bool:
        """Whether it tells who another person is, or how they want their own work done."""
        return self.kind in (Kind.USER, Kind.FEEDBACK) and self.other == self.stored.author not in ("", AGENT)

    @property
    def task(self) -> str:
        return self.stored.workpaper if isinstance(self.stored, Decision) else ""

    def holds(self, passage: Passage) -> bool:
        """Whether `passage` is the same sentence as its own, or a part of that."""
        if passage.voice is not self.passage.voice or not passage.text:
            return False
        is_part = passage.source == self.passage.source and one_line(passage.text) in one_line(self.passage.text)
        return is_part or fingerprint_of(passage) == self.fingerprint


def joined(old: Sequence[Check], new: Sequence[Check]) -> list[Check]:
    """Join two lists of checks without repeats. A check that holds is not proposed again."""
    found = {(check.kind, check.what): check for check in old}
    for check in new:
        if not check.proposed or (check.kind, check.what) not in found:
            found[check.kind, check.what] = check
    return list(found.values())


def fingerprint_of(passage: Passage) -> str:
    return digest(exchange(passage))


def exchange(passage: Passage) -> str:
    """A passage in one text. A reply never stands without what it answers."""
    return f'{passage.text} (in reply to the assistant\'s "{passage.proposal}")' if passage.proposal else passage.text


def objection(old: Entry, new: Entry) -> str:
    """Why `new` can't replace `old`, whatever a model says. Code knows whose words they are, and which came later."""
    if new.authority < old.authority and old.status is not Status.OPEN:
        return "only the user's words can overturn the user's" if old.is_users else "it rests on weaker evidence"
    if new.authority == old.authority and _is_earlier(new, old):
        return "it was not said before this one"
    return ""


def _is_earlier(one: Entry, other: Entry) -> bool:
    first, second = one.passage.source, other.passage.source
    if first and second and first.chat == second.chat:
        return first.number < second.number
    return one.when[:19] < other.when[:19]  # to the second, which every stored form has


def _of_decision(decision: Decision) -> Entry:
    passage = decision.passage
    origin = Origin.USER if decision.is_users else Origin.TOOL if passage.voice is Voice.TOOL else Origin.MODEL
    return Entry(
        id=decision.id,
        kind="question" if decision.is_question else "decision",
        text=decision.text,
        passage=passage,
        status=decision.status,
        when=decision.when,
        fingerprint=fingerprint_of(passage) if passage.text else digest(decision.text),
        authority=AUTHORITY[origin],
        stored=decision,
        edited=decision.edited,
        successor=decision.superseded_by or "",
    )


def _of_memory(record: MemoryRecord) -> Entry:
    # A skill or rule that is not in the user's words is in force only because a person has approved it.
    is_approved = record.kind in (Kind.RULE, Kind.SKILL) and record.basis in _VOICES
    source: Source | None = record.message
    edited = record.edited and record.basis is Origin.PERSON
    said = record.quote or ("" if edited or not source else record.text)
    reply = _REPLY.fullmatch(said)
    voice = Voice.USER if is_approved else _VOICES.get(record.basis, Voice.USER)
    return Entry(
        id=record.id,
        kind=record.kind.value,
        text=record.text,
        passage=Passage(reply[1], voice, source, proposal=reply[2]) if reply else Passage(said, voice, source),
        status=Status(record.status),
        when=record.created,
        # An ID is made from the text that the entry began with.
        fingerprint=record.id[2:] if edited and source and not said else digest(said or record.text),
        authority=AUTHORITY[Origin.PERSON if is_approved else record.basis],
        stored=record,
        edited=edited or is_approved,
        successor=record.successor,
        expires="" if record.kind in (Kind.RULE, Kind.SKILL) else record.expires,
    )
