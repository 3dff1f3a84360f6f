"""How a project's chats stand. Every page and `baton status` take their figures from here, so that they agree."""

from dataclasses import dataclass
from functools import lru_cache

from aams.disk.file_stamps import fingerprint
from aams.log.events import Log
from checkpoint.chat.state import ChatState, load_chat
from checkpoint.project import Project
from checkpoint.turn.record import LastTurn
from gateway.projects.timeline import FailureLog, sessions_in

# `updated` is when the chat was last stored, which idle work does too. The first release kept nothing better.
_LAST_TURN = "coalesce(nullif(json_extract(details, '$.latest.last_turn'), ''), updated)"
# Each session but the first follows a handoff unless it says otherwise; and the latest may have ended with one.
_HANDOFFS = (
    "max(0, session - 1) + (SELECT total(number = session AND ended IS 'handoff')"
    " - total(reason IN ('compaction', 'undo')) FROM session_state WHERE chat = id)"
)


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


@dataclass(frozen=True)
class Totals:
    chats: int
    live: int
    handoffs: int


def standing(project: Project, chat: ChatState) -> Standing:
    with project.db.read() as db:
        row = db.execute(f"SELECT {_HANDOFFS}, {_LAST_TURN} FROM chat_state WHERE id = ?", (chat.id,)).fetchone()
    handoffs, last_turn = row or (0, chat.updated)
    logged = _logged(project.log, chat.id, fingerprint([project.log.path(chat.id)]))
    if logged is None:
        return Standing(chat, chat.turns, int(handoffs), last_turn, chat.fill, 0, None)
    fill = chat.fill if logged.unused_fill is None else logged.unused_fill
    last_turn = chat.details.of(LastTurn).last_turn or logged.last_turn or last_turn
    return Standing(chat, logged.turns, int(handoffs), last_turn, fill, logged.failures, logged.failed)


def latest(project: Project, limit: int, offset: int = 0) -> list[Standing]:
    """The chat with the newest turn first."""
    with project.db.read() as db:
        query = f"SELECT id FROM chat_state ORDER BY {_LAST_TURN} DESC LIMIT ? OFFSET ?"
        found = db.execute(query, (limit, offset)).fetchall()
    return [standing(project, chat) for (key,) in found if (chat := load_chat(project.db, key))]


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
