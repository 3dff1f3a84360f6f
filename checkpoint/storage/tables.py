"""The tables of a project's database, `WORKING/LOGS/baton.db`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Dialect, Index, Text, TypeDecorator, UniqueConstraint, event
from sqlalchemy.orm import registry
from sqlalchemy.types import UserDefinedType
from sqlmodel import Field, SQLModel

from checkpoint.storage.parts import Parts
from checkpoint.storage.schema import Schema

_NO_ROWID = {"sqlite_with_rowid": False}
_RISING_IDS = {"sqlite_autoincrement": True}  # never used twice, so they rise with time


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class _PartsColumn(TypeDecorator[Parts]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Parts | None, dialect: Dialect) -> str:
        return (value or Parts()).dumps()

    def process_result_value(self, value: Any, dialect: Dialect) -> Parts:
        return Parts(value)


class _AnyValue(UserDefinedType[Any]):
    """SQLite keeps whatever a BLOB column is given."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "BLOB"


class ProjectTable(SQLModel, registry=registry()):
    model_config = {"arbitrary_types_allowed": True}


class ChatState(ProjectTable, table=True):
    __tablename__ = "chat_state"
    __table_args__ = (Index("chat_state_updated", "updated"),)

    id: str = Field(primary_key=True)
    named: bool  # the client gives this chat an ID
    client: str = ""
    parent: str | None = None
    model: str = ""
    title: str = ""
    workpaper: str | None = None
    session: int = 0  # 0 for an imported chat
    fill: float = 0.0
    window: int = 0
    turns: int = 0
    updated: str = Field(default_factory=now)
    details: Parts = Field(default_factory=Parts, sa_type=_PartsColumn)


class SessionRow(ProjectTable, table=True):
    __tablename__ = "session_state"

    chat: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    started: str
    reason: str
    after: int
    opened: int
    brief: str
    offers_tools: bool
    rituals: dict[str, str] = Field(sa_type=JSON)
    attempts: dict[str, int] = Field(sa_type=JSON)
    ended: str | None


class SlotRow(ProjectTable, table=True):
    """A message's place in its chat. Its text is in the archive."""

    __tablename__ = "chat_entry"
    __table_args__ = (Index("chat_entry_chain", "chain"), _NO_ROWID)

    chat: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    key: int  # a hash of what identifies the message
    chain: int  # a hash of this key and all before it
    state: str
    adjustments: str | None  # JSON


class SaidRow(ProjectTable, table=True):
    """What one voice said in one message."""

    __tablename__ = "archive_said"
    __table_args__ = (
        UniqueConstraint("chat", "number", "voice", "digest"),
        Index("archive_said_by_text", "text"),
        Index("archive_said_by_voice", "chat", "voice", "number"),
        _RISING_IDS,
    )

    id: int = Field(default=None, primary_key=True)
    chat: str
    number: int
    voice: str
    digest: bytes  # of the text as it came, so that it is not added twice
    session: int
    at: str
    undone: bool = False
    text: int


class TextRow(ProjectTable, table=True):
    __tablename__ = "archive_texts"

    id: int = Field(primary_key=True)
    digest: bytes | None = Field(unique=True)  # of a long text, which is stored once however often it is said
    length: int


class PassageRow(ProjectTable, table=True):
    """A text is stored as its passages, which may overlap."""

    __tablename__ = "archive_passages"
    __table_args__ = (
        Index("archive_passages_by_text", "text", "start"),
        Index("archive_passages_by_category", "category"),
        _RISING_IDS,
    )

    id: int = Field(default=None, primary_key=True)
    text: int
    start: int
    category: str
    body: str


class CategorySize(ProjectTable, table=True):
    __tablename__ = "archive_categories"
    __table_args__ = _NO_ROWID

    category: str = Field(primary_key=True)
    passages: int


class CopyRow(ProjectTable, table=True):
    """The archive's copy of a document or an entry."""

    __tablename__ = "archive_documents"

    path: str = Field(primary_key=True)
    stamp: str  # changes with the original
    text: int = Field(unique=True)


class BacklogRow(ProjectTable, table=True):
    """A passage that is not in the full-text index yet."""

    __tablename__ = "search_backlog"

    row: int = Field(primary_key=True)


class VectorRow(ProjectTable, table=True):
    __tablename__ = "search_vectors"
    __table_args__ = _RISING_IDS

    id: int = Field(default=None, primary_key=True)
    row: int = Field(unique=True)
    vector: bytes  # a signed byte for each dimension


class SearchMark(ProjectTable, table=True):
    """What made the terms and the vectors, and how far the encoder has got."""

    __tablename__ = "search_marks"
    __table_args__ = _NO_ROWID

    name: str = Field(primary_key=True)
    value: Any = Field(sa_type=_AnyValue)


class RunRow(ProjectTable, table=True):
    """A set of changes to the memory. It is stored before any file is touched, so a crash can be rolled forward."""

    __tablename__ = "memory_runs"
    __table_args__ = (
        Index("memory_runs_by_state", "state", "digest"),
        Index("memory_runs_by_order", "applied"),
        _RISING_IDS,
    )

    id: int = Field(default=None, primary_key=True)
    at: str
    title: str
    state: str
    reason: str
    undoes: int | None
    digest: str
    applied: int | None = None  # its place in the order in which runs took effect
    changes: str  # JSON


class MemoryMark(ProjectTable, table=True):
    """How far the curator has got. A mark is stored in one transaction with the run that it belongs to."""

    __tablename__ = "memory_marks"
    __table_args__ = _NO_ROWID

    name: str = Field(primary_key=True)
    value: int


class Job(ProjectTable, table=True):
    """A chat that the curator has yet to read."""

    __tablename__ = "memory_jobs"
    __table_args__ = _NO_ROWID

    chat: str = Field(primary_key=True)
    model: str
    ticket: int  # rises whenever the chat moves
    failures: int = 0
    due: float = 0.0  # Unix time


class LastRead(ProjectTable, table=True):
    """What a memory file held when it could last be read. It stands in while the file is broken."""

    __tablename__ = "memory_last_read"
    __table_args__ = _NO_ROWID

    file: str = Field(primary_key=True)
    records: str  # JSON


# The full-text index holds no text. `checkpoint/archive/index.py` fills and queries it.
_WORDS = "CREATE VIRTUAL TABLE search_words USING fts5(terms, content='', tokenize='ascii')"
event.listen(ProjectTable.metadata, "after_create", lambda _, connection, **__: connection.exec_driver_sql(_WORDS))

SCHEMA = Schema("project", ProjectTable.metadata, ("0001", "0002", "0003"))
