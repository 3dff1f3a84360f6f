"""Where the thresholds lie, what a side turn can be shown, and what must be cut. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from checkpoint.settings import Settings

SMALLEST_ROOM = 2000  # tokens between the client's fixed prompt and HANDOFF; with less, only the floor is written
SMALLEST_ANSWER = 32
SMALLEST_CUT = 80  # tokens from which a shortened message keeps some of its text


@dataclass(frozen=True)
class Marks:
    """Where a window's thresholds lie, in the server's tokens."""

    window: int
    fixed: int  # the client's fixed prompt
    soft: int
    hard: int
    handoff: int

    @classmethod
    def of(cls, settings: Settings, window: int, fixed: int) -> "Marks":
        reserve = min(settings.answer_reserve, window // 2)
        scale = min(window, (window - reserve) / settings.handoff)
        soft, hard, handoff = (round(share * scale) for share in (settings.soft, settings.hard, settings.handoff))
        return cls(window, fixed, soft, hard, handoff)

    @property
    def room(self) -> int:
        return self.handoff - self.fixed

    @property
    def cramped(self) -> bool:
        return self.room < SMALLEST_ROOM

    @property
    def window_that_works(self) -> int:
        """The next usual window size that leaves room to work in, not merely the room that rituals need."""
        return self.window_for(self.fixed + 2 * SMALLEST_ROOM)

    def window_for(self, tokens: int) -> int:
        return 1 << (tokens * self.window // self.handoff - 1).bit_length()

    def fits(self, tokens: int) -> bool:
        return tokens + SMALLEST_ANSWER <= self.window


@dataclass(frozen=True)
class Shape:
    """All that the policy knows of a message."""

    role: str
    tokens: int
    request: bool = False  # the person's own
    calls: bool = False


def pending(shapes: Sequence[Shape]) -> int:
    """The position of the last reply, whose calls the messages after it answer."""
    return max((position for position, shape in enumerate(shapes) if shape.role == "assistant"), default=0)


def cap(sizes: Sequence[int], allowance: int) -> int | None:
    """The size to which the largest messages must be cut for all to fit in `allowance`; None if they fit."""
    left = allowance
    for taken, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - taken)
        if size > share:
            return max(1, share)
        left -= size
    return None


def last_prefix(shapes: Sequence[Shape], budget: int) -> int:
    """How many messages a ritual can be shown: as many as fit, with every tool call answered."""
    length = spent = 0
    for position, shape in enumerate(shapes):
        spent += shape.tokens
        if spent > budget:
            break
        if not shape.calls and (position + 1 == len(shapes) or shapes[position + 1].role != "tool"):
            length = position + 1
    return length
