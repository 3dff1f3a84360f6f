"""The archived sentences that answer a message."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from aams.records import Source, Voice
from checkpoint.archive.index import Shelf
from checkpoint.archive.passages import sentences
from checkpoint.archive.records import Hit
from checkpoint.archive.store import Archive
from checkpoint.archive.terms import mould, naming, words
from checkpoint.search.excerpts import Excerpt, excerpts, meant, neighbours
from checkpoint.search.ranking import RUN_ON, Match, choose, leaves_nothing, only_asks, outdoes, terms_in
from checkpoint.search.sequels import shown_with

_END = 400  # characters read from each end of a long message: people put their request before or after a paste
_TERMS = 24
SURE = 0.5  # of a question's weight: then the match is repeated beside it even if the brief has it
# Per shelf: how many sets of matched terms are looked at, how many passages of each, and what a match there is worth.
_SHELVES = {
    Shelf.WORDS: (8, 4, 1.0),
    Shelf.PASTES: (4, 3, 0.9),
    Shelf.REPLIES: (3, 3, 0.9),
    Shelf.OUTPUT: (3, 3, 0.85),
}


class Question:
    """A message, with the weight that each of its terms has in the archive."""

    def __init__(self, archive: Archive, chat: str | None, message: str, breadth: int = 1) -> None:
        """`breadth` multiplies how many equally good matches are read and kept."""
        self._breadth = breadth
        self._archive = archive
        self._chat = chat
        text = message if len(message) <= 2 * _END else f"{message[:_END]}\n{message[-_END:]}"
        self._clauses = [clause for start, end in sentences(text) if (clause := words(text[start:end]))]
        self._rambles = any(len(clause) > 12 for clause in self._clauses)
        self.asks = "?" in text or "？" in text
        self.is_pointed = self.asks or sum(map(len, self._clauses)) <= 14
        self._text = text
        every = [term for clause in self._clauses for word in clause for term in word]
        self._said = set(every)
        first = list(dict.fromkeys(every))
        last = list(dict.fromkeys(reversed(every)))[: _TERMS * 2 // 3][::-1]
        wanted = first if len(first) <= _TERMS else list(dict.fromkeys(first[: _TERMS // 3] + last))
        if archive.is_routine([term for term in wanted if not term.isdigit()] if len(wanted) > 10 else wanted):
            wanted = []
        self.terms = frozenset(wanted)
        self._lookups = {shelf: archive.look_up(shelf, wanted) for shelf in _SHELVES}
        self._counts, self._weight = dict.fromkeys(wanted, 0), dict.fromkeys(wanted, 1.0)
        for found in self._lookups.values():
            for term, count in found.counts.items():
                if count:
                    self._counts[term] += count
                    self._weight[term] = min(self._weight[term], found.weight(term))
        # A word that was never said may be small talk, or the name of something that the archive knows nothing of.
        self._clause_weights = [
            {term: self._weight[term] if self._counts.get(term) else 0.6 for word in clause for term in word}
            for clause in self._clauses
        ]
        self._pairs = {pair for clause in self._clauses for pair in neighbours(clause, self.terms)}
        self._phrases = {pair for clause in self._clauses for pair in neighbours(clause, self.terms, reach=1)}

    @cached_property
    def _verbatim(self) -> list[str]:
        spoken = re.findall(r"\w+", self._text.lower())
        return [f"{a} {b}" for a, b in pairwise(spoken) if words(a) and words(b)][-_TERMS:]

    @cached_property
    def _moulds(self) -> set[tuple[str, ...]]:
        return {mould(self._text[start:end]) for start, end in sentences(self._text)}

    def answers(self) -> list[Match]:
        """The matches that are worth their tokens, the best first."""
        found: list[Match] = []
        for shelf, (groups, each, worth) in _SHELVES.items():
            for held, keys in self._candidates(shelf, groups, each * self._breadth):
                if any(leaves_nothing(match, held) for match in found):
                    continue
                for hit in self._archive.passages(keys, self._chat):
                    if not self._is_strong(held, False, shelf, False) and not self._has_phrase(hit):
                        continue
                    found += [
                        replace(match, score=match.score * worth)
                        for match in ([] if hit.undone else self._in_passage(hit))
                        if self._is_strong(match.held, bool(match.phrases), shelf, bool(match.values))
                    ]
        if any(match.phrases for match in found):
            found = [match for match in found if len(match.held) > 1 or match.coverage >= 0.4 or self._names(match)]
        found.sort(key=lambda match: (round(match.score, 6), match.hit.order), reverse=True)
        ranked = [match for match in found if not any(self._hides(other, match) for other in found)]
        return self._with_reply(choose(ranked, self._weight, self._breadth))

    def subject(self, matches: list[Match]) -> frozenset[str]:
        """What a pointed message asks about, if one of `matches` has most of it. Else nothing."""
        named = [naming(match.held) for match in matches if match.coverage >= SURE and not only_asks(match)]
        best = max(named, key=self.coverage, default=frozenset())
        return best if self.is_pointed and not self._rambles and len(best) > 1 else frozenset()

    def coverage(self, held: frozenset[str]) -> float:
        """How much of one sentence of the message `held` makes up. A sentence of one word counts as half of one."""
        least = 1.2 if len(self._clauses) > 1 else 0.0
        return max(
            sum(weight[term] for term in held if term in weight) / max(sum(weight.values()), least)
            for weight in self._clause_weights
        )

    def _candidates(self, shelf: Shelf, groups: int, each: int) -> Iterator[tuple[frozenset[str], list[int]]]:
        """The passages with the weightiest terms. A term counts less each time, so that no phrase takes every place."""
        if not (every := self._lookups[shelf].groups()):
            return
        weight = dict(self._weight)
        heaviest = sorted(every, key=lambda held: -sum(map(weight.__getitem__, held)) - 0.3 * len(held))[: 8 * groups]
        if self._rambles:
            groups = groups // 2 + 1
            heaviest = heaviest[: 2 * groups]
        phrases = {held: [pair for pair in self._phrases if pair <= held] for held in heaviest}
        left = [held for held in heaviest if self._is_strong(held, bool(phrases[held]), shelf, valued=True)]
        for _ in range(min(groups, len(left))):
            best = max(left, key=lambda held: self._mass(held, phrases[held], weight))
            left.remove(best)
            # The oldest is often the statement, and the newer ones questions about it.
            # A short question in everyday words is told from chance only by reading more of what has them all.
            many = 6 * each if phrases[best] and len(self.terms) <= 6 and best is heaviest[0] else each
            yield best, list(dict.fromkeys([*every[best][:many], every[best][-1]]))
            weight.update({term: weight[term] * 0.5 for term in best})

    def _in_passage(self, hit: Hit) -> list[Match]:
        parts = excerpts(hit)
        mass = [sum(self._weight[term] for term in part.terms & self.terms) for part in parts]
        best = sorted(range(len(parts)), key=lambda at: (mass[at], at), reverse=True)[:3]
        return [match for at in best if mass[at] > max(mass) * 0.6 and (match := self._at(parts, at))]

    def _at(self, parts: list[Excerpt], at: int) -> Match | None:
        if self._is_alike(parts[at]):
            return None
        core = [parts[at]]
        if parts[at].hit.voice is not Voice.USER or parts[at].hit.partial:
            core = [parts[at].around(self.terms, RUN_ON)]
        # A heading or the sentence before may name the subject, and the one after may hold the value.
        for other in (*parts[max(0, at - 2) : at][::-1], *parts[at + 1 : at + 3]):
            known = terms_in(core)
            if any(pair & known and pair - known <= other.terms and pair - known for pair in self._pairs):
                core.append(other.around(self.terms, RUN_ON))
        core.sort(key=lambda part: part.place)
        held = terms_in(core) & self.terms
        last = core[-1]
        following = last.following()
        unfinished = last.asks or last.terms <= self._said or last.text.endswith((":", "=", "{", "[", ","))
        if (
            following
            and not self._values(core)
            and (unfinished or (len(following.words) <= 8 and self._values([following])))
        ):
            core.append(following.around((), RUN_ON))
        values = self._values(core)
        news = [part for part in core if part.terms - self._said]
        if not news or (not values and all(part.asks for part in news) and last.hit.voice is not Voice.USER):
            return None
        text = [word for part in core for word in part.words]
        pairs = frozenset(neighbours(text, held) & self._pairs)
        # A value may stand between a name's words, but a number belongs to the word beside it.
        beside = neighbours(text, held, reach=1)
        phrases = frozenset(pair for pair in pairs & self._phrases if pair in beside or not any(map(str.isdigit, pair)))
        if not (held := meant(held, pairs & beside)):
            return None
        focus = sum(1 for word in text if not held.isdisjoint(word)) / len(text)
        whole = {term for word in text if held.issuperset(word[:-1] or word) or word[-1] in held for term in word}
        weight = {term: self._weight[term] * (1 if term in whole else 0.75) for term in held}
        score = self._mass(held, phrases, weight) * (0.85 + 0.3 * focus) * (1 if phrases <= beside else 0.9)
        # "theme name" as it was asked beats `themeName` and `theme.name`, of which code is full.
        lowered = parts[at].text.lower()
        score *= 1.3 if phrases and any(phrase in lowered for phrase in self._verbatim) else 1
        shown = list(dict.fromkeys(part for one in core for part in shown_with(one)))
        return Match(
            shown,
            held,
            pairs,
            phrases,
            score * (0.7 if last.hit.familiar and not values else 1.1 if values else 1),
            self.coverage(held),
            values,
        )

    def _hides(self, one: Match, other: Match) -> bool:
        """A question may be about two things that share a part of their names."""
        second = self.asks and not self._rambles and other.coverage >= SURE and naming(other.held - one.held)
        return not second and outdoes(one, other)

    def _values(self, parts: Iterable[Excerpt]) -> frozenset[str]:
        return frozenset(value for part in parts for value in part.literals) - self._said

    def _has_phrase(self, hit: Hit) -> bool:
        return not self._phrases.isdisjoint(neighbours(words(hit.text), self.terms))

    def _names(self, match: Match) -> bool:
        """It holds a term that stands hardly anywhere else."""
        return any(self._counts[term] <= 2 for term in match.held)

    def _mass(self, held: frozenset[str], phrases: Iterable[frozenset[str]], weight: dict[str, float]) -> float:
        """Words that stand together in both texts name a subject. The others may be small talk."""
        joined = frozenset().union(*phrases)
        return sum(weight[term] * (1 + 0.3 / self._weight[term] if term in joined else 0.7) for term in held)

    def _is_alike(self, sentence: Excerpt) -> bool:
        """The person put the same words to another subject."""
        if sentence.hit.voice is not Voice.USER or sentence.terms >= self.terms:
            return False
        form = mould(sentence.text)
        return len(form) > 1 and form in self._moulds

    def _is_strong(self, held: frozenset[str], phrase: bool, shelf: Shelf, valued: bool) -> bool:
        typed = shelf is Shelf.WORDS
        coverage = self.coverage(held)
        if len(held) == 1:
            (term,) = held
            if len(term) == 1 and term.isascii():
                return False
            if self._counts[term] <= 4:
                return coverage >= (
                    0.2
                    if typed and (self.asks or not term.isalpha())
                    else 0.3
                    if self.asks or len(self.terms) > 4
                    else 0.4
                )
            return typed and coverage >= 0.4 and self._lookups[shelf].counts[term] <= 8
        # In a long sentence, some two words stand side by side elsewhere by chance.
        if coverage < (0.4 if self._rambles and not typed else 0.25 if self._rambles else 0.05):
            return False
        if self._lookups[shelf].together(held) > 12:
            return phrase and coverage >= (0.5 if typed else 0.7)
        if typed:
            return phrase or coverage >= (0.5 if self._rambles else 0.3)
        if not self.is_pointed:
            return phrase and coverage >= 0.55
        return coverage >= (0.55 if not phrase else 0.12 if valued else 0.2)

    def _with_reply(self, chosen: list[Match]) -> list[Match]:
        """A request names the subject, and its reply may give no more than the value."""
        found = []
        for rank, match in enumerate(chosen):
            source = match.hit.source
            settled = any(other.values and other.held >= match.held for other in chosen)
            reply: list[Excerpt] = []
            if source and match.typed and not settled and (rank == 0 or only_asks(match)):
                hits = self._archive.message(Source(source.chat, source.number + 1), limit=1)
                parts = [part for hit in hits if hit.voice is Voice.ASSISTANT for part in excerpts(hit)][:3]
                known = terms_in(match.sentences)
                reply = [part for part in parts if self._values([part]) - known][:1]
                reply = reply or [part for part in parts[:1] if only_asks(match) and part.terms - known]
            if reply or not only_asks(match):
                found.append(replace(match, sentences=match.sentences + reply))
        return found
