"""Open WebUI, after its source. It asks for titles, tags and queries, and puts files' text before a question."""

import re

from checkpoint.conversation.request import text_of
from gateway.clients.generic import Client
from gateway.clients.layout import Layout
from gateway.clients.request import ClientRequest
from gateway.clients.wrappers import after_files

_SOURCES = re.compile(r"(?>.*?<source id=).*</source>(?:\s*</context>)?", re.DOTALL)


class OpenWebUI(Client):
    name = "open-webui"
    chat_headers = ("x-openwebui-chat-id", *Client.chat_headers)

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        return "x-openwebui-chat-id" in request.headers or _is_task(request)

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        return Layout(request.rest, "side" if _is_task(request) else "turn")

    def typed_parts(self, parts: list[str]) -> list[str]:
        """The template is a setting, but the elements in it are Open WebUI's own."""
        return [after_files(part[found.end() :]) if (found := _SOURCES.match(part)) else part for part in parts]


def _is_task(request: ClientRequest) -> bool:
    text = text_of(request.rest[0]) if len(request.rest) == 1 and not request.body.get("stream") else ""
    return text.startswith("### Task:\n") and "<chat_history>" in text
