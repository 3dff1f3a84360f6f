"""What the user chose, and what a client is told about the gateway."""

from dataclasses import dataclass
from pathlib import Path

from gateway.errors import SetupError
from gateway.projects import may_be_project


@dataclass(frozen=True)
class Choices:
    """The options that `baton run` and `baton init` share."""

    project: Path
    upstream: str | None = None
    window: str | None = None
    config: Path | None = None
    model: str | None = None


@dataclass(frozen=True)
class Target:
    root: str  # the project's address, without `/v1`
    windows: dict[str, int]  # by model
    model: str
    key: str

    @property
    def url(self) -> str:
        return f"{self.root}/v1"

    @property
    def window(self) -> int:
        return self.windows[self.model]


def output_limit(window: int) -> int:
    """The longest answer that a client should ask for. The gateway lowers it further to what fits."""
    return min(window // 4, 32000)


def out_of_reach(window: int) -> int:
    """The window to tell a client so that its own compaction never comes before a handoff.

    Clients keep up to 33,000 tokens in reserve, and add their own estimate of pending tool results to the usage.
    """
    return 2 * window + 40000


def project_folder(given: Path | None) -> Path:
    folder = (given or Path.cwd()).expanduser().resolve()
    if not folder.is_dir():
        raise SetupError(f"{folder} is not a folder. Correct `--project`.")
    if given is None and not may_be_project(folder):
        raise SetupError(f"{folder} is no project. Change into a project's folder, or name one with `--project`.")
    return folder
