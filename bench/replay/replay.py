"""One replay, and what it showed."""

import gzip
import json
import statistics
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import httpx

from tests.support.gateway import Gateway
from tests.support.models import filler
from tests.support.story import in_order
from tests.support.upstream import Json, Model, Reply, Request, Upstream, message_tokens, text_of

SYSTEM_SHARE = 2 / 7  # of the fixed prompt, as in OpenCode's; the rest is tool schemas
LEAST_PROGRESS = 0.5  # a brief may take a third of the room; handoffs that come much sooner than that are a loop


@dataclass(frozen=True)
class Result:
    window: int
    fixed: int
    turns: int
    unanswered: int  # the client didn't get the recorded reply
    refused: list[str]  # by the server: overflows and malformed prompts
    sessions: int
    rituals_in_order: bool
    cache_breaks: int  # turns within a session whose prompt did not extend the one before
    shortest_session: int  # in turns
    median_session: float
    fullest_start: float  # the highest fill at which a session after a handoff began
    fullest: float
    back_to_back: int  # the most sessions in a row that lasted a single turn
    least_progress: float  # the new chat text that any ended session took in, as a share of the room below HANDOFF
    meter_error: float  # the median, against the server's count
    failures: list[str]

    @property
    def ok(self) -> bool:
        faults = self.unanswered or self.refused or self.cache_breaks or self.failures
        return not faults and self.rituals_in_order and self.least_progress >= LEAST_PROGRESS


def read_chat(path: Path) -> list[Json]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def fixed_prompt(chat: list[Json], tokens: int) -> tuple[Json, list[Json]]:
    """A system message and schemas for the chat's tools, of about that many tokens together."""
    names = sorted({call["function"]["name"] for message in chat for call in message.get("tool_calls") or []})
    each = int(tokens * (1 - SYSTEM_SHARE)) // max(1, len(names))
    functions = [{"name": n, "description": filler(each - 45, n), "parameters": {"type": "object"}} for n in names]
    system = {"role": "system", "content": filler(tokens - each * len(names), "system")}
    return system, [{"type": "function", "function": function} for function in functions]


def replay(chat: list[Json], window: int, fixed: int, model: Model) -> Result:
    """Send the messages before each of the assistant's, and have the server answer with that message."""
    system, tools = fixed_prompt(chat, fixed)
    body = {"model": "m", "max_tokens": 8192, **({"tools": tools} if tools else {})}
    history, turns, unanswered = [system], [], 0
    opened: dict[int, range] = {}  # the messages that were new on each session's first turn
    answered = 1
    with (
        tempfile.TemporaryDirectory() as folder,
        Upstream(model, window) as upstream,
        Gateway(Path(folder), upstream.url, window) as gateway,
        httpx.Client(headers={"x-baton-chat": "replay"}, timeout=120, trust_env=False) as http,
    ):
        for message in chat:
            if message["role"] == "assistant":
                recorded = Reply(text_of(message), message.get("tool_calls") or ())
                upstream.model = lambda request, recorded=recorded: model(request) if request.purpose else recorded
                response = http.post(f"{gateway.url}/chat/completions", json={**body, "messages": history})
                if response.is_success:
                    message = response.json()["choices"][0]["message"]  # with any notice, as a client keeps it
                    session, fill = int(response.headers["x-baton-session"]), float(response.headers["x-baton-fill"])
                    turns.append((session, fill, upstream.turns[-1]))
                    opened.setdefault(session, range(answered, len(history)))
                answered = len(history) + 1
                same = recorded.text in text_of(message) and list(recorded.calls) == (message.get("tool_calls") or [])
                unanswered += not (response.is_success and same)
            history.append(message)
        rituals, failures = gateway.rituals(), [f"{e['what']}: {e['cause']}" for e in gateway.events("failure")]

    sessions: dict[int, list[Request]] = {}
    for session, _, request in turns:
        sessions.setdefault(session, []).append(request)
    lengths = [len(requests) for requests in sessions.values()]
    ended = lengths[:-1] or lengths
    fixed = Request({"messages": [system], "tools": tools}, {}).tokens
    taken_in = [sum(map(message_tokens, history[a.start : b.stop])) for a, b in pairwise(opened.values())]
    return Result(
        window=window,
        fixed=fixed,
        turns=len(turns),
        unanswered=unanswered,
        refused=upstream.rejections,
        sessions=max(sessions),
        rituals_in_order=rituals == in_order(max(sessions))[: max(len(rituals), 3 * (max(sessions) - 1))],
        cache_breaks=sum(not b.extends(a) for each in sessions.values() for a, b in pairwise(each)),
        shortest_session=min(ended),
        median_session=statistics.median(ended),
        fullest_start=max((each[0].tokens / window for n, each in sessions.items() if n > 1), default=0),
        fullest=max(request.tokens for *_, request in turns) / window,
        back_to_back=max(map(len, "".join("x" if length == 1 else " " for length in ended).split()), default=0),
        least_progress=min(taken_in, default=window) / (0.9 * window - fixed),
        meter_error=statistics.median(abs(fill * window / request.tokens - 1) for _, fill, request in turns),
        failures=failures,
    )
