"""The one search: BM25 over stemmed words, fused with the ranks of the nearest vectors."""

import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from aams.secrets import redact
from checkpoint.archive import Archive, Hit, Shelf, index
from checkpoint.archive.passages import sentences
from checkpoint.archive.terms import spellings, terms, terms_of
from checkpoint.archive.texts import storable
from checkpoint.search.excerpts import analysed, excerpts

TALK = 700  # characters up to which a text is taken for talk, and not for code, a log or a report
_END = 400  # characters read from each end of a long query: people put their request before or after a paste
_TERMS = 32
_POSTINGS = 700  # matches that BM25 scores on one shelf, which keeps a search as quick in a large archive
_SLIGHT = 0.2  # of the heaviest term's weight: a lighter term finds no passage, though it counts in one
_READ = 10  # passages of long texts that are weighed line by line
_TOGETHER = 8  # the newest passages that are read of those with common terms
_GIST = 20  # words of a query that are encoded
_PHRASED = 4  # earlier messages from which a way of asking is learnt
_ALIKE = 0.2  # the likeness below which a passage is unrelated
_RELATED = 0.35  # and from which it is worth looking at though it has no word of the query
_RANKS = 10  # the rank at which a vector counts half
_BY_MEANING = 0.7  # what the nearest vector counts, where the best match of words counts 1
# By length, for a word: how many more passages it is taken to stand in, and what is left of its weight.
# Short words are common, which an archive that is young or full of logs can't tell by counting.
_SHORT = {1: (10, 0.5), 2: (10, 0.5), 3: (5, 0.8), 4: (2, 1.0)}


class Bar(NamedTuple):
    """A match reaches it with any one of the three."""

    evidence: float
    coverage: float
    likeness: float


@dataclass(frozen=True)
class Match:
    hit: Hit
    score: float
    evidence: float = 0.0  # the weight of the query's words in it; 1 is that of a word that stands nowhere else
    coverage: float = 0.0  # how much of a sentence of the query it holds, from 0 to 1
    likeness: float = 0.0  # of its vector: about 0 if unrelated, and 1 for the same text

    def reaches(self, bar: Bar) -> bool:
        return self.evidence >= bar.evidence or self.coverage >= bar.coverage or self.likeness >= bar.likeness


def rarity(term: str, count: int, size: int) -> float:
    """From near 0 for a term that all `size` passages hold, to 1 for one that stands once."""
    assumed, kept = _SHORT.get(len(term), (0, 1)) if term.isascii() and term.isalpha() else (0, 1)
    return kept * max(0.02, math.log((size + 20) / (max(1, count) + assumed)) / math.log(size + 20))


