"""The baseline: SQLite's BM25 with its Porter stemmer, and nothing else."""

import re
import sqlite3
from collections.abc import Sequence

from checkpoint.window import tokens


class PlainBm25:
    def __init__(self, texts: Sequence[str]) -> None:
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize='porter unicode61')")
        self._db.executemany("INSERT INTO said VALUES (?)", [(text,) for text in texts])

    def prompt(self, question: str, budget: int) -> str:
        """The best texts that fit into `budget` tokens. Unlike Baton's, they spend none on labels."""
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        taken = []
        for (text,) in self._db.execute("SELECT text FROM said WHERE said MATCH ? ORDER BY rank", (query,)):
            if (budget := budget - tokens.count(text)) < 0:
                break
            taken.append(text)
        return "\n".join(taken)
