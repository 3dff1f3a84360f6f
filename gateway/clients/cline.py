"""Cline, after its source: tool results come as `user` messages, and tool calls may be XML in the reply's text."""

import re
from collections.abc import Sequence
from dataclasses import replace

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.conversation.step import Outcome, Step
from checkpoint.model import Json
from gateway.clients.announcements import mode
from gateway.clients.calls import arguments_of, name_of, step_of, written_call
from gateway.clients.generic import SUMMARY, Client
from gateway.clients.request import Request, parts_of
from gateway.clients.todos import checklist
from gateway.codec import string

_TYPED = re.compile(r"^<(task|feedback|answer|user_message)>(.*)</\1>", re.MULTILINE | re.DOTALL)
# A file, a page or a command's output may hold those tags too.
_OUTSIDE_TEXT = re.compile(
    r"\[(?:read_file|search_files|web_fetch|use_mcp_tool|access_mcp_resource)\b.*\] Result:(?!\s*The user denied)"
    r"|\[execute_command\b(?s:.*?)\] Result:\s*Command (?:executed|failed|terminated)"
)
_FILE_AFTER_EDIT = re.compile(r"<((?:final_)?file_content) path=.*</\1>", re.DOTALL)
_CALL = re.compile(r"^[ \t]*<([a-z]+(?:_[a-z]+)+)>(.*?)(?:</\1>|\Z)", re.MULTILINE | re.DOTALL)
_ARGUMENT = re.compile(r"<([a-z_]+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_DETAILS = "<environment_details>"
_MODE = re.compile(r"^# Current Mode\n((PLAN|ACT) MODE.*?)\s*</environment_details>", re.MULTILINE | re.DOTALL)


class Cline(Client):
    name = "cline"

    @classmethod
    def claims(cls, request: Request) -> bool:
        return request.system.startswith("You are Cline")

    def words(self, message: Json) -> str:
        text = text_of(message)
        if SUMMARY in text or _OUTSIDE_TEXT.match(text):
            return ""
        parts = (_FILE_AFTER_EDIT.sub("", part) for part in parts_of(message))
        return "\n".join(found[2].strip() for part in parts if (found := _TYPED.search(part)))

    def steps(self, message: Json) -> list[Step]:
        steps = []
        for call in calls_of(message) or _written_calls(text_of(message)):
            steps.append(step_of(call, self.folder))
            if todos := checklist(string(arguments_of(call).get("task_progress"))):  # any call may carry the list
                steps.append(Step(call, "plan", todos=todos))
        return steps

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        if message.get("role") != "user":
            return super().finished([step for step in pending if step.kind != "plan"], message)
        result, _, details = text_of(message).rpartition(_DETAILS)
        result = (result or details).rstrip()
        answered = (step for step in pending if step.kind != "plan" and result.startswith(f"[{name_of(step.call)}"))
        done = self.ended(next(answered, None), result)
        # The list holds whatever becomes of the call that carried it.
        done += [replace(step, outcome=Outcome("")) for step in pending if step.kind == "plan"]
        if found := _MODE.search(details):
            done.append(mode("plan" if found[2] == "PLAN" else "", found[1]))
        return done


def _written_calls(text: str) -> list[Json]:
    calls = []
    for name, inner in _CALL.findall(text):
        arguments = [(name, inner)] if name == "task_progress" else _ARGUMENT.findall(inner)
        calls.append(written_call(name, {key: value.strip() for key, value in arguments}))
    return calls
