"""Format 0002: one search, by stemmed words and by vectors. The passages are indexed again when it is opened."""

from alembic import op
from sqlalchemy import Column, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.drop_table("archive_index")
    op.drop_table("memory_terms")
    op.drop_column("archive_passages", "familiar")
    op.create_index("archive_passages_by_shelf", "archive_passages", ["shelf"])
    op.execute("CREATE VIRTUAL TABLE search_words USING fts5(terms, content='', tokenize='ascii')")
    op.create_table("search_backlog", Column("row", Integer, primary_key=True))
    op.create_table(
        "search_vectors",
        Column("id", Integer, primary_key=True),
        Column("row", Integer, nullable=False, unique=True),
        Column("vector", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "search_marks",
        Column("name", Text, primary_key=True),
        Column("value", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
