"""A server's reply to a chat completion, read and checked."""

import re

from checkpoint.model import Json, ModelError
from gateway.codec import dig, dumps, loads
from gateway.config import Limits
from gateway.providers import faults
from gateway.providers.call import UpstreamCall
from gateway.providers.repair import StreamRepair, as_chunk, repair_completion
from gateway.providers.sse import Event, EventParser, EventTooLong

_FIRST_HALF = re.compile(rb'(?<!\\)(\\\\)*(\\ud[89ab][0-9a-f]{2})"')
_SECOND_HALF = re.compile(rb'"(\\ud[c-f][0-9a-f]{2})')


def _is_error(value: Json) -> bool:
    return bool(value.get("error")) or value.get("object") == "error"


def _not_a_completion(call: UpstreamCall) -> ModelError:
    advice = f"Check that {call.host.provider.address_setting} is its OpenAI-compatible API."
    return call.fault("upstream_not_understood", f"answered with something other than a chat completion. {advice}")


async def read_completion(call: UpstreamCall, limits: Limits) -> Json:
    """The whole reply, repaired. An empty one has no choices."""
    data = await call.read_all(limits.body_bytes)
    completion = loads(data) if data.strip() else {}
    if not isinstance(completion, dict):
        # LM Studio reports some failures as an event even where no stream was asked for.
        parser = EventParser(len(data))
        for name, text in parser.feed(call.scrubbed(data)) + parser.close():
            if name == b"error" or dig(loads(text), "error"):
                raise faults.from_event(loads(text) or text.decode(errors="replace"))
        raise _not_a_completion(call)
    if _is_error(completion):
        raise faults.from_event(loads(call.scrubbed(data)))
    if completion and not completion.keys() & {"choices", "usage", "id"}:
        raise _not_a_completion(call)
    repair_completion(completion)
    for choice in completion["choices"]:
        if choice.get("error"):  # OpenRouter
            raise faults.from_event(loads(call.scrubbed(dumps({"error": choice["error"]}))))
    return completion


class Stream:
    """The chunks of a streamed reply, one batch for each read."""

    def __init__(self, call: UpstreamCall, body: Json, limits: Limits) -> None:
        self.call = call
        self.repair = StreamRepair(body)
        self._limits = limits
        self._parser = EventParser(limits.stream_line_bytes)
        self._half = b""
        self._ended = False
        self._done = False
        self._error: ModelError | None = None

    async def begin(self) -> list[Json]:
        """Read up to the first output. An error until then is raised with nothing handed out, so it can be retried."""
        kind = self.call.response.headers.get("content-type", "")
        if "html" in kind:
            raise _not_a_completion(self.call)
        data = await self._read()
        while data.isspace() and len(data) < 4096 and (more := await self._read()):
            data += more
        if data.lstrip().startswith(b"{"):  # the server ignored `stream`, or reports an error
            self.call.unread(data)
            chunk = as_chunk(await read_completion(self.call, self._limits))
            self._ended = True
            return self.repair.mend(chunk) + self.repair.close("stop")
        held = self._take(data)
        while not (self.repair.spoke and held) and not self._ended:
            held += self._take(await self._read())
            if len(held) > 1000:  # empty chunks as keep-alives
                del held[1:-1]
        if self._error and not self.repair.spoke:
            raise self._error
        if data.strip() and not held and not self._done and "event-stream" not in kind:
            raise _not_a_completion(self.call)
        return held

    async def more(self) -> list[Json]:
        """The next batch; empty at the end. An error is raised once all before it has been handed out."""
        while not self._ended:
            if chunks := self._take(await self._read()):
                return chunks
        if self._done:
            self._done = False
            await self.call.drain()
        if self._error:
            raise self._error
        return []

    async def _read(self) -> bytes:
        try:
            return await self.call.read()
        except ModelError as error:
            if not self.repair.finished:  # llama.cpp may drop the connection right after the last chunk
                self._error = error
            return b""

    def _take(self, data: bytes) -> list[Json]:
        """The chunks in one read. An error is kept until the chunks before it have been handed out."""
        chunks: list[Json] = []
        try:
            for event in self._parser.feed(data) if data else [] if self._error else self._parser.close():
                chunks += self._chunks_of(self._rejoined(event))
                if self._ended:
                    return chunks
        except EventTooLong:
            self._error = self.call.too_long("a line", self._limits.stream_line_bytes, "stream_line_bytes")
        if not data and not self._error and self.repair.spoke and not self.repair.finished:
            self._error = self.call.cut_off("its stream ended in mid-answer")
        self._ended = not data or self._error is not None
        return chunks + self.repair.close("stop") if self._ended and self.repair.finished else chunks

    def _rejoined(self, event: Event) -> Event:
        """Servers written in JavaScript can end a chunk between the two halves of an emoji."""
        data = event.data
        if not self._half and b"\\ud" not in data:
            return event
        if self._half:
            data = _SECOND_HALF.sub(lambda match: b'"' + self._half + match[1], data, count=1)
        cut = _FIRST_HALF.search(data)
        self._half = cut[2] if cut else b""
        return Event(event.name, data[: cut.start(2)] + data[cut.end(2) :] if cut else data)

    def _chunks_of(self, event: Event) -> list[Json]:
        value = loads(event.data)
        if event.name == b"error" or (isinstance(value, dict) and _is_error(value)):
            data = self.call.scrubbed(event.data)
            self._error, self._ended = faults.from_event(loads(data) or data.decode(errors="replace")), True
        elif isinstance(value, dict):
            if not event.name or value.keys() & {"choices", "usage"}:
                return self.repair.mend(value)
        elif event.data.strip() == b"[DONE]":
            self._ended = self._done = True
            return self.repair.close("stop") if self.repair.spoke else []
        elif b"\n" in event.data:  # one `data:` line after another, without the blank line between them
            lines = (Event(event.name, line) for line in event.data.split(b"\n") if not self._ended)
            return [chunk for line in lines for chunk in self._chunks_of(line)]
        elif event.data.lstrip().startswith(b"{"):  # skipping it would silently lose part of the answer
            self._error, self._ended = self.call.cut_off("a chunk of its stream is not JSON"), True
        return []
