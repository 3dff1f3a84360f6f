"""OpenCode, as versions 1.19 and 2.2 send their requests."""

import re
from typing import ClassVar

from checkpoint.conversation.request import text_of
from gateway.clients.generic import Client
from gateway.clients.layout import Layout
from gateway.clients.request import ClientRequest

_TITLE_PROMPTS = ("You are a title generator", "You name conversations")
_TITLE_REQUESTS = ("Generate a title for this conversation:", "Here is the first message of the conversation:\n\n<")
_SUMMARY_RETRY = ("The previous response did not fill in the required summary template.",)
_COMPACTION_PROMPT = "You are a context summarization agent"
_FLATTENED = "Here is the conversation so far:\n\n<conversation>"
_LAST_STEP = "CRITICAL - MAXIMUM STEPS REACHED"
# Each is followed by a part that holds the attached file.
_ATTACHMENTS = ("Called the Read tool with the following input:", "Reading MCP resource:")
_OWN_PART = re.compile(
    r"The plan at .+ has been approved, you can now edit files\.|What did we do so far\?\Z"
    r"|(?:Instructions from: |Attached file: |The working directory has been changed to )(?:/|[A-Za-z]:[\\/])"
)


class OpenCode(Client):
    name = "opencode"
    chat_headers = ("x-opencode-session-id", *Client.chat_headers)
    parent_headers = ("x-opencode-parent-session-id", *Client.parent_headers)
    agents: ClassVar[tuple[str, ...]] = ("opencode/",)
    own_header = "x-opencode-session-id"
    compaction = ("You MUST summarize the conversation above", "Update the existing checkpoint in the conversation")
    tells_failure: ClassVar[tuple[str, ...]] = ("shell",)  # version 1 names it `bash`, and sends no exit status
    frames_output: ClassVar[tuple[str, ...]] = ("read", "skill", "task")
    elements = ("system-update", "skill_content")
    attached = r'(?:\n\nAttached (?:file|directory): |(?:\A|\n\n)<file name="[^"\n]*">\n).*'
    synthetic = (
        "Continue if you have next steps",
        "The previous request exceeded the provider's size limit",
        "The following tool was executed by the user",
        "The following shell command was executed by the user:",
        "The server restarted while you were working.",
        "User requested that active blocking work be moved to the background.",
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
    def layout(cls, request: ClientRequest) -> Layout:
        if not request.rest:
            return Layout(request.rest)
        first, last = request.rest[0], request.rest[-1]
        if not request.has_tools:
            if request.system.startswith(_TITLE_PROMPTS) or text_of(first).startswith(_TITLE_REQUESTS):
                return Layout(request.rest, "side")
            if request.system.startswith(_COMPACTION_PROMPT) or text_of(last).startswith(_FLATTENED):
                return Layout(request.rest[:-1], "compaction", trailer=[last])
            if request.ends_with(cls.compaction + _SUMMARY_RETRY):  # version 2 flattens a chat that doesn't fit
                return Layout([], "compaction", trailer=request.rest)
        if request.ends_with(_SUMMARY_RETRY):
            return Layout(request.rest[:-2], "compaction", trailer=request.rest[-2:])
        if text_of(last).startswith(_LAST_STEP):
            return Layout(request.rest[:-1], trailer=[last])
        return super().layout(request)

    def own_parts(self, parts: list[str]) -> list[str]:
        return [
            part
            for before, part in zip(["", *parts], parts, strict=False)
            if not (part.startswith(_ATTACHMENTS) or before.startswith(_ATTACHMENTS))
        ]

    def typed_parts(self, parts: list[str]) -> list[str]:
        return [part for part in self.own_parts(parts) if not _OWN_PART.match(part)]

    def summary(self, text: str) -> str:
        """Version 2 rejects a summary that has none of its template's headings."""
        return text.replace("\n", "\n## Objective\n", 1)


class OpenCodeWithPlugin(OpenCode):
    """This header says that every command's output ends with an exit status, so a result without one is OpenCode's."""

    agents = ()
    own_header = "x-baton-exit-status"
    frames_output = (*OpenCode.frames_output, "bash", "shell")


class OpenCodeLike(OpenCode):
    """Forks of OpenCode, and OpenCode behind a proxy that drops its name: the same messages, under no known name."""

    name = Client.name
    prompts = ("You are opencode", "You are an AI agent running in OpenCode", *_TITLE_PROMPTS, _COMPACTION_PROMPT)
    tells_failure = frames_output = ()  # any client may send a session's header

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        return super().claims(request) or request.header("x-session-id", "x-session-affinity") is not None
