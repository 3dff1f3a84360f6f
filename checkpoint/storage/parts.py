"""A chat's state beyond its columns. Each owner declares its part as a dataclass, and only it changes that."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
_names: dict[type, str] = {}


def part(name: str) -> Callable[[type[T]], type[T]]:
    """Store a dataclass under `name`, so that it can be moved or renamed. Without this, its import path is used."""

    def register(kind: type[T]) -> type[T]:
        if name in _names.values():
            raise TypeError(f"Two parts of a chat's state are named {name!r}. Give {kind.__name__} another name.")
        _names[kind] = name
        return kind

    return register


class Parts:
    """One JSON object with a member for each part. A part that can't be read starts anew, and `damaged` says so."""

    def __init__(self, stored: str = "{}") -> None:
        self._used: dict[type, Any] = {}
        try:
            self._stored: dict[str, Any] = _adapter(dict).validate_json(stored)
            self.damaged = False
        except ValidationError:
            self._stored, self.damaged = {}, True

    def of(self, kind: type[T]) -> T:
        if kind not in self._used:
            self._used[kind] = self._read(kind)
        found: T = self._used[kind]
        return found

    def read_all(self) -> None:
        """Read every named part now, so that damage shows before a turn relies on one."""
        for kind, name in list(_names.items()):
            if name in self._stored:
                self.of(kind)

    def dumps(self) -> str:
        used = {_name_of(kind): value for kind, value in list(self._used.items())}
        return orjson.dumps(self._stored | used).decode()

    def _read(self, kind: type) -> Any:
        if (name := _name_of(kind)) in self._stored:
            try:
                return _adapter(kind).validate_python(self._stored[name])
            except ValidationError:
                self.damaged = True
        return kind()


def _name_of(kind: type) -> str:
    return _names.get(kind) or f"{kind.__module__}.{kind.__qualname__}"
