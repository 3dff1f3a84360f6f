"""Format 0002: one search, by stemmed words and by vectors."""

from alembic import op

from checkpoint.storage.migrations import statements

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for statement in statements(revision):
        op.get_bind().exec_driver_sql(statement)
