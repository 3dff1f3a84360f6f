"""How a project's chats stand. Every page and `baton status` take their figures from here, so that they agree."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, String
from sqlalchemy.orm import aliased
from sqlmodel import and_, col, exists, func, or_, select

from checkpoint.chat.last_turn import LastTurn, State
from checkpoint.chat.state import load_chat
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.storage.tables import ChatState, SessionRow
from gateway.projects.timeline import FailureLog, sessions_in

# `updated` is when the chat was last stored, which idle work does too. The first release kept nothing better.
_LAST_TURN = func.coalesce(
    func.nullif(func.json_extract(ChatState.details, "$.latest.last_turn"), ""), ChatState.updated, type_=String
)
_STATE = func.json_extract(ChatState.details, "$.latest.state")
# Each session but the first follows a handoff unless it says otherwise; and the latest may have ended with one.
_JUST_ENDED = func.count().filter(and_(SessionRow.number == ChatState.session, SessionRow.ended == "handoff"))
_NO_HANDOFFS = func.count().filter(col(SessionRow.reason).in_(["compaction", "undo"]))
_CORRECTION = select(_JUST_ENDED - _NO_HANDOFFS).where(SessionRow.chat == ChatState.id).correlate(ChatState)
_HANDOFFS = func.max(0, ChatState.session - 1) + _CORRECTION.scalar_subquery()
_SILENT = timedelta(minutes=10)  # after which a client that owes a result may be asking for a permission
_RECENT = timedelta(days=7)  # an older chat is taken to be given up
Running = Mapping[str, Mapping[str, str]]  # as `Hub.running` gives it


@dataclass(frozen=True)
class _Logged:
    turns: int
    last_turn: str
    failures: int
    failed: FailureLog | None
    unused_fill: float | None  # of a window that was opened in idle time


@dataclass(frozen=True)
class ChatStanding:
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


def standing(project: Project, chat: ChatState, running: Running) -> ChatStanding:
    with project.db.read() as db:
        row = db.exec(select(_HANDOFFS, _LAST_TURN, _needs_you(running)).where(ChatState.id == chat.id)).first()
    handoffs, last_turn, needs_you = row or (0, chat.updated, False)
    logged = project.log.summary(chat.id, _logged, keep=256) or _Logged(chat.turns, "", 0, None, None)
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
    return ChatStanding(chat, *figures, state, detail, since, bool(needs_you))


def latest(project: Project, running: Running, limit: int, offset: int = 0) -> list[ChatStanding]:
    """The latest chats. Those that need their user come first."""
    order = _needs_you(running).desc(), col(ChatState.id).in_(list(running)).desc(), _LAST_TURN.desc()
    with project.db.read() as db:
        chats = list(db.exec(select(ChatState).order_by(*order).limit(limit).offset(offset)))
    # A chat is stored only after its first turn.
    chats += [unstored(key, running) for key in running if not offset and not load_chat(project.db, key)]
    return sorted((standing(project, chat, running) for chat in chats), key=lambda one: not one.needs_you)


def unstored(chat: str, running: Running) -> ChatState:
    return ChatState(id=chat, named=True, title=running[chat]["title"], session=1)


def needing_you(project: Project, running: Running) -> int:
    with project.db.read() as db:
        return db.exec(select(func.count()).select_from(ChatState).where(_needs_you(running))).one()


def subagents(project: Project, chat: str) -> list[ChatState]:
    query = select(ChatState).where(ChatState.parent == chat).order_by(col(ChatState.updated).desc()).limit(20)
    with project.db.read() as db:
        return list(db.exec(query))


def _needs_you(running: Running) -> ColumnElement[bool]:
    """A recent chat that waits, was stopped or failed, or whose client and subagents have long been silent."""
    silent, recent = ((datetime.now(UTC) - span).isoformat(timespec="milliseconds") for span in (_SILENT, _RECENT))
    subagent = aliased(ChatState)
    has_busy_subagent = exists().where(col(subagent.parent) == ChatState.id, col(subagent.updated) >= silent)
    is_silent = and_(_STATE == "working", silent > _LAST_TURN, ~has_busy_subagent)
    needs_you = and_(
        col(ChatState.parent).is_(None),
        recent <= _LAST_TURN,
        col(ChatState.id).not_in(list(running)),
        or_(_STATE.in_(["waiting", "stopped", "failed"]), is_silent),
    )
    return func.coalesce(needs_you, False)


def totals(project: Project, since: str) -> Totals:
    """A chat is live if it has had a turn `since`."""
    live = func.count().filter(and_(ChatState.updated >= since, since <= _LAST_TURN))
    with project.db.read() as db:
        return Totals(
            *map(int, db.exec(select(func.count(), live, func.total(_HANDOFFS)).select_from(ChatState)).one())
        )


def _logged(events: Iterable[Json]) -> _Logged | None:
    sessions = sessions_in(events)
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
