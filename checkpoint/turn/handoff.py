"""From one session to the next, and what the user is told of a window that is full or too small."""

from checkpoint.model import ModelError
from checkpoint.rituals import floor
from checkpoint.session import Session
from checkpoint.window.view import View


def begin_session(session: Session, reason: str) -> None:
    project, chat = session.project, session.chat
    if reason == "handoff":
        session.watch_rereading()
        project.event(chat, "handoff", mode="continue", fill=session.fill(session.view()))
        if not session.marks.cramped:  # there it happens on nearly every turn, and the user has been told
            paper = floor.current_workpaper(project, chat) or "the archive"
            project.notify(chat, f"Handoff: session {chat.session.number + 1} starts from {paper}.")
    brief = session.open(reason)
    if reason != "start":
        session.trim()
    session.announce(brief)


def move_on(session: Session, overflowed: bool) -> None:
    """Leave a session that has ended: once its history is safely stored, or when keeping it would overflow."""
    reason = str(session.chat.session.ended)
    if session.project.store(session.chat) or overflowed or reason != "handoff" or not session.fits(session.view()):
        begin_session(session, reason)


def stops(session: Session) -> bool:
    """A subagent has nobody to open a new chat, and neither would a new chat help a first message."""
    chat = session.chat
    wanted = session.project.settings().on_handoff == "stop" and not chat.state.parent
    return wanted and any(message.role == "assistant" for message in chat.history)


def stop_answer(session: Session) -> str:
    project, chat = session.project, session.chat
    lines = ["This window is full."]
    with project.guarded(chat, "writing the documents"):
        if paper := project.documents.workpaper(floor.lay_floor(project, chat)):
            lines += [
                f"The task is documented in {floor.shown_path(project, paper.path)}.",
                f"Next step: {paper.resume}",
            ]
    if chat.tell(f"Session {chat.session.number} ended with a handoff.", once=True):
        project.event(chat, "handoff", mode="stop", fill=session.fill(session.view()))
    return "\n\n".join([*lines, "Please start a new chat; it begins from the documents."])


def say_if_cramped(session: Session) -> None:
    marks, details = session.marks, session.chat.state.details
    if marks.cramped and details.cramped_in != marks.window:
        details.cramped_in = marks.window
        session.project.notify(
            session.chat,
            f"The client's fixed prompt takes {marks.fixed:,} of {marks.window:,} tokens, which leaves too little "
            f"for rituals: Baton only records and trims. A window of {marks.window_that_works} would work.",
        )


def too_large(session: Session, view: View) -> ModelError:
    marks = session.marks
    enough = max(marks.window_that_works, marks.window_for(session.predict(view)))
    return ModelError.saying(
        400,
        "context_length_exceeded",
        f"The request needs about {session.predict(view):,} tokens even when cut short, of which the client's fixed "
        f"prompt takes {marks.fixed:,}, and {session.model.name} has a window of {marks.window:,}. "
        f"Load the model with {enough:,} tokens or more.",
    )
