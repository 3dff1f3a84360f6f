"""What a side turn is shown and asked: the last prefix that leaves room for its answer, and one instruction."""

from itertools import takewhile
from typing import NamedTuple

from checkpoint.conversation.request import text_of
from checkpoint.entries.record import Entry
from checkpoint.model import Json, Purpose
from checkpoint.prompts import render
from checkpoint.rituals import floor, task
from checkpoint.rituals.form import as_notes, form_for, notes_form
from checkpoint.rituals.recorder import Recorder
from checkpoint.session import Session
from checkpoint.tools.loop import SideTurn
from checkpoint.window import policy, tokens
from checkpoint.window.meter import message_tokens
from checkpoint.window.shortening import head_and_tail
from checkpoint.window.view import View, message_of

SHORTEST_EXCERPT = 40  # tokens of a person's message that is shown again
SHORT_ANSWER = 256  # tokens; a ritual makes do with these rather than leave a part of the last prompt out
GLIMPSE = 40  # tokens of a tool result that has no room


class Instructions(NamedTuple):
    """The instruction at each level; None skips that level."""

    tools: str | None
    text: str | None


def plan(
    session: Session, purpose: Purpose, recorder: Recorder, covered: int, ending: bool, share: float, for_notes: bool
) -> tuple[SideTurn, int] | None:
    """The side turn on the last prefix that leaves room for its answer, and the person's last message in it."""
    settings, model, view = session.project.settings(), session.model, session.view()
    shown = [] if for_notes else _candidates(session, purpose)
    answer = min(settings.ritual_tokens, max(SHORT_ANSWER, model.window // 10))
    frame = view.tokens - sum(piece.tokens for piece in view.pieces)

    def budget_with(reply: int, asks: Instructions) -> int:
        instruction = max(tokens.count(ask or "") for ask in asks) + 8
        return session.meter.most_estimate(int(share * model.window) - reply) - frame - instruction

    shapes = view.shapes()
    cached = shapes[: sum(entry.number <= session.gauge.sent for entry in view.entries)]
    cached += [reply for reply in shapes[len(cached) : len(cached) + 1] if reply.role == "assistant"]
    if ending and shapes and shapes[-1].role == "tool" and view.entries[-1].number > session.gauge.sent:
        # The fresh window carries the pending calls, and the server would otherwise read their results twice.
        shapes = shapes[: policy.pending(shapes)]
    # To keep the last prompt whole, a ritual does without the repeated messages, and with less room for its answer.
    ample = session.thinking_room + answer
    likely = min(session.thinking_room, session.thinking.likely(session.habits))
    scant = min(ample, likely + SHORT_ANSWER + model.window // 100)
    choices = (_asks(session, purpose, shown, unread) for unread in (_unread(session, covered), []))
    if for_notes:
        asks = _notes_asks(session, purpose)
    else:
        asks = max(choices, key=lambda asks: policy.last_prefix(cached, budget_with(scant, asks)))
    most = budget_with(scant, asks)
    length = max(policy.last_prefix(shapes, budget_with(ample, asks)), policy.last_prefix(cached, most))
    if not length:
        return None
    history = sum(piece.tokens for piece in view.pieces[:length])
    calls = _next_calls(view, length, most - history)
    recorder.recall_budget = min(400, answer)
    recorder.instruction = (for_notes and asks.tools) or _own_words(purpose, bool(asks.tools), bool(shown))
    recorder.read_until = view.entries[length - 1].number
    form = form_for(purpose, [entry.id for entry in shown], task.offered(session.project, session.chat))
    side_turn = SideTurn(
        purpose=purpose,
        toolbox=recorder.toolbox,
        messages=view.messages(length, calls),
        ask_tools=asks.tools,
        ask_text=asks.text,
        form=notes_form() if for_notes else form,
        offered=view.tools,
        extra=session.frame.extra,
        meter=session.meter,
        estimate=frame - view.parts["tools"] + history + sum(map(message_tokens, calls)),
        rounds=min(settings.ritual_rounds, 2) if for_notes else settings.ritual_rounds,
        tokens=settings.ritual_tokens,
        thinking=session.thinking.need(session.habits),
        constrained=not session.habits.schema_in_prompt,
        seconds=settings.ritual_seconds,
        finished=(lambda: "resume" in recorder.kinds) if for_notes else None,
        from_prose=as_notes if for_notes or purpose != "capture" else lambda prose: None,
        wants_prose=for_notes,
    )
    return side_turn, max((entry.number for entry in view.entries[:length] if message_of(entry).words), default=0)


def _asks(session: Session, purpose: Purpose, shown: list[Entry], unread: list[str]) -> Instructions:
    values = {
        "unread": unread,
        "known": bool(shown),
        "offered": task.offered(session.project, session.chat),
        "decisions": [d for d in shown if d.id not in session.chat.session.brief],
        "whitepapers": session.project.documents.whitepapers()[-6:] if purpose == "hard" else [],
    }
    by_tools = len(session.own_tools) > 1 and session.habits.may_call_tools
    # In a capture, a model that can call tools and calls none has nothing to record.
    trusted = by_tools and purpose == "capture" and session.habits.calls_tools
    is_asked_once = trusted or (by_tools and purpose != "hard" and session.habits.keeps_failing)
    return Instructions(
        render(purpose, tools=True, **values) if by_tools else None,
        None if is_asked_once else render(purpose, tools=False, **values),
    )


def _notes_asks(session: Session, purpose: Purpose) -> Instructions:
    values = {"ending": purpose == "handoff", "answered": floor.is_answered(session.project, session.chat)}
    form = None if session.habits.keeps_failing else render("notes", tools=False, **values)
    return Instructions(render("notes", tools=True, **values), form)


def _own_words(purpose: Purpose, tools: bool, known: bool) -> str:
    """Both wordings of the instruction, without what it shows of the chat and the documents."""
    values = {"tools": tools, "known": known, "decisions": [], "whitepapers": [], "offered": ""}
    return "\n".join(render(purpose, unread=unread, **values) for unread in ([""], []))


def _next_calls(view: View, length: int, budget: int) -> list[Json]:
    """The calls that follow the prefix, with a glimpse of their results, if that fits.

    Without them the instruction would join the last prompt's last message, and not every cache can be wound back.
    """
    shapes = view.shapes()[length:]
    if not (shapes and shapes[0].calls):
        return []
    results = sum(1 for _ in takewhile(lambda shape: shape.role == "tool", shapes[1:]))
    glimpses = []
    for piece in view.pieces[length + 1 : length + 1 + results]:
        for message in piece.messages:
            glimpses.append({**message, "content": head_and_tail(text_of(message), GLIMPSE, " … ")})
    messages = view.pieces[length].messages + glimpses
    return messages if glimpses and sum(map(message_tokens, messages)) <= budget else []


def _unread(session: Session, covered: int) -> list[str]:
    """The person's newest messages that no side turn has read. Among tool output, a small model overlooks them."""
    if session.habits.keeps_failing:
        return []
    said = (message_of(entry).words for entry in session.view().entries if entry.number > covered)
    budget = min(500, session.model.window // 40)
    unread = [" ".join(words.split()) for words in said if words]
    unread = unread[-(budget // SHORTEST_EXCERPT or 1) :] if sum(map(tokens.count, unread)) > budget else unread
    size = policy.cap([tokens.count(words) for words in unread], budget)
    return [head_and_tail(words, size, " … ") if size else words for words in unread]


def _candidates(session: Session, purpose: Purpose) -> list[Entry]:
    """The newest entries that the model may replace, promote or find violated, within a share of the window."""
    name = task.current_workpaper(session.project, session.chat)
    current = session.project.entries.in_force()
    if purpose == "hard":
        current = [entry for entry in current if entry.task == name]
    shown: list[Entry] = []
    budget = min(600, session.model.window // 25)
    for entry in reversed(current):
        # The brief already shows its entries with their IDs, so the instruction doesn't spell those out again.
        budget -= 6 if entry.id in session.chat.session.brief else tokens.count(entry.words[:100]) + 8
        if budget < 0:
            break
        shown.append(entry)
    return shown[::-1]
