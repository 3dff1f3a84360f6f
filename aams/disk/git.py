"""What git tells of a project's folder. Nothing here changes the repository, or takes one of its locks."""

import os
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aams.disk.file_stamps import fingerprint

MOST_FILES = 20_000  # in the index; with more, `git status` takes longer than a handoff should wait
_SECONDS = 5.0  # for one command
_STASH_DAYS = 7  # an older stash is forgotten, and holds nothing up
_UNDER_WAY = ("MERGE_HEAD", "rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG")


class GitSilent(Exception):
    """Git gave no answer. The message says why."""


@dataclass(frozen=True)
class Checkout:
    top: Path
    git: Path  # its own part of the repository
    common: Path  # the part that all worktrees share

    @classmethod
    def around(cls, folder: Path) -> "Checkout | None":
        for top in (folder, *folder.parents):
            with suppress(OSError, ValueError):
                if (top / ".git" / "HEAD").is_file():
                    return cls(top, top / ".git", top / ".git")
                link = (top / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
                git = (top / link).resolve()
                if not (git / "commondir").is_file():  # a submodule
                    return cls(top, git, git)
                # A worktree is one only if the repository names it too.
                if (git / (git / "gitdir").read_text(encoding="utf-8").strip()).resolve() == top / ".git":
                    return cls(top, git, (git / (git / "commondir").read_text(encoding="utf-8").strip()).resolve())
        return None

    def in_main(self, folder: Path) -> Path | None:
        """The same folder in the main checkout. None if this is the main one, or the repository is bare."""
        if self.git == self.common or self.common.name != ".git":
            return None
        return self.common.parent / folder.relative_to(self.top)


class Repository:
    """Paths are given and returned from the project's folder."""

    def __init__(self, checkout: Checkout, project: Path) -> None:
        self.checkout, self._project = checkout, project
        self._user = (0.0, "")
        self._stashes: tuple[str | None, dict[str, int]] = (None, {})
        self._stashed: dict[str, set[str]] = {}
        self._blamed: dict[str, tuple[str, dict[str, str]]] = {}

    @property
    def user(self) -> str:
        if self._user[0] <= time.monotonic():
            self._user = time.monotonic() + 10, self._text("config", "user.name").strip().replace(",", "")
        return self._user[1]

    @property
    def branch(self) -> str:
        """The current branch's name, which is empty on a detached HEAD."""
        with suppress(OSError, ValueError):
            head = (self.checkout.git / "HEAD").read_text(encoding="utf-8").strip()
            if head == "ref: refs/heads/.invalid":  # a reftable has it
                return self._text("branch", "--show-current").strip()
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""
        return ""

    @property
    def is_under_way(self) -> bool:
        """A merge, a rebase or the like has begun and not ended."""
        return any(os.path.lexists(self.checkout.git / name) for name in _UNDER_WAY)

    @property
    def has_worktrees(self) -> bool:
        return (self.checkout.common / "worktrees").is_dir()

    def head_moved_since(self, moment: float) -> bool:
        with suppress(OSError):
            return (self.checkout.git / "logs" / "HEAD").stat().st_mtime > moment
        return False

    def changes(self, but: str) -> dict[str, str]:
        """The files that differ from HEAD, outside the folder `but`, with git's two letters. Raises `GitSilent`."""
        with suppress(OSError), (self.checkout.git / "index").open("rb") as index:
            if (count := int.from_bytes(index.read(12)[8:])) > MOST_FILES:
                raise GitSilent(f"the repository has {count:,} files, so asking git would take too long")
        listed = self._run(
            "status", "--porcelain", "-z", "--no-renames", "-uall", "--", ".", f":(exclude,literal){but}"
        )
        prefix = len(self._project.relative_to(self.checkout.top).as_posix().rstrip("."))
        return {line[3 + prefix :].lstrip("/"): line[:2] for line in _names(listed)}

    def ignores(self, path: str) -> bool:
        return bool(self._text("check-ignore", "--no-index", "--", path))

    def in_index(self, path: str) -> bytes | None:
        """The file as a checkout would write it. None if git doesn't track it. Raises `GitSilent`."""
        if not self._run("--literal-pathspecs", "ls-files", "--", path):
            return None
        return self._run("cat-file", "--filters", f":./{path}")

    def wrote(self, path: str) -> bool:
        """Whether the file is still the very one that git put there. One that a person saved alike is not."""
        is_tracked = self._text("--literal-pathspecs", "ls-files", "--", path)
        return bool(is_tracked) and not self._text("--literal-pathspecs", "diff-files", "--name-only", "--", path)

    def has_committed(self, text: str, folder: str, since: float) -> bool:
        """Whether a commit has ever held the text, on any branch or before a reset."""
        search = ("-1", "--format=%H", f"--since=@{int(since) - 60}", f"-S{text}")
        walks = (("--branches", "--remotes", "--tags"), ("--walk-reflogs", "HEAD"))
        return any(self._text("--literal-pathspecs", "log", *search, *walk, "--", folder) for walk in walks)

    def stashes(self) -> list[str]:
        common = self.checkout.common
        stamp = fingerprint([common / "logs" / "refs" / "stash", common / "reftable" / "tables.list"])
        if stamp != self._stashes[0]:
            rows = self._text("stash", "list", "--format=%H %ct").splitlines() if stamp else []
            self._stashes = stamp, {key: int(made) for key, made in map(str.split, rows)}
        return [key for key, made in self._stashes[1].items() if time.time() - made < _STASH_DAYS * 86_400]

    def stashed(self, stash: str) -> set[str]:
        """The files that it would change when it is popped."""
        if stash not in self._stashed:
            tracked = self._text("diff", "--name-only", "--relative", "--no-renames", "-z", f"{stash}^1", stash)
            untracked = self._text("ls-tree", "-r", "--name-only", "-z", f"{stash}^3")
            self._stashed[stash] = {*tracked.split("\0"), *untracked.split("\0")}
        return self._stashed[stash]

    def committers(self, path: str) -> dict[str, str]:
        """Map each committed line of the file to its author's name."""
        stamp = fingerprint([self._project / path])
        if self._blamed.get(path, ("", {}))[0] != stamp:
            lines, author, is_committed = {}, "", False
            for row in self._text("blame", "--line-porcelain", "--no-textconv", "--", path).split("\n"):
                if row.startswith("author "):
                    author = row.removeprefix("author ").replace(",", "")
                elif row.startswith("author-mail "):
                    is_committed = row != "author-mail <not.committed.yet>"
                elif row.startswith("\t") and is_committed:
                    lines[row[1:]] = author
            self._blamed[path] = stamp, lines
        return self._blamed.get(path, ("", {}))[1]

    def _text(self, *arguments: str) -> str:
        """Empty if git fails, as it does for "no"."""
        try:
            return self._run(*arguments).decode(errors="replace")
        except GitSilent:
            return ""

    def _run(self, *arguments: str) -> bytes:
        # A hook that starts Baton leaves these set for another repository.
        environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
        try:
            done = subprocess.run(
                command,
                cwd=self._project,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitSilent(f"git gave no answer ({type(error).__name__})") from error
        if done.returncode:
            raise GitSilent(f"git failed: {done.stderr.decode(errors='replace').strip()[:200]}")
        return done.stdout


def _names(listed: bytes) -> list[str]:
    return [name for name in listed.decode(errors="replace").split("\0") if name]
