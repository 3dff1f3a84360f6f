"""What a side turn is shown and asked: the last prefix that leaves room for its answer, and one instruction."""

from itertools import takewhile

from aams.records import Decision
from checkpoint.conversation.request import text_of
from checkpoint.model import Json, Purpose
from checkpoint.prompts import render
from checkpoint.rituals import task
from checkpoint.rituals.forms import form_for
from checkpoint.rituals.scribe import Scribe
from checkpoint.search import decisions
from checkpoint.session import Session
from checkpoint.tools.loop import Errand
from checkpoint.window import policy, tokens
from checkpoint.window.meter import message_tokens
from checkpoint.window.shortening import head_and_tail
from checkpoint.window.view import View, message_of

UNSEEN_TOKENS = 200
SHORT_ANSWER = 256  # tokens; a ritual makes do with these rather than leave a part of the last prompt out
GLIMPSE = 40  # tokens of a tool result that has no room


def plan(
    session: Session, purpose: Purpose, scribe: Scribe, covered: int, ending: bool, share: float
) -> tuple[Errand, int] | None:
    """The errand on the last prefix that leaves room for its answer, and the person's last message in it."""
    project, chat, model, view = session.project, session.chat, session.model, session.view()
    settings = project.settings()
    shown = _candidates(session, purpose)
    whitepapers = project.documents.whitepapers()[-6:] if purpose == "hard" else []
    values = {"decisions": [d for d in shown if d.id not in chat.session.brief], "whitepapers": whitepapers}
    by_tools = len(session.own_tools) > 1 and session.habits.may_call_tools
    ask_tools = render(purpose, tools=True, **values) if by_tools else None
    # In a capture, a model that can call tools and calls none has nothing to record.
    trusted = by_tools and purpose == "capture" and session.habits.calls_tools
    ask_text = None if trusted else render(purpose, tools=False, **values)
    answer = min(settings.ritual_tokens, max(SHORT_ANSWER, model.window // 10))
    frame = view.tokens - sum(piece.tokens for piece in view.pieces)
    instruction = max(tokens.count(ask or "") for ask in (ask_tools, ask_text)) + 8

    def budget_with(reply: int) -> int:
        return session.meter.most_estimate(int(share * model.window) - reply) - frame - instruction

    likely = min(session.thinking_room, session.thinking.likely(session.habits))
    shapes, budget = view.shapes(), budget_with(session.thinking_room + answer)
    most = max(budget, budget_with(likely + SHORT_ANSWER + model.window // 100))
    if ending and shapes and shapes[-1].role == "tool" and view.entries[-1].number > session.gauge.sent:
        # The fresh window carries the pending calls, and the server would otherwise read their results twice.
        shapes = shapes[: policy.pending(shapes)]
    cached = sum(entry.number <= session.gauge.sent for entry in view.entries)
    cached += any(shape.role == "assistant" for shape in shapes[cached : cached + 1])  # the reply to it
    length = max(policy.last_prefix(shapes, budget), policy.last_prefix(view.shapes()[:cached], most))
    if purpose == "handoff" and (unseen := _unseen(session, length, covered)):
        # These leave the window now, and no prefix has had room for them.
        most -= UNSEEN_TOKENS + 30
        length = min(length, policy.last_prefix(shapes, most)) or length
        unseen = _unseen(session, length, covered)[-4:]
        said = render("unseen", words=[head_and_tail(words, UNSEEN_TOKENS // len(unseen), " … ") for words in unseen])
        ask_tools, ask_text = (ask and f"{said}\n\n{ask}" for ask in (ask_tools, ask_text))
    if not length:
        return None
    history = sum(piece.tokens for piece in view.pieces[:length])
    calls = _next_calls(view, length, most - history)
    scribe.recall_budget = min(400, answer)
    errand = Errand(
        purpose=purpose,
        toolbox=scribe.toolbox,
        messages=view.messages(length, calls),
        ask_tools=ask_tools,
        ask_text=ask_text,
        form=form_for(purpose, [decision.id for decision in shown]),
        offered=view.tools,
        extra=session.frame.extra,
        meter=session.meter,
        estimate=frame - view.parts["tools"] + history + sum(map(message_tokens, calls)),
        rounds=settings.ritual_rounds,
        text_rounds=min(2, settings.ritual_rounds),
        tokens=settings.ritual_tokens,
        thinking=session.thinking.need(session.habits),
        constrained=not session.habits.schema_in_prompt,
        seconds=settings.ritual_seconds,
    )
    return errand, max((entry.number for entry in view.entries[:length] if message_of(entry).words), default=0)


def _next_calls(view: View, length: int, budget: int) -> list[Json]:
    """The calls that follow the prefix, with a glimpse of their results, if that fits.

    Without them the instruction would join the last prompt's last message, and not every cache can be wound back.
    """
    shapes = view.shapes()[length:]
    if not (shapes and shapes[0].calls):
        return []
    results = sum(1 for _ in takewhile(lambda shape: shape.role == "tool", shapes[1:]))
    glimpses = [
        {**message, "content": head_and_tail(text_of(message), GLIMPSE, " … ")}
        for piece in view.pieces[length + 1 : length + 1 + results]
        for message in piece.messages
    ]
    messages = view.pieces[length].messages + glimpses
    return messages if glimpses and sum(map(message_tokens, messages)) <= budget else []


def _unseen(session: Session, length: int, covered: int) -> list[str]:
    """The person's answered messages after the first `length` entries of the view."""
    later = (entry for entry in session.view().entries[length:] if covered < entry.number <= session.gauge.sent)
    return [words for entry in later if (words := message_of(entry).words)]


def _candidates(session: Session, purpose: Purpose) -> list[Decision]:
    """The newest decisions that the model may replace, promote or find violated, within a share of the window."""
    name = task.current_workpaper(session.project, session.chat)
    current = decisions.current(session.project.documents)
    if purpose == "hard":
        current = [d for d in current if d.workpaper == name and not d.whitepapers]
    shown: list[Decision] = []
    budget = min(600, session.model.window // 25)
    for decision in reversed(current):
        # The brief already shows its decisions with their IDs, so the instruction doesn't spell those out again.
        budget -= 6 if decision.id in session.chat.session.brief else tokens.count(decision.text[:160]) + 8
        if budget < 0:
            break
        shown.append(decision)
    return shown[::-1]
