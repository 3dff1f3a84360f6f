"""Replies made regular. Servers number, name and finish tool calls in many ways; all else stays as it came."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from string import ascii_letters, digits

from checkpoint.conversation.provider_fields import merged
from checkpoint.model import Json
from gateway.codec import dig, dumps, loads, objects, string


def new_call_id() -> str:
    """Nine letters or digits: the one form that Mistral's templates accept."""
    return "".join(secrets.choice(ascii_letters + digits) for _ in range(9))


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
            call["id"] = _unused(call.get("id"), ids)
            if isinstance(function := call.get("function"), dict):
                call["type"] = call.get("type") or "function"
                function["name"] = string(function.get("name"))
                function["arguments"] = _arguments(function.get("arguments"))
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


@dataclass
class _Call:
    index: int
    given_id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)  # fields that are new to us, such as a thought signature
    function_extra: Json = field(default_factory=dict)
    opened: bool = False

    def is_complete(self) -> bool:
        last = next((piece.rstrip() for piece in reversed(self.arguments) if piece.strip()), "")
        return last.endswith("}") and loads("".join(self.arguments)) is not None


class _Calls:
    """The tool calls of one choice. A call's first delta is held back until its name is whole."""

    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._ids: set[str] = set()

    def feed(self, delta: Json) -> list[Json]:
        function = delta["function"] if isinstance(delta.get("function"), dict) else {}
        name, arguments = string(function.get("name")), _arguments(function.get("arguments"))
        extra = {k: v for k, v in delta.items() if k not in ("index", "id", "type", "function")}
        function_extra = {k: v for k, v in function.items() if k not in ("name", "arguments")}
        if not (name or arguments or extra or function_extra or delta.get("id")):
            return []
        call = self._find(delta.get("index"), string(delta.get("id")), name, arguments)
        call.arguments.append(arguments)
        if call.opened:
            return [{"index": call.index, "function": {"arguments": arguments, **function_extra}, **extra}]
        call.name = name if self._restates(call.name, name) else call.name + name
        call.extra, call.function_extra = merged(call.extra, extra), merged(call.function_extra, function_extra)
        if delta.get("type"):
            call.extra["type"] = delta["type"]
        return self.flush(call.index + 1) if self._is_named(call) else []

    def flush(self, count: int | None = None) -> list[Json]:
        """Open the first `count` calls, so that they start in order."""
        deltas = []
        for call in self._calls[:count]:
            if not call.opened:
                call.opened = True
                function = {"name": call.name, "arguments": "".join(call.arguments), **call.function_extra}
                identity = {"index": call.index, "id": _unused(call.given_id, self._ids), "type": "function"}
                deltas.append({**identity, "function": function, **call.extra})
        return deltas

    def __bool__(self) -> bool:
        return bool(self._calls)

    def _find(self, index: object, given_id: str, name: str, arguments: str) -> _Call:
        latest = self._calls[-1] if self._calls else None
        call = self._by_index.get(index) if isinstance(index, int) else latest
        if call is not None and given_id and given_id != call.given_id:
            call = next((known for known in self._calls if known.given_id == given_id), call)
        if call is None or (name and self._starts_another(call, given_id, name, arguments)):
            call = _Call(len(self._calls), given_id)
            self._calls.append(call)
        call.given_id = call.given_id or given_id
        if isinstance(index, int):
            self._by_index[index] = call
        return call

    def _starts_another(self, call: _Call, given_id: str, name: str, arguments: str) -> bool:
        if given_id and call.given_id and given_id != call.given_id:
            return True
        if not call.opened and self._begins_a_tool(call.name + name):
            return False
        if call.is_complete():
            return bool(arguments) or not given_id or name != call.name
        return name != call.name and call.name in self._tools and name in self._tools and call.opened

    def _restates(self, so_far: str, name: str) -> bool:
        """Some servers repeat the name, or all of it so far, in each delta."""
        return name.startswith(so_far) and not self._begins_a_tool(so_far + name)

    def _begins_a_tool(self, name: str) -> bool:
        return any(tool.startswith(name) for tool in self._tools)

    def _is_named(self, call: _Call) -> bool:
        may_grow = not call.name or any(tool != call.name and tool.startswith(call.name) for tool in self._tools)
        if call.name in self._tools:
            return not may_grow or any(call.arguments)
        return not may_grow and any(call.arguments)


class StreamRepair:
    """Mends the chunks of one stream in place."""

    def __init__(self, body: Json) -> None:
        self._body = body
        self._calls: dict[int, _Calls] = {}
        self._finished: dict[int, bool] = {}
        self._last: Json = {}
        self.spoke = False  # some output has arrived
        self.reason: str | None = None
        self.usage: Json | None = None

    @property
    def finished(self) -> bool:
        return bool(self._finished) and all(self._finished.values())

    def mend(self, chunk: Json) -> None:
        if (usage := chunk.get("usage")) and isinstance(usage, dict):
            self.usage = usage
        chunk["choices"] = objects(chunk.get("choices"))
        for choice in chunk["choices"]:
            self._last = chunk
            if type(index := choice.get("index")) is not int:
                index = choice["index"] = 0
            if type(delta := choice.get("delta")) is not dict:
                delta = choice["delta"] = {}
            self.spoke = self.spoke or says_something(delta)
            self._finished.setdefault(index, False)
            if "tool_calls" in delta:
                self._mend_calls(index, delta)
            if choice.get("finish_reason") is not None:
                self._finish(index, choice)

    def close(self, reason: str) -> list[Json]:
        """Chunks that finish the choices that the server left open."""
        head: Json = {key: self._last[key] for key in ("id", "object", "created", "model") if key in self._last}
        chunks: list[Json] = []
        for index, finished in self._finished.items():
            if not finished:
                choice: Json = {"index": index, "delta": {}, "finish_reason": reason}
                self._finish(index, choice)
                chunks.append({**head, "choices": [choice]})
        return chunks

    def _mend_calls(self, index: int, delta: Json) -> None:
        given = objects(delta.pop("tool_calls"))
        if given and index not in self._calls:
            self._calls[index] = _Calls(tool_names(self._body))
        if mended := [out for part in given for out in self._calls[index].feed(part)]:
            delta["tool_calls"] = mended
        if given:
            self._finished[index] = False

    def _finish(self, index: int, choice: Json) -> None:
        if not choice["finish_reason"]:
            choice["finish_reason"] = None
            return
        if calls := self._calls.get(index):
            if held := calls.flush():
                choice["delta"].setdefault("tool_calls", []).extend(held)
            if choice["finish_reason"] == "stop":
                choice["finish_reason"] = "tool_calls"
        self._finished[index] = True
        self.reason = choice["finish_reason"]


def _arguments(value: object) -> str:
    """Arguments are JSON in a string, though some servers send the object itself."""
    return string(value) if value is None or isinstance(value, str) else dumps(value).decode()


def _unused(given: object, taken: set[str]) -> str:
    call_id = given if isinstance(given, str) and given and given not in taken else new_call_id()
    taken.add(call_id)
    return call_id
