"""Cline, after its source: tool results come as `user` messages, and tool calls may be XML in the reply's text."""

import re

from aams.records import Touch
from checkpoint.conversation.request import text_of
from checkpoint.model import Json
from gateway.clients.generic import SUMMARY, Client
from gateway.clients.request import Request, parts_of

_TYPED = re.compile(r"^<(task|feedback|answer|user_message)>(.*)</\1>", re.MULTILINE | re.DOTALL)
_READ_RESULT = re.compile(r"\[(read_file|search_files|web_fetch)\b")  # a file may hold those tags too
_CALL = re.compile(r"<(read_file|write_to_file|replace_in_file|execute_command)>\s*<(path|command)>([^<]*)</\2>")


class Cline(Client):
    name = "cline"

    @classmethod
    def claims(cls, request: Request) -> bool:
        return request.system.startswith("You are Cline")

    def words(self, message: Json) -> str:
        parts = parts_of(message)
        if any(SUMMARY in part or _READ_RESULT.match(part) for part in parts):
            return ""
        return "\n".join(found[2].strip() for part in parts if (found := _TYPED.search(part)))

    def touches(self, message: Json) -> list[Touch]:
        written = _CALL.findall(text_of(message))
        calls = [{"function": {"name": name, "arguments": {key: value.strip()}}} for name, key, value in written]
        return super().touches({"tool_calls": calls} if calls else message)
