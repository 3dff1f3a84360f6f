"""The floor: what code alone writes to a chat's workpaper, whatever the model adds."""

from collections.abc import Collection

from aams.records import Item, Passage, Source, Status, Voice
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.working_state import WorkingState
from checkpoint.chat.chat import Chat
from checkpoint.chat.last_turn import LastTurn
from checkpoint.conversation.entry import Slot
from checkpoint.conversation.message import digest
from checkpoint.project import Project, logger
from checkpoint.rituals import task
from checkpoint.window.life import Ritual


def write_floor(project: Project, chat: Chat) -> str:
    """Write the user's own words, the working state and the way into the archive. Returns the workpaper's name."""
    name = task.workpaper(project, chat)
    laid, trail = chat.part(task.WorkpaperProgress), FileTrail(project, chat)
    said = [s for s in (*project.archive.words(chat.id, laid.floored), *chat.unstored) if s.voice is Voice.USER]
    words = [Passage(s.text, s.voice, s.source) for s in said]
    trail.touches()
    state = _state(project, chat)
    project.documents.write_floor(name, words, trail.unwritten(), project.chats.root(chat).id, state)
    laid.floored, laid.written_state = max([laid.floored, *(s.source.number for s in said)]), digest(state)
    trail.mark_written()
    return name


def keep_current(project: Project, chat: Chat) -> None:
    """Update the workpaper after a turn, so that it is true whenever the chat goes quiet. Mere talk gets none.

    That is live state: in a repository it waits for the next point of rest.
    """
    unwritten, work = FileTrail(project, chat).unwritten(), WorkingState(project, chat).work
    is_due = any(touch.action != "read" for touch in unwritten)
    if task.current_workpaper(project, chat):
        is_due = is_due or digest(_state(project, chat)) != chat.part(task.WorkpaperProgress).written_state
    else:  # after a task is closed, the list that it leaves behind starts no other
        is_due = is_due or bool(work.todos and not chat.state.workpaper and not chat.state.parent)
    if is_due:
        with project.tree.deferred():
            write_floor(project, chat)


def under_ritual(project: Project, chat: Chat, ritual: Ritual, written: Collection[str]) -> list[str]:
    """`written` are the kinds of entry that the model wrote. Returns the promotions that code made."""
    name = write_floor(project, chat)
    promoted = promote_lasting(project, chat, name) if ritual != "soft" else []
    if ritual == "hard" and "diary" not in written:
        project.documents.diary(name, "")
    return promoted


def is_answered(project: Project, chat: Chat) -> bool:
    """The person's latest request has its answer, no todo is open, and the last command did not fail."""
    work = WorkingState(project, chat).work
    if any(run.failed for run in work.latest[-1:]) or any(todo.status != "done" for todo in work.todos):
        return False
    return chat.in_memory and _answer(chat) is not None


def settle(project: Project) -> None:
    """Write what is pending for each chat, before the gateway stops."""
    for chat in project.chats.in_memory():
        if not chat.is_archived:
            project.store(chat)
    try:
        project.tree.rest(last=True)
    except OSError as error:
        logger.warning("%s: what waits in LOGS/ could not be written: %s", project.name, error)


def promote_lasting(project: Project, chat: Chat, name: str) -> list[str]:
    """The second hop, for the decisions that were called lasting and that the model gave no whitepaper."""
    promoted = []
    for decision in project.documents.decisions():
        if (
            decision.workpaper == name
            and decision.lasting
            and decision.status is Status.IN_FORCE
            and not decision.whitepapers
        ):
            whitepaper = project.documents.promote(decision.id)
            project.event(chat, "document", doc="whitepaper", path=project.shown(whitepaper.path), text=decision.text)
            promoted.append(f"{decision.id} in {whitepaper.id}")
    return promoted


def _state(project: Project, chat: Chat) -> list[Item] | None:
    """The working state, and where the task stands. None if it stays as it is: a subagent's is not the task's."""
    if chat.state.parent or not chat.in_memory:
        return None
    items = list(WorkingState(project, chat).items())
    if most := FileTrail(project, chat).changed_most():
        items.append(Item("changed", most))
    if answer := _answer(chat):
        items.append(Item("reply", "answers the latest request", chat.source(answer)))
    elif chat.seen.asked:
        items.append(Item("unanswered", "the latest request", Source(chat.id, chat.seen.asked)))
    written = chat.part(task.WorkpaperProgress)
    if written.finished and WorkingState(project, chat).work.stepped <= written.resumed:
        items.append(Item("finished", "as the model's notes say"))
    paper = project.documents.workpaper(chat.state.workpaper or "")
    if paper and (paper.resume or paper.handover) and (since := _since(project, chat, written.resumed)):
        items.append(Item("since", since))
    return items


def _since(project: Project, chat: Chat, noted: int) -> str:
    """What has happened after the model's notes, which may have overtaken their next step."""
    work, changed = WorkingState(project, chat).work, FileTrail(project, chat).changed_since(noted)
    answer = _answer(chat)
    happened = {
        f"these files were changed: {', '.join(changed[-5:])}": bool(changed),
        "commands were run": any(run.number > noted for run in work.latest),
        "the todo list changed": work.planned > noted,
        "the user wrote again": chat.seen.asked > noted,
        "the assistant answered": answer is not None and answer.number > noted,
    }
    return "; ".join(what for what, is_so in happened.items() if is_so)


def _answer(chat: Chat) -> Slot | None:
    """The reply that ended the work on the person's latest request, if there is one yet."""
    if chat.part(LastTurn).state == "stopped":  # by Baton, for a rule or a loop
        return None
    for entry in reversed(chat.live):
        if entry.number <= chat.seen.asked or not (message := entry.message):
            break
        if message.role == "assistant" and not message.is_batons:
            return None if message.clean.get("tool_calls") else entry
    return None
