"""The database's format, and the Alembic migrations that lead to it.

A released revision is never edited. To change the schema, add a revision to `versions/` and to `REVISIONS`.
"""

import sqlite3
import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

REVISIONS = ("0001", "0002", "0003")
_STAMP = (
    "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
    f"INSERT INTO alembic_version VALUES ('{REVISIONS[-1]}')",
)
_alembic_lock = threading.Lock()  # Alembic keeps the migration in progress in module globals


class NewerFormat(Exception):
    """A later Baton wrote this database."""


class InUse(Exception):
    """The database needs an upgrade, and an earlier Baton has it open."""


def check_format(connection: sqlite3.Connection, path: Path | None) -> bool:
    """Whether the database is in the current format. Only reads."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
        return False
    found = [version for (version,) in connection.execute("SELECT version_num FROM alembic_version")]
    if found and found[0] not in REVISIONS:
        raise NewerFormat(
            f"The database {path} has format {found[0]}, and this Baton knows up to {REVISIONS[-1]}. "
            "It is left untouched: upgrade Baton to use it."
        )
    return found == [REVISIONS[-1]]


def statements(revision: str) -> Iterator[str]:
    """The SQL that leads to this format from the one before."""
    for script in sorted((Path(__file__).parent / "versions" / revision).glob("*.sql")):
        statement = ""
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the database to the current format, all or nothing."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
            for statement in chain(*map(statements, REVISIONS), _STAMP):
                connection.execute(statement)
    if not check_format(connection, None):
        upgrade(connection)


def upgrade(database: sqlite3.Connection) -> None:
    # Imported here because these take 30 MB for good, and a new or current database needs none of it.
    from alembic import command
    from alembic.config import Config
    from sqlalchemy import StaticPool, create_engine

    engine = create_engine("sqlite://", creator=lambda: database, poolclass=StaticPool)
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _alembic_lock, engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
