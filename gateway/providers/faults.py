"""What a server's error means. These patterns read servers' fixed messages, never a chat."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from checkpoint.model import Json, ModelError, Overflow, ToolsUnsupported
from gateway.codec import count, dig, dumps, loads


class Unavailable(ModelError):
    """The fault lies with the server or the account, not the request: another host or model may do better."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context_length_exceeded|exceed_context_size_error|maximum context length",  # OpenAI, llama.cpp, vLLM, OpenRouter
    r"(exceed\w*|(larger|longer|greater) than) (the |this |its )?[\w' ]{0,30}(context|model) (size|length|window)",
    r"context (size|length|window|limit) (has been |was |is )?(exceeded|is only)",
    r"context (the )?overflow|reached context length|n_keep.{0,20}>= ?n_ctx",  # LM Studio
    r"prompt (is )?too long|exceeds? context limit|input token count.{0,20} exceeds the maximum",  # Anthropic, Gemini
)
_N = r"(\d[\d,]{1,12})"
_WINDOW = _any_of(
    rf"n_ctx\W{{1,5}}{_N}",
    rf"context (?:length|size|window)(?: is| of)?(?: only)? \(?{_N}",
    rf"maximum model length (?:of |is )?\(?{_N}",
    rf"> {_N} maximum",
    rf"tokens allowed \({_N}",
)
_PROMPT = _any_of(
    rf"n_prompt_tokens\W{{1,5}}{_N}",
    rf"(?:resulted in|request \(|input \(|prompt \(length |too long: |token count \(|keep the first|n_keep\W) ?\(?{_N}",
    rf"(?<![\d,])(?<!at least ){_N} (?:in the messages|input tokens|of text input)",  # vLLM's "at least" is no count
)
_NO_TOOLS = _any_of(
    r"does not support tools",  # Ollama
    r"requires --jinja",  # llama.cpp
    r"requires --enable-auto-tool-choice",  # vLLM
    r"no endpoints found that support tool use",  # OpenRouter
)
_PASSED_HEADERS = ("retry-after", "x-should-retry", "x-request-id", "x-ratelimit-")


def passed_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of a server's headers that tell a client when to try again, or what to quote to support."""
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
    if status not in (401, 402, 403, 429):
        text = dumps(_without_echo(body)).decode()[:8000]
        if _OVERFLOW.search(text):
            overflow = Overflow(status, body, headers)
            overflow.window = count(dig(body, "error", "n_ctx")) or _figure(_WINDOW, text)
            overflow.prompt_tokens = count(dig(body, "error", "n_prompt_tokens")) or _figure(_PROMPT, text)
            return overflow
        if _NO_TOOLS.search(text):
            return ToolsUnsupported(status, body, headers)
    elsewhere = status >= 500 or status in (401, 402, 404, 408, 429)
    return (Unavailable if elsewhere else ModelError)(status, body, headers)


def _without_echo(body: Json) -> list[Any]:
    """An error's own words. Validation errors also quote the request, which may well talk about overflows."""
    error = body.get("error", body)
    if not isinstance(error, dict):
        return [error]
    words = [error.get(key) for key in ("code", "type", "message", "detail")] + [dig(error, "metadata", "raw")]
    return [word.partition("'input':")[0] for word in words if isinstance(word, str)]


def _figure(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return count(int(match[match.lastindex or 0].replace(",", ""))) if match else None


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
