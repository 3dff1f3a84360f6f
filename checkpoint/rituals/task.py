"""Which workpaper a chat writes to."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from aams.documents import Documents
from aams.pages.workpaper import TOPIC_CODE
from aams.records import DocumentError, FileError, Workpaper
from aams.secrets import redact
from aams.text.plain import shorten
from checkpoint.addons.file_trail import FileTrail
from checkpoint.addons.working_state import WorkingState
from checkpoint.chat.chat import Chat
from checkpoint.entries.record import ID
from checkpoint.project import Project
from checkpoint.storage.parts import part

TITLE = 70  # characters
# A small model gives another argument's value as the topic.
_NO_TITLE = re.compile(r"(?i:workpaper|whitepaper|diary|memory|notes?|open|resume|done|task)|[A-Z]{3,4}|WP-.*")


@part("task")
@dataclass
class Offer:
    name: str = ""  # of the unfinished task that the chat's first brief showed


@part("floor")
@dataclass
class WorkpaperProgress:
    """How far the chat's workpaper is up to date."""

    floored: int = 0  # the person's newest message that is in it
    written_state: int = 0  # a hash of the working state that it has
    resumed: int = 0  # the newest message that the model had seen when it last wrote notes
    finished: bool = False  # it said in those that the task is complete
    unnamed: bool = False  # the workpaper is named after the chat's first words, until the model names the task
    own_notes: list[str] = field(default_factory=list)  # a subagent's, the newest first


def title_of(words: str) -> str:
    return shorten(redact(words[:2000]).strip().partition("\n")[0], TITLE)


def current_workpaper(project: Project, chat: Chat) -> str | None:
    """The name of the chat's workpaper. None if there is none yet, or it was closed, or a git checkout took it away."""
    name = project.chats.root(chat).state.workpaper
    paper = project.documents.workpaper(name) if name else None
    return paper.name if paper and paper.state != "closed" else None


def offered(project: Project, chat: Chat) -> str:
    """The task that this chat was shown and may be going on with. Only the model can tell whether it does."""
    paper = project.documents.workpaper(chat.part(Offer).name)
    is_open = paper is not None and paper.state != "closed" and paper.name != chat.state.workpaper
    return paper.name if paper and is_open and chat.session.number == 1 else ""


def workpaper(project: Project, chat: Chat, topic: str = "") -> str:
    """The chat's workpaper: the one that `topic` names, else the one that it has, else a new one."""
    holder, name = project.chats.root(chat), current_workpaper(project, chat)
    wanted = project.documents.workpaper(topic.removesuffix(".md"))
    if wanted is None and name is None:
        wanted = _planned(project, holder)
    may_join = name is None or (wanted is not None and wanted.name == offered(project, chat))
    if wanted and wanted.state != "closed" and may_join:
        return join(project, holder, wanted)
    is_title = holder is chat and bool(topic) and not (wanted or _NO_TITLE.fullmatch(topic) or ID.search(topic))
    if name and is_title and chat.part(WorkpaperProgress).unnamed:
        return _rename(project, chat, name, topic)
    if name:
        return name
    request, topic = _request(holder), topic if is_title or TOPIC_CODE.fullmatch(topic) else ""
    holder.part(WorkpaperProgress).unnamed = not is_title
    title, salt = title_of(request) or holder.state.title or topic or "Task", holder.state.workpaper or ""
    paper = project.documents.open_workpaper(title, topic, holder.id, salt, request)
    project.event(holder, "document", doc="workpaper", path=project.shown(paper.path), text=paper.title)
    holder.state.workpaper = paper.name
    return paper.name


def _rename(project: Project, chat: Chat, name: str, title: str) -> str:
    """Only while no other chat knows the name."""
    paper = project.documents.workpaper(name)
    chat.part(WorkpaperProgress).unnamed = False
    if paper and paper.chats == (chat.id,):
        with suppress(FileError):
            chat.state.workpaper = name = project.documents.rename(name, title).name
    return name


def join(project: Project, chat: Chat, paper: Workpaper) -> str:
    """The chat goes on with that task. A workpaper that it had opened for itself meanwhile is closed."""
    own = project.documents.workpaper(current_workpaper(project, chat) or "")
    project.documents.join(paper.name, chat.id)
    if own and own.name != paper.name and own.chats == (chat.id,):
        project.documents.close(own.name, f"The work goes on in {paper.name}.")
    WorkingState(project, chat).inherit(paper.progress)
    FileTrail(project, chat).mark_unwritten()
    chat.state.workpaper, chat.part(WorkpaperProgress).floored = paper.name, 0
    return paper.name


def _planned(project: Project, chat: Chat) -> Workpaper | None:
    """The offered task, if the model has copied all of its open todos into its own list."""
    paper = project.documents.workpaper(offered(project, chat))
    if paper is None:
        return None
    still_open = {item.text for item in paper.progress if item.kind in ("open", "active")}
    planned = {todo.text for todo in WorkingState(project, chat).work.todos}
    return paper if still_open and still_open <= planned else None


def _request(chat: Chat) -> str:
    """The first message that led to a step, since a chat may open with a greeting. After a closed task, the latest."""
    requests: list[str] = []
    for message in chat.history:
        if message.is_request:
            requests.append(message.words)
        elif requests and message.clean.get("tool_calls") and not chat.state.workpaper:
            return requests[-1]
    return requests[-1 if chat.state.workpaper else 0] if requests else ""


def named(documents: Documents, text: str) -> tuple[Workpaper | None, str]:
    """The unfinished task that `text` is the title of, or that its first word names; and the rest of `text`.

    One word alone has to name a task. A sentence that names none is all rest.
    """
    papers = [paper for paper in documents.workpapers() if paper.state != "closed"]
    first, _, rest = text.strip().partition(" ")
    name = PureWindowsPath(first).name.casefold().removesuffix(".md")
    found = [paper for paper in papers if paper.name.casefold() == name]
    if not found and "-" in name:
        found = [paper for paper in papers if name in paper.name.casefold() and (name.startswith("wp-") or not rest)]
    if not found and not name.startswith("wp-"):
        is_one_word = bool(first) and not rest and first[-1] not in ".!"
        found, rest = [paper for paper in papers if paper.title.casefold() == text.strip(" .").casefold()], ""
        if not (found or is_one_word):
            return None, text
    if len(found) != 1:
        known = ", ".join(paper.name for paper in found or papers) or "none"
        raise DocumentError(f"{'Several open tasks are' if found else 'No open task is'} named {first}. Open: {known}.")
    return found[0], rest.strip()
