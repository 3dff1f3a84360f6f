"""The one search: BM25 over stemmed words, fused with the ranks of the nearest vectors."""

import math
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from sqlmodel import Session

from aams.records import Source, Voice
from aams.secrets import redact
from checkpoint.archive import Archive, Category, Hit, index
from checkpoint.archive.terms import literals, terms
from checkpoint.archive.texts import storable

_END = 400  # characters read from each end of a long query: people put their request before or after a paste
_TERMS = 32  # the rarest that are searched for
_POSTINGS = 20_000  # matches that BM25 scores, which keeps a search as quick in a large archive
_PAIRED = 4  # passages that one pair of the query's words may lift; in a category, all pairs lift twice as many
_SHORTEST_STEM = 5  # letters from which an unknown word is looked for as the start of a compound
_RANKS = 10  # the rank at which a vector counts half
_BY_MEANING = 0.7  # what the nearest vector counts, where the best match of words counts 1
_NEAR = 0.35  # the likeness from which a passage is a result though it has no word of the query
_SPREADING = 20  # the best matches, which pass a share of their score to the messages around them
_SHARES = {1: 0.5, -1: 0.25, 2: 0.25, -2: 0.25}  # by distance. An answer often repeats no word of its question.


class Match(NamedTuple):
    hit: Hit
    score: float


class Query:
    """Any text, with the weight that each of its terms has in the archive. A term that is not there has none."""

    def __init__(self, archive: Archive, text: str) -> None:
        self._archive = archive
        self.text = storable(text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}")
        self._phrases = {term: f'"{term}"' for term in terms(self.text)}
        self._pairs = dict.fromkeys(pairwise(terms(self.text)))
        with archive.db.read() as db:
            self._sizes = index.sizes(db)
            counts = self._count(db, list(self._phrases))
            # German builds compounds, and one Han character is a word.
            unknown = [term for term, count in counts.items() if not count and term.isalpha()]
            self._stems = [term for term in unknown if len(term) >= _SHORTEST_STEM or not term.isascii()]
            self._phrases |= {term: f'"{term}"*' for term in self._stems}
            counts |= self._count(db, self._stems)
        rarest = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_TERMS]
        self._counts = {term: counts[term] for term in rarest}
        size = sum(self._sizes.values())
        self.weights = {term: math.log((size + 1) / count) for term, count in self._counts.items()}

    def weight(self, some: Iterable[str]) -> float:
        return sum(self.weights[term] for term in some)

    def held_by(self, text: str) -> set[str]:
        """The query's terms that `text` has."""
        found = set(terms(text))
        starts = {stem for stem in self._stems if any(term.startswith(stem) for term in found)}
        return self.weights.keys() & (found | starts)

    def cites(self, text: str) -> bool:
        """Whether the query has two neighbouring words of `text`, or one of its numbers or identifiers."""
        return bool(self._pairs.keys() & set(pairwise(terms(text))) or literals(self.text) & literals(text))

    def matches(
        self,
        categories: Collection[Category],
        most: int,
        chats: Collection[str] | None = None,
        undone: bool = False,
        by_meaning: bool = True,
        by_pairs: bool = True,
        but: Callable[[Hit], bool] = lambda hit: False,
    ) -> list[Match]:
        """The best first; of equals, the newest. `most` are looked at in each category, and as many by meaning.

        In a whole message, the way of asking outweighs the subject. So `by_pairs` lifts what has its rare pairs.
        `but` tells what is no result, such as the question itself, beside which all else would score next to nothing.
        """
        archive, categories = self._archive, [category for category in categories if category in self._sizes]
        vectors = archive.indexer.vectors if by_meaning and categories else None
        # This runs beside the search by words.
        encoding = (
            vectors.ask(redact(self.text), wait_for_loading=not archive.indexer.serves_chats) if vectors else None
        )
        bm25: dict[int, float] = {}
        paired: dict[int, float] = {}
        with archive.db.read() as db:
            pairs = self._any_pair(db) if by_pairs else ""
            for category in categories if self.weights else ():
                bm25 |= index.best(db, category, self._any_term(), most, chats, undone)
                paired |= index.best(db, category, pairs, 2 * _PAIRED, chats, undone) if pairs else {}
        bm25 = paired | bm25
        alike = vectors.nearest(encoding, categories, most) if vectors and encoding else {}
        ranks = {key: rank for rank, key in enumerate(alike) if key in bm25 or alike[key] >= _NEAR}
        hits = [hit for hit in archive.passages(bm25 | ranks, chats or ()) if _is_wanted(hit, chats, undone)]
        hits = [hit for hit in hits if not but(hit)]
        # BM25 favours short passages. One that holds more of the query goes before them.
        by_words = {hit.id: bm25.get(hit.id, 0) * self.weight(self.held_by(hit.text)) for hit in hits}
        top = max(by_words.values(), default=0) or 1
        found = []
        for hit in hits:
            meaning = _BY_MEANING * _RANKS / (_RANKS + ranks[hit.id]) if hit.id in ranks else 0
            found.append(Match(hit, by_words[hit.id] / top + meaning))
        found = _ranked(found)
        if paired and found:  # the best match stays first, and no neighbour's share lifts another above them
            leading, lift = {found[0].hit.id, *paired}, (1 + sum(_SHARES.values())) * found[0].score
            found = _ranked(Match(hit, score + lift * (hit.id in leading)) for hit, score in found)
        return found

    def _any_pair(self, db: Session) -> str:
        """An FTS5 query for the rare pairs of neighbouring terms, as far as they can be counted quickly."""
        known = [pair for pair in self._pairs if self._counts.keys() >= set(pair)]
        quick = [f'"{" ".join(pair)}"' for pair in known if sum(map(self._counts.__getitem__, pair)) <= _POSTINGS]
        counts = self._archive.counts(db, quick, sum(self._sizes.values()))
        return " OR ".join(pair for pair, count in zip(quick, counts, strict=True) if 0 < count <= _PAIRED)

    def _any_term(self) -> str:
        """An FTS5 query for the rarest terms, as far as their matches can be scored quickly."""
        phrases: list[str] = []
        postings = 0
        for term, count in self._counts.items():
            postings += count
            if phrases and postings > _POSTINGS:
                break
            phrases.append(self._phrases[term])
        return " OR ".join(phrases)

    def _count(self, db: Session, wanted: list[str]) -> dict[str, int]:
        counts = self._archive.counts(db, [self._phrases[term] for term in wanted], sum(self._sizes.values()))
        return dict(zip(wanted, counts, strict=True))


