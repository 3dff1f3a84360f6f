"""What a page is asked for, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from checkpoint.project import Project
from gateway.errors import refusal
from gateway.projects.hub import Hub
from gateway.projects.standing import Running

T = TypeVar("T")


@dataclass(frozen=True)
class PageResponse:
    template: str
    values: Mapping[str, object]
    status: int = 200


@dataclass(frozen=True)
class Redirect:
    to: str


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: Sequence[T]
    number: int  # from 1
    size: int
    total: int

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def last(self) -> int:
        return max(1, -(-self.total // self.size))


@dataclass(frozen=True)
class Visit:
    """One request to a page of one project."""

    hub: Hub
    project: Project
    base: str  # `/p/<name>`, or empty for the default project
    path: str  # below `base`
    projects: Sequence[str]  # those that this visitor may see
    limited: bool  # the visitor's key is for some projects only
    query: Mapping[str, str]
    form: Mapping[str, str] = field(default_factory=dict)

    @property
    def own_base(self) -> str:
        """The project's own address, for forms and live updates: after a restart, another may be the default."""
        return f"/p/{quote(self.project.name, safe='')}" if self.project.name in self.projects else self.base

    @cached_property
    def running(self) -> Running:
        return self.hub.running(self.project)

    def url(self, path: str, /, **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{self.own_base if '/' in path else self.base}/{path}" + (
            f"?{urlencode(given, errors='replace')}" if given else ""
        )

    def text(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str, default: int | None = None) -> int:
        value = self.text(name).strip()
        if not value and default is not None:
            return default
        if not (value.isascii() and value.isdecimal() and len(value) < 16):
            raise refusal(400, "invalid_request", f"`{name}` in the address must be a whole number, such as 1.")
        return int(value)

    def choice(self, name: str, options: Sequence[str]) -> str:
        """The option that the query asks for, else the first."""
        value = self.text(name) or options[0]
        if value not in options:
            raise refusal(
                400, "invalid_request", f"`{name}` in the address must be one of: {', '.join(dict.fromkeys(options))}."
            )
        return value

    def page(self, items: Sequence[T], size: int, default: int = 1) -> Paged[T]:
        """The page that is asked for. One past the end is the last, since lists shrink under an open tab."""
        number = max(1, min(self.number("page", default), -(-len(items) // size)))
        return Paged(items[(number - 1) * size : number * size], number, size, len(items))
