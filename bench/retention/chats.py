"""The coding chat: reading it, and planting facts in it."""

import gzip
import json
import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from bench.retention.facts import Fact
from bench.retention.prefix_cache import size
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.window import tokens


class CannotMeasure(Exception):
    """The benchmark can't go on. The message names the cause and the fix."""


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}


def tool_call(call_id: str, name: str, **arguments: object) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def read_messages(path: Path) -> list[Json]:
    """OpenAI chat messages, one a line, gzipped or not, without the system prompt."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            messages = [json.loads(line) for line in lines if line.strip()]
        return [message for message in messages if message["role"] not in ("system", "developer")]
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise CannotMeasure(f"Can't read {path} ({error}). Pass a file with one OpenAI chat message a line.") from error


def load(path: Path) -> list[Json]:
    chat = _finished(read_messages(path))
    if not any(message["role"] == "tool" for message in chat):
        raise CannotMeasure(f"{path} has no tool results followed by an answer. Pass a coding agent's chat.")
    return chat


def _finished(messages: Sequence[Json]) -> list[Json]:
    """A chat that can be replayed: one reply to each request, and a plain answer at the end."""
    chat: list[Json] = []
    for message in messages:
        if chat and chat[-1]["role"] == message["role"] == "assistant":
            message = {**message, "content": f"{text_of(chat.pop())}\n\n{text_of(message)}".strip()}
        chat.append(message)
    while chat and (chat[-1]["role"] != "assistant" or calls_of(chat[-1])):
        chat.pop()
    return chat


def prose(chat: Sequence[Json], budget: int) -> list[Json]:
    """The first `budget` tokens of the person's messages and the final answer to each, without the tool loops."""
    kept: list[Json] = []
    asked: list[str] = []
    for message in chat:
        if message["role"] == "user":
            asked.append(text_of(message))
        elif message["role"] == "assistant" and asked and not calls_of(message):
            exchange = [user("\n".join(asked)), assistant(text_of(message))]
            asked = []
            if size(kept + exchange) <= budget:
                kept += exchange
    return kept


def turns(chat: Sequence[Json]) -> Iterator[tuple[list[Json], Json]]:
    """Each request's history, with the reply that it got."""
    for index, message in enumerate(chat):
        if message["role"] == "assistant":
            yield list(chat[:index]), message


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
