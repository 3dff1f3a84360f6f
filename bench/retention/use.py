"""Capture and use: a real model writes the notes and answers the questions. The chat's own turns are scripted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bench.retention import arms, chats
from bench.retention.chats import CannotMeasure, user
from bench.retention.facts import Fact, invent, is_right, values_in
from bench.retention.model import RealModel
from bench.retention.stage import Stage, played_by
from checkpoint.model import Json
from tests.support.models import nonsense

ARMS = ("oracle", "truncation", "summary", "reminder", "floor", "baton")
FRAME = {"messages": [{"role": "system", "content": "You are a coding assistant. Keep your answers short."}]}
_MIX = ("user", "replaced", "assistant", "paste", "user", "rejected", "tool", "german", "user", "replaced")
_PLAIN = {"oracle": arms.Arm, "truncation": arms.Truncation, "summary": arms.Summary, "reminder": arms.Reminder}


def planted(source: Sequence[Json], window: int, probes: int, seed: int) -> tuple[list[Json], list[Fact]]:
    """A chat of a little over two windows and a half, which takes three handoffs."""
    padding = chats.tool_output(source)
    facts = invent(Counter(_MIX[number % len(_MIX)] for number in range(probes)), seed, padding)
    chat = chats.prose(source, round(window * 1.5))
    return chats.plant(chat, facts, seed, padding, [window // 24]), facts


@contextmanager
def _arm(name: str, stage: Stage) -> Iterator[arms.Arm]:
    if name in _PLAIN:
        yield _PLAIN[name](stage, FRAME)
    else:
        with arms.baton(stage, FRAME) as arm:
            yield arm


def measure(name: str, chat: list[Json], facts: list[Fact], model: RealModel, window: int, answer_tokens: int) -> Json:
    real = played_by(model)
    with Stage(window, nonsense if name == "floor" else real) as stage, _arm(name, stage) as arm:
        if name != "oracle":
            arm.replay(chat)
            # A question may itself cross a mark. Let that happen first, so that all are asked of the same session.
            stage.script(chats.assistant("Noted."))
            for fact in facts:
                arm.send([*chat, user(fact.question)], answer_tokens)
        replayed = [work for work in stage.work if work.purpose]
        turns = [work for work in stage.work if not work.purpose][: -len(facts)]
        stage.turn, probes = real, []
        for fact in facts:
            history = _told(fact) if name == "oracle" else chat
            answer = arm.send([*history, user(fact.question)], answer_tokens)
            prompt = stage.requests[-1].text
            if any(other.question in prompt for other in facts if other.question != fact.question):
                raise CannotMeasure(f"In the arm {name}, an earlier question was in the prompt of a later one.")
            outcome = {"right": is_right(answer, fact, facts), "delivered": fact.value in values_in(prompt, [fact])}
            probes.append(
                {"kind": fact.kind, "question": fact.question, "value": fact.value, "answer": answer} | outcome
            )
        rituals = arm.gateway.events("ritual") if isinstance(arm, arms.Baton) else []
        return {
            "handoffs": arm.handoffs,
            "probes": probes,
            "side_calls": len(replayed),
            "side_output": sum(work.output for work in replayed),
            "processed": sum(work.processed for work in replayed + turns),
            "levels": Counter(event["level"] for event in rituals),
            "capture": _capture(arm.written(), facts),
        }


def _told(fact: Fact) -> list[Json]:
    return [user(fact.statement), chats.assistant("Noted.")]


def _capture(entries: list[str], facts: list[Fact]) -> Json:
    """`other` entries hold no planted value: junk, or one of the real chat's own decisions."""
    held = [set(values_in(entry, facts)) for entry in entries]
    return {
        "recorded": sum(any(fact.value in values for values in held) for fact in facts),
        "entries": len(entries),
        "other": sum(not values for values in held),
    }
