"""JSON as the dialects write it: named stream events, and the arguments of a call."""

from checkpoint.model import Json
from gateway.codec import dumps, parse_object


def event(kind: str, **fields: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), dumps({"type": kind, **fields}))


def parse_arguments(text: str) -> Json | None:
    """A call's arguments, or None if they are not a whole JSON object."""
    return parse_object(text.strip() or "{}")


def broken_arguments(text: str) -> Json:
    """Stands in where an object is required. It fits no tool's schema, so the client has the model try again."""
    return {"invalid_json": text}
