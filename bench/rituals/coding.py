"""Stretches of the real coding chat, shortened."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.rituals.chats import Label, Script, tables_of
from bench.stage.chats import read_messages
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json

_STEP, _ANSWER = 120, 300  # characters that are kept of a call or its output, and of a reply: a CPU reads slowly


def coding(path: Path) -> Iterator[Script]:
    messages = read_messages(path)
    for name, table in tables_of("coding").items():
        start, middle, end = table["lines"]
        early, late = (_exchanges(part) for part in (messages[start:middle], messages[middle:end]))
        yield Script(name, early, late, [Label(**label) for label in table["decisions"]], [])


def _exchanges(messages: Sequence[Json]) -> list[list[str]]:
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
            exchanges[-1][-1] = text_of(message)[:_ANSWER]
    return exchanges
