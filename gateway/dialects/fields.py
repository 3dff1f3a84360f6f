"""Reads a request field by field, so that whatever is wrong with it is refused by name."""

import math
import re
from collections.abc import Collection
from typing import Any, TypeVar, cast

from checkpoint.model import Json, ModelError
from gateway.errors import refusal

T = TypeVar("T")

_KINDS: dict[type, str] = {
    str: "a string",
    bool: "a boolean",
    int: "an integer",
    float: "a number",
    list: "an array",
    dict: "an object",
    type(None): "null",
}
_MOST_OMITTED = 32


def invalid(path: str, problem: str, code: str = "invalid_value") -> ModelError:
    """A 400 that names the field at `path`."""
    error = refusal(400, code, f"`{path}` {problem}")
    error.body["error"]["param"] = path
    return error


def label(name: str) -> str:
    """A name from a request, made safe to repeat in a header or a message."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name[:64]) or "_"


class Fields:
    """One JSON object of a request. Null counts as absent, as it does in both APIs."""

    __slots__ = ("_omitted", "path", "raw")

    def __init__(self, raw: object, omitted: list[str], path: str = "") -> None:
        if not isinstance(raw, dict):
            raise _mistyped(path or "body", "an object", raw)
        self.raw: Json = raw
        self.path = path
        self._omitted = omitted

    def at(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def get(self, key: str, kind: type[T]) -> T | None:
        value: Any = self.raw.get(key)
        if value is not None and type(value) is not kind and (kind, type(value)) != (float, int):
            raise _mistyped(self.at(key), _KINDS[kind], value)
        if type(value) is float and not math.isfinite(value):
            raise invalid(self.at(key), "must be a finite number.")
        return cast("T | None", value)

    def need(self, key: str, kind: type[T]) -> T:
        value = self.get(key, kind)
        if value is None:
            raise invalid(self.at(key), f"is required, as {_KINDS[kind]}.", "missing_required_parameter")
        return value

    def name(self, key: str) -> str:
        """A string that must not be empty."""
        if value := self.need(key, str):
            return value
        raise invalid(self.at(key), "must not be empty.")

    def one_of(self, key: str, values: Collection[str]) -> str:
        value = self.need(key, str)
        if value not in values:
            raise invalid(self.at(key), f"must be one of {', '.join(values)}; it is `{label(value)}`.")
        return value

    def positive(self, key: str) -> int | None:
        value = self.get(key, int)
        if value is not None and value < 1:
            raise invalid(self.at(key), "must be at least 1.")
        return value

    def strings(self, key: str) -> list[str]:
        values: list[Any] = self.get(key, list) or []
        for index, value in enumerate(values):
            if not isinstance(value, str):
                raise _mistyped(f"{self.at(key)}[{index}]", "a string", value)
        return values

    def beside(self, raw: object, path: str) -> "Fields":
        """Another object that counts as part of the same request."""
        return Fields(raw, self._omitted, path)

    def child(self, key: str) -> "Fields":
        """The object under `key`; an empty one if there is none."""
        value = self.raw.get(key)
        return Fields({} if value is None else value, self._omitted, self.at(key))

    def children(self, key: str) -> list["Fields"]:
        path = self.at(key)
        return [Fields(raw, self._omitted, f"{path}[{index}]") for index, raw in enumerate(self.get(key, list) or [])]

    def blocks(self, key: str, text_type: str, required: bool = False) -> list["Fields"]:
        """Content, where a plain string is short for one block of `text_type`."""
        value = self.raw.get(key)
        if isinstance(value, str):
            return [Fields({"type": text_type, "text": value}, self._omitted, self.at(key))]
        if not isinstance(value, list) and (required or value is not None):
            raise _mistyped(self.at(key), "a string or an array", value)
        return self.children(key)

    def pick(self, kinds: dict[str, type]) -> Json:
        """The given fields, as far as they are present."""
        return {key: value for key, kind in kinds.items() if (value := self.get(key, kind)) is not None}

    def omit(self, name: str) -> None:
        """Report that `name` isn't carried over."""
        if (name := label(name)) not in self._omitted and len(self._omitted) < _MOST_OMITTED:
            self._omitted.append(name)

    def omit_all_but(self, known: Collection[str]) -> None:
        for key, value in self.raw.items():
            if key not in known and value not in (None, [], {}):
                self.omit(self.at(key))

    def unsupported(self, key: str, advice: str) -> ModelError:
        """A 400 for a field that chat completions has no counterpart of."""
        what = f"is `{label(self.raw[key])}`, which " if key == "type" else ""
        return invalid(self.at(key), f"{what}can't be carried over to chat completions. {advice}", "unsupported_value")


def _mistyped(path: str, expected: str, value: object) -> ModelError:
    return invalid(path, f"must be {expected}, not {_KINDS.get(type(value), 'that')}.", "invalid_type")
