"""The one place where streamed tool calls are put together. Servers number, name and split them in many ways."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from string import ascii_letters, digits

from checkpoint.conversation.provider_fields import merged
from checkpoint.model import Json
from gateway.codec import dumps, loads, string


@dataclass
class _PartialCall:
    given_id: str
    type: str = "function"
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)  # fields that are new to us, such as a thought signature
    function_extra: Json = field(default_factory=dict)
    is_named: bool = False  # its name can't grow any more

    def is_complete(self) -> bool:
        last = next((piece.rstrip() for piece in reversed(self.arguments) if piece.strip()), "")
        return last.endswith("}") and loads("".join(self.arguments)) is not None


class StreamedCalls:
    """The tool calls of one choice."""

    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self._calls: list[_PartialCall] = []
        self._by_index: dict[int, _PartialCall] = {}

    def add(self, delta: Json) -> None:
        function = delta["function"] if isinstance(delta.get("function"), dict) else {}
        name, arguments = string(function.get("name")), as_arguments(function.get("arguments"))
        extra = {k: v for k, v in delta.items() if k not in ("index", "id", "type", "function")}
        function_extra = {k: v for k, v in function.items() if k not in ("name", "arguments")}
        if not (name or arguments or extra or function_extra or delta.get("id")):
            return
        call = self._find(delta.get("index"), string(delta.get("id")), name, arguments)
        call.arguments.append(arguments)
        call.extra, call.function_extra = merged(call.extra, extra), merged(call.function_extra, function_extra)
        if not call.is_named:
            call.name = name if self._restates(call.name, name) else call.name + name
            call.type = string(delta.get("type")) or call.type
            call.is_named = self._is_named(call)

    def whole(self) -> list[Json]:
        calls = []
        taken: set[str] = set()
        for index, call in enumerate(self._calls):
            function = {"name": call.name, "arguments": "".join(call.arguments), **call.function_extra}
            identity = {"index": index, "id": unused_id(call.given_id, taken), "type": call.type}
            calls.append({**identity, "function": function, **call.extra})
        return calls

    def __bool__(self) -> bool:
        return bool(self._calls)

    def _find(self, index: object, given_id: str, name: str, arguments: str) -> _PartialCall:
        latest = self._calls[-1] if self._calls else None
        call = self._by_index.get(index) if isinstance(index, int) else latest
        if call is not None and given_id and given_id != call.given_id:
            call = next((known for known in self._calls if known.given_id == given_id), call)
        if call is None or (name and self._starts_another(call, given_id, name, arguments)):
            call = _PartialCall(given_id)
            self._calls.append(call)
        call.given_id = call.given_id or given_id
        if isinstance(index, int):
            self._by_index[index] = call
        return call

    def _starts_another(self, call: _PartialCall, given_id: str, name: str, arguments: str) -> bool:
        if given_id and call.given_id and given_id != call.given_id:
            return True
        if not call.is_named and self._begins_a_tool(call.name + name):
            return False
        if call.is_complete():
            return bool(arguments) or not given_id or name != call.name
        return name != call.name and call.name in self._tools and name in self._tools and call.is_named

    def _restates(self, so_far: str, name: str) -> bool:
        """Some servers repeat the name, or all of it so far, in each delta."""
        return name.startswith(so_far) and not self._begins_a_tool(so_far + name)

    def _begins_a_tool(self, name: str) -> bool:
        return any(tool.startswith(name) for tool in self._tools)

    def _is_named(self, call: _PartialCall) -> bool:
        may_grow = not call.name or any(tool != call.name and tool.startswith(call.name) for tool in self._tools)
        if call.name in self._tools:
            return not may_grow or any(call.arguments)
        return not may_grow and any(call.arguments)


def as_arguments(value: object) -> str:
    """Arguments are JSON in a string, though some servers send the object itself."""
    return string(value) if value is None or isinstance(value, str) else dumps(value).decode()


def unused_id(given: object, taken: set[str]) -> str:
    """`given`, or else nine letters or digits: the one form that Mistral's templates accept."""
    if not (isinstance(given, str) and given and given not in taken):
        given = "".join(secrets.choice(ascii_letters + digits) for _ in range(9))
    taken.add(given)
    return given
