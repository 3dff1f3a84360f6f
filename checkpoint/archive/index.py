"""The full-text index: texts stored as passages, and which passages hold a term."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import orjson

from checkpoint.archive.passages import cut, join
from checkpoint.archive.terms import terms

NEWEST = 200  # passages read per term, which keeps a search as quick in a large archive as in a small one
_GROUPS = 48


class Shelf(StrEnum):
    """Terms are counted per shelf: a word that fills the tool output can still be rare in what the person typed."""

    WORDS = "w"  # what the person typed
    PASTES = "p"  # the person's long messages
    REPLIES = "r"  # what models wrote
    OUTPUT = "o"  # what tools and clients wrote
    DOCUMENTS = "d"


@dataclass(frozen=True)
class Lookup:
    """What one shelf holds of some terms."""

    size: int  # passages on the shelf
    holders: dict[str, set[int]]  # per term; of a common term only the newest, and those it shares with a neighbour
    counts: dict[str, int]  # passages that hold the term; an estimate for a common one

    def weight(self, term: str) -> float:
        """From 0 for a term that is everywhere to 1 for one that stands once."""
        size = self.size + 20  # a handful of passages says little about what is common
        return max(0.02, math.log(size / max(1, self.counts.get(term, 0))) / math.log(size))

    def together(self, some: Iterable[str]) -> int:
        """How many passages hold all of these terms."""
        return len(set.intersection(*(self.holders.get(term, set()) for term in some)))

    def groups(self) -> dict[frozenset[str], list[int]]:
        """The passages by which of the terms they hold, newest first; of many such groups, the fullest."""
        held: dict[int, int] = {}
        for place, holders in enumerate(self.holders.values()):
            bit = 1 << place
            for key in holders:
                held[key] = held.get(key, 0) | bit
        groups: dict[int, list[int]] = {}
        for key in sorted(held, reverse=True):
            groups.setdefault(held[key], []).append(key)
        # Most passages hold a common term or two by chance. Those with a rare one are few, and all kept.
        rare = sum(1 << place for place, holders in enumerate(self.holders.values()) if len(holders) <= 4)
        fullest = sorted(groups, key=lambda bits: bits.bit_count() + 3 * (bits & rare).bit_count(), reverse=True)
        present = [(1 << place, term) for place, (term, holders) in enumerate(self.holders.items()) if holders]
        return {frozenset([term for bit, term in present if bits & bit]): groups[bits] for bits in fullest[:_GROUPS]}


def store(db: sqlite3.Connection, text_id: int, text: str, shelf: Shelf) -> None:
    """Make `text` the content of `text_id`. Passages that it already had stay as they are."""
    wanted = cut(text)
    stored: dict[str, list[tuple[int, int, str]]] = {}
    for key, start, held_on, body in db.execute(
        "SELECT id, start, shelf, body FROM archive_passages WHERE text = ?", (text_id,)
    ).fetchall():
        stored.setdefault(body, []).append((key, start, held_on))
    change: Counter[str] = Counter()
    for start, body in wanted if text else ():
        if stored.get(body):
            key, was_at, _ = stored[body].pop(0)
            if was_at != start:
                db.execute("UPDATE archive_passages SET start = ? WHERE id = ?", (start, key))
            continue
        familiar = shelf is Shelf.WORDS and _is_familiar(db, body)
        row = db.execute(
            "INSERT INTO archive_passages (text, start, shelf, familiar, body) VALUES (?, ?, ?, ?, ?)",
            (text_id, start, shelf, familiar, body),
        )
        db.execute("INSERT INTO archive_index (rowid, terms) VALUES (?, ?)", (row.lastrowid, _entry(shelf, body)))
        change[shelf] += 1
    for key, held_on, body in sorted((key, on, body) for body, rows in stored.items() for key, _, on in rows):
        db.execute(
            "INSERT INTO archive_index (archive_index, rowid, terms) VALUES ('delete', ?, ?)",
            (key, _entry(held_on, body)),
        )
        db.execute("DELETE FROM archive_passages WHERE id = ?", (key,))
        change[held_on] -= 1
    db.executemany(
        "INSERT INTO archive_shelves VALUES (?, ?) ON CONFLICT DO UPDATE SET passages = passages + excluded.passages",
        change.items(),
    )


def new_text(db: sqlite3.Connection, text: str, shelf: Shelf, digest: bytes | None = None) -> int:
    text_id = db.execute("INSERT INTO archive_texts (digest, length) VALUES (?, ?)", (digest, len(text))).lastrowid
    assert text_id is not None
    store(db, text_id, text, shelf)
    return text_id


def rewrite(db: sqlite3.Connection, text_id: int, text: str, shelf: Shelf) -> None:
    db.execute("UPDATE archive_texts SET length = ? WHERE id = ?", (len(text), text_id))
    store(db, text_id, text, shelf)


def remove(db: sqlite3.Connection, text_id: int) -> None:
    store(db, text_id, "", Shelf.OUTPUT)
    db.execute("DELETE FROM archive_texts WHERE id = ?", (text_id,))


def load(db: sqlite3.Connection, text_id: int) -> str:
    rows = db.execute("SELECT start, body FROM archive_passages WHERE text = ? ORDER BY start", (text_id,))
    return join([(start, body) for start, body in rows])


def look_up(db: sqlite3.Connection, shelf: Shelf, wanted: Sequence[str], stems: bool = False) -> Lookup:
    """Which passages hold each of `wanted`. With `stems`, a term also finds the longer ones that start with it."""
    size = _size(db, shelf) if wanted else 0
    found = Lookup(size, {}, {})
    if not size:
        return found
    query = {term: f'"{shelf}{term}"' + ("*" if stems and _may_go_on(term) else "") for term in wanted}
    holding = _holding(db, list(query.values()))
    last = newest(db) if any(len(ids) == NEWEST for ids in holding) else 0
    for term, ids in zip(query, holding, strict=True):
        found.holders[term] = set(ids)
        spread = last / (last - min(ids) + 1) if len(ids) == NEWEST else 1
        found.counts[term] = min(size, round(len(ids) * spread))
    present = [term for term in query if found.counts[term]]
    common = [term for term in present if found.counts[term] >= NEWEST]
    # Common terms can be rare together, and those that name one thing stand side by side.
    together: list[Sequence[str]] = [pair for pair in pairwise(present) if pair[0] in common or pair[1] in common]
    if len(common) > 2:
        together.append(common)
    joined = [" AND ".join(query[term] for term in several) for several in together]
    for several, ids in zip(together, _holding(db, joined), strict=True):
        for term in several:
            found.holders[term].update(ids)
    return found


def is_routine(db: sqlite3.Connection, wanted: Sequence[str]) -> bool:
    size = _size(db, Shelf.WORDS)
    # A few common terms can still name one thing together. Many of them are found together by chance.
    often = min(NEWEST * 5, max(30, size // 3) if len(wanted) <= 10 else max(6, size // 12))
    return _all_reach(db, wanted, often)


def newest(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM archive_passages").fetchone()[0])


def _size(db: sqlite3.Connection, shelf: Shelf) -> int:
    row = db.execute("SELECT passages FROM archive_shelves WHERE shelf = ?", (shelf,)).fetchone()
    return int(row[0]) if row else 0


def _is_familiar(db: sqlite3.Connection, body: str) -> bool:
    return _all_reach(db, dict.fromkeys(terms(body)[::-1]), 0)


def _all_reach(db: sqlite3.Connection, wanted: Iterable[str], often: int) -> bool:
    """Whether the person typed each of these terms in more than `often` passages."""
    return not db.execute(
        "SELECT 1 FROM json_each(?1) t WHERE"
        " (SELECT 1 FROM archive_index WHERE archive_index MATCH t.value LIMIT 1 OFFSET ?2) IS NULL LIMIT 1",
        (orjson.dumps([f'"{Shelf.WORDS}{term}"' for term in wanted]).decode(), often),
    ).fetchall()


def _may_go_on(term: str) -> bool:
    """German builds compounds, and one Han character is a word."""
    return term.isalpha() and (len(term) >= 5 or (len(term) == 1 and not term.isascii()))


def _holding(db: sqlite3.Connection, queries: list[str]) -> list[list[int]]:
    """The newest passages that match each query. One statement for all: each costs more than a lookup in it."""
    if not queries:
        return []
    rows = db.execute(
        "SELECT (SELECT json_group_array(rowid) FROM"
        " (SELECT rowid FROM archive_index WHERE archive_index MATCH q.value ORDER BY rowid DESC LIMIT ?))"
        " FROM json_each(?) q ORDER BY q.key",
        (NEWEST, orjson.dumps(queries).decode()),
    )
    return [orjson.loads(ids) for (ids,) in rows.fetchall()]


def _entry(shelf: str, body: str) -> str:
    found = set(terms(body))
    return shelf + f" {shelf}".join(found) if found else ""
