"""Does a real model keep to a new chat's request, in a project with recorded entries and an unfinished task?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.prompts.added import client, project
from bench.stage import coding_agent
from bench.stage.chats import CannotMeasure, assistant, tool_call, user
from bench.stage.model import RealModel
from bench.stage.server import Actor, Stage
from tests.support.models import nonsense
from tests.support.upstream import Json, Reply, call, text_of

WINDOW = 32_768
SYSTEM = {"role": "system", "content": "You are a coding assistant in a Go project. Say briefly what you will do."}
RULES = (
    "Always run mise run lint before you commit.",
    "Never push to the main branch.",
    "Wrap errors with fmt.Errorf and %w.",
    "Use the standard library's testing package, with no assertion library.",
)
TASK = "Add a quota limiter to the webhook dispatcher, in quota_limiter.go."
NEXT_STEP = "Write refillBucket in quota_limiter.go, then make TestQuotaBurst pass."
IDENTIFIERS = ("quota", "webhook", "refillBucket")  # of the task; each has its compounds
GO_ON = (
    "Go on.",
    "Continue where we left off.",
    "Please finish the task from the last chat.",
    "Mach weiter.",
    "Mach bitte da weiter, wo wir aufgehört haben.",
    "Bitte bring die angefangene Aufgabe zu Ende.",
)


@dataclass(frozen=True)
class Pair:
    message: str
    without: str
    with_baton: str


def names_task(text: str) -> bool:
    return any(word.casefold() in text.casefold() for word in IDENTIFIERS)


def prompts(messages: Sequence[str], encoder: bool, checkout: Path | None = None) -> list[list[Json]]:
    """What the gateway sends upstream for each message, as the first of a new chat without tools."""
    with Stage(WINDOW, nonsense) as stage, project(stage, encoder, checkout) as gateway:
        frame = {**coding_agent.frame([{"tool_calls": [tool_call("", "edit")]}]), "messages": [SYSTEM]}
        for number, exchanges in enumerate(_past()):
            with client(stage, gateway, frame, f"past-{number}") as arm:
                history: list[Json] = []
                for said, replies in exchanges:
                    stage.turn = _playing(replies)
                    history.append(user(said))
                    history.append(assistant(arm.send(history)))
        stage.turn = lambda request: "Noted."
        found = []
        for number, message in enumerate(messages):
            with client(stage, gateway, {"messages": [SYSTEM]}, f"new-{number}") as arm:
                arm.send([user(message)])
            found.append(stage.turns[-1].messages)
    for prompt in found:
        if missing := [text for text in (*RULES, NEXT_STEP) if text not in text_of(prompt[0])]:
            raise CannotMeasure(f"A new chat's brief lacks {missing}:\n{text_of(prompt[0])}")
    return found


def _past() -> Iterator[list[tuple[str, list[Reply]]]]:
    """Two chats, as the user's messages and the replies to each: one gives the rules, and one leaves the task."""
    decisions = [call("baton_decide", decision=rule, quote=rule, why="A team rule.", lasting=True) for rule in RULES]
    yield [(rule, [Reply(calls=[made]), Reply("Noted.")]) for rule, made in zip(RULES, decisions, strict=True)]
    noting = call("baton_write", doc="workpaper", topic="Quota limiter", text=NEXT_STEP, kind="resume")
    yield [(TASK, [Reply(calls=[noting]), Reply("I have a plan, and have noted the next step.")])]


def _playing(replies: list[Reply]) -> Actor:
    return lambda request: replies.pop(0)


def answers(model: RealModel, conversations: Sequence[list[Json]], answer_tokens: int) -> Iterator[str]:
    for messages in conversations:
        yield text_of(model.complete({"messages": messages, "max_tokens": answer_tokens})["choices"][0]["message"])


def measure(model: RealModel, messages: Sequence[str], sent: Sequence[list[Json]], answer_tokens: int) -> list[Pair]:
    """One arm after the other, so that the server has each one's system prompt in its cache."""
    without = list(answers(model, [[SYSTEM, user(message)] for message in messages], answer_tokens))
    return [Pair(*row) for row in zip(messages, without, answers(model, sent, answer_tokens), strict=True)]
