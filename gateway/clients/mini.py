"""mini-swe-agent, up to version 2.4: a reply's one code block is run, and its output may be a `user` message."""

import re
from collections.abc import Sequence
from dataclasses import replace

from checkpoint.conversation.request import text_of
from checkpoint.conversation.step import Outcome, Step
from checkpoint.model import Json
from gateway.clients.calls import step_of, written_call
from gateway.clients.generic import Client
from gateway.clients.request import ClientRequest
from gateway.clients.statuses import RETURN_CODE, command_status

_PROMPT = "You are a helpful assistant that can interact"
_BLOCK = re.compile(
    r"```(?:mswea_bash_command|bash)\s*\n(.*?)\n```|<mswea_bash_command>(.*?)</mswea_bash_command>", re.DOTALL
)
_REFUSAL = re.compile(r"Commands? not executed\. (?:The user rejected [^:]*: )?")
_TYPED = re.compile(rf"{_REFUSAL.pattern}|Interrupted by user: |The user added a new task: ")


class MiniSweAgent(Client):
    name = "mini-swe-agent"
    synthetic = (
        "Format error:",
        "Tool call error:",
        "Please always provide EXACTLY ONE action",
        "Your previous response reached the output token limit",
        "The last command <command>",
        "Switching to human mode",
        "User command: \n",
    )

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        """Whether the request is from this client. Its prompt is a setting, so the form of an output counts too."""
        ends = (message for message in request.rest[:5] + request.rest[-1:] if message.get("role") == "user")
        named = request.system.startswith(_PROMPT) and " with a computer" in request.system[:100]
        return named or any(RETURN_CODE.match(text_of(message)) for message in ends)

    def typed_parts(self, parts: list[str]) -> list[str]:
        typed = (part for part in parts if not (part.startswith("{") and command_status(part)))
        return [part[found.end() :] if (found := _TYPED.match(part)) else part for part in typed]

    def steps(self, message: Json) -> list[Step]:
        blocks = _BLOCK.findall(text_of(message))
        written = [written_call("bash", {"command": "".join(blocks[0]).strip()})] if len(blocks) == 1 else []
        return super().steps(message) or [step_of(call, self.folder) for call in written]

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        if message.get("role") != "user" or len(pending) != 1 or pending[0].call.get("id"):
            return super().finished(pending, message)
        text = text_of(message)
        if status := command_status(text):
            return [replace(pending[0], outcome=Outcome(status.output, status.failed))]
        return [replace(pending[0], outcome=Outcome(text, refused=True))] if _REFUSAL.match(text) else []
