"""Carrying a conversation's tail into a fresh window."""

from collections import defaultdict
from collections.abc import Sequence

from checkpoint.conversation.entry import Adjustments, Slot
from checkpoint.conversation.message import digest
from checkpoint.conversation.notices import summarised_chat
from checkpoint.conversation.step import Step
from checkpoint.conversation.steps import steps_in
from checkpoint.session import Session
from checkpoint.window.carry import Budget, Candidate, carry
from checkpoint.window.meter import message_tokens
from checkpoint.window.view import message_of

# Shares of the room below HANDOFF. More for files keeps little more of what is edited next, and costs much.
TOTAL, FILES, TAIL, WITH_PENDING = 0.25, 0.15, 0.03, 0.6
_LOOKED_AT = 300  # messages, and all since the person's last


def carry_over(session: Session) -> int:
    """Choose the messages that stay in view. Returns the tokens of those that the next answer could do without."""
    chat, room = session.chat, session.room()
    live = [entry for entry in chat.live if not message_of(entry).is_batons] or chat.live
    request = max((at for at, entry in enumerate(live) if message_of(entry).is_request), default=len(live))
    start = max(0, min(len(live) - _LOOKED_AT, request - 1))
    while start and message_of(live[start]).role != "assistant":
        start -= 1
    recent = live[start:]
    kept = carry(_parts(session, recent), Budget(*(int(share * room) for share in (TOTAL, FILES, TAIL, WITH_PENDING))))
    cuts = {recent[at].number: cut for at, cut in kept.cuts.items()}
    first, after = min(cuts), 0
    for entry in chat.live:
        if entry.number < first:
            entry.piece, after = None, entry.number
        else:
            chat.adjust(entry, Adjustments(cut=cuts.get(entry.number), left_out=entry.number not in cuts))
    chat.update_session(after=after, opened=chat.live[-1].number)
    return kept.tokens


def _parts(session: Session, entries: Sequence[Slot]) -> list[Candidate]:
    steps: dict[int, list[Step]] = defaultdict(list)
    for number, step in steps_in(session.chat.live, entries, session.frame.reader):
        steps[number].append(step)
    every = (step for found in steps.values() for step in found)
    futile = {id(step.call) for step in every if (end := step.outcome) and (end.refused or end.failed or end.stub)}
    return [_part(entry, steps[entry.number], futile) for entry in entries]


def _part(entry: Slot, steps: list[Step], futile: set[int]) -> Candidate:
    message = message_of(entry)
    is_reply, content = message.role == "assistant", message.clean.get("content")
    if entry.piece and entry.adjustments == Adjustments():
        size = entry.piece.tokens
    else:
        size = 30 if summarised_chat(message.text) else message_tokens(message.clean)
    touches = [(step, touch) for step in steps if id(step.call) not in futile for touch in step.files]
    # A change stands in its call, unless a command made it. What was read stands in the result.
    shown = [t for step, t in touches if (t.action != "read" and not step.command if is_reply else t.action == "read")]
    return Candidate(
        message.role,
        size,
        request=message.is_request,
        calls=is_reply and bool(steps),
        image=isinstance(content, list) and any(isinstance(part, dict) and "image_url" in part for part in content),
        files=tuple(touch for touch in shown if touch.action != "deleted"),
        unseen=tuple(t.path for step, t in touches if t.action == "deleted" or (step.command and t.action != "read")),
        call=digest([step.call.get("function") for step in steps]) if shown and not is_reply else 0,
    )
