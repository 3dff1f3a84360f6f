"""One chat through a real gateway. Its ordinary turns are scripted, and the real model does the rituals."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from aams.documents import Documents
from aams.records import Decision
from aams.tree import Tree
from bench.rituals.chats import Script
from bench.stage.chats import CannotMeasure
from bench.stage.model import RealModel
from checkpoint.model import Json
from checkpoint.tools.answer import ModelAnswer, usage_of
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.upstream import Reply, Request, Upstream, call

WINDOW = 16_384
_SYSTEM = "You are a coding assistant."
_SETTINGS: Json = {"capture": False, "recall": False, "ritual_seconds": 3600}


class Slot(RealModel):
    """Passes every field on, and keeps to one of llama.cpp's slots, so that chats side by side have a cache each."""

    number = 0

    def send(self, body: Json) -> Json:
        return super().send({**body, "id_slot": self.number})

    def _request(self, body: Json) -> Json:
        return {**body, "model": self.name}


@dataclass
class Played:
    script: Script
    ledger: list[Decision] = field(default_factory=list)
    rituals: list[Json] = field(default_factory=list)  # their log events
    answers: list[tuple[str, ModelAnswer]] = field(default_factory=list)  # each with its purpose
    shared: list[tuple[int, int]] = field(default_factory=list)  # tokens of the turn before a call, and of those cached


class _Relay:
    """The server reads the turn before a ritual, as it would have in order to answer it."""

    def __init__(self, model: Slot, played: Played) -> None:
        self.model, self.played = model, played
        self.unread: Json | None = None
        self.turn = 0  # tokens
        self.failure: CannotMeasure | None = None

    def answer(self, request: Request) -> Reply:
        try:
            if self.unread:
                self.turn = usage_of(self.model.complete({**self.unread, "max_tokens": 1}), "prompt_tokens")
                self.unread = None
            completion = self.model.complete(request.body)
        except CannotMeasure as failure:
            self.failure = failure
            return Reply(status=403, error={"error": {"message": str(failure)}})
        answer = ModelAnswer.of(completion)
        self.played.answers.append((str(request.purpose), answer))
        if answer.cached_tokens is not None:
            self.played.shared.append((self.turn, min(self.turn, answer.cached_tokens)))
        return Reply(extra=completion)


def play(script: Script, model: Slot, tools: bool) -> Played:
    played = Played(script)
    relay = _Relay(model, played)
    with (
        tempfile.TemporaryDirectory() as folder,
        Upstream(relay.answer, WINDOW) as server,
        Gateway(Path(folder), server.url, WINDOW, config={"memory": {"curate": False}}, **_SETTINGS) as gateway,
    ):
        chat = Chat(
            gateway, id=script.name, system=_SYSTEM, tools={"bash": ["command"]} if tools else False, temperature=0
        )
        for exchanges, order in ((script.early, "checkpoint"), (script.late, "handoff")):
            for exchange in exchanges:
                _exchange(chat, server, exchange)
            relay.unread = server.turns[-1].body
            url = f"{gateway.root}/api/chats/{chat.id}/{order}"
            httpx.post(url, json={}, timeout=None, trust_env=False).raise_for_status()
            if relay.failure:
                raise relay.failure
        played.rituals = gateway.events("ritual")
        played.ledger = list(Documents(Tree(Path(folder))).decisions())
    return played


def _exchange(chat: Chat, server: Upstream, exchange: list[str]) -> None:
    said, *steps, answer = exchange
    for number, command in enumerate(steps[::2], len(chat.history)):
        server.queue(Reply(calls=[{**call("bash", command=command), "id": f"call{number:05}"}]))
    outputs = iter(steps[1::2])
    chat.run = lambda _: next(outputs)
    server.queue(Reply(answer))
    chat.say(said)
