"""Following a history's tool calls to their outcomes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from checkpoint.conversation.entry import Entry
from checkpoint.conversation.request import Reader
from checkpoint.conversation.step import Step


def steps_in(live: Sequence[Entry], entries: Sequence[Entry], reader: Reader) -> Iterator[tuple[int, Step]]:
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


def _last_calls(live: Sequence[Entry], before: Entry, reader: Reader) -> list[Step]:
    for position in reversed(range(bisect_left(live, before.number, key=lambda entry: entry.number))):
        if (message := live[position].message) and message.role == "assistant":
            return reader.steps(message.clean)
    return []
