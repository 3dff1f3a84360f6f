"""What is remembered of a chat and its sessions, and its rows in the database."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import TypeAdapter
from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from checkpoint.conversation.history import Dress, Entry
from checkpoint.storage.database import Database
from checkpoint.window.meter import Meter


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class SessionState(SQLModel):
    """One context window's worth of a chat. `rituals` is what keeps each ritual from firing twice."""

    chat: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    started: str
    reason: str = "start"  # start, handoff, compaction or undo
    after: int = 0  # the view holds the entries with a higher number
    pinned: int | None = None  # and this one: the person's request, in a handoff in a tool loop
    opened: int = 0  # the newest entry when it began; until there is a newer one, nothing is due
    brief: str = ""
    offers_tools: bool = False
    rituals: dict[str, str] = Field(sa_type=JSON)  # those done, with their level
    attempts: dict[str, int] = Field(sa_type=JSON)
    ended: str | None = None  # the reason for the next session, once this one is over

    @classmethod
    def new(cls, chat: str, number: int, reason: str = "start", ended: str | None = None) -> "SessionState":
        """Not default factories, because SQLModel inspects their signatures for every instance."""
        return cls(chat=chat, number=number, started=now(), reason=reason, rituals={}, attempts={}, ended=ended)


class _SessionRow(SessionState, table=True):
    """Apart, because a table's attributes are slow to read and set."""

    __tablename__ = "session_state"


@dataclass
class Details:
    """The part of a chat's state that no query looks into."""

    meter: Meter = field(default_factory=Meter)
    numbered: int = 0  # the highest message number given out
    sent: int = 0  # the newest message that has gone upstream in this session
    asked: int = 0  # the person's newest message
    covered: int = 0  # the person's newest message that a capture or a ritual has read
    floored: int = 0  # the person's newest message that is in the workpaper
    tools: bool = False  # the client offers tools
    preamble: int = 0  # a hash of the client's fixed prompt
    cut_short: bool = False  # the window cut an answer short, so HANDOFF is due
    cramped_in: int = 0  # the window that the user was told is too small
    files: dict[str, str] = field(default_factory=dict)  # path: action, the latest last
    unlaid: list[tuple[str, str]] = field(default_factory=list)  # touches that the workpaper doesn't have yet
    calls: list[int] = field(default_factory=list)  # hashes of earlier sessions' tool calls
    warnings: list[str] = field(default_factory=list)  # for the model, with the next message
    notices: list[str] = field(default_factory=list)  # for the user, with the next reply
    told: list[int] = field(default_factory=list)  # hashes of the notices that are given once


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
    details: Details = field(default_factory=Details)


_COLUMNS = [column.name for column in fields(ChatState)]
_REPLACE_SESSION = "REPLACE INTO session_state ({}) VALUES ({})".format(
    ", ".join(SessionState.model_fields), ", ".join("?" * len(SessionState.model_fields))
)
_DETAILS = TypeAdapter(Details)
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM chat_state"


def _chat(row: tuple[Any, ...]) -> ChatState:
    state = ChatState(*row[:-1])
    state.details = _DETAILS.validate_json(row[-1])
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
    with db.read() as connection:
        rows = connection.execute(f"{_SELECT} ORDER BY updated DESC LIMIT ? OFFSET ?", (limit, offset))
        return [_chat(row) for row in rows]


def chats_idle_since(db: Database, moment: str) -> list[str]:
    with db.read() as connection:
        return [chat for (chat,) in connection.execute("SELECT id FROM chat_state WHERE updated < ?", (moment,))]


def unnamed_chats(db: Database, chains: list[int]) -> list[str]:
    """The chats without a client's ID that hold the deepest of `chains` that any of them holds."""
    with db.read() as connection:
        for chain in reversed(chains):
            found = connection.execute(
                "SELECT chat FROM chat_entry JOIN chat_state ON id = chat"
                " WHERE chain = ? AND state != 'gone' AND NOT named LIMIT 8",
                (chain,),
            ).fetchall()
            if found:
                return [chat for (chat,) in found]
    return []


def load_session(db: Database, chat: str, number: int) -> SessionState | None:
    with db.orm() as session:
        row = session.get(_SessionRow, (chat, number))
        return SessionState(**row.model_dump()) if row else None


def load_entries(db: Database, chat: str) -> list[Entry]:
    with db.read() as connection:
        rows = connection.execute(
            "SELECT number, key, chain, state, dress FROM chat_entry"
            " WHERE chat = ? AND state != 'gone' ORDER BY number",
            (chat,),
        )
        return [Entry(number, key, chain, state, _dress(dress)) for number, key, chain, state, dress in rows]


def _dress(stored: str | None) -> Dress:
    values = orjson.loads(stored) if stored else {}
    return Dress(**{**values, "hidden": tuple(values.get("hidden", ()))})


def save_chat(connection: sqlite3.Connection, state: ChatState, entries: Iterable[Entry]) -> None:
    """Plain SQL, because this runs on every turn, where the ORM would cost more than the rest of the turn."""
    values = [getattr(state, name) for name in _COLUMNS[:-1]] + [orjson.dumps(state.details).decode()]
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
                None if e.dress == Dress() else orjson.dumps(e.dress).decode(),
            )
            for e in entries
        ],
    )


def save_sessions(connection: sqlite3.Connection, sessions: Iterable[SessionState]) -> None:
    for state in sessions:
        values = (getattr(state, name) for name in SessionState.model_fields)
        connection.execute(_REPLACE_SESSION, [orjson.dumps(v).decode() if isinstance(v, dict) else v for v in values])


def delete_chat(connection: sqlite3.Connection, chat: str) -> None:
    connection.execute("DELETE FROM chat_entry WHERE chat = ?", (chat,))
    connection.execute("DELETE FROM session_state WHERE chat = ?", (chat,))
    connection.execute("DELETE FROM chat_state WHERE id = ?", (chat,))
