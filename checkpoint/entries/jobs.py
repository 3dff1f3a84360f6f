"""The curator's queue: one job for each chat that has moved. It is in the database, so it survives a crash."""

from collections.abc import Sequence

from sqlmodel import col, delete, func, select, update

from checkpoint.storage.database import Database
from checkpoint.storage.tables import Job

_FIRST_RETRY = 300.0  # seconds; doubles with each failure
_LAST_RETRY = 86_400.0


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, chat: str, model: str) -> None:
        with self._db.write() as db:
            ticket = (db.exec(select(func.max(Job.ticket))).one() or 0) + 1
            job = db.get(Job, chat) or Job(chat=chat, model=model, ticket=ticket)
            job.model, job.ticket = model, ticket
            db.add(job)

    def due(self, moment: float) -> list[Job]:
        """The jobs that aren't waiting out a failure, the latest last."""
        with self._db.read() as db:
            return list(db.exec(select(Job).where(Job.due <= moment).order_by(col(Job.ticket))))

    def finish(self, jobs: Sequence[Job]) -> None:
        """A job whose chat has moved again meanwhile stays."""
        with self._db.write() as db:
            for job in jobs:
                db.exec(delete(Job).where(col(Job.chat) == job.chat, col(Job.ticket) == job.ticket))

    def fail(self, jobs: Sequence[Job], moment: float) -> None:
        with self._db.write() as db:
            for job in jobs:
                due = moment + min(_FIRST_RETRY * 2 ** min(job.failures, 10), _LAST_RETRY)
                db.exec(update(Job).where(col(Job.chat) == job.chat).values(failures=Job.failures + 1, due=due))
