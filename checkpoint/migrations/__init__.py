"""The database's format, and the Alembic migrations that lead to it.

A released revision is never edited. To change the schema, add a revision to `versions/` and to `REVISIONS`.
"""

import sqlite3
import threading
from pathlib import Path

from sqlalchemy import Engine

REVISIONS = ("0001",)
_alembic_lock = threading.Lock()  # Alembic keeps the migration in progress in module globals


class NewerFormat(Exception):
    """A later Baton wrote this database."""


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


def migrate(engine: Engine) -> None:
    """Bring the database to the current format, all or nothing."""
    # Imported here because a database that is current, the usual case, needs none of Alembic.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _alembic_lock, engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
