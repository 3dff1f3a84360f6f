"""What Baton's three databases share: how each is opened, made and migrated."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import orjson
from sqlalchemy import (
    URL,
    Column,
    Connection,
    Engine,
    MetaData,
    NullPool,
    Select,
    String,
    Table,
    bindparam,
    event,
    func,
    inspect,
)
from sqlalchemy.dialects.sqlite import Insert, insert
from sqlalchemy.engine import ExceptionContext
from sqlmodel import Session, SQLModel, create_engine, select

# Alembic's own table, which is read here without importing Alembic.
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_alembic_lock = threading.Lock()  # Alembic keeps the migration in progress in module globals


class NewerFormat(Exception):
    """A later Baton wrote this database."""


@dataclass(frozen=True)
class Schema:
    name: str  # of its folder in `migrations/`
    tables: MetaData
    revisions: tuple[str, ...] = ("0001",)

    def stored(self, connection: Connection) -> str | None:
        """The database's format, or None if it names none. Raises `NewerFormat`."""
        if not inspect(connection).has_table(_VERSION.name):
            return None
        found: str | None = connection.scalar(_VERSION.select())
        if found and found not in self.revisions:
            raise NewerFormat(
                f"The database {connection.engine.url.database} has format {found}, and this Baton knows up to "
                f"{self.revisions[-1]}. It is left untouched: upgrade Baton to use it."
            )
        return found

    def prepare(self, connection: Connection) -> None:
        """Make the tables, or migrate them, all or nothing."""
        if self.stored(connection) == self.revisions[-1]:
            return
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        found = self.stored(connection)  # another thread or process may have been first
        if not found:
            self.tables.create_all(connection)
            _VERSION.create(connection, checkfirst=True)
            connection.execute(_VERSION.insert().values(version_num=self.revisions[-1]))
        elif found != self.revisions[-1]:
            self._upgrade(connection)
        connection.commit()

    def _upgrade(self, connection: Connection) -> None:
        from alembic import command  # slow to import, and seldom needed
        from alembic.config import Config

        folder = Path(__file__).with_name("migrations")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", str(folder / self.name).replace("%", "%%"))
        with _alembic_lock:
            command.upgrade(config, "head")


def engine_for(path: Path | None, timeout: float = 10, **pool: Any) -> Engine:
    """An engine for a file, or for memory. Transactions are begun by hand, and errors are those of `sqlite3`."""

    def connect() -> sqlite3.Connection:
        return sqlite3.connect(path or ":memory:", timeout=timeout, isolation_level=None, check_same_thread=False)

    engine = create_engine(URL.create("sqlite", database=str(path or ":memory:")), creator=connect, **pool)
    # Many rows go into one statement: each statement gives the GIL away, and has to wait for it again.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    event.listen(engine, "handle_error", _raise_unwrapped)
    return engine


def _raise_unwrapped(context: ExceptionContext) -> NoReturn:
    """SQLAlchemy's errors quote the statement's values, which would put a chat's text into logs and notices."""
    raise context.original_exception


class SmallDatabase:
    """A file that is open only during a transaction, so other processes may replace or delete it."""

    def __init__(self, path: Path, schema: Schema, timeout: float = 5) -> None:
        self.path, self._schema = path, schema
        self._engine = engine_for(path, timeout, poolclass=NullPool)

    @contextmanager
    def transaction(self, write: bool, create: bool = True) -> Iterator[Session]:
        """Open a transaction. Without `create`, an empty database stands in for a file that isn't there."""
        engine = self._engine if create or self.path.exists() else engine_for(None, poolclass=NullPool)
        with engine.connect() as connection:
            self._schema.prepare(connection)
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            with Session(connection, expire_on_commit=False) as session:
                yield session
                session.flush()
                connection.commit()


def insert_all(db: Session, table: type[SQLModel], rows: list[dict[str, Any]], replace: bool = False) -> None:
    """Insert rows given by column name, without making an object of each."""
    if rows:
        db.connection().execute(_insert_into(table, replace), rows)


@cache
def _insert_into(table: type[SQLModel], replace: bool) -> Insert:
    return insert(table).prefix_with("OR REPLACE") if replace else insert(table)


def as_json(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def each_of(values: Iterable[object]) -> Select[Any]:
    """A subquery for `in_` that takes any number of values."""
    return select(func.json_each(as_json(values)).table_valued("value").c.value)


def each_in(parameter: str) -> Select[Any]:
    """The same for a statement that is built once. The parameter takes what `as_json` gives."""
    return select(func.json_each(bindparam(parameter)).table_valued("value").c.value)
