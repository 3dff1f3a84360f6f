"""Opening a project, and finding a chat in it, for a command that runs without the gateway."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.terminal import warn
from gateway.errors import SetupError

if TYPE_CHECKING:
    from checkpoint.project import Project
    from checkpoint.storage.tables import ChatState
    from gateway.config import ConfigSource

ChatId = Annotated[
    str | None, typer.Option("--chat", metavar="ID", help="The chat, or the start of its ID. Default: the latest.")
]


@contextmanager
def opened(
    folder: Path | None,
    config: Path | None = None,
    upstream: str | None = None,
    window: str | None = None,
    new: bool = False,
) -> Iterator[tuple["Project", "ConfigSource"]]:
    """The project with its settings. Only a command that adds something (`new`) may make a project of a folder."""
    from aams.tree import Tree
    from checkpoint.project import Project
    from gateway.config import ConfigSource
    from gateway.projects.registry import may_be_project

    place = folder_given(folder)
    if not Tree(place).main.root.is_dir() and not (new and (folder or may_be_project(place))):
        raise SetupError(f"{place} has no WORKING folder. Run `baton init` there, or name a project with --project.")
    source = ConfigSource(config, upstream, window, config_folder(place))
    with closing(Project(place.name, place, lambda: source.current().checkpoint)) as project:
        if project.db.in_use:
            raise SetupError(project.db.in_use)
        project.memory.configure(source.current().memory)
        for problem in project.problems():
            warn(f"baton: {problem}")
        yield project, source


def folder_given(folder: Path | None) -> Path:
    """`--project`, else the current folder."""
    place = (folder or Path.cwd()).expanduser().resolve()
    if not place.is_dir():
        raise SetupError(f"The project {place} is not a folder. Create it, or correct --project.")
    return place


def config_folder(project: Path) -> Path:
    """Where to look for models.toml: the current folder if it has one, else the project."""
    return Path.cwd() if (Path.cwd() / "models.toml").exists() else project


def chosen_chat(project: "Project", wanted: str | None) -> "ChatState":
    from checkpoint.chat.state import load_chat, recent_chats

    if wanted and (exact := load_chat(project.db, wanted)):
        return exact
    chats = recent_chats(project.db, 1000)
    found = [chat for chat in chats if chat.id.startswith(wanted)] if wanted else [c for c in chats if not c.parent][:1]
    if len(found) == 1:
        return found[0]
    if not wanted:
        raise SetupError("This project has no chat yet. Start one with `baton run opencode`.")
    raise SetupError(
        f"{'Several chats start' if found else 'No chat starts'} with {wanted!r}. `baton status` lists them."
    )
