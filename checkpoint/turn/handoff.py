"""From one session to the next, and what the user is told of a window that is full or too small."""

from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

from checkpoint.chat.notices import Notices
from checkpoint.model import ModelError
from checkpoint.rituals import floor, task
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.storage.parts import part
from checkpoint.threads import in_thread
from checkpoint.turn.opening import open_session
from checkpoint.window.meter import fixed_tokens
from checkpoint.window.view import View


@part("cramped")
@dataclass
class _Told:
    cramped_in: int = 0  # the window that the user was told is too small


async def open_first(session: Session) -> None:
    project, chat = session.project, session.chat
    if chat.session.number:
        return
    await session.counting(session.view)  # a long history, before the lock is taken
    begin = partial(copy_context().run, open_session, session, session.next_step(0))  # with this turn's look
    if project.documents.is_empty() and not project.archive.indexer.vectors:
        begin()
        return
    # A chat that arrives with a history gets a brief of its own, which the others needn't wait for.
    async with project.opening if len(chat.live) == 1 else nullcontext():
        await in_thread(begin)


async def move_on(session: Session, overflowed: bool = False) -> str | None:
    """If the session has ended, run what it still owes and open the next. Returns the answer if the chat stops here."""
    if not session.chat.phase.ended:
        return None
    await run_rituals(session, 0)
    if session.chat.phase.ended == "handoff" and stops(session):
        return await in_thread(lambda: _stop_answer(session))
    await in_thread(lambda: _open_next(session, overflowed))
    return None


def _open_next(session: Session, overflowed: bool) -> None:
    """A handoff waits until the history is safely stored, unless keeping the session would overflow."""
    project, chat, move = session.project, session.chat, session.next_step(0)
    stored = project.store(chat)
    if move.open == "handoff":
        if not (stored or overflowed) and session.fits(session.view()):
            return
        project.event(chat, "handoff", mode="continue", fill=session.fill(session.view()))
        if not session.marks.cramped:  # there it happens on nearly every turn, and the user has been told
            paper = task.current_workpaper(project, chat) or "the archive"
            project.notify(chat, f"Handoff: session {chat.session.number + 1} starts from {paper}.")
    open_session(session, move)


def stops(session: Session) -> bool:
    """A subagent has nobody to open a new chat, and neither would a new chat help a first message."""
    chat = session.chat
    wanted = session.project.settings().on_handoff == "stop" and not chat.state.parent
    return wanted and any(message.role == "assistant" for message in chat.history)


def _stop_answer(session: Session) -> str:
    project, chat = session.project, session.chat
    lines = ["This window is full."]
    with project.guarded(chat, "writing the documents"):
        if paper := project.documents.workpaper(floor.write_floor(project, chat)):
            lines += [
                f"The task is documented in {project.shown(paper.path)}.",
                *paper.handover[:1],
                *([f"Next step: {paper.resume}"] if paper.resume else []),
            ]
    if chat.part(Notices).add(f"Session {chat.session.number} ended with a handoff.", once=True):
        project.event(chat, "handoff", mode="stop", fill=session.fill(session.view()))
    return "\n\n".join([*lines, "Please start a new chat with `baton: continue`; it begins from the documents."])


def check_room(session: Session) -> None:
    marks, told = session.marks, session.chat.part(_Told)
    if not marks.fits(marks.fixed):
        raise too_large(session, session.view())
    if marks.cramped and told.cramped_in != marks.window:
        told.cramped_in = marks.window
        session.project.notify(
            session.chat,
            f"The client's fixed prompt takes {marks.fixed:,} of {marks.window:,} tokens, which leaves too little "
            f"for rituals: Baton only records and trims. A window of {marks.window_that_works} would work. "
            + _what_fills(session),
        )


def too_large(session: Session, view: View) -> ModelError:
    marks = session.marks
    enough = max(marks.window_that_works, marks.window_for(session.predict(view)))
    return ModelError.saying(
        400,
        "context_length_exceeded",
        f"The request needs about {session.predict(view):,} tokens even when cut short, of which the client's fixed "
        f"prompt takes {marks.fixed:,}, and {session.model.name} has a window of {marks.window:,}. "
        f"Load the model with {enough:,} tokens or more. {_what_fills(session)}",
    )


def _what_fills(session: Session) -> str:
    """Names the parts of the client's fixed prompt, so that the user knows what to turn off."""
    frame = session.frame
    scale = session.marks.fixed / max(1, frame.tokens)
    system = f"The system prompt takes {round(scale * fixed_tokens(frame.preamble)):,} tokens"
    if not frame.tools:
        return f"{system}: a shorter one would help too."
    largest = ", ".join(f"{name}: {round(scale * size):,}" for name, size in frame.tool_sizes()[:3])
    tools = f"its {len(frame.tools)} tools take {round(scale * fixed_tokens(frame.tools)):,}"
    return f"{system}, and {tools} (most: {largest}). Turning off tools or MCP servers in the client would help too."
