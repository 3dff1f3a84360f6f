"""The server that every arm talks to: it plays the chat's script, passes on the rest, and counts the work."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.stage.model import RealModel
from bench.stage.prefix_cache import PrefixCache
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from tests.support.upstream import Reply, Request, Upstream

Actor = Callable[[Request], Reply | str]


@dataclass(frozen=True)
class Work:
    """One request, as a server with a prefix cache would process it."""

    purpose: str | None
    prompt: int
    uncached: int
    output: int
    idle: bool  # nobody was waiting for it

    @property
    def processed(self) -> int:
        return self.uncached + self.output


class Stage(Upstream):
    """`side` answers what has a purpose: rituals, summaries and reminders. `turn` answers the user's turns."""

    def __init__(self, window: int, side: Actor) -> None:
        super().__init__(self._act, window)
        self.side = side
        self.turn: Actor = lambda request: "Noted."
        self.idle = False
        self.work: list[Work] = []
        self.failure: Exception | None = None  # the gateway would hide it behind the floor
        self._cache = PrefixCache()

    def script(self, message: Json) -> None:
        self.turn = lambda request: Reply(text_of(message), calls_of(message))

    def _act(self, request: Request) -> Reply:
        try:
            reply = (self.side if request.purpose else self.turn)(request)
        except Exception as error:
            self.failure = error
            return Reply(status=400, error={"error": {"message": str(error)}})
        reply = Reply(reply) if isinstance(reply, str) else reply
        counts = self._cache.process(request.body, {"content": reply.text, "tool_calls": list(reply.calls)})
        self.work.append(Work(request.purpose, *counts, self.idle))
        return reply


def played_by(model: RealModel) -> Actor:
    def act(request: Request) -> Reply:
        choice = model.complete(request.body)["choices"][0]
        return Reply(text_of(choice["message"]), calls_of(choice["message"]), finish=choice.get("finish_reason"))

    return act
