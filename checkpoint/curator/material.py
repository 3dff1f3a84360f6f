"""What the curator has still to read: the user's words, imported notes, and entries that it hasn't looked at."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from heapq import merge
from operator import attrgetter
from typing import TypeVar

from aams.memory.entry import MAX_TEXT, Kind, MemoryRecord, Origin, digest, new_entry
from aams.records import Source
from checkpoint.archive import Archive
from checkpoint.archive.records import IMPORTED
from checkpoint.entries.book import Entries
from checkpoint.entries.plan import Plan
from checkpoint.window.tokens import count

T = TypeVar("T")
GAP = "\n[…]\n"
_END = MAX_TEXT // 3  # characters of each end of a paste, which is where people put their own words


@dataclass(frozen=True)
class Remark:
    """A message of the user's."""

    source: Source
    text: str
    when: str
    imported: bool = False

    @property
    def shown(self) -> str:
        return f"[{self.source}] {self.text}"

    def mark(self, plan: Plan) -> None:
        plan.marks[f"chat:{self.source.chat}"] = self.source.number


@dataclass(frozen=True)
class ImportedNote:
    """A paragraph, list item or value of an imported file."""

    file: str
    heading: str
    text: str

    @property
    def digest(self) -> str:
        return digest(self.text)

    @property
    def shown(self) -> str:
        return f"[{self.heading or self.file}] {self.text}"

    def entry(self, plan: Plan, kind: Kind) -> MemoryRecord:
        source = f"{self.file}@{self.digest}"
        more = {"source": source, "topic": self.heading, "expires": plan.expiry(kind)}
        return new_entry(kind, self.text, Origin.IMPORT, plan.now, **more)

    def mark(self, plan: Plan) -> None:
        # A note that became an entry is known by that entry, so a clone knows it too, and an undo frees it.
        if not any(entry.source.endswith(f"@{self.digest}") for entry in plan.changed):
            plan.marks[f"note:{self.digest}"] = 1


def unread_remarks(archive: Archive, marks: Mapping[str, int]) -> list[Remark]:
    """The user's messages that the curator has not read, oldest first, so that a later one can overturn an earlier.

    Imported chats come last: months of them must not hold up what was said today.
    """
    chats = []
    for chat, newest in archive.chats().items():
        if newest > (read := marks.get(f"chat:{chat}", 0)):
            messages: dict[Source, Remark] = {}
            for said in archive.words(chat, read):
                text = f"{messages[said.source].text}\n{said.text}" if said.source in messages else said.text
                text = text if len(text) <= MAX_TEXT else f"{text[:_END]}{GAP}{text[-_END:]}"
                messages[said.source] = Remark(said.source, text.strip(), said.when, said.session == IMPORTED)
            chats.append(messages.values())
    live, imported = [], []
    for remarks in chats:
        if all(remark.imported for remark in remarks):
            imported.append(remarks)
        else:
            live.append(remarks)
    return [*merge(*live, key=attrgetter("when")), *merge(*imported, key=attrgetter("when"))]


def unread_notes(
    notes: Iterable[ImportedNote], entries: Iterable[MemoryRecord], marks: Mapping[str, int]
) -> list[ImportedNote]:
    known = {entry.source.rpartition("@")[2] for entry in entries}
    fresh = {note.digest: note for note in notes if note.digest not in known and f"note:{note.digest}" not in marks}
    return list(fresh.values())


def unreviewed(plan: Plan, marks: Mapping[str, int]) -> list[MemoryRecord]:
    """The entries that are new, edited or said again since the curator last looked. Oldest first."""
    marks = {**marks, **plan.marks}
    due = [entry for entry in plan.shown().values() if marks.get(f"entry:{entry.id}") != _version(entry)]
    return sorted(due, key=lambda entry: entry.created)


def mark_reviewed(plan: Plan, entries: Iterable[MemoryRecord]) -> None:
    for entry in entries:
        plan.marks[f"entry:{entry.id}"] = _version(plan.entries[entry.id])


def _version(entry: MemoryRecord) -> int:
    return zlib.crc32(f"{entry.seen} {entry.created} {entry.text}".encode(errors="replace"))


def candidates(entries: Entries, plan: Plan, text: str, limit: int) -> list[MemoryRecord]:
    """Entries that `text` may repeat or overturn: the closest in wording, then the newest, which need share no word."""
    shown = plan.shown()
    close = [entry.id for entry in entries.search(text, 2 * limit) if entry.id in shown][: (limit + 1) // 2]
    newest = sorted(shown, key=lambda key: shown[key].created, reverse=True)[:limit]
    return [shown[key] for key in dict.fromkeys([*close, *newest])][:limit]


def batches(items: Iterable[T], text: Callable[[T], str], tokens: int, most: int) -> Iterator[list[T]]:
    batch: list[T] = []
    used = 0
    for item in items:
        cost = count(text(item)) + 2
        if batch and (used + cost > tokens or len(batch) == most):
            yield batch
            batch, used = [], 0
        batch.append(item)
        used += cost
    if batch:
        yield batch
