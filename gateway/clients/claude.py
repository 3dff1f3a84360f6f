"""Claude Code, as version 2.1 sends its requests."""

import re

from checkpoint.conversation.request import text_of
from checkpoint.model import Json
from gateway.clients.generic import Client, enclosed, folder_in
from gateway.clients.layout import Layout, before_instruction, lift, opening_length
from gateway.clients.request import ClientRequest
from gateway.codec import object_in

_COMPACTION = ("CRITICAL: Respond with TEXT ONLY", "Your task is to create a detailed summary")
_CONTINUED = "This session is being continued from a previous conversation"
_SIDE = (
    "[SUGGESTION MODE",
    "The user stepped away and is coming back",
    "<system-reminder>This is a side question",
    "You are now acting as the memory extraction subagent",
)
_FIXED_REMINDERS = tuple(
    f"<system-reminder>\n{opening}"
    for opening in ("Codebase and user instructions", "As you answer the user's questions", "Attribution for git")
)
# A late system message mixes these with passing states, such as plan mode, which must not outlive their window.
_ENVIRONMENT = "# Environment"
_FIXED_PARAGRAPHS = (
    _ENVIRONMENT,
    "The following deferred tools",
    "The following skills",
    "Available agent types",
    "Today's date is",
)
_PARAGRAPH = re.compile(r"\n\n(?!- )")  # a list belongs to the line that introduces it
_KEPT_BY_COMPACTION = 32  # the context is sent again after the messages that a compaction keeps
_EXPANDED_COMMAND = "<command-message>"  # the next part is the command's text; built-in ones begin with their name


class ClaudeCode(Client):
    name = "claude"
    agents = ("claude-cli/",)
    own_header = "x-claude-code-session-id"
    synthetic = ("Continue from where you left off.", "Tool loaded.")
    tells_failure = ("Bash", "PowerShell", "Read", "Write", "Edit", "Agent", "Task")

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        told = request.header("x-claude-code-request-class")  # sent with CLAUDE_CODE_GATEWAY_HINT_HEADERS=1
        if told == "compaction" or request.ends_with(_COMPACTION):
            messages, trailer = before_instruction(request.rest, _COMPACTION)
            return _lifted(messages)._replace(kind="compaction", trailer=trailer)
        layout = _lifted(request.rest)
        bare = not (told or request.has_tools or cls.announced(request, layout))  # a title, a quota probe
        return Layout(request.rest, "side") if told == "auxiliary" or bare or request.ends_with(_SIDE) else layout

    @classmethod
    def chat(cls, request: ClientRequest) -> str | None:
        return _agent(request, "x-claude-code-agent-id") or super().chat(request)

    @classmethod
    def parent(cls, request: ClientRequest) -> str | None:
        is_subagent = request.header("x-claude-code-agent-id")
        return _agent(request, "x-claude-code-parent-agent-id") if is_subagent else None

    @classmethod
    def announced(cls, request: ClientRequest, layout: Layout) -> str | None:
        environment = next((text for text in map(text_of, layout.fixed) if text.startswith(_ENVIRONMENT)), None)
        return folder_in(environment or request.system)

    def typed_parts(self, parts: list[str]) -> list[str]:
        # The person's next message can share a message with the summary, as a part of its own.
        return [
            part
            for before, part in zip(["", *parts], parts, strict=False)
            if not part.startswith(_CONTINUED) and not before.startswith(_EXPANDED_COMMAND)
        ]

    def summary(self, text: str) -> str:
        return enclosed("summary", text)


def _agent(request: ClientRequest, header: str) -> str | None:
    """The chat of the agent that this header names, or else the main chat: all agents share one session ID."""
    session = request.header("x-claude-code-session-id") or object_in(request.body.get("user")).get("session_id")
    if not isinstance(session, str):
        return None
    agent = request.header(header)
    return f"{session}.{agent}" if agent else session


def _lifted(messages: list[Json]) -> Layout:
    reach = opening_length(messages)
    if any(_CONTINUED in text_of(message) for message in messages[:reach]):
        reach += _KEPT_BY_COMPACTION
    fixed: list[Json] = []
    history: list[Json] = []
    for message in messages[:reach]:
        lifted, left = _divided(message)
        fixed += lifted
        history += left
    return Layout(history + messages[reach:], fixed=fixed)


def _divided(message: Json) -> tuple[list[Json], list[Json]]:
    if message.get("role") == "user":
        return lift(message, lambda text: text.startswith(_FIXED_REMINDERS))
    if message.get("role") != "system":
        return [], [message]
    paragraphs = _PARAGRAPH.split(text_of(message))
    passing = "\n\n".join(text for text in paragraphs if not text.startswith(_FIXED_PARAGRAPHS))
    lifted = [{"role": "system", "content": text} for text in paragraphs if text.startswith(_FIXED_PARAGRAPHS)]
    return lifted, [message | {"content": passing}] if passing else []
