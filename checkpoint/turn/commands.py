"""What a person can ask of Baton itself: in a chat as `baton: status`, or from the command line."""

from aams.records import DocumentError, Draft, Passage, Source, Voice
from aams.secrets import redact
from checkpoint.addons.rules import Stops
from checkpoint.brief.unfinished import latest_unfinished
from checkpoint.chat.chat import Chat
from checkpoint.conversation.commands import command_in
from checkpoint.entries import checks, life, why
from checkpoint.model import Json
from checkpoint.project import Project
from checkpoint.rituals import floor, task
from checkpoint.rituals.recorder import Recorder
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.turn.opening import build_brief_anew
from checkpoint.turn.reply import Reply
from checkpoint.window.life import FULL

HELP = (
    "Send one of these as a whole message: `baton: status`, `baton: brief`, `baton: decisions`, `baton: log`, "
    "`baton: why QUERY`, `baton: remember TEXT`, `baton: checkpoint`, `baton: handoff`, `baton: close [TASK]`, "
    "`baton: continue [TASK]`, "
    "`baton: correct ID TEXT`, `baton: retire ID`, `baton: restore ID`, `baton: protect PATH`, "
    "`baton: forbid COMMAND`, `baton: require COMMAND`, `baton: approve ID`, `baton: allow`."
)
_MILESTONES = ("ritual", "handoff", "decision", "check", "stop", "loop", "failure", "error")


async def answer_command(reply: Reply) -> str | None:
    """The command's result, if the person's message is one."""
    session, window = reply.session, reply.session.model.window
    if not (command := command_in(reply.request.command)):
        return None
    reply.expect(await session.counting(session.view))
    try:
        result = await obey(session, *command)
    except (DocumentError, OSError) as error:
        result = f"That failed: {error}"
    status = f"session {reply.number}, {reply.fill:.0%} full ({round(reply.fill * window):,} of {window:,} tokens)"
    return f"Baton: {status}.\n\n{result}"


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
    if name == "continue":
        return await _continue(session, argument)
    if name in ("checkpoint", "handoff"):
        owed = await run_rituals(session, FULL if name == "handoff" else session.marks.hard)
        paper = await in_thread(lambda: floor.write_floor(project, chat))
        ran = ", ".join(f"{ritual.upper()} ({chat.phase.rituals[ritual]})" for ritual in owed)
        result = f"Documented in {paper}" + (f": {ran}." if ran else ".")
        return result + (" The next message starts a fresh window." if name == "handoff" else "")
    return await in_thread(lambda: _answer(session, name, argument))


async def _continue(session: Session, argument: str) -> str:
    """Join a task by hand. Its record comes with a new brief, so a window that is in use has to end."""
    project, chat = session.project, session.chat
    if argument:
        paper = task.named(project.documents, argument)[0]
    else:
        paper = latest_unfinished(project.documents, but=chat.state.workpaper)
    if paper is None:
        names = ", ".join(paper.name for paper in project.documents.workpapers("open")) or "none"
        cause = f"No open task is named {argument}" if argument else "No other task is unfinished"
        raise DocumentError(f"{cause}. Name one of the open ones: {names}.")
    await in_thread(lambda: task.join(project, chat, paper))
    if session.gauge.sent:
        await run_rituals(session, FULL)
    else:
        await in_thread(lambda: build_brief_anew(session))
    return f"This chat goes on with {paper.name}: {paper.title}. Your next message starts from its record."


def _answer(session: Session, name: str, argument: str) -> str:
    project, chat = session.project, session.chat
    project.store(chat)
    current = why.current(project.documents)
    if name == "status":
        rituals = ", ".join(f"{ritual.upper()} ({level})" for ritual, level in chat.phase.rituals.items())
        paper = task.current_workpaper(project, chat)
        return f"Rituals: {rituals or 'none yet'}. Decisions: {len(current)}. Workpaper: {paper or 'none yet'}."
    if name == "brief":
        return chat.session.brief or "This session began without a brief: there was nothing to carry."
    if name == "decisions":
        return "\n".join(f"- {d.id} {why.listed(d)}" for d in current[-40:]) or "No decision is recorded yet."
    if name == "log":
        marks = [e for e in project.log.read(chat.id) if e["event"] in _MILESTONES]
        lines = [
            f"- session {e['session']}: {e['event']} {e.get('ritual') or e.get('id') or e.get('what') or ''}"
            for e in marks
        ]
        return "\n".join(line.rstrip() for line in lines[-20:]) or "Nothing has happened yet."
    if name == "why" and argument:
        found = why.why(project.entries, argument)
        told = "\n\n".join(why.explain(project.documents, d) for d in found)
        return told or why.tell(why.said_on(project.archive, argument)) or "No decision matches that."
    if name == "remember" and argument:
        passage = Passage(argument, Voice.USER, Source(chat.id, chat.live[-1].number))
        entry = Recorder(project, chat).record(Draft(argument, "The user asked Baton to remember it.", passage))
        return f"Remembered as {entry.id}."
    if name == "correct":
        key, text = argument.split(maxsplit=1)
        return life.correct(project.entries, key.rstrip(":"), redact(text))  # as all that a chat says
    if name == "retire":
        return life.retire(project.entries, argument.rstrip("."))
    if name == "restore":
        return life.restore(project.entries, argument.rstrip("."))
    if name in checks.ORDERS or name == "approve":
        entries = project.entries
        entry, added = (
            checks.approve(entries, argument) if name == "approve" else checks.set_by_hand(entries, name, argument)
        )
        project.announce(chat, entry, added, notify=False)
        return checks.told(entry, added)
    if name == "allow":
        allowed = "; ".join(chat.part(Stops).allow())
        return f"Allowed once: the call that {allowed}. Tell the model to go on." if allowed else "No call was stopped."
    if name == "close":
        return close(project, chat, argument)
    return HELP


def close(project: Project, chat: Chat, argument: str) -> str:
    """`argument` is a task's name or title, what came of the task, or the name and then that."""
    paper, result = task.named(project.documents, argument)
    name = paper.name if paper else task.current_workpaper(project, chat)
    others = ", ".join(paper.name for paper in project.documents.workpapers("open") if paper.name != name)
    if not name:
        cause = f"This chat has no open task. Name the one to close: {others}." if others else "No task is open."
        raise DocumentError(cause)
    closed = Recorder(project, chat).close(name, result or "Closed by the user.")
    return f"{closed}\nOther open tasks: {others}." if others else closed
