"""Reading a request's body within the limits, and answering in JSON."""

import json
from collections.abc import Mapping

import orjson
from starlette.requests import Request
from starlette.responses import Response

from checkpoint.model import Json
from gateway.codec import deeper_than, dumps, loads
from gateway.config import Limits
from gateway.errors import refusal

DEEPEST = 240  # orjson writes no more than 254 levels, and the gateway adds a few
_READ_DEPTH = 1024  # the most that it reads
_VALUES_PER_MESSAGE = 20  # no real request has more
# From this many bytes on, the depth is checked while reading. Without that, the benchmark's long chat waits a fifth
# longer for its first token, and misses its target.
_LONG = 200_000
_FEW_VALUES = 1 << 20


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps(value), status, headers, "application/json")


async def read_body(request: Request, limits: Limits) -> bytes:
    declared = request.headers.get("content-length", "")
    parts, size = [], int(declared[:18]) if declared.isdecimal() else 0
    if size <= limits.body_bytes:
        size = 0
        async for part in request.stream():
            parts.append(part)
            if (size := size + len(part)) > limits.body_bytes:
                break
    if size > limits.body_bytes:
        message = f"The request is larger than {limits.body_bytes:,} bytes. Send less, or raise `[limits] body_bytes`."
        raise refusal(413, "request_too_large", message, {"connection": "close"})
    if request.headers.get("content-encoding", "").strip().lower() not in ("", "identity"):
        raise refusal(415, "unsupported_encoding", "A compressed request can't be read. Turn that off in the client.")
    return b"".join(parts)


def parse_body(data: bytes, limits: Limits) -> Json:
    # Parsed, `{},` takes twenty times its size, so values are counted first. Commas in strings count too.
    most = max(_FEW_VALUES, _VALUES_PER_MESSAGE * limits.messages)
    if len(data) > most and data.count(b",") + data.count(b"[") + data.count(b"{") > most:
        raise refusal(
            413, "request_too_large", "The request holds too many values. Send less, or raise `[limits] messages`."
        )
    deepest = min(limits.json_depth, DEEPEST)
    if len(data) > _LONG and (plain := _plain_object(data, deepest)) is not None:
        return plain
    value = loads(data)
    if not isinstance(value, dict):
        raise refusal(400, "invalid_json", f"{_why_not_an_object(data)} Send one JSON object, in UTF-8.")
    if deeper_than(value, deepest):
        message = f"The request's JSON is nested deeper than {deepest} levels (`[limits] json_depth`). Flatten it."
        raise refusal(400, "json_too_deep", message)
    return value


def _plain_object(data: bytes, levels: int) -> Json | None:
    """None unless `data` is a faultless object of at most `levels`. Put into enough lists, orjson checks that too."""
    around = _READ_DEPTH - levels
    try:
        value = orjson.loads(b"".join((b"[" * around, data, b"]" * around)))
        for _ in range(around):
            value = value[0] if type(value) is list and len(value) == 1 else None
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def _why_not_an_object(data: bytes) -> str:
    if not data.strip():
        return "The request has no body."
    if b"\0" in data[:4]:
        return "The request is no JSON in UTF-8; it may be UTF-16."
    try:
        json.loads(data.decode("utf-8-sig", "replace"))
    except json.JSONDecodeError as error:
        return f"The request is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
    except RecursionError:
        return "The request's JSON is nested too deep (`[limits] json_depth`)."
    except ValueError as error:
        return f"The request is not valid JSON: {error}."
    return "The request is not a JSON object."
