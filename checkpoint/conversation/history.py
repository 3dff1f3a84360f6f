"""Reconciling the history that a client sends with the one that is known. Pure.

Clients resend everything, and they also retry, edit, undo, prune and compact.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from checkpoint.conversation.message import Message
from checkpoint.model import Json

SHORT_CHAT = 8  # messages; replacing all of a longer chat is a compaction, not an edit of its opening


@dataclass(frozen=True)
class Dress:
    """What Baton does to a message in the view. Stored, so that every later view repeats it exactly."""

    attachment: str = ""
    cut: int | None = None  # the tokens that it is shortened to
    hidden: tuple[Json, ...] = ()  # Baton's tool exchanges that came before this reply
    spoken: int = 0  # how many characters of the reply's text were said in those
    left_out: bool = False  # a fresh window carries messages from before it, but not this one


@dataclass(frozen=True)
class Piece:
    """One entry as the view shows it."""

    messages: list[Json]
    tokens: int
    reasoning: int  # the part of `tokens` that a chat template may drop
    other: int  # the part that is no plain text


@dataclass(eq=False, slots=True)
class Entry:
    """A message's place in its chat. The number is never reused, and names the message in the archive."""

    number: int
    key: int
    chain: int
    state: Literal["live", "gone", "undone"] = "live"  # gone: the client dropped it, but it was said
    dress: Dress = Dress()
    message: Message | None = None  # None after a restart, until the client resends it
    piece: Piece | None = None  # a cache, dropped when the message or the dress changes


@dataclass(frozen=True)
class Change:
    """How a request's history follows from the known one."""

    entries: list[Entry | None]  # for each message, the entry that it is; None for a new one
    undone: list[Entry] = field(default_factory=list)  # the user took these back
    gone: list[Entry] = field(default_factory=list)  # the client dropped these to save room
    moved: list[Entry] = field(default_factory=list)  # these come again, after a message that was edited in place


def shared_prefix(live: Sequence[Entry], history: Sequence[Message]) -> int:
    for position, (entry, message) in enumerate(zip(live, history, strict=False)):
        if entry.key != message.key:
            return position
    return min(len(live), len(history))


def reconcile(
    live: Sequence[Entry], undone: Mapping[int, Entry], history: Sequence[Message], compacted: bool = False
) -> Change:
    """`undone` holds the entries of abandoned branches by chain; `compacted` says that a compaction was answered."""
    shared = shared_prefix(live, history)
    entries: list[Entry | None] = list(live[:shared])

    def change(undone: Sequence[Entry] = (), gone: Sequence[Entry] = ()) -> Change:
        return Change(entries + [None] * (len(history) - len(entries)), list(undone), list(gone))

    for message in history[shared:]:  # back onto a branch that was undone
        if message.chain not in undone:
            break
        entries.append(undone[message.chain])
    dropped, rest = live[shared:], history[len(entries) :]
    if not dropped:
        return change()
    if compacted:
        return change(gone=dropped)
    if len(entries) == shared:
        if len(dropped) == 1 and rest and rest[0].role == "assistant":
            entries.append(dropped[0])  # the last reply, as the client chose to keep it
            return change()
        if run := _continuation(dropped, rest):
            old, new, length = run
            pairs = zip(dropped[:new], rest, strict=False) if new == old else ()
            if edited := [entry for entry, message in pairs if message.words and entry.key != message.key]:
                return replace(change(undone=edited), moved=[entry for entry in dropped if entry not in edited])
            if new in (0, old):  # the middle was cut out, or rewritten message for message
                entries += [*dropped[:new], *dropped[old : old + length]]
                return change(undone=dropped[old + length :], gone=dropped[new:old])
            return change(gone=dropped)
    if any(message.role == "assistant" for message in rest) or (not entries and len(live) > SHORT_CHAT):
        return change(gone=dropped)  # replies that Baton never gave: a summary, or another history altogether
    return change(undone=dropped)


def _continuation(dropped: Sequence[Entry], rest: Sequence[Message]) -> tuple[int, int, int] | None:
    """Where the end of the known history stands in the new one: its start in each, and its length."""
    best = (0, 0, 0)
    for end in (len(dropped), len(dropped) - 1):  # a retry comes without the last reply
        ends = [n + 1 for n, message in enumerate(rest) if end > 0 and message.key == dropped[end - 1].key]
        for stop in ends[-8:]:
            length = 1
            while length < min(end, stop) and dropped[end - 1 - length].key == rest[stop - 1 - length].key:
                length += 1
            if length > best[2]:
                best = (end - length, stop - length, length)
    _, new, length = best
    return best if length > 1 and any(message.role == "assistant" for message in rest[new : new + length]) else None


def kinship(live: Sequence[Entry], undone: Mapping[int, Entry], history: Sequence[Message]) -> tuple[int, int]:
    """How surely a history without an ID belongs to a chat: a rank, 0 for not at all, and the messages shared."""
    shared = shared_prefix(live, history)
    grew = len(history) > shared
    if shared and shared == len(live) and grew:
        return 3, shared
    if shared and shared == len(live) - 1 and grew and history[shared].role == "assistant":
        return 2, shared
    replies = [position for position, message in enumerate(history) if message.role == "assistant"] if shared else []
    if replies and history[replies[-1]].chain in undone:
        return 2, replies[-1]  # back on a branch that was left
    if replies and replies[-1] < shared and len(live) - shared <= max(4, shared):
        return 1, shared  # a retry or an edit; the same opening alone is another chat
    run = _continuation(live[shared:], history[shared:]) if len(live) - shared > 3 else None
    return (1, run[2]) if run and run[1] == 0 and run[2] > 3 else (0, 0)  # a client that keeps only the end
