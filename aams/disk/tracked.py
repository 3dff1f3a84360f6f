"""The files that git sees, written so that they never get in its way.

A change may wait in the journal: because it is live state, or because git is busy. Whoever reads through this class
sees it all the same. At a point of rest, all that waits is written. Outside a repository nothing waits.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aams.disk.atomic import bytes_of, patiently, replace_file
from aams.disk.file_stamps import Stamp, stamp_of
from aams.disk.git import Checkout, GitSilent, Repository
from aams.disk.journal import Journal, PendingWrite, entries_in
from aams.disk.merging import common

_BUSY_SECONDS = 600  # after which a command of the agent's is taken to have ended without a result


class Tracked:
    """`confine` says where a path really lies. All that changes something needs the tree's lock."""

    def __init__(self, project: Path, root: Path, logs: Path, confine: Callable[[Path], Path]) -> None:
        self._project, self._root, self._logs, self._confine = project, root, logs, confine
        self._journal = Journal(logs / "uncommitted")
        self._repository: Repository | None = None
        self._is_ignored: bool | None = None
        self._seen: dict[str, Stamp | None] = {}  # of the written files, when they were last looked over
        self.defers = False  # while it is set, changes wait for the next point of rest
        self.has_written = False  # since the lock was taken

    @property
    def git(self) -> Repository | None:
        if self._repository is None and (checkout := Checkout.around(self._project)):
            self._repository = Repository(checkout, self._project)
        return self._repository

    @property
    def folder(self) -> str:
        """The tree's root, from the project's folder."""
        return self._name(self._root)

    @property
    def is_due(self) -> bool:
        return self._journal.holds().due

    def waiting(self) -> list[Path]:
        return [self._project / name for name, change in self._journal.changes().items() if change.waits]

    def read(self, path: Path) -> bytes | None:
        change, disk = self._waiting(path), bytes_of(path)
        return change.on(disk) if change else disk

    def stamp(self, path: str | Path) -> Stamp:
        """Changes when `read` would give something else. Raises `OSError`, as for a file that isn't there."""
        if not (change := self._waiting(path)):
            return stamp_of(path)
        if self.read(Path(path)) is None:
            raise FileNotFoundError(path)
        modified, changed, size, inode = self._journal.stamp(change.path)
        disk = _stamp_or_none(Path(path)) or (0, 0, 0, 0)
        return max(modified, disk[0]), changed + disk[1], size + disk[2], inode

    def write(self, path: Path, data: bytes | None, before: bytes | None) -> bool:
        """Put `data` in the place of `before`; None is no file. False if the file has changed meanwhile."""
        target = self._confine(path)
        if not self._is_watched(path):
            return _replace(target, data, before)
        name, disk = self._name(path), bytes_of(target)
        known = self._journal.changes().get(name)
        if (known.on(disk) if known else disk) != before:
            return False
        change = replace(known, text=data) if known else PendingWrite(name, data, time.time())
        self.has_written |= not self.defers
        if self.defers or self._is_held(name):
            taken = change.taken if change.waits else disk
            self._journal.put(replace(change, waits=True, base=disk, taken=taken))
            return True
        return self._write_out(change, disk)

    def move(self, path: Path, target: Path) -> None:
        if not self._is_watched(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            patiently(lambda: path.rename(target))
        elif self.write(target, text := self.read(path), None):
            self.write(path, None, text)

    def rest(self, last: bool = False) -> list[str]:
        """Write what waits, as far as git allows. Returns the entries that git had discarded, and that are back.

        `last`: the gateway ends, so no command of its agents is awaited any more.
        """
        holds, back = self._journal.holds(), []
        if last:
            self._journal.set_holds(holds := replace(holds, busy_until=0))
        is_left = False
        for name, change in list(self._journal.changes().items()):
            if change.waits and self._is_held(name):
                is_left = True
            elif change.waits and not change.is_dormant(disk := bytes_of(self._confine(self._project / name))):
                back += [key for key in change.discarded if key not in entries_in(disk)]
                is_left |= not self._write_out(replace(change, text=change.on(disk)), disk)
        self._journal.set_holds(replace(holds, due=is_left))
        return back

    def has_other_changes(self) -> bool:
        """Whether the checkout is dirty anyway. True where git doesn't tell."""
        try:
            return self.git is None or bool(self.git.changes(but=self.folder))
        except GitSilent:
            return True

    def withdraw(self, untracked: bool = True) -> None:
        """Take Baton's uncommitted changes off the disk, for a command that needs a clean tree. They wait."""
        for name, change in list(self._journal.changes().items()) if self.git else ():
            target = self._confine(self._project / name)
            disk = bytes_of(target)
            if not self.git or disk != (change.taken if change.waits else change.text):
                continue  # a person has changed it since
            with suppress(GitSilent):
                clean = self.git.in_index(name)
                if clean == disk and not change.waits:
                    self._journal.drop(name)
                elif clean != disk and (untracked or clean is not None):
                    self._journal.put(replace(change, text=change.on(disk), waits=True, base=clean, taken=disk))
                    _replace(target, clean, disk)
                    self._journal.set_holds(replace(self._journal.holds(), due=True))

    def begin_command(self, may_stash: bool) -> None:
        """The agent is about to run git."""
        holds = replace(self._journal.holds(), busy_until=time.time() + _BUSY_SECONDS)
        if may_stash and self.git and holds.stashes_before is None:
            holds.stashes_before = self.git.stashes()
        self._journal.set_holds(holds)

    def end_command(self, due: bool | None = None) -> None:
        holds = self._journal.holds()
        due = holds.due if due is None else due
        self._journal.set_holds(
            replace(holds, due=due, busy_until=0, stashes_before=None, agents_stashes=self._agents_stashes())
        )

    def has_news(self) -> bool:
        """Whether a file that Baton wrote was changed by somebody else. It needs no lock, and doesn't ask git."""
        return any(True for _ in self._changed_files())

    def notice_discards(self, by_git: bool) -> None:
        """Entries that git threw away before any commit had them wait again. What a person deleted stays deleted.

        `by_git`: there is a sign that git has removed files, such as a command of the agent's.
        """
        if not self.git or self.git.is_under_way:
            return
        changed = {name: bytes_of(self._project / name) for name in self._changed_files()}
        changes = self._journal.changes()
        changed = {name: disk for name, disk in changed.items() if disk != changes[name].text}
        written_by_git = {name for name, disk in changed.items() if disk is not None and self.git.wrote(name)}
        gone = [name for name, disk in changed.items() if disk is None]
        by_git = by_git or bool(written_by_git) or len(gone) > 1
        for name, disk in changed.items():
            change = changes[name]
            is_gits = name in written_by_git or (name in gone and (by_git or self.git.head_moved_since(change.written)))
            ours = change.taken if change.waits else change.text
            lost = sorted(entries_in(ours) - entries_in(disk)) if is_gits else []
            lost = sorted(set(lost) - self._entries_on_disk()) if lost else []  # a person may have moved the file
            if lost := [key for key in lost if not self.git.has_committed(key, self.folder, change.since)]:
                is_older = entries_in(disk) <= entries_in(change.text)
                base = disk if is_older else common(disk or b"", change.text or b"")
                self._journal.put(replace(change, waits=True, base=base, taken=ours, discarded=tuple(lost)))
                self._journal.set_holds(replace(self._journal.holds(), due=True))
            elif not change.waits and (is_gits or disk is None):
                self._journal.drop(name)
            elif not change.waits:
                self._journal.put(replace(change, text=disk))
        self._seen = {name: _stamp_or_none(self._project / name) for name in self._journal.changes()}

    def _entries_on_disk(self) -> set[str]:
        keys: set[str] = set()
        for path in (*self._root.rglob("*.md"), *self._root.rglob("*.json")):
            if not path.is_relative_to(self._logs):
                keys |= entries_in(bytes_of(path))
        return keys

    def _changed_files(self) -> Iterator[str]:
        for name in self._journal.changes():
            if self._seen.get(name, ()) != _stamp_or_none(self._project / name):
                yield name

    def _write_out(self, change: PendingWrite, disk: bytes | None) -> bool:
        target = self._confine(self._project / change.path)
        if change.text != disk and not _replace(target, change.text, disk):
            return False
        self._journal.put(PendingWrite(change.path, change.text, change.since, time.time()))
        self._seen[change.path] = _stamp_or_none(target)
        return True

    def _is_held(self, name: str) -> bool:
        """A stash can't be popped over a changed file. The agent's holds up all files, and a person's its own."""
        if self.git is None:
            return False
        is_busy = self._journal.holds().busy_until > time.time() or self.git.is_under_way
        is_stashed = any(name in self.git.stashed(stash) for stash in self.git.stashes()[:10])
        return is_busy or is_stashed or bool(self._agents_stashes())

    def _agents_stashes(self) -> list[str]:
        holds = self._journal.holds()
        before = holds.stashes_before
        stashes = self.git.stashes() if self.git else []
        return [one for one in stashes if one in holds.agents_stashes or (before is not None and one not in before)]

    def _is_watched(self, path: Path) -> bool:
        if path.is_relative_to(self._logs) or self.git is None:
            return False
        if self._is_ignored is None:
            self._is_ignored = self.git.ignores(f"{self.folder}/any.md")
        return not self._is_ignored

    def _waiting(self, path: str | Path) -> PendingWrite | None:
        changes = self._journal.changes()
        change = changes.get(self._name(path)) if changes else None
        return change if change and change.waits else None

    def _name(self, path: str | Path) -> str:
        return str(path)[len(str(self._project)) :].replace("\\", "/").lstrip("/")


def _replace(path: Path, data: bytes | None, before: bytes | None) -> bool:
    if data is not None:
        return replace_file(path, data, before)
    if is_same := bytes_of(path) == before:
        patiently(lambda: path.unlink(missing_ok=True))
    return is_same


def _stamp_or_none(path: Path) -> Stamp | None:
    try:
        return stamp_of(path)
    except OSError:
        return None
