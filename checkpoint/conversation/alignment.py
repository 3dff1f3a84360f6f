"""Histories that a client rewrites as it goes, told from a person's edits by how they align. Pure.

Clients add context to the newest message alone, rebuild the first, and send reminders that change on each turn.
None of them touches the assistant's replies, so those are the anchors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from checkpoint.conversation.entry import HistoryChange, Slot
from checkpoint.conversation.message import Message

_LONGEST_COMPARED = 200_000  # characters


@dataclass
class Alignment:
    entries: list[Slot | None]
    rewritten: list[tuple[Slot, str]] = field(default_factory=list)
    edited: list[Slot] = field(default_factory=list)
    passing: list[Slot] = field(default_factory=list)
    strange: int = 0  # rewritten messages that have nothing in common with what they were
    kept: int = 0  # characters that the others have kept
    rest: Sequence[Slot] = ()  # the known entries that the history no longer has

    def change(self, length: int) -> HistoryChange:
        """Numbers rise along a chat, so what follows an inserted message is numbered anew."""
        cut = self.entries.index(None) if None in self.entries else len(self.entries)
        kept, moved = self.entries[:cut], [entry for entry in self.entries[cut:] if entry]
        rewritten, edited = [pair for pair in self.rewritten if pair[0] not in moved], set(self.edited) - set(moved)
        entries = kept + [None] * (length - cut)
        return HistoryChange(entries, list(self.rest), [], moved, rewritten, edited, self.passing)


def _common_text(old: str, new: str) -> str:
    """What two versions of a message have in common: the one that the other holds, or their common lines."""
    old, new = old[:_LONGEST_COMPARED], new[:_LONGEST_COMPARED]
    if old in new or new in old:
        return min(old, new, key=len)
    return common_lines(old, new)


def common_lines(old: str, new: str) -> str:
    lines = {line.strip() for line in old.splitlines() if any(map(str.isalnum, line))}
    return "\n".join(line for line in new.splitlines() if line.strip() in lines)


def align(live: Sequence[Slot], history: Sequence[Message], shared: int, rewrites: bool) -> Alignment | None:
    """Match a history that the client rewrote after the `shared` prefix, or return None. `rewrites`: it has before."""
    found, old, new = Alignment(list(live[:shared])), shared, shared
    known = {entry.key for entry in live[shared:]}
    for reply in (at for at in range(shared, len(history)) if history[at].role == "assistant"):
        if old == len(live):
            break
        anchor = _anchor(live, old, history[reply], reply - new)
        if anchor is None:
            return None
        # Only there may a message turn into anything at all.
        loose = rewrites or anchor >= len(live) - 2 or not any(m.role == "assistant" for m in history[:new])
        if not _pair(found, live[old:anchor], history[new:reply], known, loose):
            return None
        if live[anchor].key != history[reply].key and found.strange:
            return None
        found.entries.append(live[anchor])
        old, new = anchor + 1, reply + 1
    # What follows the last reply has no anchor. It is sent again, if it is a retry; or edited, or taken back.
    for entry, message in zip(live[old:], history[new:], strict=False):
        if entry.key != message.key:
            if not ((rewrites or found.rewritten) and _common(entry, message)):
                break
            found.rewritten.append((entry, message.words))
            found.edited.append(entry)
        found.entries.append(entry)
        old += 1
    found.rest = live[old:]
    if found.strange and len(found.rest) > 2 and not rewrites:
        return None  # a summary in the history's place, whose one reply happens to be like the first
    return found if found.rewritten or found.passing or None in found.entries else None


def _anchor(live: Sequence[Slot], start: int, reply: Message, inputs: int) -> int | None:
    """Where the known history has `reply` as its next one. After a restart, only the keys are known."""
    for at in range(start, min(len(live), start + inputs + 4)):
        message = live[at].message
        if live[at].key == reply.key:
            return at
        if message and message.role == "assistant":
            return at if at == len(live) - 1 and at > start else None  # the last reply, as the client chose to keep it
    return None


def _pair(found: Alignment, olds: Sequence[Slot], news: Sequence[Message], known: set[int], loose: bool) -> bool:
    """Match the messages between two replies. False if only a person's edit, or a cut, can explain them."""
    left = list(olds)
    for place, message in enumerate(news):
        later = {other.key for other in news[place + 1 :]}
        free = [entry for entry in left if entry.key not in later]
        entry = next((entry for entry in left if entry.key == message.key), None)
        entry = entry or max(
            (e for e in free if _common(e, message)), key=lambda e: len(_common(e, message)), default=None
        )
        if entry is None and free and free[0] is left[0] and message.role != "tool":
            entry = free[0]
            if not loose and (message.words or _may_have_words(entry)):
                return False
            found.strange += 1
        if entry and entry.key != message.key:
            common = _common(entry, message)
            if message.key in known and common != message.words:
                return False  # the history has shifted, and its replies are all alike
            found.kept += len(common)
            found.rewritten.append((entry, message.words))
        elif entry is None and message.key in known:
            return False
        found.entries.append(entry)
        if entry:
            found.passing += left[: left.index(entry)]
            del left[: left.index(entry) + 1]
    found.passing += left
    return loose or not any(map(_may_have_words, set(olds).intersection(found.passing)))


def _common(entry: Slot, message: Message) -> str:
    old = entry.message
    if old is None or not old.role == message.role == "user" or bool(old.words) != bool(message.words):
        return ""
    return _common_text(old.words or old.text, message.words or message.text).strip()


def _may_have_words(entry: Slot) -> bool:
    return entry.message is None or bool(entry.message.words)
