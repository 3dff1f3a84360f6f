"""OpenCode, as version 1.19 sends its requests."""

import re

from checkpoint.conversation.request import text_of
from gateway.clients.generic import Client
from gateway.clients.layout import Layout
from gateway.clients.request import Request

_TITLE_PROMPT = "You are a title generator"
_TITLE_REQUEST = "Generate a title for this conversation:"
_COMPACTION_PROMPT = "You are a context summarization agent"
_FLATTENED = "Here is the conversation so far:\n\n<conversation>"
_LAST_STEP = "CRITICAL - MAXIMUM STEPS REACHED"
# Each is followed by a part that holds the attached file.
_ATTACHMENTS = ("Called the Read tool with the following input:", "Reading MCP resource:")
_PLAN_APPROVED = re.compile(r"The plan at .+ has been approved, you can now edit files\.")
_AFTER_COMPACTION = "What did we do so far?"


class OpenCode(Client):
    name = "opencode"
    chat_headers = ("x-opencode-session-id", *Client.chat_headers)
    parent_headers = ("x-opencode-parent-session-id", *Client.parent_headers)
    tells_failure = False
    synthetic = (
        "Continue if you have next steps",
        "The previous request exceeded the provider's size limit",
        "The following tool was executed by the user",
        "Summarize the task tool output above",
        "Use the above message and context to generate a prompt",
        "Attached media from tool result:",
        "Read tool failed to read ",
        "Failed to read MCP resource ",
        "A plan file exists at ",
        "<conversation-checkpoint>",
        _FLATTENED,
    )

    @classmethod
    def claims(cls, request: Request) -> bool:
        return request.agent.startswith("opencode/") or "x-opencode-session-id" in request.headers

    @classmethod
    def layout(cls, request: Request) -> Layout:
        if not request.rest:
            return Layout(request.rest)
        first, last = request.rest[0], request.rest[-1]
        if not request.has_tools:
            if request.system.startswith(_TITLE_PROMPT) or text_of(first).startswith(_TITLE_REQUEST):
                return Layout(request.rest, "side")
            if request.system.startswith(_COMPACTION_PROMPT) or text_of(last).startswith(_FLATTENED):
                return Layout(request.rest[:-1], "compaction", trailer=[last])
        if last.get("role") == "assistant" and text_of(last).startswith(_LAST_STEP):
            return Layout(request.rest[:-1], trailer=[last])
        return Layout(request.rest)

    def own_parts(self, parts: list[str]) -> list[str]:
        return [
            part
            for before, part in zip(["", *parts], parts, strict=False)
            if not (part.startswith(_ATTACHMENTS) or before.startswith(_ATTACHMENTS))
        ]

    def typed_parts(self, parts: list[str]) -> list[str]:
        return [part for part in self.own_parts(parts) if part != _AFTER_COMPACTION and not _PLAN_APPROVED.match(part)]


class OpenCodeLike(OpenCode):
    """Forks of OpenCode, and OpenCode behind a proxy that drops its name: the same messages, under no known name."""

    name = Client.name
    tells_failure = True  # any client may send a session's header

    @classmethod
    def claims(cls, request: Request) -> bool:
        known_prompt = request.system.startswith(("You are opencode", _TITLE_PROMPT, _COMPACTION_PROMPT))
        return known_prompt or request.header("x-session-id", "x-session-affinity") is not None
