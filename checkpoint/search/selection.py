"""The archived sentences and decisions that one prompt shows: within a budget, in order, and none out of date."""

from collections.abc import Collection, Sequence

from aams.records import Decision, Source, Status
from checkpoint.archive import Archive
from checkpoint.search.excerpts import Excerpt, flat, stitched
from checkpoint.search.sequels import PROPOSAL, Sequels, is_reply, proposal, shown_with
from checkpoint.search.wording import Entry, Wording
from checkpoint.window import tokens

_LABEL = 7  # tokens for a line's voice and number


class Selection:
    """Adding is all or nothing: a sentence comes with its decisions, its proposal, and what may have replaced it."""

    def __init__(self, archive: Archive, wording: Wording, at_hand: Collection[int] = ()) -> None:
        """`at_hand` are messages of the chat that the prompt holds anyway.

        Lines that stand beside a new message come after those, and so have to repeat a sequel from among them.
        """
        self._archive, self._wording, self._ledger, self._chat = archive, wording, wording.ledger, wording.chat
        self._at_hand = at_hand
        self._sequels = Sequels(archive, wording.chat, wording.asked)
        self._entries: dict[object, Entry] = {}  # in the order of adding, so that the newest can be taken back
        self._spent = [0]
        self._steps: list[int] = []

    @property
    def used(self) -> int:
        """An estimate of the tokens of `lines`."""
        return self._spent[-1]

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    @property
    def decisions(self) -> list[Decision]:
        return [entry for entry in self._entries.values() if isinstance(entry, Decision)]

    @property
    def sentences(self) -> list[Excerpt]:
        return [entry for entry in self._entries.values() if isinstance(entry, Excerpt)]

    def has(self, entry: Entry) -> bool:
        return _key(entry) in self._entries

    def add(self, entries: Sequence[Entry], limit: int, insist: bool = False) -> bool:
        """Add `entries` if the whole stays within `limit`. With `insist`, only the likeliest sequels have to fit."""
        mark = len(self._entries)
        for sparing in (False, True) if insist else (False,):
            if self._attempt(entries, limit, sparing):
                self._steps += [mark] * (len(self._entries) > mark)
                return True
            self._truncate(mark)
        return False

    def take_back(self) -> bool:
        """Undo the last `add`. Nothing that was added before depends on it."""
        if not self._steps:
            return False
        self._truncate(self._steps.pop())
        return True

    def lines(self) -> list[str]:
        return self._wording.lines(self.entries)

    def _attempt(self, entries: Sequence[Entry], limit: int, sparing: bool) -> bool:
        followed = len(self._entries)
        while entries:
            if not all(self._take(entry, limit) for entry in entries):
                return False
            added = [entry for entry in self.entries[followed:] if isinstance(entry, Excerpt)]
            followed = len(self._entries)
            trails = (self._sequels.of(sentence, bool(self._ledger.resting_on(sentence))) for sentence in added)
            later = [one for trail in trails for one in trail[: 1 if sparing else None]]
            entries = [part for one in later if not self._is_read_after(one) for part in shown_with(one)]
            for reply in dict.fromkeys(sentence.hit for sentence in added if self._lacks_proposal(sentence)):
                proposed = proposal(self._archive, reply, PROPOSAL // 4 if sparing else PROPOSAL)
                entries += [part for part in proposed if not self.is_at_hand(part.hit.source)]
        return True

    def _lacks_proposal(self, sentence: Excerpt) -> bool:
        """A decision that rests on a reply brings the proposal itself."""
        return is_reply(sentence.hit) and not any(one.passage.proposal for one in self._ledger.resting_on(sentence))

    def _take(self, entry: Entry, limit: int) -> bool:
        if self.has(entry):
            return True
        if isinstance(entry, Decision):
            parts = [] if entry.edited else self._ledger.sentences(self._archive, entry)
            line = self._wording.note(entry, stitched(parts)) if parts else self._wording.alone(entry)
            self._put(entry, tokens.count(line) + 1)
            return self.used <= limit and all(self._take(part, limit) for part in parts)
        resting = self._ledger.resting_on(entry)
        standing = [decision for decision in resting if decision.status in (Status.IN_FORCE, Status.OPEN)]
        successors = [new for old in resting if (new := self._ledger.successor(old))]
        # A small model may name the wrong decision as replaced. Words that a question asks for, and that the
        # successor lacks, are then still shown, marked as replaced.
        unanswered = (self._wording.asked & entry.terms).difference(*map(self._ledger.terms_of, successors))
        quoted = any(not decision.edited for decision in standing)
        if quoted or not resting or (successors and unanswered and not any(old.edited for old in resting)):
            last = next(reversed(self._entries.values()), None)
            goes_on = isinstance(last, Excerpt) and last.hit.order == entry.hit.order
            self._put(entry, tokens.count(flat(entry.text)) + (0 if goes_on else _LABEL))
            standing += [old for old in resting if old.status is Status.SUPERSEDED]
        return self.used <= limit and all(self._take(decision, limit) for decision in standing + successors)

    def _is_read_after(self, sequel: Excerpt) -> bool:
        """Whether the prompt has it anyway, after these lines or as the message that they stand beside."""
        beside = self._wording.beside
        return self.is_at_hand(sequel.hit.source) and (not beside or flat(sequel.text) in beside)

    def is_at_hand(self, source: Source | None) -> bool:
        return source is not None and source.chat == self._chat and source.number in self._at_hand

    def _put(self, entry: Entry, cost: int) -> None:
        self._entries[_key(entry)] = entry
        self._spent.append(self.used + cost)

    def _truncate(self, size: int) -> None:
        while len(self._entries) > size:
            self._entries.popitem()
            self._spent.pop()


def _key(entry: Entry) -> object:
    return entry.id if isinstance(entry, Decision) else (entry.place, entry.end - entry.start)
