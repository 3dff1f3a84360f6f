"""What a server's error means."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from checkpoint.model import Json, ModelError, Overflow, ToolsUnsupported
from gateway.codec import count, dig, loads
from gateway.providers import wordings
from gateway.providers.wordings import Meaning


class Unavailable(ModelError):
    """The fault lies with the server or the account, not the request: another host or model may do better."""


class NotWorthRetrying(Unavailable):
    """Asking the same host again at once would only repeat the wait, or the answer."""


class Crowded(NotWorthRetrying):
    """The cache that the server's parallel requests share is full. That says nothing about the window."""


_PASSED_HEADERS = ("retry-after", "x-should-retry", "x-request-id", "x-ratelimit-")


def passed_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The server's headers that tell a client when to try again, or what to quote to support."""
    passed = {name.lower(): value for name, value in headers.items() if name.lower().startswith(_PASSED_HEADERS)}
    return {name: value for name, value in passed.items() if value.isascii() and value.isprintable()}


def from_reply(status: int, data: bytes, headers: Mapping[str, str]) -> ModelError:
    """The error for a reply that isn't a success. A JSON body stays as it is."""
    body = loads(data)
    if isinstance(body, list) and body:  # Gemini wraps it in a list
        body = body[0]
    if not isinstance(body, dict):
        text = data.decode(errors="replace").strip()[:2000]
        body = ModelError.saying(status, "upstream_error", text or f"The model server answered {status}.").body
    return _classified(status, body, headers)


def from_event(body: Any) -> ModelError:
    """The error for a failure that is reported inside a 200."""
    if not isinstance(body, dict) or not body.get("error"):
        body = {"error": body if isinstance(body, dict) else {"message": str(body)}}
    code = dig(body, "error", "code")
    error = _classified(code if type(code) is int and 400 <= code < 600 else 502, body, {})
    if isinstance(error, Overflow) and error.status == 502:
        error.status = 400
    return error


def _classified(status: int, body: Json, headers: Mapping[str, str]) -> ModelError:
    if status not in (401, 402, 429):  # a limit on tokens a minute is worded much like one on the window
        said = wordings.read("\n".join(_without_echo(body))[:8000])
        if said.meaning is Meaning.OVERFLOW:
            overflow = Overflow(status, body, headers)
            overflow.window = count(dig(body, "error", "n_ctx")) or said.window
            overflow.prompt_tokens = count(dig(body, "error", "n_prompt_tokens")) or said.prompt
            return overflow
        if said.meaning:
            return (Crowded if said.meaning is Meaning.CROWDED else ToolsUnsupported)(status, body, headers)
    elsewhere = status >= 500 or status in (401, 402, 404, 408, 429)
    return (Unavailable if elsewhere else ModelError)(status, body, headers)


def _without_echo(body: Json) -> list[str]:
    """An error's own words. Validation errors also quote the request, which may well talk about overflows."""
    error = body.get("error", body)
    if not isinstance(error, dict):
        return [str(error)]
    words = [error.get(key) for key in ("code", "type", "message", "detail")] + [dig(error, "metadata", "raw")]
    return [word.partition("'input':")[0] for word in words if isinstance(word, str)]


def is_out_of_credit(error: ModelError) -> bool:
    marks = (dig(error.body, "error", "code"), dig(error.body, "error", "type"))
    return error.status == 402 or (error.status == 429 and "insufficient_quota" in marks)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait, from any of the three forms in use."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
        except (KeyError, ValueError):
            continue
    try:
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    except (KeyError, ValueError, OverflowError):
        return None
