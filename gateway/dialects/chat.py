"""Chat completions: the gateway's own language, so this dialect only checks."""

import orjson

from checkpoint.model import Json, ModelError
from gateway.dialects.base import Exchange
from gateway.dialects.fields import invalid

_ROLES = frozenset({"system", "developer", "user", "assistant", "tool", "function"})
_CONTENT = (str, list, type(None))
_FIELDS: dict[str, tuple[type, str]] = {
    "stream": (bool, "true or false"),
    "stream_options": (dict, "an object"),
    "response_format": (dict, "an object"),
    "tools": (list, "a list"),
    "n": (int, "a whole number"),
    "max_tokens": (int, "a whole number"),
    "max_completion_tokens": (int, "a whole number"),
}


def _invalid(field: str, fix: str) -> ModelError:
    return invalid(field, f"is missing or wrong: it must be {fix}.", "invalid_request")


class ChatExchange(Exchange):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        if not isinstance(request.get("model"), str) or not request["model"]:
            raise _invalid("model", "the name of a model; GET /v1/models lists them")
        messages = request.get("messages")
        if not isinstance(messages, list) or not messages:
            raise _invalid("messages", 'a list of at least one message, such as {"role": "user", "content": "Hello"}')
        for position, message in enumerate(messages):
            if not isinstance(message, dict) or not isinstance(role := message.get("role"), str) or role not in _ROLES:
                raise _invalid(f"messages[{position}].role", f"one of {', '.join(sorted(_ROLES))}")
            if not isinstance(message.get("content"), _CONTENT):
                raise _invalid(f"messages[{position}].content", "a string or a list of parts")
        for field, (kind, fix) in _FIELDS.items():
            if request.get(field) is not None and not isinstance(request[field], kind):
                raise _invalid(field, fix)
        if not all(isinstance(tool, dict) for tool in request.get("tools") or ()):
            raise _invalid("tools", "a list of objects")
        self.body = request

    def whole(self, completion: Json) -> Json:
        return completion

    def events(self, chunks: list[Json]) -> bytes:
        return b"data: %b\n\n" % b"\n\ndata: ".join(map(orjson.dumps, chunks)) if chunks else b""

    def end(self) -> bytes:
        return b"data: [DONE]\n\n"

    def fail(self, error: ModelError) -> bytes:
        return self.events([error.body]) + self.end()
