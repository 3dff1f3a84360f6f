"""Replies made regular. Servers number, name and finish tool calls in many ways; all else stays as it came."""

from checkpoint.model import Json
from gateway.codec import dig, objects, string
from gateway.providers.streamed_calls import StreamedCalls, as_arguments, unused_id


def tool_names(body: Json) -> set[str]:
    return {name for tool in objects(body.get("tools")) if isinstance(name := dig(tool, "function", "name"), str)}


def says_something(message: Json) -> bool:
    """Whether a message or delta holds any output: text, reasoning, a call, or a field that is new to us."""
    return any(value for key, value in message.items() if key != "role")


def repair_completion(completion: Json) -> None:
    completion["choices"] = objects(completion.get("choices"))
    for position, choice in enumerate(completion["choices"]):
        choice.setdefault("index", position)
        if not isinstance(choice.get("message"), dict):
            choice["message"] = {"role": "assistant", "content": ""}
        message = choice["message"]
        calls = objects(message.get("tool_calls"))
        if not calls:
            message.pop("tool_calls", None)
            continue
        message["tool_calls"] = calls
        ids: set[str] = set()
        for call in calls:
            call["id"] = unused_id(call.get("id"), ids)
            if isinstance(function := call.get("function"), dict):
                call["type"] = call.get("type") or "function"
                function["name"] = string(function.get("name"))
                function["arguments"] = as_arguments(function.get("arguments"))
        if choice.get("finish_reason") in (None, "", "stop"):
            choice["finish_reason"] = "tool_calls"


def as_chunk(completion: Json) -> Json:
    """A whole completion as one chunk, for a server that ignores `stream`."""
    repair_completion(completion)
    for choice in completion["choices"]:
        choice["delta"] = choice.pop("message")
        choice["finish_reason"] = choice.get("finish_reason") or "stop"
        for index, call in enumerate(choice["delta"].get("tool_calls", ())):
            call["index"] = index
    return {**completion, "object": "chat.completion.chunk"}


class StreamRepair:
    """Mends the chunks of one stream. Its tool calls come out whole, just before the chunks that end it."""

    def __init__(self, body: Json) -> None:
        self._body = body
        self._calls: dict[int, StreamedCalls] = {}
        self._finished: dict[int, bool] = {}
        self._ending: list[Json] = []  # some servers go on with calls after a `finish_reason`, so these wait
        self._last: Json = {}
        self.spoke = False  # some output has arrived
        self.chunks = 0
        self.reason: str | None = None
        self.usage: Json | None = None

    @property
    def finished(self) -> bool:
        return bool(self._finished) and all(self._finished.values())

    def mend(self, chunk: Json) -> list[Json]:
        """The chunk, unless it has to wait or held nothing but pieces of calls."""
        self.chunks += 1
        if (usage := chunk.get("usage")) and isinstance(usage, dict):
            self.usage = usage
        chunk["choices"] = objects(chunk.get("choices"))
        had_spoken, had_calls = self.spoke, False
        for choice in chunk["choices"]:
            self._last = chunk
            had_calls |= self._mend_choice(choice)
        is_finish = any(choice.get("finish_reason") for choice in chunk["choices"])
        if self._ending or (self._calls and is_finish):
            self._ending.append(chunk)
            return []
        is_spent = had_calls and not usage and not any(says_something(choice["delta"]) for choice in chunk["choices"])
        return [] if is_spent and had_spoken else [chunk]

    def close(self, reason: str) -> list[Json]:
        """The calls, and the chunks that end the stream. `reason` is for the choices that the server left open."""
        chunks = [self._chunk(index, {"tool_calls": calls.whole()}) for index, calls in self._calls.items() if calls]
        chunks += self._ending
        for index, finished in self._finished.items():
            if not finished:
                chunks.append(self._chunk(index, {}, reason))
                self._finish(chunks[-1]["choices"][0])
        self._calls, self._ending = {}, []
        return chunks

    def _mend_choice(self, choice: Json) -> bool:
        """Returns whether pieces of calls were taken out of it."""
        if type(index := choice.get("index")) is not int:
            index = choice["index"] = 0
        if type(delta := choice.get("delta")) is not dict:
            delta = choice["delta"] = {}
        self.spoke = self.spoke or says_something(delta)
        pieces = objects(delta.pop("tool_calls", None))
        if pieces and index not in self._calls:
            self._calls[index] = StreamedCalls(tool_names(self._body))
        for piece in pieces:
            self._calls[index].add(piece)
        if pieces or index not in self._finished:
            self._finished[index] = False
        if choice.get("finish_reason"):
            self._finish(choice)
        elif "finish_reason" in choice:
            choice["finish_reason"] = None
        return bool(pieces)

    def _finish(self, choice: Json) -> None:
        if self._calls.get(choice["index"]) and choice["finish_reason"] == "stop":
            choice["finish_reason"] = "tool_calls"
        self._finished[choice["index"]] = True
        self.reason = choice["finish_reason"]

    def _chunk(self, index: int, delta: Json, reason: str | None = None) -> Json:
        head: Json = {key: self._last[key] for key in ("id", "object", "created", "model") if key in self._last}
        return {**head, "choices": [{"index": index, "delta": delta, "finish_reason": reason}]}
