"""Messages in the form that the strictest chat templates take. One that a server refuses would end its chat."""

import orjson

from checkpoint.conversation.message import appended, prepended
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json

# Mistral's template wants the assistant's word between a tool's result and a user message.
BRIDGE: Json = {"role": "assistant", "content": "I will read the next message before I go on."}


def one_system_message(preamble: list[Json], brief: str) -> list[Json]:
    system = [message for message in preamble if message.get("role") in ("system", "developer")]
    rest = [message for message in preamble if message.get("role") not in ("system", "developer")]
    if len(system) > 1:
        system = [{"content": _joined(system)}]
    if brief:
        system = [appended(system[0], brief) if system else {"content": brief}]
    return [{**message, "role": "system"} for message in system] + rest


def in_strict_order(messages: list[Json]) -> list[Json]:
    """Qwen's template rejects a late system message, and Gemma's two user messages in a row: join it to a neighbour."""
    ordered: list[Json] = []
    waiting: list[Json] = []  # late system messages that follow a reply
    for message in messages:
        before = ordered[-1]["role"] if ordered else None
        if message["role"] in ("system", "developer"):
            if before in ("user", "tool"):
                ordered[-1] = appended(ordered[-1], text_of(message))
            else:
                waiting.append(message)
            continue
        if message["role"] == "user":
            ordered += [BRIDGE] if before == "tool" else []
            message = prepended(message, _joined(waiting)) if waiting else message
        elif waiting:
            ordered.append({"role": "user", "content": _joined(waiting)})
        ordered.append(message)
        waiting = []
    return [*ordered, {"role": "user", "content": _joined(waiting)}] if waiting else ordered


def _joined(messages: list[Json]) -> str:
    return "\n\n".join(map(text_of, messages))


def is_text(message: Json) -> bool:
    """Whether it has no image or file, which a tool's result can't hold."""
    content = message.get("content")
    return not isinstance(content, list) or all(isinstance(part, dict) and "text" in part for part in content)


def with_resendable_calls(message: Json) -> Json:
    calls = calls_of(message)
    mended = [resendable(call) for call in calls]
    return message if mended == calls else {**message, "tool_calls": mended}


def resendable(call: Json) -> Json:
    """A call as it can go back upstream: llama.cpp rejects a history with arguments that aren't a JSON object."""
    arguments = call["function"].get("arguments")
    try:
        if isinstance(arguments, dict) or isinstance(orjson.loads(arguments), dict):
            return call
    except orjson.JSONDecodeError:
        pass
    return {**call, "function": {**call["function"], "arguments": "{}"}}
