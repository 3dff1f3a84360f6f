"""Format 0001: the tables in the SQL files beside this one."""

from alembic import op

from checkpoint.storage.migrations import statements

revision = "0001"
down_revision = None


def upgrade() -> None:
    for statement in statements(revision):
        op.get_bind().exec_driver_sql(statement)
