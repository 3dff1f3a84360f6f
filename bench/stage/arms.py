"""Clients that carry a chat past its window: through Baton, or by truncation."""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from bench.stage.chats import CannotMeasure, turns, user
from bench.stage.server import Stage
from checkpoint.conversation.request import text_of
from checkpoint.model import Json
from checkpoint.settings import Settings
from checkpoint.window import tokens
from checkpoint.window.strict import in_strict_order
from tests.support.gateway import Gateway
from tests.support.upstream import Request, message_tokens

_MARKS = Settings()
# The replies are encoded last, and the newest of them last of all.
_ENCODED = """SELECT 1 FROM search_marks
    WHERE name = 'encoded r' AND value = (SELECT max(id) FROM archive_passages WHERE category = 'r')"""
_PATIENCE = 900  # seconds


class Arm:
    """A client. `frame` is a request without a history: the system message, and tools if it has any."""

    def __init__(self, stage: Stage, frame: Json) -> None:
        self.stage, self.frame = stage, frame
        self.handoffs = 0

    def replay(self, chat: Sequence[Json], after_turn: Callable[[list[Json], Json], None] | None = None) -> None:
        for history, reply in turns(chat):
            self.stage.script(reply)
            self.send(history)
            if after_turn:
                after_turn(history, reply)

    def send(self, history: list[Json], answer_tokens: int = 0) -> str:
        """Ask for the next reply. A history that replaces the last message sent leaves no trace of that message."""
        return self._ask(self.view(history), answer_tokens)

    def view(self, history: list[Json]) -> list[Json]:
        return history

    def _body(self, messages: list[Json], answer_tokens: int = 0) -> Json:
        limit = {"max_tokens": answer_tokens} if answer_tokens else {}
        return {**self.frame, "model": self.stage.name, "messages": self.frame["messages"] + messages, **limit}

    def _tokens(self, messages: list[Json]) -> int:
        return Request(self._body(in_strict_order(messages)), {}).tokens

    def _ask(self, messages: list[Json], answer_tokens: int, purpose: str | None = None) -> str:
        body = self._body(in_strict_order(messages), answer_tokens)
        reply = self.stage.answer(Request(body, {"x-baton-purpose": purpose or None}))
        self._check(reply.error)
        return reply.text

    def _check(self, error: object) -> None:
        if self.stage.failure:
            raise self.stage.failure
        if error:
            raise CannotMeasure(f"A turn failed at a window of {self.stage.window}: {error}")

    def _newest(self, history: list[Json], limit: float) -> list[Json]:
        """The end of `history` that fits, opening with the user's message. The pending exchange is cut if need be."""
        start, room = len(history), limit - self._tokens([]) - 16
        while start and (room := room - message_tokens(history[start - 1])) >= 0:
            start -= 1
        kept = history[min(start, _pending(history)) :]
        while kept[0]["role"] == "tool":
            kept = kept[1:]
        kept = kept if kept[0]["role"] == "user" else [user("Continue."), *kept]
        most = int(limit)
        while self._tokens(kept) > limit and (most := most * 3 // 4):
            kept = [{**message, "content": tokens.head(text_of(message), most)} for message in kept]
        return kept


def _pending(history: list[Json]) -> int:
    """Where the exchange begins that still awaits its reply."""
    return max(index for index, message in enumerate(history) if message["role"] != "tool")


class Truncation(Arm):
    """Drops the oldest messages. The cut holds for some turns, so that questions share a cached prefix."""

    _start = 0

    def view(self, history: list[Json]) -> list[Json]:
        limit = _MARKS.handoff * self.stage.window
        if self._tokens(history[self._start : -1]) > limit:
            self._start = min(len(history) - len(self._newest(history[:-1], limit)), _pending(history))
        return self._newest(history[self._start :], limit + 0.05 * self.stage.window)


class Baton(Arm):
    """Resends its whole history to the real gateway."""

    def __init__(self, stage: Stage, frame: Json, gateway: Gateway, client: httpx.Client) -> None:
        super().__init__(stage, frame)
        self.gateway, self._client = gateway, client

    def send(self, history: list[Json], answer_tokens: int = 0) -> str:
        response = self._client.post(f"{self.gateway.url}/chat/completions", json=self._body(history, answer_tokens))
        self._check(response.text if response.is_error else None)
        self.handoffs = int(response.headers["x-baton-session"]) - 1
        return text_of(response.json()["choices"][0]["message"])

    def wait_for_vectors(self) -> float:
        """Let the encoder catch up with a replay that is faster than any person. Returns the seconds that it took."""
        started = time.monotonic()
        with closing(sqlite3.connect(self.gateway.project / "WORKING" / "LOGS" / "baton.db")) as db:
            while not db.execute(_ENCODED).fetchone():
                if time.monotonic() - started > _PATIENCE:
                    raise CannotMeasure(f"The encoder has not caught up. The gateway said: {self.gateway.output}")
                time.sleep(0.1)
        return time.monotonic() - started


@contextmanager
def baton(stage: Stage, frame: Json, capture: bool = False, encoder: bool = False) -> Iterator[Baton]:
    """The default settings, but for the clock: no ritual times out, and a capture starts as soon as it may."""
    settings = {"capture": capture, "idle_seconds": 0.3, "ritual_seconds": 7200, "notices": False}
    config = {"search": {"encoder": "" if encoder else "off"}}
    with (
        tempfile.TemporaryDirectory(prefix="baton-bench-") as folder,
        Gateway(Path(folder), stage.url, stage.window, process=True, config=config, **settings) as gateway,
        httpx.Client(headers={"x-baton-chat": "bench"}, timeout=None, trust_env=False) as client,
    ):
        yield Baton(stage, frame, gateway, client)
        if problems := stage.rejections + [str(event) for event in gateway.events("failure")]:
            raise CannotMeasure(f"The gateway failed during the run: {problems[0]}")
