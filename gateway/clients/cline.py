"""Cline. Version 3.0 sends results as JSON; older ones send them as `user` messages, and may write calls as XML."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from checkpoint.conversation.request import calls_of, text_of
from checkpoint.conversation.step import Outcome, Step
from checkpoint.model import Json
from gateway.clients.announcements import mode
from gateway.clients.calls import arguments_of, name_of, step_of, written_call
from gateway.clients.generic import Client
from gateway.clients.results import CLINE_HEAD
from gateway.clients.todos import checklist
from gateway.codec import object_in, objects, string

_TYPED = re.compile(r"^<(feedback|answer|user_message)>(.*)</\1>", re.MULTILINE | re.DOTALL)
_WITHOUT_OUTPUT = (
    *("ask_followup_question", "attempt_completion", "plan_mode_respond", "new_task"),
    *("write_to_file", "replace_in_file", "apply_diff"),
)
_BATCHES = {"run_commands": ("commands", "bash", "command"), "read_files": ("files", "read", "path")}
_IN_JSON = (*_BATCHES, "editor", "apply_patch", "search_codebase", "fetch_web_content")
_REJECTED = "NOT a tool or system failure."
_INPUT_MODE = re.compile(r'<user_input mode="(\w+)">')
_CALL = re.compile(r"^[ \t]*<([a-z]+(?:_[a-z]+)+)>(.*?)(?:</\1>|\Z)", re.MULTILINE | re.DOTALL)
_ARGUMENT = re.compile(r"<([a-z_]+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_DETAILS = "<environment_details>"
_MODE = re.compile(r"^# Current Mode\n((PLAN|ACT) MODE.*?)\s*</environment_details>", re.MULTILINE | re.DOTALL)


class Cline(Client):
    name = "cline"
    prompts: ClassVar[tuple[str, ...]] = ("You are Cline",)
    side_prompts = ("Summarize the provided coding session",)
    synthetic = (
        *("[SYSTEM] ", "Context summary:\n\n"),
        *("[ERROR] You did not use a tool", "[NOTE] Some previous conversation", "# TODO LIST", "# task_progress"),
    )
    elements = ("environment_details", "explicit_instructions", "hook_context", "mode_notice", "SYSTEM_NOTICE")
    wrappers = ("task", "user_input", "user_command", "user_message", "feedback")
    attached = r"\n*<((?:final_)?file|folder|url)_content (?:path|url)=.*</\1_content>"
    frames_output = ("execute_command",)

    def typed_parts(self, parts: list[str]) -> list[str]:
        """The parts that the person typed.

        In a result, only tagged text counts, and only where no output can hold tags.
        """
        heads = [n for n, part in enumerate(parts) if CLINE_HEAD.match(part) or part.startswith("[TASK RESUMPTION]")]
        if not heads:
            return parts
        # What follows a second head is left out: it may be the first result's output.
        typed, result = parts[: heads[0]], "\n".join(parts[heads[0] : heads[1] if heads[1:] else None])
        if (head := CLINE_HEAD.match(result)) and head[1] not in _WITHOUT_OUTPUT:
            denied = head[1] in self.frames_output and result.startswith("The user denied", head.end())
            result = result if denied else ""
        found = _TYPED.search(re.sub(self.attached, "", result, flags=re.DOTALL))
        return [*typed, found[2].strip()] if found else typed

    def steps(self, message: Json) -> list[Step]:
        steps = []
        for call in calls_of(message) or _written_calls(text_of(message)):
            steps += self._batch(call) or [step_of(call, self.folder)]
            if todos := checklist(string(arguments_of(call).get("task_progress"))):  # any call may carry the list
                steps.append(Step(call, "plan", todos=todos))
        return steps

    def _batch(self, call: Json) -> list[Step]:
        """One step for each command or file of a call that names several."""
        if name_of(call) not in _BATCHES:
            return []
        key, tool, argument = _BATCHES[name_of(call)]
        items = arguments_of(call).get(key) or arguments_of(call)
        steps = []
        for item in items if isinstance(items, list) else [items]:
            arguments = item if isinstance(item, dict) else {argument: item}
            if isinstance(arguments.get("args"), list):
                arguments = {"command": [arguments.get("command"), *arguments["args"]]}
            steps.append(replace(step_of(written_call(tool, arguments), self.folder), call=call))
        return steps

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        if message.get("role") != "user":
            calls = [step for step in pending if step.kind != "plan"]
            steps = [step for step in calls if step.call.get("id") == message.get("tool_call_id")]
            if steps and name_of(steps[0].call) in _IN_JSON and (outcomes := _outcomes(text_of(message), len(steps))):
                return [replace(step, outcome=outcome) for step, outcome in zip(steps, outcomes, strict=False)]
            return [done for step in steps for done in self.ended(step, text_of(message))]
        result, _, details = text_of(message).rpartition(_DETAILS)
        result = (result or details).rstrip()
        answered = (step for step in pending if step.kind != "plan" and result.startswith(f"[{name_of(step.call)}"))
        done = self.ended(next(answered, None), result)
        # The list holds whatever becomes of the call that carried it.
        done += [replace(step, outcome=Outcome("")) for step in pending if step.kind == "plan"]
        if found := _MODE.search(details):
            done.append(mode("plan" if found[2] == "PLAN" else "", found[1]))
        elif found := _INPUT_MODE.match(result):
            done.append(mode("plan" if found[1] == "plan" else "", f"The user is in {found[1]} mode."))
        return done

    def answer(self, call: Json, result: Json) -> str:
        text = text_of(result)
        if name_of(call) != "ask_question":
            return super().answer(call, result)
        unanswered = "error" in object_in(text) or text.startswith("Tool execution was interrupted")
        return "" if unanswered else f'Answer to "{string(arguments_of(call).get("question"))}": {text.strip()}'


def _outcomes(text: str, count: int) -> list[Outcome]:
    """The outcomes of a call's `count` steps, or none if the result isn't Cline's JSON."""
    if error := string(object_in(text).get("error")):  # of the call as a whole
        refused = _REJECTED in error
        return [Outcome(error, not refused, refused)] * count
    told = object_in(f'{{"all": {text}}}').get("all")
    outcomes = []
    for item in objects(told if isinstance(told, list) else [told]):
        success = item.get("success")
        output = string(item.get("result")) or string(item.get("error"))
        outcomes.append(Outcome(output, not success if isinstance(success, bool) else None))
    return outcomes if len(outcomes) == count else []


def _written_calls(text: str) -> list[Json]:
    calls = []
    for name, inner in _CALL.findall(text):
        arguments = [(name, inner)] if name == "task_progress" else _ARGUMENT.findall(inner)
        calls.append(written_call(name, {key: value.strip() for key, value in arguments}))
    return calls
