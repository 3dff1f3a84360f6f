"""What a brief is built for, and what comes of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from aams.records import Touch
from checkpoint.archive import Said

_OPENING = 20  # messages


@dataclass(frozen=True)
class Situation:
    chat: str
    session: int
    workpaper: str | None
    in_view: Collection[int]  # the chat's messages that follow the brief, whole
    budget: int
    can_recall: bool  # the model is offered baton_recall
    foreign: bool  # an AAMS tree whose own files would send the model through a session start
    memory: str = ""
    files: Sequence[Touch] = ()
    unstored: Sequence[Said] = ()  # what the archive failed to take
    parent: str | None = None

    @property
    def under_way(self) -> bool:
        """The chat came to Baton with a history."""
        return self.session == 1 and len(self.in_view) > _OPENING


@dataclass(frozen=True)
class Brief:
    text: str
    tokens: int
    receipt: dict[str, Any]  # what the brief claims to carry and to leave out; `check_receipt` looks
