"""The seam to a language model: all that this package knows of the outside."""

from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Json = dict[str, Any]
Purpose = Literal["soft", "hard", "handoff", "capture", "curate", "warm"]


class Model(Protocol):
    """A model, bound to one chat. Bodies and replies are chat-completion JSON; `purpose` is None on a user's turn."""

    @property
    def name(self) -> str:
        """The name of the model that will answer. A fallback changes it."""

    @property
    def window(self) -> int:
        """Its window in tokens, as far as is known now."""

    @property
    def address(self) -> str:
        """Tells its provider from all others."""

    @property
    def is_local(self) -> bool:
        """Whether that is on this machine."""

    async def complete(self, body: Json, purpose: Purpose | None = None) -> Json:
        """Return one whole completion. Cancelling it cancels the work upstream."""

    def stream(self, body: Json, purpose: Purpose | None = None) -> AsyncGenerator[list[Json], None]:
        """Yield the chunks of each read, the usage chunk included. Closing it cancels the work upstream."""

    async def shrink(self, window: int) -> None:
        """Take note that the server seems to hold only `window` tokens. Afterwards `self.window` is corrected."""

    async def wait_idle(self, seconds: float) -> bool:
        """Wait until no user's request has reached the server for `seconds`. False: the model isn't loaded."""

    async def wait_wanted(self) -> None:
        """Wait until a user's request is on its way to the server, so that background work can give way."""


@dataclass(frozen=True)
class AbsentModel:
    """Stands in where no server can be asked, so that code alone can still write the floor."""

    name: str
    window: int
    address: str = ""
    is_local: bool = True

    async def complete(self, body: Json, purpose: Purpose | None = None) -> Json:
        raise ModelError.saying(503, "no_server", "The model server can't be reached.")

    async def stream(self, body: Json, purpose: Purpose | None = None) -> AsyncGenerator[list[Json], None]:
        yield [await self.complete(body, purpose)]

    async def shrink(self, window: int) -> None:
        return None

    async def wait_idle(self, seconds: float) -> bool:
        return False

    async def wait_wanted(self) -> None:
        return None


class ModelError(Exception):
    """The model gave no answer. `body` is in OpenAI's error shape, and is the server's own where it sent one."""

    def __init__(self, status: int, body: Json, headers: Mapping[str, str] | None = None) -> None:
        error = body.get("error")
        super().__init__(str(error.get("message", error) if isinstance(error, dict) else error or body))
        self.status = status
        self.body = body
        self.headers = dict(headers or {})

    @classmethod
    def saying(cls, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> "ModelError":
        kind = "invalid_request_error" if status < 500 else "api_error"
        return cls(status, {"error": {"message": message, "type": kind, "param": None, "code": code}}, headers)


class Overflow(ModelError):
    """The prompt didn't fit. The figures are the server's, where it gave them."""

    window: int | None = None
    prompt_tokens: int | None = None


class ToolsUnsupported(ModelError):
    """The server refuses any request with `tools` for this model."""


class Rerouted(Exception):
    """A fallback took over before anything was sent to it: meter against `Model.window` again, then repeat the call.

    The message is the line that tells the user.
    """
