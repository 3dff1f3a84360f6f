"""What the gateway asks of an API dialect: translate to chat completions, and back."""

from abc import ABC, abstractmethod

from checkpoint.model import Json, ModelError


class Exchange(ABC):
    """One request and its reply. The constructor validates, and raises `refusal(...)`."""

    body: Json  # the request as a chat completion
    omitted: list[str]  # names of what could not be carried over; reported in `x-baton-omitted`
    stores = False  # `whole` and `end` write to disk

    def __init__(self, request: Json) -> None:
        self.request = request
        self.omitted = []

    @abstractmethod
    def whole(self, completion: Json) -> Json:
        """The reply to a request that isn't streamed."""

    @abstractmethod
    def events(self, chunks: list[Json]) -> bytes:
        """The stream's bytes for some more chat-completion chunks; the first call opens the stream."""

    @abstractmethod
    def end(self) -> bytes:
        """The bytes that close a stream."""

    @abstractmethod
    def fail(self, error: ModelError) -> bytes:
        """The bytes that close a stream with an error."""

    def keep_alive(self) -> bytes:
        """Bytes that keep a waiting client from timing out, at any point of the stream."""
        return b": keep-alive\n\n"

    @staticmethod
    def error(error: ModelError) -> Json:
        """The body of an error response."""
        return error.body
