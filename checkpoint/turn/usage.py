"""What a server's answer reveals: the true size of the prompt, a smaller window, the room that thinking takes."""

from dataclasses import dataclass

from checkpoint.model import Overflow
from checkpoint.session import Session
from checkpoint.tools.answer import ModelAnswer, usage_of
from checkpoint.turn.relay import Round
from checkpoint.window.meter import SMALLEST_WINDOW
from checkpoint.window.policy import SMALLEST_ANSWER
from checkpoint.window.view import View

SMALLEST_PROMPT = 1024  # tokens; servers cache none that is shorter, or read it in no time
FEW_TOKENS = 16  # a whole reply that is no longer has taken little more time than its first token


@dataclass(frozen=True)
class Sent:
    """One call of a turn, as it was metered."""

    view: View
    session: int
    estimate: int
    predicted: int
    limit: int  # on the answer; 0 if there was none
    lowered: bool  # Baton made that limit smaller than the client's
    streamed: bool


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


def said_in(answer: Round) -> ModelAnswer:
    """The round's answer as the client gets it, without the calls to Baton's tools."""
    return ModelAnswer(answer.message(answer.client_calls), answer.finish == "length", answer.facts)


async def learn_from(session: Session, sent: Sent, answer: Round, waited: float) -> bool:
    """Correct the meter from an answer's usage. False if it shows that the server dropped part of the prompt."""
    project, chat, model, meter = session.project, session.chat, session.model, session.meter
    said, reported = said_in(answer), usage_of(answer.facts, "prompt_tokens")
    session.thinking.in_turn(thought := said.thinking_tokens)
    written = usage_of(answer.facts, "completion_tokens") or thought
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
    _watch_cache(session, said, waited if sent.streamed or written <= FEW_TOKENS else None)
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


def _watch_cache(session: Session, answer: ModelAnswer, waited: float | None) -> None:
    """Notice if side turns cost this model its prompt cache. `waited` is the time to the first token, if known.

    It compares with the meter as that was before this answer.
    """
    gauge, meter, habits = session.gauge, session.meter, session.habits
    after_side_turn, gauge.side_turn_since_reply = gauge.side_turn_since_reply, False
    prompt, before = usage_of(answer.facts, "prompt_tokens"), 0 if meter.fresh else meter.anchor[1]
    telling, lost = SMALLEST_PROMPT <= before <= prompt, False
    if (cached := answer.cached_tokens) is not None:
        if telling:
            warm = cached >= before // 2
            lost, gauge.cache_was_warm = after_side_turn and gauge.cache_was_warm and not warm, warm
    elif waited is not None and after_side_turn:
        lost = telling and habits.rereads(prompt, prompt - before, waited)
    elif waited is not None and (before or session.chat.session.number == 1):  # a later window may be sent ahead
        habits.time_reading(prompt - before, waited)
    if lost and not habits.cold:
        habits.cold = True
        notice = f"{session.model.name} loses its prompt cache to a side turn, so Baton makes no more idle calls to it."
        session.project.notify(session.chat, notice)
