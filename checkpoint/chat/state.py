"""Storing and loading a chat, its sessions and the places of its messages."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, cast

import orjson
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, func, select

from checkpoint.conversation.entry import UNADJUSTED, Adjustments, Slot
from checkpoint.storage.database import Database
from checkpoint.storage.schema import each_of, insert_all
from checkpoint.storage.tables import ChatState, SaidRow, SessionRow, SlotRow
from checkpoint.window.life import SessionState

_SESSION_STATE, _ADJUSTMENTS = TypeAdapter(SessionState), TypeAdapter(Adjustments)
_CANDIDATES = 8
_UPDATED = select(ChatState.updated).where(col(ChatState.id) == bindparam("chat"))
_NEWEST_FIRST = col(ChatState.updated).desc()


def load_chat(db: Database, chat: str) -> ChatState | None:
    with db.read() as connection:
        if state := connection.get(ChatState, chat):
            connection.expunge(state)  # only `save_chat` writes it
        return state


def stored_at(db: Database, chat: str) -> str:
    with db.read() as connection:
        return connection.connection().scalar(_UPDATED, {"chat": chat}) or ""


def recent_chats(db: Database, limit: int = 50, offset: int = 0) -> list[ChatState]:
    """The latest chats that went through Baton. Imported ones are left out."""
    query = select(ChatState).where(ChatState.session > 0).order_by(_NEWEST_FIRST).limit(limit).offset(offset)
    with db.read() as connection:
        return list(connection.exec(query))


def chats_idle_since(db: Database, moment: str) -> list[str]:
    with db.read() as connection:
        return list(connection.exec(select(ChatState.id).where(ChatState.updated < moment)))


def unnamed_chats(db: Database, chains: list[int]) -> list[str]:
    """The chats without a client's ID that hold the deepest of `chains` that any of them holds.

    If a client rewrites its first message, no chain is as it was, and the latest chats are the candidates.
    """
    unnamed = select(ChatState.id).where(~col(ChatState.named)).limit(_CANDIDATES)
    holding = select(SlotRow.chat, SlotRow.chain).join(ChatState, col(ChatState.id) == SlotRow.chat)
    holding = holding.where(~col(ChatState.named), SlotRow.state != "gone", col(SlotRow.chain).in_(each_of(chains)))
    with db.read() as connection:
        by_chain = defaultdict(list)
        for chat, chain in connection.exec(holding):
            by_chain[chain].append(chat)
        for chain in reversed(chains):
            if chain in by_chain:
                return by_chain[chain][:_CANDIDATES]
        return list(connection.exec(unnamed.order_by(_NEWEST_FIRST)))


def load_session(db: Database, chat: str, number: int) -> SessionState | None:
    """A stored session, or None if there is none or it can't be read."""
    try:
        with db.read() as connection:
            row = connection.get(SessionRow, (chat, number))
        if row is None:
            return None
        phase = {"rituals": row.rituals, "attempts": row.attempts, "ended": row.ended}
        return _SESSION_STATE.validate_python({**dict(row), "phase": phase})
    except (ValueError, TypeError):
        return None


def load_entries(db: Database, chat: str, with_gone: bool = False) -> list[Slot]:
    """`with_gone` adds those that the client has dropped."""
    query = select(SlotRow).where(SlotRow.chat == chat).order_by(col(SlotRow.number))
    with db.read() as connection:
        rows = connection.exec(query if with_gone else query.where(SlotRow.state != "gone"))
        return [
            Slot(row.number, row.key, row.chain, cast(Any, row.state), _adjustments(row.adjustments)) for row in rows
        ]


def _adjustments(stored: str | None) -> Adjustments:
    """One that can't be read costs the prompt cache, and nothing that the client has."""
    try:
        return _ADJUSTMENTS.validate_json(stored) if stored else UNADJUSTED
    except ValidationError:
        return UNADJUSTED


def highest_number(db: Database, chat: str) -> int:
    """The highest number among the chat's messages, including those that its history no longer has."""
    with db.read() as connection:
        placed = connection.exec(select(func.max(SlotRow.number)).where(SlotRow.chat == chat)).one()
        archived = connection.exec(select(func.max(SaidRow.number)).where(SaidRow.chat == chat)).one()
    return max(placed or 0, archived or 0)


def save_chat(connection: Session, state: ChatState, entries: Iterable[Slot]) -> None:
    insert_all(connection, ChatState, [{name: getattr(state, name) for name in ChatState.model_fields}], replace=True)
    rows = []
    for entry in entries:
        place = {"chat": state.id, "number": entry.number, "key": entry.key, "chain": entry.chain}
        adjustments = None if entry.adjustments == UNADJUSTED else orjson.dumps(entry.adjustments).decode()
        rows.append(place | {"state": entry.state, "adjustments": adjustments})
    insert_all(connection, SlotRow, rows, replace=True)


def save_sessions(connection: Session, sessions: Iterable[SessionState]) -> None:
    rows = [asdict(state) for state in sessions]
    for row in rows:
        row.update(row.pop("phase"))
    insert_all(connection, SessionRow, rows, replace=True)


def delete_chat(connection: Session, chat: str) -> None:
    connection.exec(delete(SlotRow).where(col(SlotRow.chat) == chat))
    connection.exec(delete(SessionRow).where(col(SessionRow.chat) == chat))
    connection.exec(delete(ChatState).where(col(ChatState.id) == chat))
