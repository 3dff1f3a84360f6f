"""The sections of the project's entries in force, and of a person's own guidelines."""

from collections.abc import Collection

from aams.memory.entry import Kind
from aams.records import Status, Voice
from checkpoint.brief.sections import size
from checkpoint.entries.book import Entries
from checkpoint.entries.record import Entry
from checkpoint.entries.wording import indented, line

_MISSES = 8  # entries that didn't fit, after which the rest is given up
_MATCHES = 24


def is_own(entry: Entry, task: str | None, chats: Collection[str]) -> bool:
    source = entry.passage.source
    return entry.task == task or (source is not None and source.chat in chats)


def unasked(entries: Entries, task: str | None, chats: Collection[str]) -> list[Entry]:
    """The entries that may come into this task's prompts. A web page or a file must not write another task's."""
    found = []
    for entry in entries.in_force():
        if entry.passage.voice in (Voice.TOOL, Voice.CLIENT):
            is_wanted = bool(entry.task) and is_own(entry, task, chats)
        elif entry.status is Status.OPEN:
            paper = entries.documents.workpaper(entry.task)
            is_wanted = paper is not None and paper.state != "closed"
        else:
            is_wanted = entry.is_users or entry.passage.source is not None or bool(entry.other)
        if is_wanted and not entry.is_anothers:
            found.append(entry)
    return found


class InForce:
    """`memory_budget` is the most that rules, skills and facts may take together."""

    def __init__(self, entries: Entries, task: str | None, chats: Collection[str], request: str, memory_budget: int):
        self._entries, self._task, self._chats = entries, task, chats
        self._request, self._memory_budget = request, memory_budget
        self.wanted = unasked(entries, task, chats)
        self.shown: list[Entry] = []

    def lines(self, budget: int) -> list[str]:
        """Rules first, then oldest first."""
        chosen = self._choose(budget, matching=[])
        if len(chosen) < len(self.wanted) and self._request:
            chosen = self._choose(budget, [entry.id for entry in self._entries.search(self._request, _MATCHES)])
        self.shown = sorted(
            (entry for entry in self.wanted if entry.id in chosen), key=lambda one: one.kind != Kind.RULE
        )
        return [chosen[entry.id] for entry in self.shown]

    def _choose(self, budget: int, matching: list[str]) -> dict[str, str]:
        def rank(entry: Entry) -> tuple[bool, bool, bool, int, bool]:
            found = matching.index(entry.id) if entry.id in matching else len(matching)
            is_other = not is_own(entry, self._task, self._chats)
            return entry.kind != Kind.RULE, not entry.is_users, is_other, found, not entry.is_lasting

        chosen: dict[str, str] = {}
        memory_budget, misses = self._memory_budget, 0
        newest_first = self.wanted[::-1]
        for entry in sorted(newest_first, key=rank):
            if misses == _MISSES:
                break
            if not entry.task and memory_budget <= 0:
                continue
            text = line(self._entries, entry, with_reading=is_own(entry, self._task, self._chats))
            cost = size([text])
            if cost > budget:
                misses += 1
            elif not entry.task and cost > memory_budget:
                memory_budget = 0
            else:
                chosen[entry.id], budget = text, budget - cost
                memory_budget -= 0 if entry.task else cost
        return chosen


def guidelines(entries: Entries, budget: int) -> list[str]:
    """A person's own files. Where they don't all fit, the long ones are only named."""
    guides = sorted(entries.memory.guides(), key=lambda guide: len(guide.text))
    lines = []
    for done, guide in enumerate(guides):
        whole, named = indented(f"- {guide.text}"), f"- See {guide.path}: {guide.title}"
        text = whole if size([whole]) <= budget // (len(guides) - done) else named
        if size([text]) <= budget:
            lines.append(text)
            budget -= size([text])
    return lines
