"""Which workpaper a chat writes to."""

from math import inf
from pathlib import PureWindowsPath

from aams.documents import Documents
from aams.records import DocumentError, Workpaper
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.working_state import WorkingState
from checkpoint.chat.chat import Chat
from checkpoint.conversation.request import calls_of
from checkpoint.project import Project
from checkpoint.rituals.naming import stems, task_of, title_of

_FEW_WORDS = 12  # too few to set a task, unless the steps show that they did
_NO_TASK = 3
_SOME_WORDS = 40  # where the steps go on with a task's own files or command


def owner(project: Project, chat: Chat) -> Chat:
    """The chat whose workpaper this one writes to: a subagent's is its parent's."""
    for _ in range(8):  # the parent header comes from outside, and may loop
        parent = project.chats.get(chat.state.parent) if chat.state.parent else None
        if parent is None:
            break
        chat = parent
    return chat


def current_workpaper(project: Project, chat: Chat) -> str | None:
    """None where there is none yet, or it was closed, or a git checkout took it away."""
    name = owner(project, chat).state.workpaper
    paper = project.documents.workpaper(name) if name else None
    return paper.name if paper and paper.state != "closed" else None


def workpaper(project: Project, chat: Chat, topic: str = "", about: str = "") -> str:
    """The chat's workpaper. If it has none, it joins the one that `topic` names or that it goes on with, or opens one.

    `about` is the text of the entry that is to be written.
    """
    if name := current_workpaper(project, chat) or _join(project, chat, topic, about):
        return name
    holder = owner(project, chat)
    work = WorkingState(project, holder).work
    done = [about, *(todo.text for todo in work.todos), *(touch.path for touch in FileTrail(project, holder).touches())]
    holder.state.title, statement = task_of(holder, done) or (holder.state.title, "")
    title, salt = holder.state.title or topic or title_of(about) or "Task", holder.state.workpaper or ""
    paper = project.documents.open_workpaper(title, topic, holder.id, salt, statement)
    project.event(holder, "document", doc="workpaper", path=project.shown(paper.path), text=paper.title)
    holder.state.workpaper = paper.name
    return paper.name


def _join(project: Project, chat: Chat, topic: str, about: str) -> str | None:
    holder = owner(project, chat)
    paper = project.documents.workpaper(topic.removesuffix(".md")) if topic else None
    if paper is None and not holder.state.workpaper:
        paper = _continued(project, holder, about)
    if paper is None or paper.state == "closed":
        return None
    project.documents.join(paper.name, holder.id)
    WorkingState(project, holder).inherit(paper.progress)
    holder.state.workpaper = paper.name
    return paper.name


def named(documents: Documents, text: str) -> tuple[Workpaper | None, str]:
    """The unfinished task that `text` is the title of, or that its first word names; and the rest of `text`."""
    papers = [paper for paper in documents.workpapers() if paper.state != "closed"]
    first, _, rest = text.strip().partition(" ")
    name = PureWindowsPath(first).name.casefold().removesuffix(".md")
    found = [paper for paper in papers if paper.name.casefold() == name]
    if not found and "-" in name:
        found = [paper for paper in papers if name in paper.name.casefold() and (name.startswith("wp-") or not rest)]
    if not found and not name.startswith("wp-"):
        found, rest = [paper for paper in papers if paper.title.casefold() == text.strip(" .").casefold()], ""
        if not found:
            return None, text
    if len(found) != 1:
        known = ", ".join(paper.name for paper in found or papers) or "none"
        raise DocumentError(f"{'Several open tasks are' if found else 'No open task is'} named {first}. Open: {known}.")
    return found[0], rest.strip()


def _continued(project: Project, chat: Chat, about: str) -> Workpaper | None:
    """The open task that a new chat goes on with. Code can't read "go on", but it can see where the work came from."""
    papers, work = (
        [paper for paper in project.documents.workpapers("open") if paper.ours],
        WorkingState(project, chat).work,
    )
    if work.todos:
        planned = {todo.text.casefold() for todo in work.todos}
        if same := [paper for paper in papers if planned & {item.text.casefold() for item in paper.progress}]:
            return same[0]
    said = " ".join(message.words[:2000] for message in chat.history if message.role == "user")
    if not papers or not 0 < len(said.split()) <= _SOME_WORDS:
        return None
    calls = [str(call["function"].get("arguments"))[:2000] for m in chat.history for call in calls_of(m.clean)]
    if not (calls or about):
        return None
    echoed = stems([said]) & stems([*calls, about])
    touched = {touch.path for touch in FileTrail(project, chat).touches()}
    touched |= {run.command for run in filter(None, [work.failure, *work.untold])}
    # Words of the request that show in the steps, and that a task doesn't have, set a task of their own.
    fitting = [paper for paper in papers if echoed <= stems(_texts(paper))]
    overlapping = (paper for paper in fitting if touched & {*(t.path for t in paper.files), *_texts(paper)})
    length = inf if work.todos else len(said.split())  # a plan that is like no task's is a new task
    waiting = (paper for paper in fitting if length <= (_FEW_WORDS if _is_unfinished(paper) else _NO_TASK))
    return next(overlapping, None) or next(waiting, None)


def _is_unfinished(paper: Workpaper) -> bool:
    return bool(paper.resume) or any(item.kind in ("open", "active", "failing") for item in paper.progress)


def _texts(paper: Workpaper) -> list[str]:
    entries = [entry.text for entries in (paper.words, paper.progress, paper.notes) for entry in entries]
    return [paper.title, paper.resume, *entries, *(touch.path for touch in paper.files)]
