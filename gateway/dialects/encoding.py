"""JSON as the dialects write it: named stream events, and the arguments of a call."""

import orjson

from checkpoint.model import Json
from gateway.providers.codec import dumps


def event(kind: str, **fields: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), dumps({"type": kind, **fields}))


def parse_arguments(text: str) -> Json | None:
    """A call's arguments, or None if they are not a whole JSON object."""
    try:
        value = orjson.loads(text.strip() or "{}")
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None


def broken_arguments(text: str) -> Json:
    """Stands in where an object is required. It fits no tool's schema, so the client has the model try again."""
    return {"invalid_json": text}