class Query:
    """Any text, with the weight that each of its terms has in the archive."""

    def __init__(self, archive: Archive, text: str) -> None:
        self._archive = archive
        self.text = storable(text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}")
        clauses = [set(terms(self.text[start:end])) for start, end in sentences(self.text)]
        wanted = list(dict.fromkeys(terms(self.text)))
        wanted = wanted if len(wanted) <= _TERMS else wanted[: _TERMS // 3] + wanted[-2 * _TERMS // 3 :]
        self._phrases = {term: f'"{term}"' for term in wanted}
        with archive.snapshot(), archive.db.read() as db:
            self._sizes = index.sizes(db)
            self._size = sum(self._sizes.values())
            self._counts = self._count(db, wanted)
            # German builds compounds, and one Han character is a word.
            stems = [term for term in wanted if not self._counts[term] and (len(term) >= 5 or not term.isascii())]
            self._phrases |= {term: f'"{term}"*' for term in stems if term.isalpha()}
            self._counts |= self._count(db, stems)
            asked = self._count(db, [term for term in wanted if self._counts[term]], f" AND {index.ASKING}")
        # A word that is mostly said in questions is a way of asking.
        self.weights = {
            term: rarity(term, count, self._size) * (1 - min(count, asked[term]) / (count + 1))
            for term, count in self._counts.items()
            if count
        }
        # So may one be that was never said. It never outweighs a subject that is talked about all the time.
        unknown = min(0.5, max((weight for term, weight in self.weights.items() if len(term) > 3), default=1))
        self.weights |= {term: unknown * rarity(term, 0, self._size) for term in wanted if term not in asked}
        for term, times in self._phrasing().items():
            self.weights[term] /= 1 + 2 * times
        least = _SLIGHT * max((self.weights[term] for term in asked), default=0)
        self.telling = frozenset(term for term in asked if self.weights[term] >= least)
        self._pairs = set(pairwise(terms(self.text)))
        self._stems = [term for term in stems if self._counts[term]]
        least = 1.0 if len(clauses) > 1 else 0.01  # "Thanks." is no whole question
        self._clauses = [(clause, max(least, self.weight(clause))) for clause in clauses]

    def weight(self, some: Iterable[str]) -> float:
        return sum(self.weights.get(term, 0) for term in some)

    def held_by(self, text: str) -> set[str]:
        """The query's terms that `text` has."""
        found = analysed(text)[1]
        return (self.weights.keys() & found) | {stem for stem in self._stems if any(t.startswith(stem) for t in found)}

    def coverage(self, held: set[str]) -> float:
        return max((self.weight(held & clause) / whole for clause, whole in self._clauses), default=0.0)

    def matches(
        self,
        shelves: Collection[Shelf],
        most: int,
        chat: str | None = None,
        wanted: Callable[[Hit], bool] = lambda hit: True,
        undone: bool = False,
    ) -> list[Match]:
        """The best first; of equals, the newest. `most` are looked at on each shelf, and as many by meaning."""
        shelves = [shelf for shelf in shelves if shelf in self._sizes]
        if not shelves or not self.weights:
            return []
        archive, vectors = self._archive, self._archive.indexer.vectors
        encoding = vectors.ask(self._gist(), not archive.indexer.serves_chats) if vectors else None
        with archive.snapshot(), archive.db.read() as db:
            bm25 = {key: score for shelf in shelves for key, score in self._best(db, shelf, most, undone).items()}
        alike = vectors.nearest(encoding, shelves, most) if vectors and encoding else {}
        alike = {key: likeness for key, likeness in alike.items() if likeness >= _ALIKE}
        hits = [hit for hit in archive.passages(bm25 | alike, chat) if (undone or not hit.undone) and wanted(hit)]

        held = {hit.id: self.held_by(hit.text) for hit in hits}
        weights = self._evidence(hits, held)
        # BM25 favours short passages. One that holds more of the query goes before them.
        by_words = {key: weight**1.5 * (1 + bm25.get(key, 0)) for key, weight in weights.items()}
        top = max(by_words.values(), default=0) or 1
        ranks = {key: _RANKS / (_RANKS + rank) for rank, key in enumerate(key for key in alike if key in held)}
        found = [
            Match(
                hit,
                by_words[hit.id] / top + _BY_MEANING * ranks.get(hit.id, 0),
                weights[hit.id],
                self.coverage(held[hit.id]),
                alike.get(hit.id, 0),
            )
            for hit in hits
        ]
        return sorted(found, key=lambda match: (round(match.score, 6), match.hit.id), reverse=True)

    def _evidence(self, hits: list[Hit], held: dict[int, set[str]]) -> dict[int, float]:
        """The weight of each hit's terms. Two that stand together as in the query count again, if they do in few."""
        # What a hit has of the query's other sentences counts less: those may be about something else.
        weights = {
            key: (self.weight(found) + 2 * max(self.weight(found & clause) for clause, _ in self._clauses)) / 3
            for key, found in held.items()
        }
        # Code and logs hold many words by chance, but seldom in one line. Only the likeliest are read for that.
        long = sorted(
            (hit for hit in hits if hit.length > TALK and len(held[hit.id]) > 1), key=lambda h: -weights[h.id]
        )
        for rank, hit in enumerate(long):
            lines = (self.weight(self.held_by(part.text)) for part in excerpts(hit)) if rank < _READ else ()
            weights[hit.id] = min(weights[hit.id], (weights[hit.id] + 2 * max(lines, default=weights[hit.id] / 2)) / 3)
        together = {hit.id: self._pairs.intersection(pairwise(analysed(hit.text)[0])) for hit in hits}
        holders = Counter(pair for pairs in together.values() for pair in pairs)
        for key, pairs in together.items():
            for pair in pairs:
                heavy = max(self.weights.get(term, 0) for term in pair)
                weights[key] += 2 * heavy * min(1, 2 * heavy) / (holders[pair] + 1) ** 0.7
        return weights

    def _phrasing(self) -> Counter[str]:
        """The terms with which the person's earlier messages open and close as this one does, and how many do."""
        if len(spoken := terms(self.text)) < 4:
            return Counter()
        with self._archive.db.read() as db:
            (keys,) = index.newest(db, Shelf.WORDS, [f'^"{spoken[0]} {spoken[1]}"'], _PHRASED)
        alike = [said for hit in self._archive.passages(keys) if not set(said := terms(hit.text)) >= set(spoken)]
        columns = (zip(*(said[::step] for said in (spoken, *alike)), strict=False) for step in (1, -1))
        shared = {same[0] for end in columns for same in takewhile(lambda column: len(set(column)) == 1, end)}
        return Counter(dict.fromkeys(shared & self.weights.keys(), len(alike)))

    def _count(self, db: sqlite3.Connection, wanted: list[str], condition: str = "") -> dict[str, int]:
        counts = self._archive.counts(db, [self._phrases[term] + condition for term in wanted], self._size)
        return dict(zip(wanted, counts, strict=True))

    def _best(self, db: sqlite3.Connection, shelf: Shelf, most: int, undone: bool) -> dict[int, float]:
        """Candidates, with their scores as shares of the best. Terms too common to score are asked for together."""
        present = sorted(self.telling, key=lambda term: (self._counts[term], term))
        share = self._sizes[shelf] / self._size
        postings = accumulate(self._counts[term] * max(share, 0.1) for term in present)
        rare = [term for term, total in zip(present, postings, strict=True) if total <= _POSTINGS]
        pairs = [f'"{one} {other}"' for one, other in sorted(self._pairs) if one in rare and other in rare]
        scored = " OR ".join([*map(self._phrases.__getitem__, rare), *pairs])
        found = index.best(db, shelf, scored, most, undone) if rare else {}
        best = max(found.values(), default=0) or 1
        found = {key: score / best for key, score in found.items()}
        if common := [self._phrases[term] for term in present[len(rare) :]][:3]:
            together = [" AND ".join(common[:count]) for count in range(1 if len(found) < most else 2, len(common) + 1)]
            together += [f"{self._phrases[term]} AND {common[0]}" for term in rare[-2:]]
            for keys in index.newest(db, shelf, together, _TOGETHER):
                found = dict.fromkeys(keys, 0.0) | found
        return found

    def _gist(self) -> str:
        """The query without the words that are everywhere here, such as a name, which would blur its vector."""
        often = max(10, self._size // 20)
        spoken = spellings(redact(self.text))
        kept = [word for word in spoken if any(self._counts.get(term, 0) < often for term in terms_of(word))]
        return " ".join((kept or spoken)[-_GIST:])


def find(archive: Archive, text: str, shelves: Collection[Shelf], most: int, undone: bool = False) -> list[Hit]:
    """What somebody asked to have looked up, the best first. Passages that hold it word for word lead."""
    return [match.hit for match in look_up(archive, text, shelves, most, undone)[1]]


def look_up(
    archive: Archive, text: str, shelves: Collection[Shelf], most: int, undone: bool = False, chat: str | None = None
) -> tuple[Query, list[Match]]:
    """As `find`, with the scores."""
    with suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
        if Shelf.DOCUMENTS in shelves:
            archive.copies.follow_documents()
        archive.indexer.catch_up()
    query = Query(archive, text)
    found = query.matches(shelves, most, chat, undone=undone)
    matches = {match.hit.id: match for match in found if match.evidence or match.likeness >= _RELATED}
    if len(phrase := terms(query.text)[:_TERMS]) > 1:
        with archive.db.read() as db:
            keys = [key for shelf in shelves for key in index.newest(db, shelf, [f'"{" ".join(phrase)}"'], most)[0]]
        for hit in (hit for hit in archive.passages(keys, chat) if undone or not hit.undone):
            match = matches.get(hit.id, Match(hit, 1.0, 1.0, 1.0))
            matches[hit.id] = replace(match, score=match.score + _BY_MEANING + (len(hit.text) < 2 * len(text)))
    return query, sorted(matches.values(), key=lambda match: -match.score)[:most]
