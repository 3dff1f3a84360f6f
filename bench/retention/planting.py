"""Planting facts in a coding chat."""

import random
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from bench.retention.facts import Fact
from bench.stage.chats import assistant, tool_call, user
from bench.stage.prefix_cache import size
from checkpoint.conversation.request import text_of
from checkpoint.model import Json
from checkpoint.window import tokens


def plant(
    chat: Sequence[Json], facts: Sequence[Fact], seed: int, padding: str, paste_sizes: Sequence[int]
) -> list[Json]:
    """Spread `facts` evenly over the chat's tokens, each in an exchange of its own before a message of the person.

    Pastes and tool results are cut from `padding`, at one of `paste_sizes` tokens.
    """
    chance = random.Random(seed)
    offsets = [0, *accumulate(size([message]) for message in chat)]
    slots = [i for i, m in enumerate(chat) if i == 0 or (m["role"] == "user" and chat[i - 1]["role"] != "user")]
    placed: list[tuple[float, list[Json]]] = []
    for number, fact in enumerate(facts):
        place = (number + 0.5) / len(facts)
        if fact.earlier:
            placed.append((place * chance.random(), [user(fact.earlier), assistant("Noted.")]))
        start = padding.find("\n", chance.randrange(len(padding) * 3 // 4)) + 1
        lines = tokens.head(padding[start:], chance.choice(paste_sizes)).splitlines()
        lines.insert(round(len(lines) * chance.uniform(0.3, 0.7)), fact.statement)
        placed.append((place, _exchange(fact, number, "\n".join(lines))))

    before: dict[int, list[Json]] = {}
    starts = [offsets[slot] for slot in slots]
    for place, exchange in sorted(placed, key=lambda pair: pair[0]):
        before.setdefault(slots[bisect_right(starts, place * offsets[-1]) - 1], []).extend(exchange)
    return [message for index, real in enumerate(chat) for message in (*before.get(index, ()), real)]


def _exchange(fact: Fact, number: int, buried: str) -> list[Json]:
    match fact.kind:
        case "assistant":
            return [user("Pick the next open setting yourself."), assistant(fact.statement)]
        case "paste":
            return [user(f"Here is what I have locally:\n\n{buried}"), assistant("Thanks, I have read it.")]
        case "tool":
            call = tool_call(f"plant{number:04}", "read", path=f"notes/part-{number}.txt")
            return [
                user("Have a look at the next part of the notes."),
                {**assistant("Reading it."), "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call["id"], "content": buried},
                assistant("I have read it."),
            ]
        case _:
            return [user(fact.statement), assistant("Verstanden." if fact.kind == "german" else "Noted.")]


def tool_output(chat: Sequence[Json]) -> str:
    return "\n".join(text_of(message) for message in chat if message["role"] == "tool")
