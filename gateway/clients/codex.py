"""Codex, as version 0.177 sends its requests."""

import html
import re

from checkpoint.model import Json
from gateway.clients.generic import Client
from gateway.clients.layout import Layout, before_instruction, opening_length
from gateway.clients.request import ClientRequest, parts_of
from gateway.codec import object_in

_ENVIRONMENT = "<environment_context>"
_CONTEXT = (_ENVIRONMENT, "# AGENTS.md instructions", "<user_instructions>", "<recommended_plugins>")
_COMPACTION = ("You are performing a CONTEXT CHECKPOINT COMPACTION",)
_OWN_REQUESTS = ("guardian", "memory_consolidation", "thread_title")
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>")


class Codex(Client):
    name = "codex"
    agents = ("codex",)
    own_header = "x-codex-turn-metadata"
    chat_headers = ("thread-id", *Client.chat_headers)  # a subagent shares its parent's `session-id`
    parent_headers = ("x-codex-parent-thread-id", *Client.parent_headers)
    synthetic = (
        *_CONTEXT,
        "Another language model started to solve this problem",
        "<agent_message>",
        "<codex_internal_context",
        "<skill>",
        "<turn_aborted>",
        "<user_action>",
        "<user_shell_command>",
        "<user_verification_notice>",
        "<image",
        "</image>",
    )

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        return super().claims(request) or request.headers.get("originator", "").startswith("codex")

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        about = object_in(request.header("x-codex-turn-metadata"))
        kind = about.get("request_kind") or ("compaction" if request.ends_with(_COMPACTION) else "turn")
        source = request.header("x-openai-subagent") or about.get("thread_source")
        if kind not in ("turn", "compaction") or source in _OWN_REQUESTS:
            return Layout(request.rest, "side")
        messages, trailer = before_instruction(request.rest, _COMPACTION) if kind != "turn" else (request.rest, [])
        # After a compaction the context follows the person's earlier messages, still before any reply.
        opening = messages[: opening_length(messages)]
        history = [message for message in opening if not _is_context(message)] + messages[len(opening) :]
        return Layout(history, "turn" if kind == "turn" else "compaction", list(filter(_is_context, opening)), trailer)

    @classmethod
    def announced(cls, request: ClientRequest, layout: Layout) -> str | None:
        parts = (part for message in layout.fixed for part in parts_of(message))
        found = _FOLDER.search(next((part for part in parts if part.startswith(_ENVIRONMENT)), ""))
        return html.unescape(found[1]) if found else None


def _is_context(message: Json) -> bool:
    parts = parts_of(message)
    return message.get("role") in ("system", "developer") or (bool(parts) and parts[0].startswith(_CONTEXT))
