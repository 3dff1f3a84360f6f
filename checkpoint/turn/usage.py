"""What a server's answer reveals: the true size of the prompt, a smaller window, a lost cache."""

from dataclasses import dataclass

from checkpoint.model import Json, Overflow
from checkpoint.session import Session
from checkpoint.tools.loop import usage_of
from checkpoint.turn.relay import Round
from checkpoint.window.meter import SMALLEST_WINDOW
from checkpoint.window.policy import SMALLEST_ANSWER
from checkpoint.window.view import View


@dataclass(frozen=True)
class Sent:
    """One call of a turn, as it was metered."""

    view: View
    session: int
    estimate: int
    predicted: int
    limit: int  # on the answer; 0 if there was none
    lowered: bool  # Baton made that limit smaller than the client's


def limit_was_the_cause(session: Session, sent: Sent, overflow: Overflow) -> bool:
    """Whether the prompt fits, and only the prompt and the answer's limit together don't."""
    prompt = overflow.prompt_tokens or sent.predicted
    return bool(sent.limit) and prompt < session.marks.handoff and prompt + sent.limit > 0.8 * session.model.window


async def believe_overflow(session: Session, sent: Sent, overflow: Overflow) -> None:
    """The server is right, whatever the meter said: either the window is smaller, or the prompt larger."""
    model, peak = session.model, session.meter.peak
    if not overflow.window and (overflow.prompt_tokens or sent.predicted) + SMALLEST_ANSWER <= model.window:
        await model.shrink(max(peak if peak < sent.predicted else 0, sent.predicted * 3 // 4, SMALLEST_WINDOW))
    session.project.event(session.chat, "overflow", tokens=sent.predicted, window=model.window, cause=str(overflow))


async def learn_from(session: Session, sent: Sent, answer: Round) -> bool:
    """Correct the meter from an answer's usage. False if it shows that the server dropped part of the prompt."""
    project, chat, model, meter = session.project, session.chat, session.model, session.meter
    reported, written = usage_of(answer.facts, "prompt_tokens"), usage_of(answer.facts, "completion_tokens")
    if chat.session.number != sent.session:
        return True  # a parallel request has handed off meanwhile
    if answer.finish == "length":
        session.gauge.cut_short |= sent.lowered or (reported or sent.predicted) + written >= 0.97 * model.window
    if not reported:
        return True
    reasoning, tools = sum(piece.reasoning for piece in sent.view.pieces), sent.view.parts["tools"]
    plain = sent.estimate - tools - sum(piece.other for piece in sent.view.pieces)
    if meter.truncated(plain, reported, reasoning) and reported < sent.predicted - 32:
        await model.shrink(max(reported, meter.peak))
        session.gauge.cut_short = True
        cause = f"the server read only {reported:,} of about {sent.predicted:,} tokens"
        project.event(chat, "overflow", tokens=sent.predicted, window=model.window, cause=cause)
        project.notify(chat, f"The prompt was cut: {cause}. Baton now keeps to {model.window:,}.")
        return False
    _watch_cache(session, sent, answer.facts)
    meter.learn(sent.estimate, reported, tools)
    return True


def log_turn(session: Session, sent: Sent, answer: Round, said: int) -> None:
    session.project.event(
        session.chat,
        "turn",
        model=session.model.name,
        fill=round(sent.predicted / session.model.window, 4),
        tokens=sent.predicted,
        window=session.model.window,
        reported=usage_of(answer.facts, "prompt_tokens") or None,
        completion=usage_of(answer.facts, "completion_tokens") or None,
        parts={name: round(size * sent.predicted / sent.estimate) for name, size in sent.view.parts.items()},
        said=said,
    )


def _watch_cache(session: Session, sent: Sent, facts: Json) -> None:
    """Some models can't roll their cache back after a side turn, so that each costs the whole prompt again."""
    project, chat, gauge, meter, name = session.project, session.chat, session.gauge, session.meter, session.model.name
    details = facts["usage"].get("prompt_tokens_details") or {}
    cached = (facts.get("timings") or {}).get("cache_n", details.get("cached_tokens"))
    after_side_turn, gauge.side_turn_since_reply = gauge.side_turn_since_reply, False
    if not isinstance(cached, int) or meter.fresh or meter.anchor[1] < 1024 or sent.estimate < meter.anchor[0]:
        return
    warm = cached >= meter.anchor[1] // 2
    if after_side_turn and gauge.cache_was_warm and not warm and not session.habits.cold:
        session.habits.cold = True
        project.notify(chat, f"{name} loses its prompt cache to a side turn, so Baton makes no more idle calls to it.")
    gauge.cache_was_warm = warm
