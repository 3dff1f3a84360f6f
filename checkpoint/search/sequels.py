"""What was said later about the same thing.

A value may have been replaced without any model recording it. Code can't tell, so it never shows a sentence without
the later ones that share its rare terms: search proposes them, and the reader of the prompt judges.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from aams.records import Voice
from checkpoint.archive.index import Shelf
from checkpoint.archive.records import Hit
from checkpoint.archive.store import Archive, shelf_for
from checkpoint.archive.terms import terms, words
from checkpoint.search.excerpts import Excerpt, excerpts, flat, meant, neighbours

SHORT = 240  # characters up to which a message of the person is shown whole
_TERMS = 16
_CLOSE = 4  # passages that may hold the shared terms, for these to name one thing
_RARE = 16  # the same for a phrase or a value, given that it is also asked about and repeated
_GROUPS = 6
_VALUES = 4
_NEWEST = {Shelf.WORDS: 4, Shelf.PASTES: 10, Shelf.REPLIES: 2, Shelf.OUTPUT: 2}  # passages read per group
_PIECE = re.compile(r"\w+(?:[-.:]\w+)*|\S")
_NUMBERING = re.compile(r"^\W*(?:\w+ )?#?\d+\W*[:.)] ")
# A sentence with a pronoun and hardly a word of its own can only be read with the one before.
_POINTING = re.compile(r"\b(?:it|that|this|those|them|instead|rather|one|es|doch|dafür|stattdessen|lieber)\b", re.I)


@dataclass(frozen=True)
class Sequel:
    sentence: Excerpt
    shared: frozenset[str]
    strength: float
    sure: bool  # it shares the subject or the value, and little else does
    valued: bool  # it names the value itself
    plain: bool  # it has no word or value of its own, like most questions
    terse: bool = False  # an afterthought that says little but a value


def shown_with(sentence: Excerpt) -> list[Excerpt]:
    """A sentence and those that it shouldn't be parted from."""
    if sentence.hit.voice is Voice.USER and sentence.hit.length <= SHORT:
        return excerpts(sentence.hit)
    following = sentence.following()
    return [sentence, following] if following and _points_back([following], sentence) else [sentence]


