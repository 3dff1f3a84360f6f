"""What is remembered of a chat and its sessions, and its rows in the database."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from checkpoint.conversation.entry import UNDRESSED, Dress, Entry
from checkpoint.storage.database import Database
from checkpoint.storage.parts import Parts
from checkpoint.window.life import SessionState


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass
class ChatState:
    id: str
    named: bool
    client: str = ""
    parent: str | None = None
    model: str = ""
    title: str = ""
    workpaper: str | None = None
    session: int = 0
    fill: float = 0.0
    window: int = 0
    turns: int = 0
    updated: str = field(default_factory=now)
    details: Parts = field(default_factory=Parts)


_COLUMNS = [column.name for column in fields(ChatState)]
_SESSION = ("chat", "number", "started", "reason", "after", "pinned", "opened", "brief", "offers_tools")
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM chat_state"
_SESSION_STATE, _DRESS = TypeAdapter(SessionState), TypeAdapter(Dress)


def _chat(row: tuple[Any, ...]) -> ChatState:
    state = ChatState(*row[:-1])
    state.details = Parts(row[-1])
    return state


def load_chat(db: Database, chat: str) -> ChatState | None:
    with db.read() as connection:
        row = connection.execute(f"{_SELECT} WHERE id = ?", (chat,)).fetchone()
    return _chat(row) if row else None


def stored_at(db: Database, chat: str) -> str:
    with db.read() as connection:
        row = connection.execute("SELECT updated FROM chat_state WHERE id = ?", (chat,)).fetchone()
    return str(row[0]) if row else ""


def recent_chats(db: Database, limit: int = 50, offset: int = 0) -> list[ChatState]:
    """Those that went through Baton. An imported one has no session."""
    with db.read() as connection:
        rows = connection.execute(
            f"{_SELECT} WHERE session > 0 ORDER BY updated DESC LIMIT ? OFFSET ?", (limit, offset)
        )
        return [_chat(row) for row in rows]


def chats_idle_since(db: Database, moment: str) -> list[str]:
    with db.read() as connection:
        return [chat for (chat,) in connection.execute("SELECT id FROM chat_state WHERE updated < ?", (moment,))]


def unnamed_chats(db: Database, chains: list[int]) -> list[str]:
    """The chats without a client's ID that hold the deepest of `chains` that any of them holds.

    If a client rewrites its first message, no chain is as it was, and the latest chats are the candidates.
    """
    with db.read() as connection:
        for chain in reversed(chains):
            found = connection.execute(
                "SELECT chat FROM chat_entry JOIN chat_state ON id = chat"
                " WHERE chain = ? AND state != 'gone' AND NOT named LIMIT 8",
                (chain,),
            ).fetchall()
            if found:
                return [chat for (chat,) in found]
        latest = connection.execute("SELECT id FROM chat_state WHERE NOT named ORDER BY updated DESC LIMIT 8")
        return [chat for (chat,) in latest]


def load_session(db: Database, chat: str, number: int) -> SessionState | None:
    with db.read() as connection:
        query = (
            f"SELECT {', '.join(_SESSION)}, rituals, attempts, ended FROM session_state WHERE chat = ? AND number = ?"
        )
        row = connection.execute(query, (chat, number)).fetchone()
    if row is None:
        return None
    *columns, rituals, attempts, ended = row
    try:
        phase = {"rituals": orjson.loads(rituals), "attempts": orjson.loads(attempts), "ended": ended}
        return _SESSION_STATE.validate_python({**dict(zip(_SESSION, columns, strict=True)), "phase": phase})
    except ValueError:
        return None


def load_entries(db: Database, chat: str) -> list[Entry]:
    with db.read() as connection:
        rows = connection.execute(
            "SELECT number, key, chain, state, dress FROM chat_entry"
            " WHERE chat = ? AND state != 'gone' ORDER BY number",
            (chat,),
        )
        return [Entry(number, key, chain, state, _dress(dress)) for number, key, chain, state, dress in rows]


def _dress(stored: str | None) -> Dress:
    """One that can't be read costs the prompt cache, and nothing that the client has."""
    try:
        return _DRESS.validate_json(stored) if stored else UNDRESSED
    except ValidationError:
        return UNDRESSED


def highest_number(db: Database, chat: str) -> int:
    """Of all the chat's messages, also those that its history no longer has."""
    with db.read() as connection:
        query = "SELECT number FROM chat_entry WHERE chat = ?1 UNION SELECT number FROM archive_said WHERE chat = ?1"
        return int(connection.execute(f"SELECT coalesce(max(number), 0) FROM ({query})", (chat,)).fetchone()[0])


def save_chat(connection: sqlite3.Connection, state: ChatState, entries: Iterable[Entry]) -> None:
    values = [getattr(state, name) for name in _COLUMNS[:-1]] + [state.details.dumps()]
    connection.execute(f"REPLACE INTO chat_state VALUES ({', '.join('?' * len(values))})", values)
    connection.executemany(
        "REPLACE INTO chat_entry VALUES (?, ?, ?, ?, ?, ?)",
        [
            (
                state.id,
                e.number,
                e.key,
                e.chain,
                e.state,
                None if e.dress == UNDRESSED else orjson.dumps(e.dress).decode(),
            )
            for e in entries
        ],
    )


def save_sessions(connection: sqlite3.Connection, sessions: Iterable[SessionState]) -> None:
    for state in sessions:
        phase = [orjson.dumps(state.phase.rituals).decode(), orjson.dumps(state.phase.attempts).decode()]
        values = [*(getattr(state, name) for name in _SESSION), *phase, state.phase.ended]
        connection.execute(f"REPLACE INTO session_state VALUES ({', '.join('?' * len(values))})", values)


def delete_chat(connection: sqlite3.Connection, chat: str) -> None:
    connection.execute("DELETE FROM chat_entry WHERE chat = ?", (chat,))
    connection.execute("DELETE FROM session_state WHERE chat = ?", (chat,))
    connection.execute("DELETE FROM chat_state WHERE id = ?", (chat,))
