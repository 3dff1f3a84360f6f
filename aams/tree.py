"""A project's `WORKING/` tree: its folders, its lock, and the one way to write into it."""

import errno
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from aams.disk.atomic import bytes_of, remove_drafts, replace_file
from aams.disk.file_stamps import fingerprint
from aams.disk.git import Checkout
from aams.disk.layout import FOLDERS, STATES, child, find_root, named_folders
from aams.disk.screen import SecretScreen
from aams.disk.tracked import Tracked
from aams.records import FileError
from aams.text.markdown import conflict_line
from aams.text.plain import decode, encode

LOCK_SECONDS = 10.0
DATABASE = "baton.db"
_LONG_FORM = "\\\\?\\"
_EDIT_ATTEMPTS = 3
_ROOT_FILES = (".agent.json", ".aams-version", "READ-AGENT.md")
_FIXES = {
    errno.ENOSPC: "Free some disk space.",
    errno.EDQUOT: "Free some disk space.",
    errno.EROFS: "Make the project's folder writable.",
    errno.EACCES: "Check its permissions, and that no other program holds it open.",
    errno.EPERM: "Check its permissions.",
    errno.EEXIST: "Move away the file that stands where a folder belongs.",
    errno.ENOTDIR: "Move away the file that stands where a folder belongs.",
}


def _real(path: Path) -> str:
    """Windows leaves its long form on the name of a file that goes away meanwhile, as a released lock's does."""
    real = os.path.realpath(path)
    if real.startswith(_LONG_FORM) and not str(path).startswith(_LONG_FORM):
        return real.replace(f"{_LONG_FORM}UNC", "\\", 1).removeprefix(_LONG_FORM)
    return real


def _as_folder(path: str) -> str:
    """A form in which a folder's path begins all that lie in it. Comparing `Path`s takes ten times as long."""
    return os.path.normcase(path).rstrip(os.sep) + os.sep


