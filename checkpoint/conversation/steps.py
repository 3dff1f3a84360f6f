"""Following a history's tool calls to their outcomes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from checkpoint.conversation.entry import Slot
from checkpoint.conversation.request import Reader
from checkpoint.conversation.step import Outcome, Step


def steps_in(live: Sequence[Slot], entries: Sequence[Slot], reader: Reader) -> Iterator[tuple[int, Step]]:
    """The steps that `entries` make or finish, each with its message's number. `live` holds the calls before them."""
    pending: list[Step] | None = None
    for entry in entries:
        assert entry.message
        if entry.message.role == "assistant":
            found = pending = reader.steps(entry.message.clean)
        else:
            pending = _last_calls(live, entry, reader) if pending is None else pending
            found = reader.finished(pending, entry.message.clean)
        yield from ((entry.number, step) for step in found)


def unanswered(live: Sequence[Slot], reader: Reader) -> list[tuple[int, Step]]:
    """The last reply's changes to files and todos, taken as made: a client that compacts sends no result for them."""
    if not live or not (message := live[-1].message) or message.role != "assistant":
        return []
    changes = (step for step in reader.steps(message.clean) if step.files or step.kind == "plan")
    return [(live[-1].number, replace(step, command="", outcome=Outcome("", None))) for step in changes]


def _last_calls(live: Sequence[Slot], before: Slot, reader: Reader) -> list[Step]:
    for position in reversed(range(bisect_left(live, before.number, key=lambda entry: entry.number))):
        if (message := live[position].message) and message.role == "assistant":
            return reader.steps(message.clean)
    return []