def sequels(
    archive: Archive, earlier: Excerpt, chat: str | None, shelves: Iterable[Shelf], subject: frozenset[str]
) -> list[Sequel]:
    """The later sentences on `shelves` that may replace `earlier`, the likeliest first.

    `subject` are the terms by which a question found it, if one did.
    """
    # Two letters of a code are rare and say nothing, and so does the number of an item in a list.
    text = words(_NUMBERING.sub("", earlier.text))
    parts = (term for word in text for term in word if len(term) > 2 or term == word[-1] or term.isdigit())
    wanted = list(dict.fromkeys(parts))
    wanted = wanted if len(wanted) <= _TERMS else wanted[: _TERMS // 2] + wanted[-_TERMS // 2 :]
    if not wanted or earlier.hit.source is None:
        return []
    found = [one for shelf in shelves for one in _Search(archive, earlier, shelf, wanted, subject).run(chat)]
    # Whatever replaces a closer match in turn is a sequel of that one.
    found = [one for one in found if not any(_outdoes(other, one) for other in found)]
    found.sort(key=lambda one: (one.sure, one.valued, not one.plain, one.strength, one.sentence.place), reverse=True)
    sure = [one for one in found if one.sure][:4]
    unsure = [one for one in found if not one.sure and not one.plain][: 1 if sure else 2]
    plain = [one for one in found if one.plain and not any(other.shared > one.shared for other in found)]
    return [*sure, *unsure, *plain[:2]]


def afterthought(archive: Archive, earlier: Excerpt) -> Sequel | None:
    """The person's next message, if it names no subject of its own: "No, make that 8"."""
    source = earlier.hit.source
    if source is None or earlier.hit.length > 2 * SHORT or earlier.hit.voice is Voice.TOOL:
        return None
    for hit in archive.openings(source.chat, Voice.USER, 1, after=source.number):
        if hit.length <= SHORT // 2 and _points_back(following := excerpts(hit), earlier):
            valued = any(part.literals for part in following)
            own = [word for part in following for word in part.words]
            numbers = all(any(map(str.isdigit, part.literals)) for part in (earlier, following[-1]))
            terse = len(own) <= 3 or numbers
            return Sequel(following[0], frozenset(), 0.0, sure=valued, valued=False, plain=False, terse=terse)
    return None


def any_follows(archive: Archive, later: Sequence[Hit], earlier: Sequence[Excerpt]) -> bool:
    """Whether a new passage is a sequel of one of these sentences, or the person's next word in one's chat."""
    chats = {one.hit.source.chat for one in earlier if one.hit.source}
    shelves = {Shelf.WORDS, Shelf.PASTES, *(shelf_for(one.hit.voice or Voice.TOOL, one.hit.length) for one in earlier)}
    said: dict[Shelf, set[str]] = {}
    for hit in later:
        if hit.source and hit.voice is Voice.USER and hit.source.chat in chats:
            return True
        if hit.voice and (shelf := shelf_for(hit.voice, hit.length)) in shelves:
            said.setdefault(shelf, set()).update(terms(hit.text))
    new = {hit.id for hit in later}
    return any(
        sequel.sentence.hit.id in new
        for shelf, held in said.items()
        for one in earlier
        if len("".join(held & one.terms)) > 2
        for sequel in sequels(archive, one, None, [shelf], frozenset())
    )


def _outdoes(one: Sequel, other: Sequel) -> bool:
    typed = one.sentence.hit.voice is Voice.USER and not one.sentence.asks
    return (
        typed
        and one.shared > other.shared
        and not one.plain
        and not other.valued
        and (other.plain or one.sentence.place > other.sentence.place or not other.sure)
    )


def _points_back(later: list[Excerpt], earlier: Excerpt) -> bool:
    pointers = {word.lower() for part in later for word in _POINTING.findall(part.text)}
    own = [word for part in later for word in part.words]
    same_mould = pointers <= {word.lower() for word in _POINTING.findall(earlier.hit.text)} and any(
        term in earlier.terms for word in own for term in word
    )
    only_asks = all(part.asks and not part.literals for part in later if part.terms)
    most = 6 if any(part.literals for part in later) else 4
    return bool(pointers) and 0 < len(own) <= most and not same_mould and not only_asks


class _Search:
    """For the sequels of one sentence, on one shelf."""

    def __init__(self, archive: Archive, earlier: Excerpt, shelf: Shelf, wanted: list[str], subject: frozenset[str]):
        self.archive, self.earlier, self.shelf = archive, earlier, shelf
        self.lookup = archive.look_up(shelf, wanted)
        self.weight = {term: self.lookup.weight(term) for term in wanted}
        self.subject = subject.intersection(wanted)
        self.pairs = neighbours(earlier.words, self.weight)
        self._beside = neighbours(earlier.words, self.weight, reach=1)
        self.values = {value for value in earlier.literals if len(value) >= 3 and value in self.weight} - subject
        if len(self.values) > _VALUES and shelf is not Shelf.WORDS:
            # Rows of data share values with each other all the time.
            self.values = {next(term for term in wanted if term in self.values)}

    def run(self, chat: str | None) -> list[Sequel]:
        typed = self.shelf is Shelf.WORDS
        groups = [
            (self._strength(held), later)
            for held, ids in self.lookup.groups().items()
            if (later := [key for key in ids[: _NEWEST[self.shelf]] if key >= self.earlier.hit.id])
            and (later != [self.earlier.hit.id] or self.earlier.following())
            and self._may_name_it(held, self.pairs)
        ]
        keys = [key for _, later in sorted(groups, reverse=True)[: _GROUPS if typed else 3] for key in later]
        found = [one for hit in self.archive.passages(keys, chat) if not hit.undone and (one := self._in(hit))]
        # Code and logs repeat their terms all the time, so there only the best and newest counts.
        return found if typed else sorted(found, key=lambda one: (one.strength, one.sentence.place))[-1:]

    def _may_name_it(self, shared: frozenset[str], pairs: set[frozenset[str]]) -> bool:
        holders = self.lookup.together(shared)
        phrase = any(pair <= shared for pair in pairs)
        if self._is_asked(shared) and (phrase or (len(self.subject) == 1 and holders <= _RARE)):
            return True
        if self.shelf is not Shelf.WORDS:
            valued = self.shelf is Shelf.PASTES and (self._is_valued(shared) or self._is_theirs_alone(shared))
            if self.shelf is Shelf.PASTES and phrase and holders <= 2 * _RARE:
                return holders <= 2 or self._share(shared) >= 0.15
            return holders <= _CLOSE and (valued or (phrase and self._share(shared) >= 0.3))
        if (holders <= _RARE and phrase) or self._is_valued(shared):
            return True
        named = not all(term.isdigit() for term in shared)
        return (holders <= _CLOSE + 1 and named) or self._lacks_only_a_value(shared)

    def _in(self, hit: Hit) -> Sequel | None:
        earlier, best = self.earlier, None
        for later in excerpts(hit):
            shared = later.terms.intersection(self.weight)
            if not shared or later.place <= earlier.place or flat(later.text) in flat(earlier.text):
                continue
            own = later.literals - earlier.literals
            if later.asks and not own and not ((following := later.following()) and following.literals):
                continue
            pairs = self.pairs & neighbours(later.words, shared)
            shared = meant(shared, self._beside & neighbours(later.words, shared, reach=1)) | shared & self.values
            if not shared or not self._may_name_it(shared, pairs):
                continue
            mass = sum(self.weight[term] for term in shared)
            others = sum(1 for word in later.words if shared.isdisjoint(word))
            share = max(self._share(shared), mass / (mass + 0.8 * others))
            valued = self._is_valued(shared) and (self.shelf is Shelf.WORDS or share >= 0.2)
            asked = self._is_asked(shared)
            valued |= others <= 4 and self._is_theirs_alone(shared)
            alone = bool(pairs) and self.lookup.together(shared) <= 2
            if not valued and not asked and (share < (0.1 if alone else 0.2) or _is_parallel(earlier, later)):
                continue
            plain = hit.familiar and not own
            if plain and not (pairs or valued or asked or share >= 0.4):
                continue
            close = self.lookup.together(shared) <= _CLOSE
            if self.shelf is Shelf.WORDS:
                close = close and (share >= 0.28 or alone)
            elif _bigrams(earlier.text) & _bigrams(later.text):
                close = close or share >= 0.3
            elif not valued and not asked and share < 0.45:
                continue
            # Among code that has the same terms, prose that has them word for word is what the person wrote.
            strength = self._strength(shared) + 0.3 * bool(_bigrams(earlier.text) & _bigrams(later.text))
            if best is None or strength >= best.strength:
                best = Sequel(later, shared, strength, (close or valued or asked) and not plain, valued, plain)
        return best

    def _is_asked(self, shared: frozenset[str]) -> bool:
        return bool(self.subject) and shared >= self.subject

    def _is_theirs_alone(self, shared: frozenset[str]) -> bool:
        """A value may be any word. One that the person used in just two sentences is taken for one."""
        hit = self.earlier.hit
        if len(self.earlier.literals) > _VALUES:
            return False
        once = 2 if hit.voice and shelf_for(hit.voice, hit.length) is self.shelf else 1
        return self.shelf in (Shelf.WORDS, Shelf.PASTES) and any(
            self.lookup.counts[term] == once and len(term) > 5 for term in shared - self.subject
        )

    def _is_valued(self, shared: frozenset[str]) -> bool:
        return any(
            self.lookup.counts.get(value, 0) <= (_RARE if len(value) > 3 else 2) for value in shared & self.values
        )

    def _strength(self, shared: frozenset[str]) -> float:
        rarity = 0.7 / max(1, self.lookup.together(shared) - 1)
        return 0.6 * self._share(shared) + rarity + self._is_valued(shared) + self._is_asked(shared)

    def _share(self, shared: frozenset[str]) -> float:
        """How much of the earlier sentence `shared` makes up, word by word."""
        whole = part = 0.0
        for word in self.earlier.words:
            whole += max(self.weight.get(term, 0.5) for term in word)
            part += max((self.weight[term] for term in word if term in shared), default=0.0)
        return part / whole

    def _lacks_only_a_value(self, shared: frozenset[str]) -> bool:
        """One thing that is set again and again makes its own name common."""
        words = self.earlier.words
        return len(words) > 2 and sum(1 for word in words if word[-1] not in shared) <= 1


@lru_cache(maxsize=256)
def _bigrams(text: str) -> set[tuple[str, str]]:
    """The words that stand side by side with only a space between, grammar words aside."""
    spoken = [word.strip(".,:;!?") for word in text.lower().split()]
    return {pair for pair in pairwise(spoken) if all(word.isalnum() and words(word) for word in pair)}


def _is_parallel(one: Excerpt, other: Excerpt) -> bool:
    """The same sentence with another subject and another value, as in a list of settings."""
    first, second = (_PIECE.findall(_NUMBERING.sub("", part.text)) for part in (one, other))
    steps = SequenceMatcher(None, first, second).get_opcodes()
    changes = [step for step in steps if step[0] == "replace"]
    # "Set" may become "Change", and a new value may come with a new reason: such changes prove nothing.
    if len(changes) != 2 or any(step[0] in ("insert", "delete") for step in steps[1:-1]):
        return False
    return changes[0][1] > 0 and changes[1][1] - changes[0][2] <= 4 and changes[1][2] - changes[1][1] <= 4
