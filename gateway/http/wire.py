"""Reading a request's body within the limits, and answering in JSON."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import TypeVar

import orjson
from starlette.requests import Request
from starlette.responses import Response

from checkpoint.model import Json
from gateway.codec import deeper_than, dumps, loads
from gateway.config import Limits
from gateway.errors import refusal

T = TypeVar("T")
LARGE_BODY = 1 << 20  # bytes
DEEPEST = 240  # orjson writes no more than 254 levels, and the gateway adds a few
_READ_DEPTH = 1024  # the most that it reads
_LONG = 100_000  # bytes
_VALUES_PER_MESSAGE = 20  # no real request has more
_FEW_VALUES = 1 << 20


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(dumps(value), status, headers, "application/json")


async def read_body(request: Request, limits: Limits) -> bytearray:
    declared = request.headers.get("content-length", "")
    body, size = bytearray(), int(declared[:18]) if declared.isdecimal() else 0
    if size <= limits.body_bytes:
        async for part in request.stream():
            body += part  # grows in place, where joining the parts would hold it twice
            if (size := len(body)) > limits.body_bytes:
                break
    if size > limits.body_bytes:
        message = f"The request is larger than {limits.body_bytes:,} bytes. Send less, or raise `[limits] body_bytes`."
        raise refusal(413, "request_too_large", message, {"connection": "close"})
    if request.headers.get("content-encoding", "").strip().lower() not in ("", "identity"):
        raise refusal(415, "unsupported_encoding", "A compressed request can't be read. Turn that off in the client.")
    return body


async def unobtrusively(size: int, work: Callable[[], T]) -> T:
    """Work on a body of `size` bytes: at once, or in a thread if it would hold up other chats."""
    return await asyncio.to_thread(work) if size > LARGE_BODY else work()


def parse_body(data: bytes | bytearray, limits: Limits) -> Json:
    # Parsed, `{},` takes twenty times its size, so values are counted first. Commas in strings count too.
    most = max(_FEW_VALUES, _VALUES_PER_MESSAGE * limits.messages)
    if len(data) > most and data.count(b",") + data.count(b"[") + data.count(b"{") > most:
        raise refusal(
            413, "request_too_large", "The request holds too many values. Send less, or raise `[limits] messages`."
        )
    deepest = min(limits.json_depth, DEEPEST)
    if _LONG < len(data) <= LARGE_BODY and (plain := _plain_object(data, deepest)) is not None:
        return plain
    value = loads(data)
    if not isinstance(value, dict):
        raise refusal(400, "invalid_json", f"{_why_not_an_object(data)} Send one JSON object, in UTF-8.")
    if deeper_than(value, deepest):
        message = f"The request's JSON is nested deeper than {deepest} levels (`[limits] json_depth`). Flatten it."
        raise refusal(400, "json_too_deep", message)
    return value


def _plain_object(data: bytes | bytearray, levels: int) -> Json | None:
    """None unless `data` is a faultless object of at most `levels`. Put into enough lists, orjson checks that too.

    Walking a long chat for its depth would be a tenth of the time that the gateway adds to it.
    """
    around = _READ_DEPTH - levels
    try:
        value = orjson.loads(b"".join((b"[" * around, data, b"]" * around)))
    except ValueError:
        return None
    for _ in range(around):
        value = value[0] if type(value) is list and len(value) == 1 else None
    return value if isinstance(value, dict) else None


def _why_not_an_object(data: bytes | bytearray) -> str:
    if not data or data.isspace():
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
