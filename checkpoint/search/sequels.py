"""What a sentence is never shown without: what may have replaced it, and the proposal that it answers.

A value may have been replaced without any model recording it. Code can't tell, so it brings the person's later
sentences that share its rare terms: search proposes them, and the reader of the prompt judges.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, islice, pairwise

from aams.records import Voice
from checkpoint.archive import Archive, Hit, Shelf, index
from checkpoint.archive.rules import RULE
from checkpoint.archive.terms import spellings, terms
from checkpoint.search.excerpts import Excerpt, excerpts
from checkpoint.search.find import rarity

SHORT = 240  # characters up to which a message of the person counts as short
TERSE = 130  # and up to which it is one statement, which is shown whole
PROPOSAL = 720  # characters of the message that a short reply answers
_REPLY = 7, 48  # words and characters up to which a message can't be read without the one before
_HOLDERS = 64  # the newest passages that are read for a term
_TERMS = 24
_SUBJECT = 3  # of a sentence's terms, the rarest that are said again
_FEW = 6  # passages that may hold a value, for it to name one thing
# Of two sentences' weight, what they have in common if one follows the other. Code and logs repeat their words.
_SHARE = {Shelf.WORDS: 0.3, Shelf.PASTES: 0.45}
_MOST = 2


def shown_with(sentence: Excerpt) -> list[Excerpt]:
    """A sentence, and those of its passage that it shouldn't be parted from."""
    if sentence.hit.voice is Voice.USER and sentence.hit.length <= TERSE:
        return excerpts(sentence.hit)
    return [sentence]


def is_reply(hit: Hit) -> bool:
    """Whether it is a message of the person like "Yes, do that" or "option 2"."""
    words, characters = _REPLY
    return hit.voice is Voice.USER and hit.length <= characters and len(spellings(hit.text)) <= words


def proposal(archive: Archive, reply: Hit, length: int) -> list[Excerpt]:
    """The end of the assistant's message just before, in about `length` characters. Nothing if it is a reply itself."""
    parts = [part for hit in archive.before(reply, length) for part in excerpts(hit)]
    if not parts or (parts[-1].hit.length <= _REPLY[1] and not parts[-1].asks):
        return []
    first = parts[-1].hit.length - length
    return [part for part in parts if part.hit.start + part.start >= first] or parts[-1:]


class Sequels:
    """Keeps what it has looked up, so it is good for one prompt. `asked` are the terms that were searched for."""

    def __init__(self, archive: Archive, chat: str | None, asked: frozenset[str] = frozenset()) -> None:
        self._archive, self._asked = archive, asked
        with archive.db.read() as db:
            sizes = index.sizes(db)
        self._shelves = [_Shelved(archive, chat, shelf, sizes[shelf]) for shelf in _SHARE if shelf in sizes]
        self._worth = cache(lambda key: archive.worth([key]))
        self._found: dict[Excerpt, list[Excerpt]] = {}

    def of(self, earlier: Excerpt, decided: bool = False) -> list[Excerpt]:
        """The person's later sentences that may replace this one, the likeliest first.

        `decided` says that a decision rests on it.
        """
        if (
            earlier not in self._found
            and earlier.hit.source
            and earlier.hit.id >= 0
            and (decided or self._states(earlier))
        ):
            later = [one for shelved in self._shelves for one in _Trail(shelved, earlier).sequels()]
            self._found[earlier] = [*later, *self._afterthought(earlier)]
        return self._found.get(earlier, [])

    def _states(self, sentence: Excerpt) -> bool:
        """Whether it may state something that can be replaced. The passing talk around a hit is not followed up."""
        hit = sentence.hit
        if sentence.asks and not sentence.literals:
            return False
        if len(self._asked & sentence.terms) > 1:
            return True
        if hit.voice is not Voice.USER:
            return False
        return (
            hit.length <= TERSE
            or bool(sentence.literals)
            or self._worth(hit.id).get((hit.id, sentence.start), 0) >= RULE
        )

    def _afterthought(self, earlier: Excerpt) -> list[Excerpt]:
        """The person's next message, if it says little but a value: "No, make that 8"."""
        hit = earlier.hit
        if hit.source is None or hit.length > 2 * SHORT or hit.voice is Voice.TOOL or not earlier.literals:
            return []
        following = self._archive.openings(hit.source.chat, Voice.USER, 1, after=hit.source.number)
        return [part for one in following if is_reply(one) for part in excerpts(one) if part.literals][:1]


@dataclass
class _Shelved:
    """The newest passages of one shelf that hold each term."""

    archive: Archive
    chat: str | None
    shelf: Shelf
    size: int
    known: dict[str, set[int]] = field(default_factory=dict)

    def others(self, sentence: Excerpt) -> dict[str, set[int]]:
        """For each of its terms, the passages that have it too."""
        wanted = list(dict.fromkeys(terms(sentence.text)))[:_TERMS]
        if missing := [term for term in wanted if term not in self.known]:
            with self.archive.db.read() as db:
                found = index.newest(db, self.shelf, [f'"{term}"' for term in missing], _HOLDERS)
            self.known.update(zip(missing, map(set, found), strict=True))
        return {term: self.known[term] - {sentence.hit.id} for term in wanted}

    def weights(self, others: dict[str, set[int]]) -> dict[str, float]:
        return {term: rarity(term, len(keys) + 1, self.size) ** 2 for term, keys in others.items()}


