"""What a tool's result says of its step. Chat completions have no field for that, so each client has fixed forms.

A request may carry a client's tools without its name, so every form is known for every client.
"""

import re
import textwrap
from dataclasses import replace
from typing import NamedTuple

from checkpoint.conversation.step import Outcome, Step
from gateway.clients.calls import arguments_of, name_of, purpose_of
from gateway.clients.programs import programs_in
from gateway.clients.statuses import command_status
from gateway.codec import dig, object_in, string

_MARKED = "Error:\n"  # the Messages API's `is_error`
CLINE_HEAD = re.compile(r"\[([a-z_]+)(?: for .*?)?\] Result:\s*", re.DOTALL)
_REMINDER, _REMINDER_ENDS = "\n<system-reminder>\n", ("</system-reminder>", "</system-reminder>\n")
_MOST_REMINDERS = 20
_REFUSALS = (
    "The user doesn't want to ",  # Claude Code
    "Permission for this tool use was denied",
    "[Request interrupted by user",
    "[Tool use interrupted]",
    "The user rejected permission to use this specific tool call",  # OpenCode
    "The user has specified a rule which prevents you",
    "The user dismissed this question",
    "Tool execution aborted",
    "[Tool execution was interrupted]",
    "exec command rejected by user",  # Codex
    "patch rejected by user",
    "aborted by user",
    "[Operation Cancelled]",  # Qwen Code
    "User declined to answer the questions.",
    "The user denied this operation",  # Cline
    "User denied permission",  # Crush
    "The user cancelled the tool call.",  # Copilot Chat
)
_FAILURE = re.compile(
    r"<tool_use_error>"  # Claude Code
    r"|File not found: |File \S.* not found$|Could not find (?:oldString|the exact text)"  # OpenCode and pi
    r"|Found (?:multiple matches|\d+ occurrences)|No changes (?:to apply|made to)|ENOENT: |EACCES: |EISDIR: "
    r"|The \w+ tool was called with invalid arguments|The arguments provided to the tool are invalid"
    r'|Skill ".*" not found|Unable to load skill |Unknown agent type: |Validation failed for tool '
    r"|apply_patch verification failed|unsupported call: |failed to parse function arguments"  # Codex
    r"|Failed to edit[,.]|Plan mode is active\. The tool |Tool blocked by plan mode"  # Qwen Code
    r"|The tool execution failed with the following error:"  # Cline
    r"|old_string (?:not found|appears)|file (?:not found|already exists): |you must read the file before"  # Crush
    r"|[Ff]ile \S.* has been modified since it was last read"
    r"|The tool call returned the following error:"  # Goose
    r"|ERROR while calling tool: |String replacement failed: |Applying patch failed with error: "  # Copilot Chat
)
# The call has only started something, and what it asked for comes in a later message.
_STARTED = re.compile(
    r'Launching skill: |(?:Async|Background) agent launched|<task id="[^"]*" state="running">'
    r'|The subagent is working in the background|\{"(?:agent_id|task_name)":'
)
_APPROVED = ("User has approved", "User approved")
_STUB = re.compile(
    r"(?:<system-reminder>)?(?:File unchanged since last read|Wasted call . file unchanged since)"  # Claude Code
    r"|\[File .* unchanged since last read"  # Qwen Code
)
_NO_OUTPUT = ("", "(no output)", "(empty)")
_TASK_CREATED = re.compile(r"Task #(\w+) created")
_OPENCODE_REPORT = re.compile(r"<task_(result|error)>\n(.*)\n</task_\1>", re.DOTALL)
_OPENCODE_2_REPORT = re.compile(r'<subagent sessionID="[^"]*" state="(\w+)"[^\n]*>\n(.*)\n</subagent>', re.DOTALL)
_CLAUDE_REPORT = re.compile(r"\[Subagent hand-back\].*\n((?:(?:  .*)?\n)*(?:  .*)?)")
_NUMBERED = re.compile(r"(?: *+\d++[→\t].*+\n?)++")


class ClientResult(NamedTuple):
    text: str
    marked: bool  # as an error, by the Messages API
    reminders: list[str]  # what Claude Code added at the end, or what looks like it
    error: str = ""  # the type of an error of OpenCode 2, whose message is then the text


def divided(text: str) -> ClientResult:
    told = object_in(text) if text.startswith('{"error":{"type":') else {}
    if "content" in told:
        return ClientResult(string(dig(told, "error", "message")), False, [], string(dig(told, "error", "type")))
    marked = text.startswith(_MARKED)
    text = text.removeprefix(_MARKED)
    if head := CLINE_HEAD.match(text):
        text = text[head.end() :]
    reminders: list[str] = []
    while len(reminders) < _MOST_REMINDERS and text.endswith(_REMINDER_ENDS) and (start := text.rfind(_REMINDER)) >= 0:
        reminders.insert(0, text[start:].strip())
        text = text[:start].rstrip("\n")
    return ClientResult(text, marked, reminders)


