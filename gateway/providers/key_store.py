"""The keys' states and counts on disk. The file holds fingerprints, never keys, and gateways may share it."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel, select

from checkpoint.storage.schema import Schema, SmallDatabase

USE = ("requests", "failures", "tokens", "own_tokens")


class _KeyTable(SQLModel, registry=registry()):
    pass


class KeyRow(_KeyTable, table=True):
    __tablename__ = "keys"

    id: str = Field(primary_key=True)
    state: str = "ready"
    until: float = 0.0
    changed: float = 0.0
    requests: int = 0
    failures: int = 0
    tokens: int = 0
    own_tokens: int = 0


class KeyStore:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = SmallDatabase(path, Schema("keys", _KeyTable.metadata), timeout=1.0)

    def merge(self, news: Sequence[KeyRow]) -> list[KeyRow]:
        """Add the counts in `news`, take over each state that is newer than the stored one, and return all rows."""
        if not news and not self.path.exists():
            return []
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._file.transaction(write=bool(news)) as db:
            for new in news:
                row = db.get(KeyRow, new.id) or KeyRow(id=new.id)
                if new.changed > row.changed:
                    row.state, row.until, row.changed = new.state, new.until, new.changed
                for name in USE:
                    setattr(row, name, getattr(row, name) + getattr(new, name))
                db.add(row)
            return list(db.exec(select(KeyRow)))
