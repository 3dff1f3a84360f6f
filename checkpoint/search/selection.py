"""The archived sentences and decisions that one prompt shows: within a budget, in order, and none out of date."""

from collections.abc import Collection, Iterable, Sequence

from aams.records import Decision, Source, Status
from checkpoint.archive.index import Shelf
from checkpoint.archive.store import PASTE, Archive, shelf_for
from checkpoint.archive.terms import names
from checkpoint.search.excerpts import Excerpt, flat, stitched
from checkpoint.search.sequels import Sequel, afterthought, sequels, shown_with
from checkpoint.search.wording import Entry, Wording
from checkpoint.window import tokens

_LABEL = 7  # tokens for a line's voice and number
_DEPTH = 12
_OPTIONAL = 5
_RELATED = 2  # doubtful sequels of the closest lines
_DOUBTFUL = 70  # tokens for a sequel that is unlikely to be one, with its own
_NOTHING: frozenset[str] = frozenset()

_Optional = list[tuple[Sequel, frozenset[str], int]]  # each with the asked subject and its depth


class Selection:
    """Adding is all or nothing: a sentence comes with its decisions, and with whatever may have replaced it."""

    def __init__(self, archive: Archive, wording: Wording, at_hand: Collection[int] = ()) -> None:
        """`at_hand` are messages of the chat that the prompt holds anyway.

        Lines that stand beside a new message come after those, and so have to repeat a sequel from among them.
        """
        self._archive, self._wording, self._ledger, self._chat = archive, wording, wording.ledger, wording.chat
        self._at_hand = at_hand
        self._entries: dict[object, Entry] = {}  # in the order of adding, so that the newest can be taken back
        self._spent = [0]
        self._steps: list[int] = []
        self._closest = 0  # how many of the first entries answer a question most closely
        self._sequels: dict[object, list[Sequel]] = {}

    @property
    def used(self) -> int:
        """An estimate of the tokens of `lines`."""
        return self._spent[-1]

    @property
    def decisions(self) -> list[Decision]:
        return [entry for entry in self._entries.values() if isinstance(entry, Decision)]

    @property
    def sentences(self) -> list[Excerpt]:
        return [entry for entry in self._entries.values() if isinstance(entry, Excerpt)]

    def has(self, entry: Entry) -> bool:
        return _key(entry) in self._entries

    def add(self, entries: Sequence[Entry], limit: int, asked: frozenset[str] = _NOTHING, insist: bool = False) -> bool:
        """Add `entries` if the whole stays within `limit`.

        `asked` are the terms by which a question found them. With `insist`, only the likeliest sequels have to fit.
        """
        mark = len(self._entries)
        optional: _Optional = []
        if not self._attempt(entries, limit, asked, optional if insist else None, 0):
            return False
        for one, subject, depth in sorted(optional, key=lambda item: not item[0].sure)[:_OPTIONAL]:
            room = limit if one.sure else min(limit, self.used + _DOUBTFUL)
            self._attempt(shown_with(one.sentence), room, subject, None, depth)
        self._end_step(mark)
        return True

    def add_closest(self, answers: Iterable[Sequence[Sequence[Entry]]], limit: int, subject: frozenset[str]) -> None:
        """Begin with the answers to a question about `subject`, each in the first of its forms that fits.

        They and their certain sequels are the closest lines. The other sequels follow as related ones.
        """
        self._wording.subject = subject
        optional: _Optional = []
        for forms in answers:
            mark = len(self._entries)
            for entries in forms:
                found: _Optional = []
                if self._attempt(entries, limit, subject, found, 0):
                    optional += found
                    break
            self._end_step(mark)
        mark = len(self._entries)
        doubtful: _Optional = []
        for count, item in enumerate(optional):  # which grows
            one, asked, depth = item
            if count > 4 * _OPTIONAL or not _is_certain(one, subject):
                doubtful.append(item)
                continue
            # One that leaves the subject has no answer to tell its own sequels apart by, and brings them all.
            found = []
            if self._attempt(shown_with(one.sentence), limit, asked, found if asked else None, depth):
                optional += found
        self._end_step(mark)
        self._closest = len(self._entries)
        doubtful = [item for item in doubtful if not self.has(item[0].sentence)]
        for one, asked, depth in sorted(doubtful, key=lambda item: not item[0].sure)[:_RELATED]:
            self._attempt(shown_with(one.sentence), min(limit, self.used + _DOUBTFUL), asked, None, depth)
        self._end_step(self._closest)

    def take_back(self) -> bool:
        """Undo the last `add`. Nothing that was added before depends on it."""
        if not self._steps:
            return False
        self._truncate(self._steps.pop())
        return True

    def lines(self) -> list[str]:
        """The closest lines, if some are; else all."""
        return self._wording.lines(list(self._entries.values())[: self._closest or None])

    def related_lines(self) -> list[str]:
        """Those that were added after the closest."""
        return self._wording.lines(list(self._entries.values())[self._closest :]) if self._closest else []

    def _end_step(self, mark: int) -> None:
        if len(self._entries) > mark:
            self._steps.append(mark)

    def _attempt(
        self, entries: Sequence[Entry], limit: int, asked: frozenset[str], optional: _Optional | None, depth: int
    ) -> bool:
        """Add entries and their sequels. All but the likeliest of those are put into `optional`, if there is one."""
        mark = len(self._entries)
        fits = all(self._take(entry, limit, asked) for entry in entries)
        added = [entry for entry in list(self._entries.values())[mark:] if isinstance(entry, Excerpt)]
        for sentence in added if fits and depth <= _DEPTH else ():
            found = self._later(sentence, asked, depth)
            likeliest = _likeliest(found, asked & sentence.terms, depth)
            for one in found:
                subject = asked & sentence.terms if asked & sentence.terms <= one.shared else _NOTHING
                # What has no word of its own has no value that could be replaced.
                deeper = _DEPTH + 1 if one.plain else depth + 1
                if optional is not None and one not in likeliest:
                    optional.append((one, subject, deeper))
                elif depth == _DEPTH or not self._attempt(shown_with(one.sentence), limit, subject, optional, deeper):
                    fits = fits and one.plain
                if not fits:
                    break
            if not fits:
                break
        if not fits:
            self._truncate(mark)
        return fits

    def _take(self, entry: Entry, limit: int, asked: frozenset[str]) -> bool:
        if self.has(entry):
            return True
        if isinstance(entry, Decision):
            parts = [] if entry.edited else self._ledger.sentences(self._archive, entry)
            line = self._wording.note(entry, stitched(parts)) if parts else self._wording.alone(entry)
            self._put(entry, tokens.count(line) + 1)
            return self.used <= limit and all(self._take(part, limit, _NOTHING) for part in parts)
        resting = self._ledger.resting_on(entry)
        standing = [decision for decision in resting if decision.status in (Status.IN_FORCE, Status.OPEN)]
        successors = [new for old in resting if (new := self._ledger.successor(old))]
        # A small model may name the wrong decision as replaced. Words that a question asks for, and that the
        # successor lacks, are then still shown, marked as replaced.
        unanswered = (asked & entry.terms).difference(*(self._ledger.terms_of(new) for new in successors))
        quoted = any(not decision.edited for decision in standing)
        if quoted or not resting or (successors and unanswered and not any(old.edited for old in resting)):
            known = any(other.hit.order == entry.hit.order for other in self.sentences[-8:])
            self._put(entry, tokens.count(flat(entry.text)) + (1 if known else _LABEL))
            standing += [old for old in resting if old.status is Status.SUPERSEDED]
        return self.used <= limit and all(self._take(decision, limit, _NOTHING) for decision in standing + successors)

    def _later(self, sentence: Excerpt, asked: frozenset[str], depth: int) -> list[Sequel]:
        hit = sentence.hit
        if hit.voice is None or hit.id < 0:
            return []
        subject = asked & sentence.terms
        key = (_key(sentence), subject)
        if key not in self._sequels:
            shelves = dict.fromkeys((Shelf.WORDS, Shelf.PASTES, shelf_for(hit.voice, hit.length)))
            self._sequels[key] = sequels(self._archive, sentence, self._chat, shelves, subject)
        # A question that names a subject in several words rules out what has only some of them.
        found = [
            one
            for one in self._sequels[key]
            if one.sure or not subject or one.shared >= subject or (len(subject) < 3 and one.shared & subject)
            if depth < 2
            or ((one.sure or len(one.shared) > 1) and one.sentence.hit.length < PASTE)
            or one.strength >= 1.5
        ]
        if depth < 2 and sentence.terms and (following := afterthought(self._archive, sentence)):
            found.append(following)
        return [one for one in found if not self._is_at_hand(one.sentence.hit.source) or self._is_repeated(one)]

    def _is_repeated(self, sequel: Sequel) -> bool:
        beside = self._wording.beside
        return bool(beside) and not sequel.plain and flat(sequel.sentence.text) not in beside

    def _is_at_hand(self, source: Source | None) -> bool:
        return source is not None and source.chat == self._chat and source.number in self._at_hand

    def _put(self, entry: Entry, cost: int) -> None:
        self._entries[_key(entry)] = entry
        self._spent.append(self.used + cost)

    def _truncate(self, size: int) -> None:
        while len(self._entries) > size:
            self._entries.popitem()
            self._spent.pop()


def _is_certain(sequel: Sequel, subject: frozenset[str]) -> bool:
    return sequel.valued or sequel.terse or names(sequel.shared, subject)


def _likeliest(found: list[Sequel], subject: frozenset[str], depth: int) -> list[Sequel]:
    """The best sequel that names the old value, and the best that names the subject. Each step away is less sure."""
    valued = [one for one in found if one.sure and one.valued and depth < 2]
    same = [one for one in found if one.sure and not one.valued and (one.shared >= subject if subject else depth < 1)]
    return valued[:1] + same[:1]


def _key(entry: Entry) -> object:
    return entry.id if isinstance(entry, Decision) else (entry.place, entry.end - entry.start)