def is_clients_own(step: Step) -> bool:
    """Whether the result is a report that the client writes, and not the text of a file, a page or a program."""
    reads = any(touch.action == "read" for touch in step.files)
    return step.kind in ("files", "plan", "mode", "question") and not reads and "mcp__" not in name_of(step.call)


def ends_as_clients(step: Step, result: ClientResult) -> bool:
    """Whether the reminders after the result can only be the client's. No line of a file that it shows is bare."""
    if name_of(step.call) == "Read":
        return bool(_NUMBERED.fullmatch(result.text))
    return is_clients_own(step) and not result.marked


def finish(step: Step, result: ClientResult, tells_failure: bool) -> Step | None:
    """The step with its outcome, or None if that is still to come. A result in no known form has passed only if
    this tool `tells_failure`; otherwise its outcome is unknown."""
    done = _as_told(step, result, tells_failure)
    if not (done and done.outcome):
        return done
    if done.command:
        return replace(done, outcome=_of_command(done, done.outcome))
    return replace(done, outcome=replace(done.outcome, stub=bool(done.files and _STUB.match(result.text))))


def approved_plan(step: Step, result: ClientResult) -> list[Step]:
    """The plan stands in the call, or in the result if the person may have edited it."""
    if purpose_of(step.call) != "exit" or not result.text.startswith(_APPROVED):
        return []
    shown = result.text.partition("\n## Approved Plan")[2].partition("\n")[2]
    plan = shown or string(arguments_of(step.call).get("plan")) or result.text
    return [Step({}, "approval", subject="The plan", outcome=Outcome(plan.strip()))]


def _of_command(step: Step, outcome: Outcome) -> Outcome:
    """A search without a hit is no failure, and the status of a filter says nothing of what it filters."""
    failed = outcome.failed
    if failed and outcome.text.strip() in _NO_OUTPUT and programs_in(step.command, False).searches:
        failed = False
    return replace(outcome, failed=None if failed is False and step.hides_status else failed)


def _as_told(step: Step, result: ClientResult, tells_failure: bool) -> Step | None:
    text = result.text
    runs = step.kind == "command" or purpose_of(step.call) in ("poll", "patch")  # Codex runs a patch like a command
    if runs and (status := command_status(text)):
        outcome = Outcome(status.output, result.marked or status.failed)
        return replace(step, outcome=outcome, job=step.job or status.job)
    if text.startswith(_REFUSALS) or result.error in ("permission.rejected", "aborted"):
        return _without_effect(step, Outcome(text, refused=True))
    if result.marked or result.error or _FAILURE.match(text):
        return _without_effect(step, Outcome(_inside("tool_use_error", text), failed=True))
    if step.kind in ("skill", "subagent") and _STARTED.match(text):
        return None
    failed = False if tells_failure else None
    match step.kind:
        case "plan" if created := _TASK_CREATED.match(text):
            step = replace(step, todos=tuple(replace(todo, key=created[1]) for todo in step.todos))
        case "subagent":
            return replace(step, outcome=report_in(text, failed))
        case "mode" if not step.subject and not text.startswith(_APPROVED):
            return _without_effect(step, Outcome(text, refused=True))
    return replace(step, outcome=Outcome(text, failed))


def report_in(text: str, failed: bool | None = None) -> Outcome:
    """A subagent's own text, without the frame that the client put around it."""
    if text.startswith("<task id=") and (found := _OPENCODE_REPORT.search(text)):
        return Outcome(found[2], found[1] == "error")
    if found := _OPENCODE_2_REPORT.match(text):
        return Outcome(found[2], found[1] != "completed")
    if found := _CLAUDE_REPORT.match(text):
        return Outcome(textwrap.dedent(found[1]).strip())
    return Outcome(text.partition("\nagentId: ")[0], failed)


def codex_report(agent: str, status: object) -> list[Step]:
    """`status` is a word while the agent has nothing to report."""
    ending = object_in(status)
    report = ending.get("completed") or ending.get("errored")
    return [Step({}, "subagent", subject=agent, outcome=Outcome(str(report), "errored" in ending))] if report else []


def _without_effect(step: Step, outcome: Outcome) -> Step:
    """A plan or a mode that the client turned down is none."""
    return Step(step.call, outcome=outcome) if step.kind in ("plan", "mode") else replace(step, outcome=outcome)


def _inside(tag: str, text: str) -> str:
    return text.removeprefix(f"<{tag}>").removesuffix(f"</{tag}>")