class _Trail:
    """From one sentence to the later ones on a shelf that have most of its subject, or its value."""

    def __init__(self, shelved: _Shelved, earlier: Excerpt) -> None:
        self._shelved, self._earlier = shelved, earlier
        self._others = others = shelved.others(earlier)
        self._weight = shelved.weights(others)
        self._rarest = sorted(filter(others.get, others), key=lambda term: -self._weight[term])[: 2 * _SUBJECT]
        typed = shelved.shelf is Shelf.WORDS  # code and logs repeat their values all the time
        self._values = {value for value in earlier.literals if typed and 0 < len(others.get(value, ())) <= _FEW}

    def sequels(self) -> Iterator[Excerpt]:
        taken: list[frozenset[str]] = []
        for held, keys in self._groups()[: 2 * _MOST]:
            # Whatever has only a part of another's terms is less likely to be about the same thing.
            if len(taken) == _MOST or any(held < other for other in taken):
                continue
            found = list(filter(self._follows, self._sentences(keys[:_FEW], held)))
            # The newest may only mention the subject. One with a word of its own may hold the new value.
            valued = (later for later in found if self._earlier.literals and self._has_new_value(later))
            novel = (later for later in found if not all(self._shelved.others(later).values()))
            stating = list(islice(valued, 1)) or list(islice(novel, _MOST))
            taken += [held] * bool(stating)
            yield from stating or found[:1]

    def _groups(self) -> list[tuple[frozenset[str], list[int]]]:
        """The later passages by which rare terms they hold, the likeliest group and the newest passage first."""
        others, values = self._others, self._values
        pairs = combinations(self._rarest[: _SUBJECT + 1], 2)
        keys = set().union(*(others[one] & others[other] for one, other in pairs), *map(others.__getitem__, values))
        groups: dict[frozenset[str], list[int]] = {}
        for key in sorted((key for key in keys if key > self._earlier.hit.id), reverse=True):
            held = frozenset(term for term in (*self._rarest, *values) if key in others[term])
            groups.setdefault(held, []).append(key)
        least = self._mass(self._rarest[:_SUBJECT]) / 2
        likely = [(held, keys) for held, keys in groups.items() if held & values or self._mass(held) >= least]
        return sorted(likely, key=lambda group: (not group[0] & values, -self._mass(group[0])))

    def _sentences(self, keys: list[int], held: frozenset[str]) -> Iterator[Excerpt]:
        """Of each passage, the sentence with most of these terms, if it says something new."""
        for hit in self._shelved.archive.passages(keys, self._shelved.chat):
            later = max(reversed(excerpts(hit)), key=lambda part: len(part.terms & held))
            news = self._has_new_value(later) if later.asks else later.terms - self._earlier.terms
            if news and not hit.undone and later.place > self._earlier.place:
                yield later

    def _follows(self, later: Excerpt) -> bool:
        shared = self._values & later.terms
        if any(len(value) > 3 or _before(self._earlier, value) & _before(later, value) for value in shared):
            return True
        own = self._shelved.weights(self._shelved.others(later))
        # The rarest word that only one of the two has may be its value, and doesn't count against them.
        apart = sorted(weight for term, weight in own.items() if term not in self._weight)[:-1]
        apart += sorted(weight for term, weight in self._weight.items() if term not in later.terms)[:-1]
        common = 2 * self._mass(later.terms)
        alike = common >= _SHARE[self._shelved.shelf] * (common + sum(apart))
        return alike and len(later.terms.intersection(self._rarest)) > 1

    def _has_new_value(self, later: Excerpt) -> bool:
        return any(part.literals - self._earlier.literals for part in shown_with(later))

    def _mass(self, some: Iterable[str]) -> float:
        return sum(self._weight.get(term, 0) for term in some)


def _before(sentence: Excerpt, number: str) -> set[str]:
    """The terms just before a small number, without which it means nothing: "item 7" is not in "step 7 of item 2"."""
    return {before for before, term in pairwise(terms(sentence.text)) if term == number}


def any_follows(archive: Archive, later: Sequence[Hit], earlier: Sequence[Excerpt]) -> bool:
    """Whether one of the `later` passages is a sequel of one of these sentences."""
    new = {hit.id: hit for hit in later if hit.voice is Voice.USER}
    said = {term for hit in new.values() for term in terms(hit.text)}
    chats = {hit.source.chat for hit in new.values() if hit.source}
    touched = [
        one
        for one in earlier
        if len(said & one.terms) > 1 or said & one.literals or (one.hit.source and one.hit.source.chat in chats)
    ]
    sequels = Sequels(archive, None) if touched else None
    return any(sequel.hit.id in new for one in touched if sequels for sequel in sequels.of(one, decided=True))
