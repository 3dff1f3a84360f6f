"""What the user chose, and what a client is told about the gateway."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Choices:
    """The options that `baton run` and `baton init` share."""

    project: Path
    upstream: str | None = None
    window: str | None = None
    config: Path | None = None
    model: str | None = None


@dataclass(frozen=True)
class LaunchTarget:
    root: str  # the project's address, without `/v1`
    windows: dict[str, int]  # by model
    model: str
    key: str
    hosts: tuple[str, ...] = ()  # the model servers behind the gateway, as far as they are known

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
