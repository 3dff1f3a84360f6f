"""Format 0001: the tables in the SQL files beside this one."""

import sqlite3
from pathlib import Path

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    for script in sorted((Path(__file__).parent / revision).glob("*.sql")):
        statement = ""
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                op.get_bind().exec_driver_sql(statement)
                statement = ""
