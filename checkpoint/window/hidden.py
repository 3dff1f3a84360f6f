"""A reply and the hidden exchanges before it, as the model wrote them. The client saw one message for them all.

After the exchanges comes a record of the model's last message: its provider's fields alone, or, where it called
Baton's tools beside the client's, those calls with a gap (None) for each of the client's, and their results.
"""

from collections.abc import Sequence

from checkpoint.conversation.provider_fields import fields_of, without_fields
from checkpoint.conversation.request import calls_of
from checkpoint.model import Json


def with_own_fields(hidden: Sequence[Json], reply: Json) -> Json:
    """`reply` without the reasoning and signatures of earlier rounds, which a streaming client has joined to it."""
    if (position := _record_in(hidden)) is None:
        # The last round was all Baton's calls, and is in `hidden`; or the first release ran it, and kept no record.
        return without_fields(reply) if hidden and not calls_of(reply) else reply
    record = hidden[position]
    return without_fields(reply) | fields_of(record) if fields_of(reply) or calls_of(record) else reply


def with_exchanges(hidden: Sequence[Json], reply: Json) -> list[Json]:
    """Put hidden and client calls back into one message: Gemini signs only the first, and DeepSeek wants reasoning."""
    if (position := _record_in(hidden)) is None:
        return [*hidden, reply]
    if made := hidden[position].get("tool_calls"):
        theirs = iter(reply.get("tool_calls") or ())
        calls = [call or next(theirs, None) for call in made]
        reply = {**reply, "tool_calls": [*filter(None, calls), *theirs]}
    return [*hidden[:position], reply, *hidden[position + 1 :]]


def _record_in(hidden: Sequence[Json]) -> int | None:
    said = (position for position, message in enumerate(hidden) if message["role"] == "assistant")
    return next((position for position in said if _is_record(hidden[position])), None)


def _is_record(message: Json) -> bool:
    return "content" not in message or None in message.get("tool_calls", ())
