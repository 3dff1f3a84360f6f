"""A project: its documents, its database and its chats."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path, PurePath

from aams.documents import Documents
from aams.log.events import Log
from aams.records import Check, DocumentError
from aams.tree import DATABASE, Tree
from checkpoint.archive import Archive
from checkpoint.chat.chat import Chat
from checkpoint.chat.notices import Notices
from checkpoint.chat.registry import Chats
from checkpoint.entries import checks
from checkpoint.entries.book import Entries
from checkpoint.entries.memory import Memory
from checkpoint.entries.record import Entry
from checkpoint.habits import Habits
from checkpoint.model import Json, ModelError
from checkpoint.settings import Settings
from checkpoint.storage.database import Database

logger = logging.getLogger("baton")


class Project:
    """Always opens. What doesn't work is in `problems`, and chats go on without it."""

    def __init__(self, name: str, folder: Path, settings: Callable[[], Settings] = Settings) -> None:
        self.name, self.folder, self.settings = name, folder, settings
        self.tree = Tree(folder)
        self.created: list[Path] = []
        self._set_up_problem: str | None = None
        try:
            self.created = self.tree.set_up()
        except (OSError, DocumentError) as error:
            self._set_up_problem = f"The project's documents can't be set up: {error}"
        self.documents = Documents(self.tree, lambda: self.settings().quotes)
        self.log = Log(self.tree)
        main = self.tree.main  # a worktree shares its archive and its memory
        self.db = Database(main.logs / DATABASE if main.logs.resolve().is_relative_to(main.project) else None)
        self.archive = Archive(self.db, self.tree)
        self.memory = Memory(main, self.db, self.documents, self.archive)
        self.entries = Entries(self.documents, self.memory, self.archive)
        self.chats = Chats(self.db)
        # Turns take these steps one at a time. In threads side by side, they would only wait for the same locks.
        self.opening, self.recording = asyncio.Lock(), asyncio.Lock()
        self.listeners: list[Callable[[Json], None]] = []
        self.habits: defaultdict[str, Habits] = defaultdict(Habits)  # by model

    def close(self) -> None:
        self.archive.indexer.stop()
        self.db.close()

    def shown(self, path: PurePath) -> str:
        """A path relative to the project's folder, if it lies in there."""
        return (path.relative_to(self.tree.project) if path.is_relative_to(self.tree.project) else path).as_posix()

    def problems(self) -> list[str]:
        known = [self._set_up_problem, self.db.problem, *self.documents.problems(), *self.memory.problems()]
        return [problem for problem in (*known, self.archive.indexer.problem) if problem]

    def event(self, chat: Chat, event: str, **fields: object) -> None:
        self.event_later(chat, event, **fields)
        self._write_log(chat)

    def event_later(self, chat: Chat, event: str, **fields: object) -> None:
        """Log an event without delaying the first token.

        It is written with the next one, or when the chat is stored.
        """
        chat.unlogged.append((max(1, chat.session.number), event, fields))

    def _write_log(self, chat: Chat) -> None:
        waiting, chat.unlogged = chat.unlogged, []
        for session, event, fields in waiting:
            self._log(chat, session, event, fields)

    def _log(self, chat: Chat, session: int, event: str, fields: Json) -> None:
        try:
            self.log.event(chat.id, session, event, **fields)
        except (OSError, DocumentError) as error:
            if chat.part(Notices).add(f"The log in {self.tree.logs} can't be written: {_cause(error)}.", once=True):
                logger.warning("The log in %s can't be written: %s", self.tree.logs, _cause(error))
        for listener in self.listeners:
            listener({"chat": chat.id, "session": session, "event": event, **fields})

    def notify(self, chat: Chat, notice: str, once: bool = False) -> None:
        if chat.part(Notices).add(notice, once):
            self.event(chat, "notice", text=notice)

    def rest(self, chat: Chat) -> None:
        """A point of rest for the tracked files."""
        for tree in dict.fromkeys([self.tree, self.tree.main] if self.tree.main.files.is_due else [self.tree]):
            if back := tree.rest():
                notice = f"Git discarded {', '.join(back)}, which no commit had. Baton has written that again."
                self.notify(chat, f"{notice} `baton: retire ID` drops an entry for good.")

    def announce(self, chat: Chat, entry: Entry, added: Sequence[Check], notify: bool = True) -> None:
        """New checks, whether they hold or wait."""
        for check in added:
            self.event(chat, "check", id=entry.id, kind=check.kind, what=check.what, proposed=check.proposed)
        if notify:
            self.notify(self.chats.root(chat), checks.told(entry, added))

    def fail(self, chat: Chat, what: str, cause: str | Exception) -> None:
        if isinstance(cause, Exception):
            logger.debug("%s failed", what, exc_info=cause)
            cause = _cause(cause)
        logger.warning("%s: %s failed: %s", self.name, what, cause)
        self.event(chat, "failure", what=what, cause=cause)
        self.notify(chat, f"{what[0].upper()}{what[1:]} failed: {cause.rstrip('.')}. The chat goes on.", once=True)

    @contextmanager
    def guarded(self, chat: Chat, what: str) -> Iterator[None]:
        """Catch any failure in the block, log it and tell the user, so that the turn goes on."""
        try:
            yield
        except Exception as error:
            self.fail(chat, what, error)

    def store(self, chat: Chat, most: float = inf) -> bool:
        """Whether the chat is now safely on disk, with all that it has said, or the oldest `most` characters of it."""
        self._write_log(chat)
        for last_try in (False, True):  # a damaged database is replaced by the first failure
            with self.guarded(chat, "storing the chat") if last_try else suppress(Exception):
                said = [one.text for one in chat.unstored]
                chat.store(self.db, self.archive, most)
                self._after_storing(chat, said[: len(said) - len(chat.unstored)])
                if self.db.problem:
                    self.notify(chat, self.db.problem, once=True)
                return True
        return False

    def _after_storing(self, chat: Chat, said: list[str]) -> None:
        screen = self.tree.screen
        with suppress(OSError):
            screen.recipients.note(chat.provider, said)
        masked, screen.masked = screen.masked, []
        if masked:
            self.notify(
                chat,
                f"A value turned out to be a secret, and is now masked in {', '.join(dict.fromkeys(masked))}. "
                "If it is none, `baton unmask VALUE` puts it back.",
            )


def _cause(cause: Exception) -> str:
    if isinstance(cause, DocumentError | ModelError):
        return str(cause)
    return cause.strerror if isinstance(cause, OSError) and cause.strerror else f"{cause} ({type(cause).__name__})"
