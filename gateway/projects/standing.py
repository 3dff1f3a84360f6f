"""How a project's chats stand. Every page and `baton status` take their figures from here, so that they agree."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from aams.disk.file_stamps import fingerprint
from aams.log.events import Log
from checkpoint.chat.state import ChatState, load_chat
from checkpoint.project import Project
from checkpoint.turn.ending import LastTurn, State
from gateway.projects.timeline import FailureLog, sessions_in

# `updated` is when the chat was last stored, which idle work does too. The first release kept nothing better.
_LAST_TURN = "coalesce(nullif(json_extract(details, '$.latest.last_turn'), ''), updated)"
# Each session but the first follows a handoff unless it says otherwise; and the latest may have ended with one.
_HANDOFFS = (
    "max(0, session - 1) + (SELECT total(number = session AND ended IS 'handoff')"
    " - total(reason IN ('compaction', 'undo')) FROM session_state WHERE chat = id)"
)
_STATE = "json_extract(details, '$.latest.state')"
_SILENT = timedelta(minutes=10)  # after which a client that owes a result may be asking for a permission
_RECENT = timedelta(days=7)  # an older chat is taken to be given up
_NEEDS_YOU = (
    f"coalesce(parent IS NULL AND {_LAST_TURN} >= :recent AND id NOT IN (SELECT value FROM json_each(:running)) AND"
    f" ({_STATE} IN ('waiting', 'stopped', 'failed') OR ({_STATE} = 'working' AND {_LAST_TURN} < :silent"
    " AND NOT EXISTS (SELECT 1 FROM chat_state sub WHERE sub.parent = chat_state.id AND sub.updated >= :silent))), 0)"
)
Running = Mapping[str, Mapping[str, str]]  # as `Hub.running` gives it


@dataclass(frozen=True)
class _Logged:
    turns: int
    last_turn: str
    failures: int
    failed: FailureLog | None
    unused_fill: float | None  # of a window that was opened in idle time


@dataclass(frozen=True)
class Standing:
    chat: ChatState
    turns: int  # that the model answered; Baton's answers to commands are none
    handoffs: int
    last_turn: str
    fill: float
    failures: int
    failed: FailureLog | None  # the last turn, if it got an error
    state: State
    detail: str  # a sentence, or the model's question
    since: str
    needs_you: bool


@dataclass(frozen=True)
class Totals:
    chats: int
    live: int
    handoffs: int


def standing(project: Project, chat: ChatState, running: Running) -> Standing:
    with project.db.read() as db:
        query = f"SELECT {_HANDOFFS}, {_LAST_TURN}, {_NEEDS_YOU} FROM chat_state WHERE id = :id"
        row = db.execute(query, {"id": chat.id, **_now(running)}).fetchone()
    handoffs, last_turn, needs_you = row or (0, chat.updated, False)
    logged = _logged(project.log, chat.id, fingerprint([project.log.path(chat.id)]))
    logged = logged or _Logged(chat.turns, "", 0, None, None)
    fill = chat.fill if logged.unused_fill is None else logged.unused_fill
    last = chat.details.of(LastTurn)
    last_turn = since = last.last_turn or logged.last_turn or last_turn
    state, detail = last.state, last.detail
    if chat.id in running:
        state, detail, since = "working", "The model server has not finished its answer.", running[chat.id]["since"]
    elif state == "working" and needs_you:
        state, detail = "waiting", f"The client has sent no result for `{detail}`. It may be asking you, or be closed."
    elif state == "working":
        detail = f"The client runs `{detail}`."
    elif not state and logged.failed:
        state, detail = "failed", logged.failed.cause
    figures = logged.turns, int(handoffs), last_turn, fill, logged.failures, logged.failed
    return Standing(chat, *figures, state, detail, since, bool(needs_you))


def latest(project: Project, running: Running, limit: int, offset: int = 0) -> list[Standing]:
    """Those that need their user first, then by the newest turn."""
    with project.db.read() as db:
        order = f"{_NEEDS_YOU} DESC, id IN (SELECT value FROM json_each(:running)) DESC, {_LAST_TURN} DESC"
        query = f"SELECT id FROM chat_state ORDER BY {order} LIMIT :limit OFFSET :offset"
        found = db.execute(query, {"limit": limit, "offset": offset, **_now(running)}).fetchall()
    chats = list(filter(None, (load_chat(project.db, key) for (key,) in found)))
    # A chat is stored only after its first turn.
    chats += [unstored(key, running) for key in running if not offset and not load_chat(project.db, key)]
    return sorted((standing(project, chat, running) for chat in chats), key=lambda one: not one.needs_you)


def unstored(chat: str, running: Running) -> ChatState:
    return ChatState(chat, True, title=running[chat]["title"], session=1)


def needing_you(project: Project, running: Running) -> int:
    with project.db.read() as db:
        return int(db.execute(f"SELECT total({_NEEDS_YOU}) FROM chat_state", _now(running)).fetchone()[0])


def subagents(project: Project, chat: str) -> list[ChatState]:
    with project.db.read() as db:
        found = db.execute(
            "SELECT id FROM chat_state WHERE parent = ? ORDER BY updated DESC LIMIT 20", (chat,)
        ).fetchall()
    return list(filter(None, (load_chat(project.db, key) for (key,) in found)))


def _now(running: Running) -> dict[str, str]:
    ago = {"silent": _SILENT, "recent": _RECENT}
    moments = {name: (datetime.now(UTC) - span).isoformat(timespec="milliseconds") for name, span in ago.items()}
    return moments | {"running": json.dumps(list(running))}


def totals(project: Project, since: str) -> Totals:
    """A chat is live if it has had a turn `since`."""
    with project.db.read() as db:
        query = f"SELECT count(*), total(updated >= ?1 AND {_LAST_TURN} >= ?1), total({_HANDOFFS}) FROM chat_state"
        return Totals(*map(int, db.execute(query, (since,)).fetchone()))


@lru_cache(maxsize=256)
def _logged(log: Log, chat: str, _fingerprint: str) -> _Logged | None:
    sessions = sessions_in(log.read(chat))
    if not sessions:
        return None
    turns = [turn for session in sessions for turn in session.turns]
    newest, answered = sessions[-1], turns[-1].when if turns else ""
    return _Logged(
        turns=len(turns),
        last_turn=answered,
        failures=sum(len(session.failures) for session in sessions),
        failed=next((session.failed for session in reversed(sessions) if session.failed or session.turns), None),
        unused_fill=newest.opening_fill if newest.number > 1 and not newest.turns else None,
    )
