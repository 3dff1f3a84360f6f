"""Letting go of old chats: their messages, state and logs. The documents stay."""

from datetime import UTC, datetime, timedelta

from checkpoint.chat.state import chats_idle_since, delete_chat
from checkpoint.project import Project


def prune(project: Project, days: int, dry_run: bool = False) -> list[str]:
    """Remove the chats that nobody has used for `days`, and return their IDs."""
    old = chats_idle_since(project.db, (datetime.now(UTC) - timedelta(days=days)).isoformat())
    if dry_run or not old:
        return old
    for chat in old:
        # The logs go first: the row in the database is what lets an interrupted run be finished.
        for path in (project.log.path(chat), project.log.path(chat).with_suffix(".md")):
            project.tree.confine(path).unlink(missing_ok=True)
        with project.db.write() as connection:
            project.archive.drop(chat)
            delete_chat(connection, chat)
        project.chats.forget(chat)
    project.archive.scrub()
    return old
