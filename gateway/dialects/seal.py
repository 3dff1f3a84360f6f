"""A provider's own fields, packed into the one opaque string that a client of these APIs sends back unread."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from checkpoint.conversation.provider_fields import REASONING, fields_of, fields_of_call, merged, with_prose
from checkpoint.model import Json
from gateway.codec import deeper_than, dumps, loads, object_in

_MARK = b"baton"
_DEEPEST = 32


@dataclass(frozen=True)
class Seal:
    fields: Json = field(default_factory=dict)  # of the message, less the reasoning, which travels in the clear
    calls: dict[str, Json] = field(default_factory=dict)  # by their IDs
    names: tuple[str, ...] = REASONING[:1]  # under which the reasoning came

    def with_delta(self, delta: Json) -> "Seal":
        given = {name: value for name, value in fields_of(delta).items() if value not in ("", [], {})}
        names = tuple(name for name in REASONING if isinstance(given.get(name), str))
        rest = {name: value for name, value in given.items() if name not in names}
        return Seal(merged(self.fields, rest), self.calls, names or self.names)

    def with_call(self, call_id: str, part: Json) -> "Seal":
        if not (given := fields_of_call(part)):
            return self
        return replace(self, calls=self.calls | {call_id: merged(self.calls.get(call_id, {}), given)})

    def put_back(self, message: Json) -> None:
        """Complete a message that was rebuilt from a client's blocks."""
        if reasoning := message.pop(REASONING[0], None):
            message |= dict.fromkeys(self.names, reasoning)
        message |= self.fields
        for call in message.get("tool_calls", ()):
            call |= merged(call, self.calls.get(call["id"], {}))

    def packed(self) -> str:
        return base64.b64encode(_MARK + (b"" if self == Seal() else dumps(vars(self)))).decode()

    @classmethod
    def read(cls, text: str) -> "Seal | None":
        """Decode a seal. None if it is empty or another's signature, as in a chat that began at Anthropic or OpenAI."""
        try:
            data = base64.b64decode(text, validate=True)
        except ValueError:
            return None
        value = loads(data[len(_MARK) :]) if data.startswith(_MARK) else None
        if not isinstance(value, dict) or deeper_than(value, _DEEPEST):
            return None
        calls = {call_id: object_in(call) for call_id, call in object_in(value.get("calls")).items()}
        calls = {i: fields_of_call(c | {"function": object_in(c.get("function"))}) for i, c in calls.items()}
        names = tuple(name for name in REASONING if isinstance(value.get("names"), list) and name in value["names"])
        return cls(fields_of(object_in(value.get("fields"))), calls, names or REASONING[:1])


def within_seals(change: Callable[[str], str]) -> Callable[[str], str]:
    """`change`, which now also reaches the words inside a seal."""

    def changed(text: str) -> str:
        if (seal := Seal.read(text)) is None:
            return change(text)
        return replace(seal, fields=with_prose(seal.fields, change), calls=with_prose(seal.calls, change)).packed()

    return changed
