"""How much each of the person's sentences is worth keeping in front of a model: instructions before small talk.

Two things tell. A sentence may spell out something that can't be guessed or put in other words, which is structure.
And the encoder may find it more like the sample instructions than like the sample small talk.
"""

import re
import sqlite3
from collections.abc import Iterable

from checkpoint.archive.passages import asks, sentences
from checkpoint.archive.records import IMPORTED
from checkpoint.archive.terms import literals

RULE = 0.5  # the worth from which a sentence counts as a standing instruction

_QUOTED = re.compile(r"""`[^`\n]+`|(?<!\w)['"‘“„][^\s'"‘“„]{1,40}['"’‘”“](?!\w)|\b_\w+|\w_\b""")
_QUOTING, _NAMING = 0.8, 0.25


def note_exact(db: sqlite3.Connection, passage: int, body: str) -> None:
    for start, end in sentences(body):
        text = body[start:end]
        exact = _QUOTING if _QUOTED.search(text) else _NAMING if literals(text) else 0
        if exact and not asks(text):
            db.execute(
                "INSERT INTO search_rules (passage, start, exact) VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET exact = excluded.exact",
                (passage, start, exact),
            )


def note_meant(db: sqlite3.Connection, scores: Iterable[tuple[int, int, float]]) -> None:
    """Each score comes with its passage and the sentence's offset in that."""
    db.executemany(
        "INSERT INTO search_rules (passage, start, meant) SELECT id, ?2, ?3 FROM archive_passages WHERE id = ?1"
        " ON CONFLICT DO UPDATE SET meant = excluded.meant",
        scores,
    )


def of(db: sqlite3.Connection, passages: str) -> dict[tuple[int, int], float]:
    """The worth of sentences by passage and offset. `passages` is a JSON list of IDs."""
    query = "SELECT passage, start, exact + meant FROM json_each(?) CROSS JOIN search_rules ON passage = value"
    return {(passage, start): worth for passage, start, worth in db.execute(query, (passages,)).fetchall()}


def best(db: sqlite3.Connection, most: int, chat: str | None) -> dict[tuple[int, int], float]:
    """The worthiest sentences that aren't undone: the standing instructions of all chats, or any of one chat."""
    if chat is None:
        source = (
            f"search_rules WHERE exact + meant >= {RULE} AND EXISTS (SELECT 1 FROM archive_passages p"
            " CROSS JOIN archive_said s ON s.text = p.text WHERE p.id = passage AND NOT s.undone"
            f" AND s.session != {IMPORTED})"  # an old chat's instructions hold once a person has approved them
        )
    else:
        source = (
            "archive_said s CROSS JOIN archive_passages p ON p.text = s.text CROSS JOIN search_rules ON passage = p.id"
            " WHERE s.chat = :chat AND s.voice = 'user' AND NOT s.undone AND exact + meant > 0"
        )
    rows = db.execute(
        f"SELECT passage, search_rules.start, exact + meant FROM {source}"
        " ORDER BY exact + meant DESC, passage DESC LIMIT :most",
        {"chat": chat, "most": most},
    )
    return {(passage, start): worth for passage, start, worth in rows.fetchall()}
