"""Format 0003: one category for all entries, and a place of its own for each part of a chat's state."""

import json
from typing import Any

from alembic import op
from sqlalchemy import Column, Text, case, column, func, select, table

revision = "0003"
down_revision = "0002"

_FIELDS = {
    "seen": "numbered asked tools preamble observed own_from rewrites trails unarchived",
    "gauge": "meter sent cut_short side_turn_since_reply cache_was_warm",
    "thinking": "thought_in_turns thought_in_rituals",
    "files": "files unlaid on_disk",
    "work": "todos failure tried changed_since_failure jobs reports skills mode planned",
    "cramped": "cramped_in",
    "guard": "warnings",
    "notices": "notices",
    "latest": "last_turn",
    "floor": "floored laid_state resumed",
    "read": "covered captured",
    "imported": "import_stamp",
}
_RENAMED = {"unlaid": "unwritten", "laid_state": "written_state"}


def upgrade() -> None:
    _empty_the_indexes()
    op.drop_table("search_rules", if_exists=True)
    op.drop_table("memory_lines")
    op.drop_table("memory_layers")
    op.create_table(
        "memory_last_read",
        Column("file", Text, primary_key=True),
        Column("records", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.alter_column("chat_entry", "dress", new_column_name="adjustments")
    _unpin_requests()
    op.drop_index("archive_passages_by_shelf")
    op.alter_column("archive_passages", "shelf", new_column_name="category")
    op.create_index("archive_passages_by_category", "archive_passages", ["category"])
    op.rename_table("archive_shelves", "archive_categories")
    op.alter_column("archive_categories", "shelf", new_column_name="category")
    chats = table("chat_state", column("id"), column("details"))
    for chat, details in op.get_bind().execute(chats.select()).all():
        try:
            parts = _divided(json.loads(details))
        except (ValueError, TypeError, AttributeError):
            continue  # it is rebuilt from the chat's history
        op.execute(chats.update().where(chats.c.id == chat).values(details=json.dumps(parts)))


def _empty_the_indexes() -> None:
    """Entries get one category, which renumbers the rows. The copies of entries and of quoted chats are made again."""
    said = table("archive_said", column("chat"), column("text"))
    copies = table("archive_documents", column("path"), column("text"))
    texts = table("archive_texts", column("id"))
    passages = table("archive_passages", column("text"), column("shelf"))
    for name in ("search_backlog", "search_vectors", "search_marks", "archive_shelves"):
        op.execute(table(name).delete())
    op.execute(copies.delete().where(func.instr(copies.c.path, "\x1f") > 0))
    op.execute(said.delete().where(func.substr(said.c.chat, -1) == "\x1f"))
    op.drop_index("archive_said_quoted")
    op.execute(texts.delete().where(texts.c.id.not_in(select(said.c.text).union(select(copies.c.text)))))
    op.execute(passages.delete().where(passages.c.text.not_in(select(texts.c.id))))
    sizes = table("archive_shelves", column("shelf"), column("passages"))
    counted = select(passages.c.shelf, func.count()).group_by(passages.c.shelf)
    op.execute(sizes.insert().from_select(["shelf", "passages"], counted))


def _unpin_requests() -> None:
    """Format 0001 showed one pinned message before a session's start. Now it starts there, and leaves the rest out."""
    chats = table("chat_state", column("id"), column("session"))
    sessions = table("session_state", column("chat"), column("number"), column("after"), column("pinned"))
    slots = table("chat_entry", column("chat"), column("number"), column("adjustments"))
    is_pinned = sessions.c.pinned <= sessions.c.after
    is_current = (chats.c.id == sessions.c.chat) & (chats.c.session == sessions.c.number)
    stored = case((func.json_valid(slots.c.adjustments) == 1, slots.c.adjustments), else_="{}")
    left_out = func.json_set(stored, "$.left_out", func.json("true"))
    for session in op.get_bind().execute(sessions.select().where(is_pinned, is_current)).all():
        between = slots.c.number.between(session.pinned + 1, session.after)
        op.execute(slots.update().where(slots.c.chat == session.chat, between).values(adjustments=left_out))
    op.execute(sessions.update().where(is_pinned).values(after=sessions.c.pinned - 1))
    op.drop_column("session_state", "pinned")


def _divided(flat: dict[str, Any]) -> dict[str, dict[str, Any]]:
    parts = {}
    for name, fields in _FIELDS.items():
        parts[name] = {_RENAMED.get(field, field): flat[field] for field in fields.split() if field in flat}
    # Another part stored names of files in this field.
    parts["notices"]["told"] = [item for item in flat.get("told", []) if isinstance(item, int)]
    parts["work"]["latest"] = [{**run, "failed": None} for run in flat.get("untold", [])]
    return parts
