"""The curator's queue: one job for each chat that has moved. It is in the database, so it survives a crash."""

from collections.abc import Sequence
from dataclasses import dataclass

from checkpoint.storage.database import Database

_FIRST_RETRY = 300.0  # seconds; doubles with each failure
_LAST_RETRY = 86_400.0


@dataclass(frozen=True)
class Job:
    chat: str
    model: str
    ticket: int
    failures: int


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat: str, model: str) -> None:
        with self._db.write() as db:
            db.execute(
                "INSERT INTO memory_jobs (chat, model, ticket)"
                " VALUES (?, ?, (SELECT coalesce(max(ticket), 0) + 1 FROM memory_jobs))"
                " ON CONFLICT (chat) DO UPDATE SET model = excluded.model, ticket = excluded.ticket",
                (chat, model),
            )

    def due(self, moment: float) -> list[Job]:
        """The jobs that aren't waiting out a failure, the latest last."""
        with self._db.read() as db:
            query = "SELECT chat, model, ticket, failures FROM memory_jobs WHERE due <= ? ORDER BY ticket"
            return [Job(*row) for row in db.execute(query, (moment,))]

    def finish(self, jobs: Sequence[Job]) -> None:
        """A job whose chat has moved again meanwhile stays."""
        with self._db.write() as db:
            db.executemany("DELETE FROM memory_jobs WHERE chat = ? AND ticket = ?", [(j.chat, j.ticket) for j in jobs])

    def fail(self, jobs: Sequence[Job], moment: float) -> None:
        rows = [(moment + min(_FIRST_RETRY * 2 ** min(job.failures, 10), _LAST_RETRY), job.chat) for job in jobs]
        with self._db.write() as db:
            db.executemany("UPDATE memory_jobs SET failures = failures + 1, due = ? WHERE chat = ?", rows)
