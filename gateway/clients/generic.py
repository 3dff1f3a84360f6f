"""What is read the same way from every client. Each known client overrides what it does differently."""

import re
from typing import ClassVar
from urllib.parse import unquote

from aams.records import Touch
from checkpoint.conversation.request import Conversation, Reader, calls_of
from checkpoint.conversation.step import Step
from checkpoint.model import Json
from gateway.clients.layout import Layout
from gateway.clients.request import Request, parts_of, safe_id
from gateway.clients.touches import is_absolute, touches_of, under

SUMMARY = "<baton-summary"
_FOLDER = re.compile(r"^[ \t-]*(?:Primary |Current )?[Ww]orking [Dd]irectory: *(.+)", re.MULTILINE)


class Client(Reader):
    chat_headers: ClassVar[tuple[str, ...]] = (
        "x-session-id",
        "x-session-affinity",
        "session-id",
        "session_id",
        "x-conversation-id",
    )
    parent_headers: ClassVar[tuple[str, ...]] = ("x-parent-session-id",)
    wrappers: ClassVar[tuple[str, ...]] = ("system-reminder",)  # tags around text that the client adds
    synthetic: ClassVar[tuple[str, ...]] = ()  # how the parts begin that the client writes whole

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder

    @classmethod
    def claims(cls, request: Request) -> bool:
        return True

    @classmethod
    def read(cls, request: Request) -> Conversation:
        layout = cls.layout(request)
        preamble = [*request.leading, *layout.fixed]
        messages = [*preamble, *layout.history, *layout.trailer]
        named = unquote(request.header("x-baton-folder") or "") or cls.announced(request, layout) or ""
        folder = named if is_absolute(named) and named.isprintable() else None
        chat = safe_id(request.header("x-baton-chat") or cls.chat(request))
        parent = safe_id(request.header("x-baton-parent") or cls.parent(request))
        return Conversation(
            body=request.body if layout.history is request.rest else request.body | {"messages": messages},
            preamble=preamble,
            history=layout.history,
            trailer=list(layout.trailer),
            reader=cls(folder),
            kind=layout.kind,
            chat=chat,
            parent=parent if parent != chat else None,
            folder=folder,
        )

    @classmethod
    def layout(cls, request: Request) -> Layout:
        return Layout(request.rest)

    @classmethod
    def chat(cls, request: Request) -> str | None:
        return request.header(*cls.chat_headers)

    @classmethod
    def parent(cls, request: Request) -> str | None:
        return request.header(*cls.parent_headers)

    @classmethod
    def announced(cls, request: Request, layout: Layout) -> str | None:
        """The working directory, from text that the client wrote."""
        return folder_in(request.system)

    def words(self, message: Json) -> str:
        parts = self.typed_parts(parts_of(message))
        if any(SUMMARY in part for part in parts):
            return ""
        bare = (without(self.wrappers, part) for part in parts)
        return "\n".join(part for part in bare if part.strip() and not part.lstrip().startswith(self.synthetic))

    def typed_parts(self, parts: list[str]) -> list[str]:
        """The parts that may be the person's, for clients whose additions are known by their place."""
        return parts

    def steps(self, message: Json) -> list[Step]:
        return [Step({}, "files", tuple(self.touches(message)))]

    def touches(self, message: Json) -> list[Touch]:
        found = (touch for call in calls_of(message) for touch in touches_of(call["function"]))
        return list(dict.fromkeys(Touch(under(self.folder, touch.path), touch.action) for touch in found))


def folder_in(prompt: str) -> str | None:
    """The first mention counts: a project's own instructions come later in a prompt."""
    found = _FOLDER.search(prompt)
    return found[1].strip() if found else None


def without(tags: tuple[str, ...], text: str) -> str:
    """Cut out the elements that begin a line. One named inside a sentence, or left open, is the person's text."""
    for tag in tags:
        if f"</{tag}>" not in text:
            continue
        opening = re.compile(rf"^[ \t]*<{tag}(?: [^<>\n]*)?>", re.MULTILINE)
        kept, position = [], 0
        while (start := opening.search(text, position)) and (end := text.find(f"</{tag}>", start.end())) >= 0:
            kept.append(text[position : start.start()])
            position = end + len(f"</{tag}>")
        if kept:
            text = "".join([*kept, text[position:]]).strip()
    return text


def enclosed(tag: str, text: str) -> str:
    """Put a summary in the element that a client looks for, which nothing in the text may close early."""
    return f"<{tag}>\n{text.replace(f'</{tag}>', f'< /{tag}>')}\n</{tag}>"
