"""The tables of `WORKING/LOGS/responses.db`.

Each text is kept once, under its hash. A history is a chain of links, each naming a text and the link before it. So a
turn adds only what is new, whether the client refers to its history or resends it.
"""

from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from checkpoint.storage.schema import Schema


class _ResponseTable(SQLModel, registry=registry()):
    pass


class StoredText(_ResponseTable, table=True):
    __tablename__ = "texts"

    hash: bytes = Field(primary_key=True)
    data: bytes = Field(sa_column_kwargs={"name": "json"})


class Link(_ResponseTable, table=True):
    __tablename__ = "links"
    __table_args__ = ({"sqlite_with_rowid": False},)

    hash: bytes = Field(primary_key=True)
    parent: bytes
    text: bytes


class StoredResponse(_ResponseTable, table=True):
    __tablename__ = "responses"

    id: str = Field(primary_key=True)
    created: int
    tip: bytes  # the last link of its history
    outputs: int  # how many of the last links are its own output
    envelope: bytes  # this and the next two are texts
    instructions: bytes
    tools: bytes


SCHEMA = Schema("responses", _ResponseTable.metadata)