class Tree:
    def __init__(self, project: Path) -> None:
        self.project = project.resolve()
        found = find_root(self.project)
        named, self.problems = named_folders(self.project, found)
        self.root = named.get("root", found)
        folders = {key: named.get(key) or child(self.root, name) for key, name in FOLDERS.items()}
        self.workpapers = folders["workpapers"]
        self.observe, self.closed = (named.get(key) or child(self.workpapers, name) for key, name in STATES.items())
        self.workpaper_index = child(self.workpapers, "INDEX.md")
        self.whitepapers = folders["whitepapers"]
        self.diary = folders["diary"]
        self.memory = folders["memory"]
        self.guidelines = folders["guidelines"]
        self.skills = child(folders["tools"], "skills")
        self.logs = folders["logs"]
        self.foreign = any(os.path.lexists(self.project / name) for name in _ROOT_FILES)
        self.writes = 0  # counts this object's changes, for those who cache what they read
        self._locks = 0
        self._writable = [self.root, *(path for path in named.values() if not path.is_relative_to(self.root))]
        self._threads = threading.RLock()
        self._locked = False
        self.files = Tracked(self.project, self.root, self.logs, self.confine)
        self.main = self._main()
        self.screen: SecretScreen = (
            SecretScreen(self.logs, self.read_stored, self.edit) if self.main is self else self.main.screen
        )

    def _main(self) -> "Tree":
        """A worktree has its own documents, and shares all else with the main checkout.

        One that an earlier release gave a database of its own keeps to that.
        """
        checkout = Checkout.around(self.project)
        folder = checkout.in_main(self.project) if checkout else None
        return Tree(folder) if folder and folder.is_dir() and not (self.logs / DATABASE).exists() else self

    @property
    def author(self) -> str:
        """Git's name for the user. Empty without one."""
        return self.files.git.user if self.files.git else ""

    @property
    def branch(self) -> str:
        return self.files.git.branch if self.files.git else ""

    @property
    def epoch(self) -> tuple[int, int]:
        """Changes when an earlier look at the files won't do: after a write, and after waiting for the lock."""
        return self.writes, self._locks

    def set_up(self) -> list[Path]:
        """Add the folders that are missing, and return what was created. No document is touched."""
        created = []
        folders = (self.root, self.workpapers, self.observe, self.closed, self.whitepapers, self.diary, self.memory)
        for folder in (*folders, self.logs):
            with self.reporting("create", folder):
                if not self.confine(folder).is_dir():
                    folder.mkdir(parents=True, exist_ok=True)
                    created.append(folder)
        remove_drafts(self.root)
        if self.main is not self:
            self.main.hide_logs()
        return created + self.hide_logs()

    def hide_logs(self) -> list[Path]:
        """Make `LOGS/` exist and ignore itself, which comes before any chat text goes there."""
        ignore = self.logs / ".gitignore"
        with self.reporting("write", ignore):
            before = bytes_of(self.confine(ignore))
            text = decode(before or b"")
            if "*" in text.split("\n"):
                return []
            # Without the lock, whose file lies here. Git reads no UTF-16, and two writers would write the same.
            rule = "# Chats, logs and Baton's database stay on this machine.\n*\n"
            self.writes += replace_file(
                ignore, (text + "\n" * bool(text and not text.endswith("\n")) + rule).encode(), before
            )
        return [ignore] if before is None else []

    @contextmanager
    def lock(self, wait: bool = True) -> Iterator[None]:
        """Keep other threads and processes from changing the documents. Re-entrant."""
        if not self._threads.acquire(wait):
            raise FileError("The documents are being changed. Try again.")
        try:
            with nullcontext() if self._locked else self._lock_file(LOCK_SECONDS if wait else 0):
                yield
        finally:
            self._threads.release()

    @contextmanager
    def _lock_file(self, seconds: float) -> Iterator[None]:
        from filelock import FileLock, Timeout

        if self.main is not self and not self.project.is_dir():
            raise FileError(f"The worktree {self.project} was removed, so nothing is written there.")
        self.hide_logs()
        path = self.logs / "documents.lock"
        with self.reporting("lock", path):
            processes = FileLock(self.confine(path))
            try:
                processes.acquire(seconds, poll_interval=0.005)
            except Timeout:
                raise FileError(
                    f"Another process has held {self.relative(path)} for {seconds:g} seconds. "
                    "Stop the other Baton on this project if it hangs."
                ) from None
        self._locked = True
        self._locks += 1
        self.files.has_written = False
        try:
            with self.screen.in_use():
                yield
                if self.files.has_written and self.files.waiting():
                    with suppress(FileError):  # it stays due
                        self.rest()
        finally:
            self._locked = False
            processes.release()

    @contextmanager
    def deferred(self, wanted: bool = True) -> Iterator[None]:
        """In a repository, keep this block's writes in `LOGS/` until the next point of rest."""
        with self.lock():
            before, self.files.defers = self.files.defers, self.files.defers or wanted
            try:
                yield
            finally:
                self.files.defers = before

    def rest(self, last: bool = False) -> list[str]:
        """A point of rest, at which all that waits is written. Returns the discarded entries that came back."""
        if not (self.files.waiting() or self.files.is_due or self.files.has_news()):
            return []
        with self.changing_files():
            self.notice_discards()
            return self.files.rest(last)

    def notice_discards(self, by_git: bool = False) -> None:
        if self.files.has_news():
            with self.changing_files():
                is_cleaned = not (self.observe.is_dir() and self.closed.is_dir())  # `git clean -d` takes empty folders
                self.files.notice_discards(by_git or is_cleaned)
                for folder in (self.observe, self.closed):
                    self.confine(folder).mkdir(parents=True, exist_ok=True)

    @contextmanager
    def changing_files(self) -> Iterator[None]:
        """Around a call that changes `files`."""
        with self.lock(), self.reporting("write", self.root):
            try:
                yield
            finally:
                self.writes += 1

    def exists(self, path: Path) -> bool:
        """Whether the file exists, or waits to be written."""
        return bool(self.fingerprint([path]))

    def fingerprint(self, paths: Iterable[Path]) -> str:
        return fingerprint(paths, self.files.stamp)

    def read(self, path: Path) -> str:
        """A file's text, with `\\n` line ends, and with the values that are withheld from git."""
        return self.screen.reveal(self.read_stored(path))

    def read_stored(self, path: Path) -> str:
        """A file's text as git sees it. A link that leaves the project is not followed into a prompt."""
        if not Path(_real(path)).is_relative_to(self.project):
            raise FileError(f"{self.relative(path)} leads out of the project, so it is not read. Copy the file in.")
        if (data := self.files.read(path)) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        return decode(data)

    def write(self, path: Path, text: str) -> None:
        """Replace a file's text, atomically. An existing file keeps its encoding, BOM, line ends and mode."""
        self.edit(path, lambda _: text)

    def edit(self, path: Path, change: Callable[[str], str]) -> str:
        """Apply `change` to the text as it is on disk ("" if there is no file), and return the new text.

        Editors and git don't take our lock, so the change is made anew if the file moved on meanwhile.
        """
        with self.lock(), self.reporting("write", path):
            self.confine(path)
            if not path.is_relative_to(self.logs):
                self.notice_discards()
            for _ in range(_EDIT_ATTEMPTS):
                before = self.files.read(path)
                stored = decode(before or b"")
                old = self.screen.reveal(stored)
                new = change(old)
                if new == old and before is not None:
                    return old
                self.refuse_conflict(path, old)
                data = encode(new if path.is_relative_to(self.logs) else self.screen.hide(new, stored), before or b"")
                if data == before or self.files.write(path, data, before):
                    self.writes += data != before
                    return self.screen.reveal(decode(data))
            raise FileError(f"{self.relative(path)} keeps changing, so it was left alone. Try again when it is saved.")

    def move(self, path: Path, folder: Path, name: str = "") -> Path:
        """Move a file within the tree, never over a file that is there."""
        target = folder / (name or path.name)
        with self.lock(), self.reporting("move", path):
            self.refuse_conflict(path, self.read(path))
            self.confine(path)
            if self.confine(target).is_symlink() or self.exists(target):
                raise FileError(f"{self.relative(target)} exists already. Rename or remove one of the two files.")
            self.files.move(path, target)
            self.writes += 1
        return target

    def documents(self) -> list[Path]:
        """Every Markdown file of the tree that is meant for reading: no log, and no mere list of workpapers."""
        found: set[Path] = set()
        for top in self._writable:
            if not Path(_real(top)).is_relative_to(self.project):
                continue
            for name, folders, files in os.walk(top):
                folder = Path(name)
                folders[:] = [
                    sub for sub in folders if folder / sub != self.logs and sub[0] != "." and sub != "AGENT-MEMORY"
                ]
                if folder != self.logs:
                    found.update(folder / file for file in files if file.lower().endswith(".md") and file[0] != ".")
        waiting = {path for path in self.files.waiting() if path.suffix == ".md"}
        found = (found - waiting) | set(filter(self.exists, waiting))
        return sorted(found - {self.workpaper_index}, key=str)

    def tracked(self) -> Iterator[tuple[Path, str]]:
        """The readable files that may hold a chat's words, each with its text as git sees it."""
        for path in (*self.documents(), self.workpaper_index, *sorted(self.memory.glob("*.json"))):
            try:
                yield path, self.read_stored(path)
            except OSError:
                continue

    def relative(self, path: Path) -> str:
        return (path.relative_to(self.project) if path.is_relative_to(self.project) else path).as_posix()

    def confine(self, path: Path) -> Path:
        """Resolve links in `path`. Raises unless it lies inside the tree."""
        real, project = _real(path), _as_folder(str(self.project))
        for folder in self._writable:
            top = _as_folder(_real(folder))
            inside = top != project and top.startswith(project) and not top.startswith(f"{project}.git{os.sep}")
            if inside and _as_folder(real).startswith(top):
                return Path(real)
        raise FileError(
            f"{self.relative(path)} leads out of the project's {self.relative(self.root)}/, so nothing is written "
            "there. If a link is the cause, replace it with a real file or folder."
        )

    @contextmanager
    def reporting(self, verb: str, path: Path) -> Iterator[None]:
        """Turn what the system says into an error that names the file, the cause and the fix."""
        try:
            yield
        except FileError:
            raise
        except OSError as error:
            fix = _FIXES.get(error.errno or 0, "Check the file and its disk.")
            raise FileError(f"Can't {verb} {self.relative(path)}: {error.strerror or error}. {fix}") from error

    def refuse_conflict(self, path: Path, text: str) -> None:
        if line := conflict_line(text):
            raise FileError(
                f"{self.relative(path)} has a merge conflict at line {line}, so it was left alone. Resolve it."
            )
