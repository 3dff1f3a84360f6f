"""What a client tells the model of its own accord: a mode, a skill's text, the end of work in the background."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from checkpoint.conversation.step import Outcome, Step
from gateway.clients.results import codex_report, report_in
from gateway.clients.statuses import ExitStatus, command_status
from gateway.codec import object_in, string

_PLANNING = ("Plan mode is active", "# Plan Mode", "## Re-entering Plan Mode", "You are in Plan mode.")
_PLANNED = (
    "## Exited Plan Mode",  # Claude Code
    "Your operational mode has changed from plan to build",  # OpenCode
    "You are NO LONGER in Plan mode.",
    "The approval mode changed outside the approved exit_plan_mode flow",  # Qwen Code
    "# Collaboration Mode: ",  # Codex
)
_MODE_LINE = re.compile(f"^(?:{'|'.join(map(re.escape, _PLANNING + _PLANNED))})", re.MULTILINE)
_FRAMED = re.compile(r"^<(system-reminder|collaboration_mode)>(.*?)(?:</\1>|\Z)", re.MULTILINE | re.DOTALL)
_INSTRUCTIONS = re.compile(
    r"^(?:Instructions from:|Contents of) "
    r"(.*?(?:AGENTS|CLAUDE|CONTEXT|\.claude[/\\]rules[/\\].*?)(?:\.local)?\.md)\b.*\n",
    re.MULTILINE,
)
_SKILL = re.compile(r"Base directory for this skill: .*?([^/\\\n]+)[/\\]?\n|<skill>\n<name>(.*)</name>")
_NOTIFICATION = re.compile(r"^<task-notification>\n(.*?)(?:\n</task-notification>|\Z)", re.MULTILINE | re.DOTALL)
_AGENT = re.compile(r'Agent "(.*)" ', re.DOTALL)
_OPENCODE_TASK = re.compile(
    r'<task id="([^"]*)" state="(?:completed|error)">\n(?:<summary>(?:[^:\n]*: )?(.*)</summary>)?'
    r'|<subagent sessionID="[^"]*" state="\w+" description="(.*)">\n'
)
_OPENCODE_JOB = re.compile(r'<shell id="([^"]*)" state="(\w+)" command=".*?">\n(.*)\n</shell>', re.DOTALL)
_CODEX_FINAL = re.compile(
    r"<agent_message>\nFrom: (.*)\nMessage Type: FINAL_ANSWER\n(?s:.*?)Payload:\n((?s:.*))\n</agent_message>"
)


def modes_in(text: str, bare: bool = False) -> Iterator[Step]:
    """`bare`: all of the text is the client's, as in a system message, so an announcement needs no frame."""
    announcements = [found[2].strip() for found in _FRAMED.finditer(text)]
    if bare and not announcements and (found := _MODE_LINE.search(text)):
        announcements = [text[found.start() :]]
    for announcement in announcements:
        if announcement.startswith(_PLANNING + _PLANNED):
            yield mode("plan" if announcement.startswith(_PLANNING) else "", announcement)


def instructions_in(text: str) -> Iterator[Step]:
    """The AGENTS.md or CLAUDE.md of a subfolder, which comes with the first read there."""
    for frame in _FRAMED.finditer(text):
        _, *found = _INSTRUCTIONS.split(frame[2])
        for path, body in zip(found[::2], found[1::2], strict=True):
            yield Step({}, "instructions", subject=path, outcome=Outcome(body.strip()))


def mode(name: str, announcement: str) -> Step:
    return Step({}, "mode", subject=name, outcome=Outcome(announcement))


def skills_in(text: str, pending: Sequence[Step]) -> Iterator[Step]:
    """A skill that the model called for, or that the person loaded by a command."""
    if found := _SKILL.match(text):
        name = found[1] or found[2]
        called = (step for step in pending if step.kind == "skill" and step.subject.rpartition(":")[2] == name)
        yield replace(next(called, Step({}, "skill", subject=name)), outcome=Outcome(text))


def notifications_in(text: str) -> Iterator[Step]:
    if task := _OPENCODE_TASK.match(text):
        yield Step({}, "subagent", subject=task[3] or task[2] or task[1], outcome=report_in(text))
    elif job := _OPENCODE_JOB.match(text):
        status = command_status(job[3]) or ExitStatus(job[3], job[2] != "completed")
        yield Step({}, job=job[1], outcome=Outcome(status.output, status.failed))
    elif final := _CODEX_FINAL.match(text):
        yield Step({}, "subagent", subject=final[1], outcome=Outcome(final[2]))
    elif text.startswith("<subagent_notification>\n"):
        told = object_in(text.split("\n")[1])
        yield from codex_report(string(told.get("agent_path") or told.get("agent_id")), told.get("status"))
    elif "<task-notification>" in text:  # Claude Code and Qwen Code
        yield from (_notified(found[1]) for found in _NOTIFICATION.finditer(text))


def _notified(notification: str) -> Step:
    summary, status = _field("summary", notification), _field("status", notification)
    failed = {"completed": False, "failed": True}.get(status)
    if (agent := _AGENT.match(summary)) and (report := _field("result", notification)):
        return Step({}, "subagent", subject=agent[1], outcome=Outcome(report, failed))
    if command := _field("command", notification):
        return Step({}, "command", command=command, outcome=Outcome(summary, failed))
    return Step({}, job=_field("task-id", notification), outcome=Outcome(summary, failed))


def _field(tag: str, notification: str) -> str:
    found = re.search(rf"^<{tag}>(.*?)(?:</{tag}>$|\Z)", notification, re.MULTILINE | re.DOTALL)
    return html.unescape(found[1]) if found else ""
