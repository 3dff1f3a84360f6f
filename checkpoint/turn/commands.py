"""What a person can ask of Baton itself: in a chat as `baton: status`, or from the command line."""

from aams.records import DocumentError, Draft, Passage, Source, Voice
from aams.secrets import redact
from checkpoint import correcting
from checkpoint.chat.chat import Chat
from checkpoint.conversation.commands import command_in
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.rituals import floor, task
from checkpoint.rituals.run import run_rituals
from checkpoint.rituals.scribe import Scribe
from checkpoint.search import decisions, statements
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.turn.forward import OwnAnswer
from checkpoint.turn.reply import Reply
from checkpoint.window.life import FULL

HELP = (
    "Send one of these as a whole message: `baton: status`, `baton: brief`, `baton: decisions`, `baton: log`, "
    "`baton: why QUERY`, `baton: remember TEXT`, `baton: checkpoint`, `baton: handoff`, `baton: close [TASK]`, "
    "`baton: correct ID TEXT`, `baton: retire ID`, `baton: restore ID`."
)
_MILESTONES = ("ritual", "handoff", "decision", "failure", "error")


async def answer_command(reply: Reply) -> None:
    """If the person's message is a command, its result is the answer."""
    session, window = reply.session, reply.session.model.window
    if reply.chat.speaker is not Voice.USER or not (command := command_in(reply.request.words)):
        return
    reply.expect(await session.counting(session.view))
    try:
        result = await obey(session, *command)
    except (DocumentError, OSError) as error:
        result = f"That failed: {error}"
    status = f"session {reply.number}, {reply.fill:.0%} full ({round(reply.fill * window):,} of {window:,} tokens)"
    raise OwnAnswer(f"Baton: {status}.\n\n{result}")


async def carry_out(session: Session, name: str, argument: str = "") -> Json:
    """A command from outside the chat."""
    chat = session.chat
    async with chat.lock:
        result = await obey(session, name, argument)
        await in_thread(lambda: session.project.store(chat))
    return {"chat": chat.id, "session": chat.session.number, "fill": chat.state.fill, "result": result}


async def obey(session: Session, name: str, argument: str = "") -> str:
    """Carry out a command under the chat's lock, and say what came of it."""
    project, chat = session.project, session.chat
    if name in ("checkpoint", "handoff"):
        owed = await run_rituals(session, FULL if name == "handoff" else session.marks.hard)
        paper = await in_thread(lambda: floor.lay_floor(project, chat))
        ran = ", ".join(f"{ritual.upper()} ({chat.phase.rituals[ritual]})" for ritual in owed)
        result = f"Documented in {paper}" + (f": {ran}." if ran else ".")
        return result + (" The next message starts a fresh window." if name == "handoff" else "")
    return await in_thread(lambda: _answer(session, name, argument))


def _answer(session: Session, name: str, argument: str) -> str:
    project, chat = session.project, session.chat
    project.store(chat)
    current = decisions.current(project.documents)
    if name == "status":
        rituals = ", ".join(f"{ritual.upper()} ({level})" for ritual, level in chat.phase.rituals.items())
        paper = task.current_workpaper(project, chat)
        return f"Rituals: {rituals or 'none yet'}. Decisions: {len(current)}. Workpaper: {paper or 'none yet'}."
    if name == "brief":
        return chat.session.brief or "This session began without a brief: there was nothing to carry."
    if name == "decisions":
        return "\n".join(f"- {d.id} {decisions.listed(d)}" for d in current[-40:]) or "No decision is recorded yet."
    if name == "log":
        marks = [e for e in project.log.read(chat.id) if e["event"] in _MILESTONES]
        lines = [
            f"- session {e['session']}: {e['event']} {e.get('ritual') or e.get('id') or e.get('what') or ''}"
            for e in marks
        ]
        return "\n".join(line.rstrip() for line in lines[-20:]) or "Nothing has happened yet."
    if name == "why" and argument:
        found = decisions.why(project.archive, project.documents, argument)
        told = "\n\n".join(decisions.explain(project.documents, d) for d in found)
        return told or statements.tell(statements.find(project.archive, argument)) or "No decision matches that."
    if name == "remember" and argument:
        passage = Passage(argument, Voice.USER, Source(chat.id, chat.live[-1].number))
        entry = Scribe(project, chat).record(Draft(argument, "The user asked Baton to remember it.", passage))
        return f"Remembered as {entry.id}."
    if name == "correct":
        key, text = argument.split(maxsplit=1)
        return correcting.correct(project, key.rstrip(":"), redact(text))  # as all that a chat says
    if name == "retire":
        return correcting.retire(project, argument.rstrip("."))
    if name == "restore":
        return correcting.restore(project, argument.rstrip("."))
    if name == "close":
        return close(project, chat, argument)
    return HELP


def close(project: Project, chat: Chat, argument: str) -> str:
    """`argument` is a task's name or title, what came of the task, or the name and then that."""
    paper, result = task.named(project.documents, argument)
    name = paper.name if paper else task.current_workpaper(project, chat)
    if name:
        return Scribe(project, chat).close(name, result or "Closed by the user.")
    others = ", ".join(paper.name for paper in project.documents.workpapers("open"))
    return f"This chat has no open task. Name the one to close: {others}." if others else "No task is open."
