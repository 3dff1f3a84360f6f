"""What a sentence is never shown without: what may have replaced it, and the proposal that it answers.

A value may have been replaced without any model recording it. Code can't tell, so it brings the person's later
sentences that share its rare terms: search proposes them, and the reader of the prompt judges.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice, pairwise
from weakref import WeakKeyDictionary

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
_SHARE = 0.3  # of two sentences' weight, what they have in common if one follows the other
_PHRASE = 0.08  # the weight from which a word can be part of a name
_MOST = 2
_common: WeakKeyDictionary[Archive, set[str]] = WeakKeyDictionary()  # terms that needn't be counted again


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
        self._typed = _Typed(archive, chat)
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
            trail = _Trail(self._typed, earlier)
            sought = decided or not self._asked or len(self._asked & earlier.terms) > 2 or not self._found
            self._found[earlier] = [*trail.typed(), *(trail.pasted() if sought else ()), *self._afterthought(earlier)]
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


class _Typed:
    """What the person typed: the newest passages that hold each term, and the weight that gives it."""

    def __init__(self, archive: Archive, chat: str | None) -> None:
        self.archive, self.chat = archive, chat
        with archive.db.read() as db:
            self.sizes = index.sizes(db)
        self._holders: dict[str, set[int]] = {}
        self._common = _common.setdefault(archive, set())

    def holders(self, wanted: Iterable[str]) -> dict[str, set[int]]:
        if missing := [term for term in wanted if term not in self._holders]:
            with self.archive.db.read() as db:
                found = index.newest(db, Shelf.WORDS, [f'"{term}"' for term in missing], _HOLDERS)
            self._holders.update(zip(missing, map(set, found), strict=True))
            self._common.update(term for term in missing if len(self._holders[term]) == _HOLDERS)
        return self._holders

    def others(self, sentence: Excerpt) -> dict[str, int]:
        """For each of its terms, how many other passages hold it, up to `_HOLDERS`."""
        wanted = list(dict.fromkeys(sentence.spoken))[:_TERMS]
        holders, key = self.holders([term for term in wanted if term not in self._common]), sentence.hit.id
        return {term: _HOLDERS if term in self._common else len(holders[term] - {key}) for term in wanted}

    def weights(self, others: dict[str, int]) -> dict[str, float]:
        return {term: rarity(term, count + 1, self.sizes.get(Shelf.WORDS, 0)) ** 2 for term, count in others.items()}


class _Trail:
    """From one sentence to the person's later ones that have most of its subject, or its value."""

    def __init__(self, typed: _Typed, earlier: Excerpt) -> None:
        self._typed, self._earlier = typed, earlier
        others = typed.others(earlier)
        self._weight = typed.weights(others)
        again = sorted(filter(others.get, others), key=lambda term: -self._weight[term])
        rare = [term for term in again if others[term] < _HOLDERS]
        self._rarest = (rare if len(rare) > 1 else again)[: 2 * _SUBJECT]
        self._values = {term for term in rare if term in earlier.literals and others[term] <= _FEW}

    def typed(self) -> Iterator[Excerpt]:
        taken: list[frozenset[str]] = []
        for held, keys in self._groups()[:_FEW]:
            # Whatever has only a part of another's terms is less likely to be about the same thing.
            if len(taken) < _MOST and not any(held < other for other in taken):
                stating = self._stating(list(filter(self._follows, self._sentences(keys[:_FEW], held))))
                taken += [held] * bool(stating)
                yield from stating

    def _stating(self, found: list[Excerpt]) -> list[Excerpt]:
        """Of sentences on one subject, the newest that may hold a value. Others may only mention the subject."""
        if self._earlier.literals and (valued := list(filter(self._has_new_value, found))):
            return valued[:1]
        novel = [one for one in found if not all(self._typed.others(one).values())]
        return novel[:_MOST] or ([] if self._earlier.literals else found[:1])

    def pasted(self) -> Iterator[Excerpt]:
        """Code and logs repeat their words all the time, so in a paste only a phrase counts, and only the newest."""
        archive, weight = self._typed.archive, self._weight
        pairs = [pair for pair in pairwise(self._earlier.spoken) if all(weight.get(t, 0) >= _PHRASE for t in pair)]
        pairs = [pair for pair in pairs if self._earlier.literals.isdisjoint(pair)] or pairs
        if pairs and Shelf.PASTES in self._typed.sizes:
            with archive.db.read() as db:
                phrases = " OR ".join(f'"{one} {other}"' for one, other in sorted(pairs, key=self._mass)[-_SUBJECT:])
                (keys,) = index.newest(db, Shelf.PASTES, [phrases], _SUBJECT)
            found = self._sentences([key for key in keys if key > self._earlier.hit.id], frozenset(weight))
            elsewhere = (later for later in found if later.hit.source != self._earlier.hit.source)
            yield from islice((later for later in elsewhere if self._is_alike(later, 1.5 * _SHARE)), 1)

    def _groups(self) -> list[tuple[frozenset[str], list[int]]]:
        """The later passages by which rare terms they hold, the likeliest group and the newest passage first."""
        others, values = self._typed.holders(self._rarest), self._values
        subject, names = self._rarest[:_SUBJECT], self._names(others)
        pairs = [*combinations(subject, 2), *names]
        keys = set().union(*(others[one] & others[other] for one, other in pairs), *map(others.__getitem__, values))
        groups: dict[frozenset[str], list[int]] = {}
        for key in sorted((key for key in keys if key > self._earlier.hit.id), reverse=True):
            held = frozenset(term for term in (*self._rarest, *values) if key in others[term])
            groups.setdefault(held, []).append(key)
        likely = [
            (held, keys)
            for held, keys in groups.items()
            if held & values
            or 2 * self._mass(held.intersection(subject)) > self._mass(subject)
            or any(map(held.issuperset, names))
        ]
        return sorted(likely, key=lambda group: (not group[0] & values, -self._mass(group[0])))

    def _names(self, holders: dict[str, set[int]]) -> list[tuple[str, str]]:
        """Rare words side by side. They are the subject where a reason was given, whose words may be rarer still."""
        pairs = (pair for pair in pairwise(self._earlier.spoken) if set(self._rarest).issuperset(pair))
        return [(one, other) for one, other in pairs if one != other and len(holders[one] & holders[other]) <= _FEW]

    def _sentences(self, keys: list[int], held: frozenset[str]) -> Iterator[Excerpt]:
        """Of each passage, the sentence with most of these terms, if it says something new."""
        for hit in self._typed.archive.passages(keys, self._typed.chat):
            later = max(reversed(excerpts(hit)), key=lambda part: len(part.terms & held))
            news = self._has_new_value(later) if later.asks else later.terms - self._earlier.terms
            if news and not hit.undone and later.place > self._earlier.place:
                yield later

    def _follows(self, later: Excerpt) -> bool:
        shared = self._values & later.terms
        if any(len(value) > 3 or _before(self._earlier, value) & _before(later, value) for value in shared):
            return True
        return len(later.terms.intersection(self._rarest)) > 1 and self._is_alike(later, _SHARE)

    def _is_alike(self, later: Excerpt, share: float) -> bool:
        """Whether that share of the two is common to them. The rarest word of each may be its value, and is free."""
        allowed = 2 * self._mass(later.terms) * (1 / share - 1)
        allowed -= sum(sorted(weight for term, weight in self._weight.items() if term not in later.terms)[:-1])
        if allowed <= 0:
            return False
        own = {term: count for term, count in self._typed.others(later).items() if term not in self._weight}
        return allowed >= sum(sorted(self._typed.weights(own).values())[:-1])

    def _has_new_value(self, later: Excerpt) -> bool:
        return any(part.literals - self._earlier.literals for part in shown_with(later))

    def _mass(self, some: Iterable[str]) -> float:
        return sum(self._weight.get(term, 0) for term in some)


def _before(sentence: Excerpt, number: str) -> set[str]:
    """The terms just before a small number, without which it means nothing: "item 7" is not in "step 7 of item 2"."""
    return {before for before, term in pairwise(sentence.spoken) if term == number}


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
