"""What a person can ask of Baton itself: in a chat as `baton: status`, or from the command line."""

import re

from aams.records import Draft, Passage, Source, Voice
from checkpoint.model import Json
from checkpoint.rituals import floor
from checkpoint.rituals.run import run_rituals
from checkpoint.rituals.scribe import Scribe
from checkpoint.search import decisions
from checkpoint.session import Session
from checkpoint.threads import in_thread

_COMMAND = re.compile(
    r"baton:\s*(?:(status|brief|decisions|checkpoint|handoff|close|help|log)[.!]?|(remember|why)\b:?\s*(.*))",
    re.IGNORECASE | re.DOTALL,
)
HELP = (
    "Send one of these as a whole message: `baton: status`, `baton: brief`, `baton: decisions`, `baton: log`, "
    "`baton: why QUERY`, `baton: remember TEXT`, `baton: checkpoint`, `baton: handoff`, `baton: close`."
)


def command_in(words: str) -> tuple[str, str] | None:
    """The command and its argument, if the message is nothing but one."""
    # `opencode run` puts quotes around an argument that holds spaces.
    found = _COMMAND.fullmatch(words[1:-1] if words[:1] == words[-1:] == '"' else words)
    if not found:
        return None
    name, *argument = (group for group in found.groups() if group is not None)
    return name.lower(), "".join(argument).strip()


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
        owed = [ritual for ritual in session.owed() if name == "handoff" or ritual != "handoff"]
        await run_rituals(session, owed)
        paper = await in_thread(lambda: floor.lay_floor(project, chat))
        ran = ", ".join(f"{ritual.upper()} ({chat.session.rituals[ritual]})" for ritual in owed)
        result = f"Documented in {paper}" + (f": {ran}." if ran else ".")
        return result + (" The next message starts a fresh window." if name == "handoff" else "")
    return await in_thread(lambda: _answer(session, name, argument))


def _answer(session: Session, name: str, argument: str) -> str:
    project, chat = session.project, session.chat
    project.store(chat)
    current = decisions.current(project.documents)
    if name == "status":
        rituals = ", ".join(f"{ritual.upper()} ({level})" for ritual, level in chat.session.rituals.items())
        paper = floor.current_workpaper(project, chat)
        return f"Rituals: {rituals or 'none yet'}. Decisions: {len(current)}. Workpaper: {paper or 'none yet'}."
    if name == "brief":
        return chat.session.brief or "This session began without a brief: there was nothing to carry."
    if name == "decisions":
        return "\n".join(f"- {d.id} {d.text}" for d in current[-40:]) or "No decision is recorded yet."
    if name == "log":
        marks = [e for e in project.log.read(chat.id) if e["event"] in ("ritual", "handoff", "decision", "failure")]
        lines = [
            f"- session {e['session']}: {e['event']} {e.get('ritual') or e.get('id') or e.get('what') or ''}"
            for e in marks
        ]
        return "\n".join(line.rstrip() for line in lines[-20:]) or "Nothing has happened yet."
    if name == "why" and argument:
        found = decisions.why(project.documents, argument)
        return "\n\n".join(decisions.explain(project.documents, d) for d in found) or "No decision matches that."
    if name == "remember" and argument:
        passage = Passage(argument, Voice.USER, Source(chat.id, chat.live[-1].number))
        entry = Scribe(project, chat).record(Draft(argument, "The user asked Baton to remember it.", passage))
        return f"Remembered as {entry.id}."
    if name == "close":
        paper = floor.current_workpaper(project, chat)
        return Scribe(project, chat).close(paper, argument or "Closed by the user.") if paper else "No task is open."
    return HELP
