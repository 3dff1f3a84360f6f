"""Chats from outside the project: stretches of a real coding chat, and MemoryCode's dialogues with its own labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.recall.sets import memorycode
from bench.rituals.chats import Label, Script, tables_of
from bench.stage.chats import read_messages
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json

_STEP, _ANSWER = 120, 300  # characters that are kept of a call or its output, and of a reply: a CPU reads slowly
_DIALOGUES = 240  # the later ones are left for checking the result
_LONGEST_DIALOGUE = 3000  # characters


def coding(path: Path) -> Iterator[Script]:
    messages = read_messages(path)
    for name, table in tables_of("coding").items():
        start, middle, end = table["lines"]
        early, late = (_exchanges(part, _ANSWER) for part in (messages[start:middle], messages[middle:end]))
        yield Script(name, early, late, [Label(**label) for label in table["decisions"]], [])


def mentored(repository: Path) -> Iterator[Script]:
    """The short dialogues with a rule that quotes a literal. Whatever else they settle has no label."""
    for number in range(1, _DIALOGUES):
        dialogue = memorycode(repository, number)
        if dialogue.rules and sum(len(text_of(message)) for message in dialogue.messages) <= _LONGEST_DIALOGUE:
            *early, late = _exchanges(dialogue.messages, None)
            yield Script(f"dialogue-{number}", early, [late], [Label([r.literal]) for r in dialogue.rules], [])


def _exchanges(messages: Sequence[Json], longest_answer: int | None) -> list[list[str]]:
    outputs = {message.get("tool_call_id"): text_of(message) for message in messages}
    exchanges: list[list[str]] = []
    for message in messages:
        if message["role"] == "user":
            exchanges.append([text_of(message), "Done."])
        elif calls := calls_of(message):
            for call in calls:
                command = f"{call['function']['name']} {call['function']['arguments']}"
                exchanges[-1][-1:-1] = [command[:_STEP], outputs[call["id"]][:_STEP]]
        elif message["role"] == "assistant":
            exchanges[-1][-1] = text_of(message)[:longest_answer]
    return exchanges
