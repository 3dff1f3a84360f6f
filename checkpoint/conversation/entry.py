"""A message's place in its chat, and how a request changes those places."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from checkpoint.conversation.message import Message
from checkpoint.model import Json


@dataclass(frozen=True)
class Adjustments:
    """What Baton does to a message in the view. Stored, so that every later view repeats it exactly."""

    attachment: str = ""
    cut: int | None = None  # the tokens that it is shortened to
    hidden: tuple[Json, ...] = ()  # Baton's tool exchanges that came before this reply
    spoken: int = 0  # how many characters of the reply's text were said in those
    left_out: bool = False  # a fresh window carries messages from before it, but not this one


UNADJUSTED = Adjustments()


class Piece(NamedTuple):
    """One entry as the view shows it."""

    messages: list[Json]
    tokens: int
    reasoning: int  # the part of `tokens` that a chat template may drop
    other: int  # the part that is no plain text


@dataclass(eq=False, slots=True)
class Slot:
    """A message's place in its chat. The number is never reused, and names the message in the archive."""

    number: int
    key: int
    chain: int
    state: Literal["live", "gone", "undone"] = "live"  # gone: the client dropped it, but it was said
    adjustments: Adjustments = UNADJUSTED
    message: Message | None = None  # None after a restart, until the client resends it
    piece: Piece | None = None  # a cache, dropped when the message or the adjustments change


@dataclass(frozen=True)
class HistoryChange:
    """How a request's history follows from the known one."""

    entries: list[Slot | None]  # for each message, the entry that it is; None for a new one
    undone: list[Slot] = field(default_factory=list)  # the user took these back
    gone: list[Slot] = field(default_factory=list)  # the client dropped these to save room
    moved: list[Slot] = field(default_factory=list)  # these come again, after a message that was edited in place
    rewritten: list[tuple[Slot, str]] = field(default_factory=list)  # these keep their place; each with its words now
    edited: Collection[Slot] = ()  # those of them that were sent anew, as the newest message
    passing: list[Slot] = field(default_factory=list)  # the client added these for one turn
