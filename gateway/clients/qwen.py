"""Qwen Code, as version 0.24 sends its requests. It names no chat."""

import re
from dataclasses import replace
from itertools import takewhile

from checkpoint.conversation.request import Conversation, text_of
from checkpoint.model import Json
from gateway.clients.generic import Client, enclosed
from gateway.clients.layout import Layout, before_instruction, lift
from gateway.clients.request import ClientRequest, safe_id

_COMPACTION = ("You are the component that summarizes a conversation", "First, reason in your <analysis> block")
_OWN_REQUEST = "You are now acting as the managed memory"
_SUBAGENT = "You operate in non-interactive mode"
_STARTUP = "<system-reminder>\nThis is the Qwen Code."
_FIXED = (_STARTUP, "<system-reminder>\nThe following skills", "<system-reminder>\nThe following tools")
_FOLDER = re.compile(r"^I'm currently working in the directory: (.+)", re.MULTILINE)
# Each of these is the first of the parts that Qwen Code adds at a message's end.
_ATTACHMENTS = (
    "\n--- Content from referenced files ---",
    "Recently accessed file (",
    "The following files were recently accessed",
    "Recent visual snapshots preserved",
)
_MID_TURN = "\n[User message received during tool execution]: "
_AFTER_SUMMARY = "\n\nResume the prior task using the summary above."


class QwenCode(Client):
    name = "qwen"
    agents = ("qwencode/",)

    @classmethod
    def read(cls, request: ClientRequest) -> Conversation:
        conversation = super().read(request)
        if _SUBAGENT not in request.system or conversation.kind == "side":
            return conversation
        if conversation.chat is None:
            return replace(conversation, reader=_Unplaced(conversation.folder))
        # A header that the user configured has the same value for a chat and its subagents; their tasks differ.
        task = conversation.reader.words(conversation.history[0]) if conversation.history else ""
        return replace(conversation, chat=safe_id(f"{conversation.chat} {task}"), parent=conversation.chat)

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        compacts = request.ends_with(_COMPACTION)
        side_turn = request.system.startswith(_OWN_REQUEST) or request.ends_with(("[SUGGESTION MODE",))
        if (side_turn or not request.has_tools) and not compacts:
            return Layout(request.rest, "side")
        messages, trailer = before_instruction(request.rest, _COMPACTION) if compacts else (request.rest, [])
        fixed, first = lift(messages[0], lambda text: text.startswith(_FIXED)) if messages else ([], [])
        return Layout(first + messages[1:], "compaction" if compacts else "turn", fixed, trailer)

    @classmethod
    def announced(cls, request: ClientRequest, layout: Layout) -> str | None:
        found = _FOLDER.search(next((text for text in map(text_of, layout.fixed) if text.startswith(_STARTUP)), ""))
        return found[1] if found else None

    def own_parts(self, parts: list[str]) -> list[str]:
        return list(takewhile(lambda part: not part.startswith(_ATTACHMENTS), parts))

    def typed_parts(self, parts: list[str]) -> list[str]:
        typed = (part.removeprefix(_MID_TURN) for part in self.own_parts(parts))
        return [part for part in typed if _AFTER_SUMMARY not in part and part != "Please continue."]

    def summary(self, text: str) -> str:
        return enclosed("state_snapshot", text)


class _Unplaced(QwenCode):
    """A subagent whose parent is unknown. Its task was written by a model, and must not pass for the person's."""

    def words(self, message: Json) -> str:
        return ""
