"""A turn's last step: its reply joins the chat, and the chat is stored."""

import asyncio
from functools import partial

from checkpoint.addons.observing import observe
from checkpoint.chat.last_turn import LastTurn
from checkpoint.conversation.entry import Adjustments
from checkpoint.model import ModelError
from checkpoint.rituals import floor
from checkpoint.session import Session
from checkpoint.threads import in_thread, to_its_end
from checkpoint.turn import usage
from checkpoint.turn.ending import how_it_ended
from checkpoint.turn.forward import Forward
from checkpoint.turn.intake import TurnRequest
from checkpoint.turn.relay import Relay

AT_ONCE = 50_000  # characters that are archived while a client may be waiting; a longer backlog follows behind


def note_error(session: Session, error: Exception) -> None:
    """The client gets this in place of an answer."""
    status, cause = (error.status, str(error)) if isinstance(error, ModelError) else (500, type(error).__name__)
    chat = session.chat
    chat.part(LastTurn).end("failed", cause)
    session.project.event_later(
        chat, "error", status=status, cause=cause, message=chat.live[-1].number if chat.live else 0
    )


async def record(session: Session, request: TurnRequest, answer: Relay | None, forward: Forward | None) -> None:
    """`answer` is None if the turn failed or the client left. A cancellation waits for this."""

    async def locked() -> None:
        async with session.chat.lock, session.project.recording:
            await in_thread(lambda: _record(session, request, answer, forward))

    await to_its_end(asyncio.create_task(locked()))


async def archive_backlog(session: Session) -> None:
    """A little at a time, so that the chat's next turn gets in between. A ritual stores all that is left."""
    project, chat = session.project, session.chat
    with chat.in_use():
        while not chat.is_archived:
            async with chat.lock:
                most = max([AT_ONCE, *(len(said.text) for said in chat.unstored[:1])])
                if not await in_thread(partial(project.store, chat, most)):
                    return


def _record(session: Session, request: TurnRequest, answer: Relay | None, forward: Forward | None) -> None:
    project, chat = session.project, session.chat
    observe(session.project, chat)
    if answer and request.kind == "turn":
        with project.guarded(chat, "recording the turn"):
            reply = {**answer.round.message(answer.round.client_calls), "content": answer.text}
            adjustments = Adjustments(hidden=tuple(forward.hidden if forward else ()), spoken=len(answer.earlier))
            if entry := chat.add_reply(request.history[-1], reply, adjustments):
                observe(session.project, chat, [entry])
            chat.state.turns += 1
            if forward:
                chat.part(LastTurn).end(*(("stopped", forward.ending) if forward.ending else how_it_ended(chat, reply)))
                said = chat.seen.asked if request.words and not chat.state.parent else 0
                usage.log_turn(session, forward.sent, answer.round, said)
    elif forward and request.kind == "turn" and chat.part(LastTurn).last_turn < chat.turn_began:
        chat.part(LastTurn).end("waiting", "The turn was interrupted.")
    with project.guarded(chat, "writing the documents"):
        floor.keep_current(project, chat)
    project.store(chat, AT_ONCE if chat.backlog <= AT_ONCE else 0)
