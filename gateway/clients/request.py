"""The parts of a request by which a client is known."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

from checkpoint.conversation.request import text_of
from checkpoint.model import Json

_SAFE_ID = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9_-])?")


@dataclass(frozen=True)
class ClientRequest:
    headers: Mapping[str, str]
    body: Json
    leading: list[Json]  # the system and developer messages at the start
    rest: list[Json]
    system: str  # the text of `leading`

    @classmethod
    def of(cls, headers: Mapping[str, str], body: Json) -> "ClientRequest":
        messages = body["messages"]
        leading = list(takewhile(lambda message: message.get("role") in ("system", "developer"), messages))
        return cls(headers, body, leading, messages[len(leading) :], "\n".join(map(text_of, leading)).lstrip())

    @property
    def agent(self) -> str:
        return self.headers.get("user-agent", "").lower()

    @property
    def has_tools(self) -> bool:
        return bool(self.body.get("tools"))

    def ends_with(self, openings: tuple[str, ...]) -> bool:
        """Whether the last `user` message, with at most a system message after it, has a part that begins so."""
        last = next((message for message in self.rest[:-3:-1] if message.get("role") != "system"), {})
        return last.get("role") == "user" and any(part.lstrip().startswith(openings) for part in parts_of(last))

    def header(self, *names: str) -> str | None:
        """The first of these headers that has a value."""
        return next(filter(None, (self.headers.get(name, "").strip() for name in names)), None)


def parts_of(message: Json) -> list[str]:
    """A message's texts, one for each part: clients mostly give what they add a part of its own."""
    content = message.get("content")
    if isinstance(content, list):
        return [part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str)]
    return [content] if isinstance(content, str) else []


def safe_id(given: object) -> str | None:
    """An ID that is fit for a header, a URL and a file name. Different IDs stay different."""
    if not isinstance(given, str) or not given:
        return None
    if _SAFE_ID.fullmatch(given):
        return given
    readable = "-".join(re.findall(r"[A-Za-z0-9_]+", given[:40])).lstrip("_-") or "chat"
    return f"{readable}-{hashlib.sha256(given.encode(errors='surrogatepass')).hexdigest()[:16]}"
