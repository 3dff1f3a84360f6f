"""A chat's state beyond its columns. Each owner declares its part as a dataclass, and only it changes that."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter

from checkpoint.model import Json

T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass
class Parts:
    """All parts are stored as one JSON object, so no two may have a field of the same name."""

    stored: Json = field(default_factory=dict)
    _used: dict[type, Any] = field(default_factory=dict)

    def of(self, kind: type[T]) -> T:
        if kind not in self._used:
            self._used[kind] = _adapter(kind).validate_python(self.stored) if self.stored else kind()
        part: T = self._used[kind]
        return part

    def dumps(self) -> str:
        changed = {name: value for part in list(self._used.values()) for name, value in vars(part).items()}
        return orjson.dumps(self.stored | changed).decode()
