"""What a fresh window keeps of the conversation. Pure.

The unit is the exchange: a reply with all that follows it up to the next. Any choice of those is a valid chat, each
call keeps its results, and a "yes" keeps the proposal that it answers.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf

from aams.records import Touch
from checkpoint.window.policy import SMALLEST_CUT

MASKED = 0  # the cut that leaves only a pointer
_POINTER = 12  # tokens
_SHORT_OUTPUT = 40  # is kept, since its pointer would save little
_CUTS = {"assistant": 160, "user": 300}


@dataclass(frozen=True)
class Candidate:
    """All that the choice knows of a message."""

    role: str
    tokens: int
    request: bool = False  # the person's own message
    calls: bool = False
    image: bool = False
    files: tuple[Touch, ...] = ()  # what it shows of files: a read in its result, a change in its call
    unseen: tuple[str, ...] = ()  # files that it changes without showing how
    call: int = 0  # a hash of the read that it answers


@dataclass(frozen=True)
class Budget:
    """In tokens. The parts can take `total` together."""

    total: int
    files: int
    tail: int
    with_pending: float = inf  # with what the next answer needs, so that a large result isn't cut for their sake


@dataclass(frozen=True)
class Carry:
    cuts: dict[int, int | None]  # the positions that are kept, each with its cut
    tokens: int  # of all that the next answer doesn't strictly need


def carry(parts: Sequence[Candidate], budget: Budget) -> Carry:
    choice = _Selection(parts)
    answers = [at for at, part in enumerate(parts) if part.role == "assistant" and not part.calls]
    requests = [at for at, part in enumerate(parts) if part.request]
    last = choice.exchanges[-1]
    unanswered = [at for at in requests[-1:] if at > max(answers, default=-1)]  # any other is history like the rest
    needed = {*unanswered, *(at for at in last if at not in answers)}
    choice.need(needed, last)
    total = int(min(budget.total, max(0, budget.with_pending - sum(parts[at].tokens for at in needed))))
    for answer in answers[-1:]:
        if not choice.take([answer], total):
            choice.take([answer], total, cut=max(SMALLEST_CUT, total * 3 // 4))
    for image in [at for at, part in enumerate(parts) if part.image][-1:]:
        choice.take([image], total)
    _take_files(choice, min(total, choice.spent + budget.files))
    limit = min(total, choice.spent + budget.tail)
    for exchange in reversed(choice.exchanges):
        if not choice.take([], limit, exchange):
            break
    if choice.spent > total:
        choice.open_with_a_user_message()
    return Carry(choice.cuts, choice.spent)


class _Selection:
    def __init__(self, parts: Sequence[Candidate]) -> None:
        self.parts, self.spent = parts, 0
        self.cuts: dict[int, int | None] = {}
        starts = [at for at, part in enumerate(parts) if not at or part.role == "assistant"]
        self.exchanges = [range(start, end) for start, end in zip(starts, [*starts[1:], len(parts)], strict=True)]
        self._around = {at: exchange for exchange in self.exchanges for at in exchange}

    def need(self, positions: Collection[int], last: range) -> None:
        """The first choice. These come whole, outside the budget."""
        self.cuts = dict.fromkeys(positions)
        self.take(positions, inf, last)

    def take(
        self, positions: Collection[int], limit: float, exchange: range = range(0), cut: int | None = None
    ) -> bool:
        """Keep these, and the rest of their exchanges masked, if all of that stays within `limit`."""
        around = [*exchange, *(other for at in positions for other in self._around[at])]
        new = {at: self._mask(at) for at in around if at not in self.cuts} | dict.fromkeys(positions, cut)
        cost = sum(self._size(at, new[at]) - (self._size(at, self.cuts[at]) if at in self.cuts else 0) for at in new)
        if cost > 0 and self.spent + cost > limit:
            return False
        self.cuts |= new
        self.spent += cost
        return True

    def open_with_a_user_message(self) -> None:
        """Make the tail start with a user's message, where there is no room even for the reply before it."""
        first = self._around[min(self.cuts)]
        start = next((at for at in first if self.parts[at].request), first.start)
        for at in range(first.start, start):
            self.spent -= self._size(at, self.cuts.pop(at))

    def _mask(self, at: int) -> int | None:
        part = self.parts[at]
        if part.role == "tool":
            return MASKED if part.tokens > _SHORT_OUTPUT else None
        size = _CUTS[part.role] if part.request or part.role == "assistant" else SMALLEST_CUT
        return size if part.tokens > size else None

    def _size(self, at: int, cut: int | None) -> int:
        return self.parts[at].tokens if cut is None else max(cut, _POINTER)


def _take_files(choice: _Selection, limit: int) -> None:
    """From the newest back. A file's text is current only as long as every later change to it is in view too."""
    outdated: set[str] = set()
    repeated: set[int] = set()
    for at in reversed(range(len(choice.parts))):
        part = choice.parts[at]
        paths = {touch.path for touch in part.files}
        wanted = paths and not paths <= outdated and part.call not in repeated
        changes = {touch.path for touch in part.files if touch.action != "read"}
        if not (wanted and choice.take([at], limit)):
            outdated |= changes
        outdated |= {*part.unseen, *(touch.path for touch in part.files if touch.action not in ("read", "edited"))}
        repeated |= {part.call} - {0}
