"""Reconciling the history that a client sends with the one that is known. Pure.

Clients resend everything, and they also retry, edit, undo, prune and compact.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

from checkpoint.conversation.alignment import Alignment, align
from checkpoint.conversation.entry import HistoryChange, Slot
from checkpoint.conversation.message import Message

_STOCK_REPLY = 24  # characters; a reply that is no longer may well stand in many chats
SHORT_CHAT = 8  # messages; replacing all of a longer chat is a compaction, not an edit of its opening


def shared_prefix(live: Sequence[Slot], history: Sequence[Message]) -> int:
    for position, (entry, message) in enumerate(zip(live, history, strict=False)):
        if entry.key != message.key:
            return position
    return min(len(live), len(history))


def reconcile(
    live: Sequence[Slot],
    undone: Mapping[int, Slot],
    history: Sequence[Message],
    compacted: bool = False,
    rewrites: bool = False,
) -> HistoryChange:
    """`undone` holds the entries of abandoned branches by chain; `compacted` says that a compaction was answered."""
    shared = shared_prefix(live, history)
    entries: list[Slot | None] = list(live[:shared])

    def change(undone: Sequence[Slot] = (), gone: Sequence[Slot] = ()) -> HistoryChange:
        return HistoryChange(entries + [None] * (len(history) - len(entries)), list(undone), list(gone))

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
        if aligned := align(live, history, shared, rewrites):
            return aligned.change(len(history))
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


def _continuation(dropped: Sequence[Slot], rest: Sequence[Message]) -> tuple[int, int, int] | None:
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


def kinship(
    live: Sequence[Slot], undone: Mapping[int, Slot], history: Sequence[Message], own_from: float = inf
) -> tuple[int, int]:
    """How surely a history without an ID belongs to a chat: a rank, 0 for not at all, and how much they share.

    The replies from number `own_from` on came through Baton, so no other chat was handed them ready-made.
    """
    shared = shared_prefix(live, history)
    grew = len(history) > shared
    if shared and shared == len(live) and grew:
        return 3, shared
    if shared and shared == len(live) - 1 and grew and history[shared].role == "assistant":
        return 2, _size(history[:shared])
    if (aligned := align(live, history, shared, rewrites=True)) and (size := _evidence(aligned, history, own_from)):
        return 1 if aligned.rest else 2, size
    replies = [position for position, message in enumerate(history) if message.role == "assistant"] if shared else []
    if replies and history[replies[-1]].chain in undone:
        return 2, _size(history[: replies[-1]])  # back on a branch that was left
    if (
        replies
        and replies[-1] < shared
        and (len(live) - shared <= max(4, shared) or live[replies[-1]].number >= own_from)
    ):
        return 1, _size(history[:shared])  # a retry, an edit or an undo; the same opening alone is another chat
    run = _continuation(live[shared:], history[shared:]) if len(live) - shared > 3 else None
    return (
        (1, _size(history[: run[2]])) if run and run[1] == 0 and run[2] > 3 else (0, 0)
    )  # a client that keeps only the end


def _evidence(aligned: Alignment, history: Sequence[Message], own_from: float) -> int:
    """The size of what a rewritten history shares with the chat; 0 if two different chats could share as much."""
    pairs = [(entry, message) for entry, message in zip(aligned.entries, history, strict=False) if entry]
    same = [message for entry, message in pairs if entry.key == message.key]
    replies = [message for entry, message in pairs if message.role == "assistant" and entry.number >= own_from]
    telling = any(len(reply.text) > _STOCK_REPLY or reply.clean.get("tool_calls") for reply in replies if reply in same)
    # A person's message that is unchanged, or one that has kept a part of its text.
    words = any(message.words for message in same) or len(aligned.rewritten) > aligned.strange
    if not replies or not (telling or words):
        return 0
    return _size(same) + aligned.kept


def _size(messages: Sequence[Message]) -> int:
    return sum(len(message.text) + 1 for message in messages)
