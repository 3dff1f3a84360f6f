"""From a screen to HTML. Every value that a template prints is stripped of secrets and escaped here."""

import hashlib
import re
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from aams.secrets import redact
from aams.text.plain import printable, shorten
from checkpoint.entries import checks
from gateway.dashboard.references import References
from gateway.dashboard.visit import PageResponse, Visit
from gateway.projects.standing import needing_you

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class StaticFile:
    content: bytes
    media_type: str
    url: str


@cache
def static_files() -> dict[str, StaticFile]:
    files = {}
    for path in (_HERE / "static").iterdir():
        if path.suffix in _MEDIA_TYPES:
            content = path.read_bytes()
            url = f"/static/{path.name}?v={hashlib.sha256(content).hexdigest()[:10]}"
            files[path.name] = StaticFile(content, _MEDIA_TYPES[path.suffix], url)
    return files


def render(visit: Visit | None, screen: PageResponse) -> str:
    """`visit` is None for an error that came before a project was found."""

    def url(path: str, /, **query: object) -> Markup:
        return escape(visit.url(path, **query) if visit else "/")

    references = visit and References(visit)

    def linked(text: object, chat: str = "") -> Markup:
        return references.linked(shown(str(text)), chat) if references else escape(shown(str(text)))

    waiting = needing = 0
    if visit:
        with suppress(sqlite3.Error):  # the page that says what is wrong needs the navigation too
            waiting = len(visit.project.memory.pending()) + len(checks.waiting(visit.project.entries))
            needing = needing_you(visit.project, visit.running)
    template = _environment().get_template(f"{screen.template}.html")
    return template.render(screen.values, visit=visit, url=url, linked=linked, waiting=waiting, needing=needing)


def shown(text: str) -> str:
    """Text as it may be seen. Do this before cutting a text: half a secret is no longer recognised."""
    return redact(printable(text.encode(errors="replace").decode()))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["static"] = lambda name: escape(static_files()[name].url)
    environment.filters.update(
        short=lambda text, limit: shorten(shown(text), limit),
        figure=lambda number: f"{number:,}",
        counted=lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
        percent=lambda share: f"{share:.0%}",
        along=lambda share: Markup(f"{100 * min(1, max(0, share)):.2f}%"),
        moment=_moment,
        prose=_prose,
    )
    return environment


def _finalize(value: object) -> object:
    if isinstance(value, Markup | int | float):
        return value
    return "" if value is None else shown(str(value))


def _moment(when: str) -> Markup:
    """In UTC; the script puts it into the reader's own time."""
    try:
        moment = datetime.fromisoformat(when)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return escape(shown(when))
    return Markup(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}">{moment:%Y-%m-%d %H:%M} UTC</time>')


def _prose(message: str) -> Markup:
    """One of Baton's own messages, with its `commands` set as code."""
    pieces = re.split(r"`([^`\n]+)`", shown(message))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(pieces))
