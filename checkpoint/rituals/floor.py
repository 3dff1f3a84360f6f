"""The floor: what code alone writes to a chat's workpaper, whatever the model adds."""

from collections.abc import Collection

from aams.records import Item, Passage, Status, Voice
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.working_state import WorkingState
from checkpoint.chat.chat import Chat
from checkpoint.conversation.entry import Entry
from checkpoint.conversation.message import digest
from checkpoint.project import Project
from checkpoint.prompts import render
from checkpoint.rituals import task
from checkpoint.window.life import Ritual


def lay_floor(project: Project, chat: Chat) -> str:
    """Write the user's own words, the working state and the way into the archive. Returns the workpaper's name."""
    name = task.workpaper(project, chat)
    laid, trail = chat.part(task.Written), FileTrail(project, chat)
    said = [s for s in (*project.archive.words(chat.id, laid.floored), *chat.unstored) if s.voice is Voice.USER]
    words = [Passage(s.text, s.voice, s.source) for s in said]
    trail.touches()
    state = _state(project, chat)
    project.documents.lay_floor(name, words, trail.unlaid(), task.owner(project, chat).id, *state)
    laid.floored, laid.laid_state = max([laid.floored, *(s.source.number for s in said)]), digest(state)
    trail.mark_laid()
    return name


def keep_current(project: Project, chat: Chat) -> None:
    """After each turn, so that the workpaper is true whenever the chat goes quiet. A chat that only talks gets none."""
    unlaid, work = FileTrail(project, chat).unlaid(), WorkingState(project, chat).work
    changed = any(touch.action != "read" for touch in unlaid)
    if not task.current_workpaper(project, chat):
        # After a task is closed, the list that it leaves behind starts no other.
        if changed or (work.todos and not chat.state.workpaper and not chat.state.parent):
            lay_floor(project, chat)
    elif changed or digest(_state(project, chat)) != chat.part(task.Written).laid_state:
        lay_floor(project, chat)


def under_ritual(project: Project, chat: Chat, ritual: Ritual, written: Collection[str]) -> list[str]:
    """`written` are the kinds of entry that the model wrote. Returns the promotions that code made."""
    if "closed" in written:
        return []
    name = lay_floor(project, chat)
    promoted = promote_lasting(project, chat, name) if ritual != "soft" else []
    if ritual == "hard" and "diary" not in written:
        project.documents.diary(name, "")
    return promoted


def note_next_step(project: Project, chat: Chat, name: str, text: str) -> None:
    """The model's own. It stands until the work has moved on."""
    project.documents.set_resume(name, text)
    chat.part(task.Written).resumed = chat.seen.numbered


def is_answered(project: Project, chat: Chat) -> bool:
    """The person's latest request has its answer, and no todo is open."""
    todos = WorkingState(project, chat).work.todos
    return chat.in_memory and _answer(chat) is not None and all(todo.status == "done" for todo in todos)


def settle(project: Project) -> None:
    """Before the gateway stops."""
    for chat in project.chats.in_memory():
        if not chat.is_archived:
            project.store(chat)


def promote_lasting(project: Project, chat: Chat, name: str) -> list[str]:
    """The second hop, for the decisions that were called lasting and that the model gave no whitepaper."""
    paper = project.documents.workpaper(name)
    promoted = []
    for decision in project.documents.decisions():
        if (
            decision.workpaper == name
            and decision.lasting
            and decision.status is Status.IN_FORCE
            and not decision.whitepapers
        ):
            whitepaper = project.documents.promote(decision.id, paper.title if paper else name)
            project.event(chat, "document", doc="whitepaper", path=project.shown(whitepaper.path), text=decision.text)
            promoted.append(f"{decision.id} in {whitepaper.id}")
    return promoted


def _state(project: Project, chat: Chat) -> tuple[list[Item] | None, str | None]:
    """The working state and the next step; None for what stays as it is. A subagent's are not the task's."""
    if chat.state.parent or not chat.in_memory:
        return None, None
    state, answer = WorkingState(project, chat), _answer(chat)
    items, work, resumed = list(state.items()), state.work, chat.part(task.Written).resumed
    if answer:
        items.append(Item("reply", "answers the latest request", chat.source(answer)))
    if resumed and work.progressed <= resumed and (answer or chat.phase.ended or chat.seen.asked <= resumed):
        return items, None
    todos = [todo.text for status in ("active", "open") for todo in work.todos if todo.status == status]
    request = None if answer or not chat.seen.asked else f"{chat.id}#{chat.seen.asked}"
    return items, render("resume_floor", request=request, todos=todos, failing=work.failure is not None)


def _answer(chat: Chat) -> Entry | None:
    """The reply that ended the work on the person's latest request, if there is one yet."""
    for entry in reversed(chat.live):
        if entry.number <= chat.seen.asked or not (message := entry.message):
            break
        if message.role == "assistant" and not message.is_batons:
            return None if message.clean.get("tool_calls") else entry
    return None
