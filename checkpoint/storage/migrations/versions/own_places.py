"""Format 0003: one shelf for all entries, and a place of its own for each part of a chat's state."""

import json
from typing import Any

from alembic import op

from checkpoint.storage.migrations import statements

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


def upgrade() -> None:
    connection = op.get_bind()
    for statement in statements(revision):
        connection.exec_driver_sql(statement)
    for chat, details in connection.exec_driver_sql("SELECT id, details FROM chat_state").fetchall():
        try:
            parts = _divided(json.loads(details))
        except (ValueError, TypeError, AttributeError):
            continue  # it is rebuilt from the chat's history
        connection.exec_driver_sql("UPDATE chat_state SET details = ? WHERE id = ?", (json.dumps(parts), chat))


def _divided(flat: dict[str, Any]) -> dict[str, dict[str, Any]]:
    parts = {}
    for name, fields in _FIELDS.items():
        parts[name] = {field: flat[field] for field in fields.split() if field in flat}
    # Another part stored names of files in this field.
    parts["notices"]["told"] = [item for item in flat.get("told", []) if isinstance(item, int)]
    parts["work"]["latest"] = [{**run, "failed": None} for run in flat.get("untold", [])]
    return parts
