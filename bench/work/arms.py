"""Ways to keep a chat within a window. Each gives the requests that a server would get, in their order."""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from bench.stage.coding_agent import frame
from tests.support.gateway import Gateway
from tests.support.models import NONSENSE
from tests.support.upstream import Json, Reply, Request, Upstream, message_tokens, text_of

FULL, AFTER_MASKING = 0.9, 0.6
IDLE_SECONDS = 0.5


@dataclass(frozen=True)
class Sent:
    body: Json
    purpose: str | None = None  # None for a turn of the chat
    fresh: bool = False  # the first turn after history has left the window


def _turns(chat: list[Json]) -> Iterator[tuple[list[Json], Json]]:
    """Each reply, with the messages that have come since the one before."""
    new: list[Json] = []
    for message in chat:
        if message["role"] == "assistant":
            yield new, message
            new = []
        else:
            new.append(message)


def masking(chat: list[Json], window: int) -> Iterator[Sent]:
    """At 90 %, blank the oldest tool results, then drop the oldest turns, down to 60 %."""
    fixed, kept = frame(chat), []
    base = Request(fixed, {}).tokens
    for new, reply in _turns(chat):
        kept += new
        size = base + sum(map(message_tokens, kept))
        fresh = size >= FULL * window
        for at, message in enumerate(kept[: -len(new)] if fresh else []):
            if message["role"] == "tool" and size > AFTER_MASKING * window:
                kept[at] = {**message, "content": "[old output]"}
                size -= message_tokens(message) - message_tokens(kept[at])
        while fresh and len(kept) > len(new) + 1 and (size > AFTER_MASKING * window or kept[0]["role"] == "tool"):
            size -= message_tokens(kept.pop(0))
        yield Sent({**fixed, "messages": fixed["messages"] + kept}, fresh=fresh)
        kept.append(reply)


def summary(chat: list[Json], window: int) -> Iterator[Sent]:
    """At 90 %, ask the model for a summary of the flattened chat, and go on from that and the last exchange."""
    fixed, kept = frame(chat), []
    base = Request(fixed, {}).tokens
    for new, reply in _turns(chat):
        fresh = base + sum(map(message_tokens, kept + new)) >= FULL * window
        if fresh:
            flattened = {"role": "user", "content": "\n".join(map(text_of, kept))}
            yield Sent({"messages": [flattened]}, "summary")
            kept = [{"role": "user", "content": NONSENSE}, *kept[-1:]]
        kept += new
        yield Sent({**fixed, "messages": fixed["messages"] + kept}, fresh=fresh)
        kept.append(reply)


def baton(chat: list[Json], window: int, pauses: bool = False) -> Iterator[Sent]:
    """Through the real gateway. With `pauses`, the server is left idle whenever the window is nearly full."""
    fixed, fresh, session = frame(chat), set(), 1
    history = list(fixed["messages"])
    idle = {"idle_seconds": IDLE_SECONDS if pauses else 3600}
    with (
        tempfile.TemporaryDirectory() as folder,
        Upstream(lambda request: NONSENSE, window) as upstream,
        Gateway(Path(folder), upstream.url, window, **idle) as gateway,
        httpx.Client(headers={"x-baton-chat": "work"}, timeout=300, trust_env=False) as http,
    ):
        for new, reply in _turns(chat):
            history += new
            upstream.queue(Reply(text_of(reply), reply.get("tool_calls") or (), fields=_thoughts(reply)))
            body = {**fixed, "model": "m", "max_tokens": 8192, "messages": history}
            response = http.post(f"{gateway.url}/chat/completions", json=body).raise_for_status()
            history.append(response.json()["choices"][0]["message"])
            if session < (session := int(response.headers["x-baton-session"])):
                fresh.add(upstream.turns[-1])
            if pauses and response.json()["usage"]["total_tokens"] > 0.84 * window:
                _pause(upstream)
        assert not gateway.events("failure"), gateway.events("failure")
    for refusal in upstream.rejections:
        print(f"The server refused a {refusal}", file=sys.stderr)
    for request in (request for request in upstream.requests if not request.rejected):
        yield Sent(request.body, request.purpose, request in fresh)


def _thoughts(reply: Json) -> Json:
    return {"reasoning": reply["reasoning"]} if "reasoning" in reply else {}


def _pause(upstream: Upstream) -> None:
    """Until Baton has sent the next window ahead, or has been silent for a while."""
    seen = -1
    while seen < (seen := len(upstream.requests)) and upstream.requests[-1].purpose != "warm":
        time.sleep(5 * IDLE_SECONDS)


ARMS = {
    "Baton": baton,
    "Baton, with pauses": lambda chat, window: baton(chat, window, pauses=True),
    "masking": masking,
    "summary": summary,
}
