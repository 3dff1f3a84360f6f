"""The floor: what code alone writes to a chat's workpaper, whatever the model adds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath, PureWindowsPath
from typing import cast

from aams.records import Action, Passage, Status, Touch, Voice
from aams.secrets import redact
from checkpoint.chat.chat import Chat
from checkpoint.project import Project

MOST_FILES = 200  # in a chat's state; the workpaper keeps them all


@dataclass
class _Laid:
    floored: int = 0  # the person's newest message that is in the workpaper
    files: dict[str, str] = field(default_factory=dict)  # path: action, the latest last
    unlaid: list[tuple[str, str]] = field(default_factory=list)  # touches that the workpaper doesn't have yet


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


def workpaper(project: Project, chat: Chat, topic: str = "") -> str:
    """The chat's workpaper, created now if it has none. `topic` may name an open one, which the chat then joins."""
    if name := current_workpaper(project, chat):
        return name
    holder = owner(project, chat)
    paper = project.documents.workpaper(topic.removesuffix(".md")) if topic else None
    if paper and paper.state != "closed":
        project.documents.join(paper.name, holder.id)
    else:
        paper = project.documents.open_workpaper(
            holder.state.title or topic or "Task", topic, holder.id, salt=holder.state.workpaper or ""
        )
        project.event(holder, "document", doc="workpaper", path=shown_path(project, paper.path), text=paper.title)
    holder.state.workpaper = paper.name
    return paper.name


def shown_path(project: Project, path: PurePath) -> str:
    return (path.relative_to(project.tree.project) if path.is_relative_to(project.tree.project) else path).as_posix()


def note_touches(project: Project, chat: Chat, touched: Iterable[Touch]) -> None:
    laid = chat.part(_Laid)
    for touch in touched:
        path = PureWindowsPath(touch.path) if "\\" in touch.path else PurePath(touch.path)
        name = redact(shown_path(project, path))
        earlier = laid.files.pop(name, None)
        laid.files[name] = earlier if earlier and touch.action == "read" else touch.action
        if (name, touch.action) not in laid.unlaid:
            laid.unlaid.append((name, touch.action))
    if len(laid.files) > MOST_FILES:
        laid.files = dict(list(laid.files.items())[-MOST_FILES:])
        reads = [touch for touch in laid.unlaid if touch[1] == "read"][:-MOST_FILES]
        laid.unlaid = [touch for touch in laid.unlaid if touch not in reads]


def trail(chat: Chat) -> list[Touch]:
    return _touches(chat.part(_Laid).files.items())


def _touches(pairs: Iterable[tuple[str, str]]) -> list[Touch]:
    return [Touch(path, cast(Action, action)) for path, action in pairs]


def changed_files(chat: Chat) -> bool:
    return any(action != "read" for _, action in chat.part(_Laid).unlaid)


def lay_floor(project: Project, chat: Chat) -> str:
    """Write the user's own words, the file trail and the way into the archive. Returns the workpaper's name."""
    laid, name = chat.part(_Laid), workpaper(project, chat)
    said = [*project.archive.words(chat.id, laid.floored), *chat.unstored]
    words = [Passage(s.text, s.voice, s.source) for s in said if s.voice is Voice.USER]
    project.documents.lay_floor(name, words, _touches(laid.unlaid), owner(project, chat).id)
    laid.floored = max([laid.floored, *(s.source.number for s in said if s.voice is Voice.USER)])
    laid.unlaid = []
    return name


def settle(project: Project) -> None:
    """Before the gateway stops: the latest words of the chats that have a workpaper, which no capture will reach."""
    for chat in project.chats.in_memory():
        with project.guarded(chat, "writing the documents"):
            if chat.seen.asked > chat.part(_Laid).floored and current_workpaper(project, chat):
                lay_floor(project, chat)
                project.store(chat)
        if chat.unstored:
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
            path = shown_path(project, whitepaper.path)
            project.event(chat, "document", doc="whitepaper", path=path, text=decision.text)
            promoted.append(f"{decision.id} in {whitepaper.id}")
    return promoted
