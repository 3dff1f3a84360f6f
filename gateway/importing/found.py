"""What a client's store yields, in terms that are the same for every client."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from checkpoint.conversation.request import Reader
from checkpoint.model import Json


@dataclass(frozen=True)
class ImportedMessage:
    """A message as the client would send it to Baton, so that it is known again if the chat is resumed."""

    raw: Json
    when: str  # empty if the store doesn't say
    synthetic: tuple[str, ...] = ()  # its texts that the store marks as the client's own, or as a command's output


@dataclass(frozen=True)
class FoundChat:
    """A chat. Its messages are read only when they are needed; those that the user took back are left out."""

    id: str  # as Baton would name it
    reader: Reader
    parent: str | None
    size: int  # in bytes
    changed: str
    read: Callable[[], list[ImportedMessage]]

    @property
    def stamp(self) -> str:
        return f"{self.size} {self.changed}"


@dataclass
class ChatSearch:
    """Where to look, and what went wrong there."""

    folders: Sequence[Path]  # the project's
    environment: Mapping[str, str]
    others: Sequence[Path] = ()  # other projects, which may lie inside this one
    problems: list[str] = field(default_factory=list)

    def place(self, variable: str, *in_home: str) -> Path:
        named = self.environment.get(variable)
        home = self.environment.get("USERPROFILE" if os.name == "nt" else "HOME") or Path.home()
        return Path(named).expanduser() if named else Path(home, *in_home)

    def wants(self, folder: object) -> bool:
        """Whether a chat that was held in `folder` is this project's. The nearest project around it counts."""
        if not isinstance(folder, str) or not folder.isprintable() or not Path(folder).is_absolute():
            return False
        path = Path(os.path.realpath(folder))
        around = (each for each in (*self.folders, *self.others) if path.is_relative_to(each))
        return max(around, key=lambda each: len(each.parts), default=None) in self.folders

    def skip(self, where: object, cause: str | Exception) -> None:
        self.problems.append(f"{where}: {getattr(cause, 'strerror', None) or cause}")


def moment(value: object) -> str:
    """A store's time, in ISO 8601 or in milliseconds, as the archive writes it. Empty if it is none."""
    try:
        if isinstance(value, int | float):
            when = datetime.fromtimestamp(value / 1000, UTC)
        else:
            when = datetime.fromisoformat(str(value))
        when = when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return ""
    return min(when, datetime.now(UTC)).isoformat(timespec="milliseconds")  # or it would outrank all that is said now


def measured(paths: Sequence[Path]) -> tuple[int, str]:
    """The size of these files, and when the last of them changed."""
    stats = [path.stat() for path in paths]
    return sum(stat.st_size for stat in stats), moment(1000 * max(stat.st_mtime for stat in stats))