def look_up(
    archive: Archive,
    text: str,
    categories: Collection[Category],
    most: int,
    undone: bool = False,
    asked: Source | None = None,
) -> list[Match]:
    """What somebody asked to have looked up, the best first. Passages that hold it word for word lead.

    `asked` is the message that the search is to answer. It is no result, unless it is long enough to hold the answer.
    """

    def is_question(hit: Hit) -> bool:
        return hit.source is not None and hit.source == asked and not hit.partial

    with suppress(sqlite3.OperationalError):  # an archive that can't be written still has much to read
        if Category.DOCUMENTS in categories:
            archive.copies.follow_documents()
        archive.indexer.catch_up()
    query = Query(archive, text)
    found = {
        match.hit.id: match for match in query.matches(categories, most, undone=undone, by_pairs=False, but=is_question)
    }
    if len(phrase := terms(query.text)[:_TERMS]) > 1:
        with archive.db.read() as db:
            exact = [index.best(db, category, f'"{" ".join(phrase)}"', most, None, undone) for category in categories]
        for hit in archive.passages([key for scores in exact for key in scores]):
            if not is_question(hit):
                found[hit.id] = Match(hit, 1 + _BY_MEANING + (found[hit.id].score if hit.id in found else 0))
    return _ranked(found.values())[:most]


def find(archive: Archive, text: str, categories: Collection[Category], most: int, undone: bool = False) -> list[Hit]:
    return [match.hit for match in look_up(archive, text, categories, most, undone)]


def with_neighbours(archive: Archive, matches: Sequence[Match]) -> list[Hit]:
    """Add the messages around the best matches, and rank all again. The best match stays first."""
    spreading: dict[Source, float] = {}
    for hit, score in matches[:_SPREADING]:
        if hit.source and _is_talk(hit):
            spreading.setdefault(hit.source, score)
    found = {hit.id: Match(hit, 0) for hit in archive.around(spreading, max(_SHARES))}
    found |= {match.hit.id: match for match in matches}
    lifted = []
    for hit, score in found.values():
        for step, share in _SHARES.items() if hit.source and _is_talk(hit) else ():
            assert hit.source
            score += share * spreading.get(Source(hit.source.chat, hit.source.number - step), 0)
        lifted.append(Match(hit, math.inf if hit is matches[0].hit else score))
    return [hit for hit, score in _ranked(lifted) if score]


def _is_talk(hit: Hit) -> bool:
    return hit.voice in (Voice.USER, Voice.ASSISTANT, Voice.AGENT) and hit.start == 0


def _is_wanted(hit: Hit, chats: Collection[str] | None, undone: bool) -> bool:
    if hit.source is None:
        return True
    return (undone or not hit.undone) and (chats is None or hit.source.chat in chats)


def _ranked(matches: Iterable[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (round(match.score, 6), match.hit.when, match.hit.id), reverse=True)
