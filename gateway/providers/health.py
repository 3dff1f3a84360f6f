"""What was last seen of a host, and when. Its model list and its chats can fail apart, so both are kept."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from checkpoint.model import Json

State = Literal["up", "no model list", "locked", "failing", "hanging", "down"]


def moment(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class HostCheck:
    state: State
    what: str  # as the rest of a sentence about the server
    when: float = field(default_factory=time.time)

    @property
    def fine(self) -> bool:
        return self.state in ("up", "no model list")

    def describe(self) -> Json:
        return {"state": self.state, "what": self.what, "when": moment(self.when)}


class Health:
    def __init__(self) -> None:
        self.listing: HostCheck | None = None
        self.chat: HostCheck | None = None
        self.verdict: HostCheck | None = None  # the one of the two that tells how the host is

    def listed(self, seen: HostCheck) -> None:
        """A good model list doesn't outweigh a failed chat, unless the list had been failing too."""
        chats_fail = self.chat and self.verdict is self.chat and self.chat.state in ("locked", "failing", "hanging")
        if not (chats_fail and seen.fine and (self.listing is None or self.listing.fine)):
            self.verdict = seen
        self.listing = seen

    def chatted(self, seen: HostCheck) -> None:
        self.chat = self.verdict = seen

    def unlocked(self) -> None:
        """There is a key to try again, so a chat that was refused tells no more how the host is."""
        if self.chat and self.verdict is self.chat and self.chat.state == "locked":
            self.verdict = self.listing
