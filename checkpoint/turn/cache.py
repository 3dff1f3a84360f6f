"""Whether side turns cost a model its prompt cache. Some can't roll theirs back, and read the whole prompt again."""

from checkpoint.session import Session
from checkpoint.tools.answer import ModelAnswer, usage_of

SMALLEST_PROMPT = 1024  # tokens; servers cache none that is shorter, or read it in no time


def watch_cache(session: Session, answer: ModelAnswer, waited: float | None) -> None:
    """Call it before the meter learns of this answer. `waited` is the time to its first token, where that is known."""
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
