"""What a running gateway holds: the providers, and the projects that it serves."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from aams.disk.file_stamps import fingerprint
from aams.disk.git import Checkout
from aams.text.names import short_id
from aams.tree import Tree
from checkpoint.chat.state import recent_chats
from checkpoint.conversation.request import Conversation
from checkpoint.curator.dispatcher import dispatch
from checkpoint.model import Model
from checkpoint.project import Project
from checkpoint.rituals import floor
from checkpoint.settings import Settings
from checkpoint.turn.idle import Idle
from gateway.config import Config, ConfigSource
from gateway.dialects.responses import ResponseStore
from gateway.encoder import Encoders
from gateway.errors import SetupError, refusal
from gateway.home import home
from gateway.projects import registry
from gateway.projects.upkeep import keep_tidy
from gateway.providers import Upstreams

logger = logging.getLogger("baton")
MOST_UNREGISTERED = 64  # folders that are kept apart; further ones share one state


@dataclass
class Served:
    project: Project
    idle: Idle
    responses: ResponseStore
    registered: bool = True
    background: list[asyncio.Task[None]] = field(default_factory=list)


class Hub:
    """`folders` are served whether or not they are registered, and the first is the default."""

    def __init__(self, source: ConfigSource, folders: list[Path]) -> None:
        self.source = source
        self.upstreams = Upstreams(source)
        self.encoders = Encoders()
        self.requests_running = 0
        self.requests_taken: Counter[str] = Counter()  # chat requests, by the project's name
        self.opened: Callable[[Project], None] = lambda project: None  # told of each registered project
        self._given = list(dict.fromkeys(folder.resolve() for folder in folders))
        self._idle = Idle()  # one for all, since projects share a server and its cache
        self._served: dict[Path, Served] = {}
        self._folders: dict[str, Path] = {}
        self._registry_stamp: str | None = None
        self._config: Config | None = None

    async def __aenter__(self) -> "Hub":
        await self.upstreams.__aenter__()
        for name, folder in self.folders().items():
            if folder in self._given:
                self._open(name, folder)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._idle.close()
        for served in self._served.values():
            for task in served.background:
                task.cancel()
                await asyncio.wait([task])
            floor.settle(served.project)
            served.project.close()
        self.encoders.close()
        await self.upstreams.__aexit__()

    def folders(self) -> dict[str, Path]:
        """Every project by name, the default first. One that is registered meanwhile is served at once."""
        stamp = fingerprint([registry.registry()])
        if stamp != self._registry_stamp:
            self._registry_stamp, listed = stamp, {}
            try:
                listed = registry.registered()
            except SetupError as error:
                logger.warning("%s", error)
            self._folders = self._named_folders(listed)
        return self._folders

    def named(self, name: str | None, allowed: Collection[str] | None = None) -> Served:
        """A project by name; None is the default. `allowed` are those that the client's key is limited to."""
        folders = self.folders()
        if name is None and self._given:
            name = next((each for each in folders if allowed is None or each in allowed), next(iter(folders)))
        if allowed is not None and name not in allowed:
            raise refusal(
                403, "project_forbidden", "This key may not use that project. See `[clients]` in models.toml."
            )
        if name is None:
            return self._unregistered("")
        if name not in folders or not (folders[name] in self._served or folders[name].is_dir()):
            known = ", ".join(each for each, folder in folders.items() if folder.is_dir()) or "none"
            message = f"There is no project {name!r} (known: {known}). Run `baton init` in its folder to register it."
            raise refusal(404, "unknown_project", message)
        return self._open(name, folders[name])

    def choose(self, name: str | None, conversation: Conversation, allowed: Collection[str] | None) -> Served:
        """The project of a request: the one in its URL, else that of its folder, else that of its chat."""
        if conversation.folder and (served := self._worktree(name, conversation.folder, allowed)):
            return served
        if name is None and conversation.folder:
            folder = Path(os.path.realpath(conversation.folder))
            around = [each for each, path in self.folders().items() if folder.is_relative_to(path) and path.is_dir()]
            if not around and allowed is None:
                return self._unregistered(conversation.folder)
            name = max(around, key=lambda each: len(self._folders[each].parts), default="")
        if name is None and conversation.kind == "compaction" and not self.holding(conversation.chat, allowed):
            self._open_all()  # the gateway was restarted since the chat's last turn
        allowed_here = allowed if name is None else [name] * (allowed is None or name in allowed)
        if (
            (name is None or not conversation.folder)
            and conversation.kind != "turn"
            and (served := self.holding(conversation.chat, allowed_here))
        ):
            return served  # OpenCode's titles and compactions announce no folder
        if name is None and (served := self.holding(conversation.parent, allowed)):
            return served
        return self.named(name, allowed)

    def holding(self, chat_id: str | None, allowed: Collection[str] | None) -> Served | None:
        """The project that has this chat."""
        if not chat_id:
            return None
        found = []
        for served in list(self._served.values()):
            chat = served.project.chats.get(chat_id)
            if chat and chat.session.number and (allowed is None or served.project.name in allowed):
                found.append((chat.in_memory, served))  # a project's worktrees all know it, and one has its messages
        return max(found, key=lambda pair: pair[0])[1] if found else None

    def checkouts(self, project: Project) -> list[Served]:
        """A project, and those of its worktrees that chats have come from."""
        return [other for other in self._served.values() if other.project.name == project.name]

    def running(self, project: Project) -> dict[str, dict[str, str]]:
        """For each chat whose turn is under way, its title and when that began."""
        chats = (chat for served in self.checkouts(project) for chat in served.project.chats.in_memory())
        return {chat.id: {"since": chat.turn_began, "title": chat.state.title} for chat in chats if chat.turn_began}

    def _worktree(self, name: str | None, announced: str, allowed: Collection[str] | None) -> Served | None:
        """A worktree of a project is that project, with documents of its own."""
        folder = Path(os.path.realpath(announced))
        checkout = Checkout.around(folder)
        in_main = checkout.in_main(folder) if checkout else None
        folders = self.folders()
        if not (checkout and in_main) or any(path.is_relative_to(checkout.top) for path in folders.values()):
            return None
        around = [each for each, path in folders.items() if in_main.is_relative_to(path) and name in (None, each)]
        around = [each for each in around if folders[each].is_relative_to(checkout.common.parent)]
        if not around:
            return None
        main = self.named(max(around, key=lambda each: len(folders[each].parts)), allowed).project
        return self._open(main.name, checkout.top / main.folder.relative_to(checkout.common.parent), worktree=True)

    def apply_settings(self) -> Settings:
        config = self.source.current()
        if config is not self._config:
            self._config = config
            for served in self._served.values():
                served.project.memory.configure(config.memory)
                served.project.archive.indexer.use(self.encoders.chosen(config).encoder)
        return config.checkpoint

    def _named_folders(self, listed: dict[str, Path]) -> dict[str, Path]:
        """A project that is being served keeps its name, whatever is registered meanwhile."""
        names = {folder: name for name, folder in self._folders.items() if folder in self._served}
        wanted = {folder: name for name, folder in reversed(listed.items())}
        for folder in self._given:
            with suppress(SetupError, OSError):  # without the user's folder, a name lasts as long as this process
                wanted[folder] = names.get(folder) or registry.reserve(folder)
        folders = dict.fromkeys([*self._given, *listed.values()])
        for folder in (folder for folder in folders if folder not in names):
            if (name := wanted.get(folder)) is None or name in names.values():
                others = {name: other for other, name in (*wanted.items(), *names.items()) if other != folder}
                name = registry.name_for(folder, others)
            names[folder] = name
        return {names[folder]: folder for folder in folders}

    def _open_all(self) -> None:
        for name, folder in self.folders().items():
            if Tree(folder).logs.is_dir():
                self._open(name, folder)
        for place in sorted((home() / "unregistered").glob("*"), key=lambda p: -p.stat().st_mtime)[:8]:
            self._open(f"unregistered-{place.name}", place, registered=False)

    def _unregistered(self, folder: str) -> Served:
        """Chats from a folder that is no project get a tree of their own in the user's folder."""
        place = home() / "unregistered" / short_id(folder)
        if place not in self._served and len(self._served) > MOST_UNREGISTERED:
            place = place.with_name("shared")
        if place not in self._served:
            with suppress(OSError):  # the project then reports it
                place.mkdir(parents=True, exist_ok=True)
        return self._open(f"unregistered-{place.name}", place, registered=False)

    def _open(self, name: str, folder: Path, registered: bool = True, worktree: bool = False) -> Served:
        if folder not in self._served:
            project = Project(name, folder, self.apply_settings)
            project.memory.configure(self.source.current().memory)
            project.archive.indexer.use(self.encoders.chosen(self.source.current()).encoder)
            project.archive.indexer.start()
            project.listeners.append(lambda record: self.upstreams.metrics.event(name, record))
            served = self._served[folder] = Served(project, self._idle, ResponseStore(project.tree.logs), registered)
            if worktree:  # the main checkout does the upkeep
                return served
            served.background.append(asyncio.create_task(keep_tidy(project)))
            if registered:
                self.opened(project)
                curator = dispatch(project, lambda model: self._background(project, model))
                served.background.append(asyncio.create_task(curator))
        return self._served[folder]

    async def _background(self, project: Project, model: str | None) -> Model:
        name = model or next((chat.model for chat in recent_chats(project.db, 1)), "")
        route = await self.upstreams.route(name, background=True)
        route.project = project.name
        return route
