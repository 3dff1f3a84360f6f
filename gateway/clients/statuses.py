"""How a command ended, from the fixed frame that a client puts around its output."""

import re
from typing import NamedTuple

from gateway.codec import dig, parse_object, string

# `code` is the exit status, `cut` says that the command was ended, and `job` names one that is still running.
_HEADS = (
    r"(?:Error: )?Exit code (?P<code>-?\d+)(?:\n|\Z)",  # Claude Code
    r"(?=Command running in background with ID: (?P<job>\w+))",
    r"(?=Command moved to the background \(shell ID: (?P<job>\w+))",  # OpenCode 2
    r"(?:Chunk ID: \w+\n)?Wall time: .*\nProcess (?:exited with code (?P<code>-?\d+)"  # Codex
    r"|running with session ID (?P<job>\d+))\n(?:Original token count: \d+\n)?Output:\n?",
    r"Exit code: (?P<code>-?\d+)\nWall time: .*\n(?:Total output lines: \d+\n)?Output:\n?",
    r"Command (?:executed successfully \(|failed with )exit code (?P<code>-?\d+)\)?\.(?:\nOutput:\n)?",  # Cline
    r"Command executed in terminal +within working directory .*\. (?:Command execution was not successful.*\n)?"
    r"Exit code: (?P<code>-?\d+)\nOutput:\n?",  # Roo and Kilo's extension
    r"(?=Command (?P<cut>terminated by signal|timed out after|was cancelled))",  # Cline and Qwen Code
)
_TAILS = (
    # pi, Goose, and Baton's plugin for OpenCode 1, which by itself sends no exit status
    r"(?:\A|\n\n)Command (?:exited with code (?P<code>-?\d+)|(?P<cut>aborted|timed out(?: after \d+ \w+)?))\.?\s*\Z",
    r"\n\n?(?:Exited with code (?P<code>-?\d+)|(?P<cut>Timed out before completion|Killed by SIG\w+))\Z",  # OpenCode 2
    r"\n\n<(?:shell|bash)_metadata>\n(?P<cut>.*(?:terminated command|User aborted))(?s:.*)_metadata>\Z",  # OpenCode
    r"(?:\n+(?:Exit code (?P<code>-?\d+)|(?P<cut>Command was aborted before completion)))?\n\n<cwd>.*</cwd>\Z",  # Crush
    r"\n\[Command finished with exit code (?P<code>-?\d+)\]\Z",  # OpenHands
)
_HEAD_FORMS, _TAIL_FORMS = tuple(map(re.compile, _HEADS)), tuple(map(re.compile, _TAILS))
_LONGEST_TAIL = 600
_QWEN_HEAD = re.compile(r"Command: (?s:.*?)\nDirectory: .*\nOutput: ")
RETURN_CODE = re.compile(r"(?:<exception>.*?</exception>\s*)?<returncode>(-?\d+)</returncode>\s*", re.DOTALL)


class ExitStatus(NamedTuple):
    output: str
    failed: bool | None  # None while it runs
    job: str = ""


def command_status(text: str) -> ExitStatus | None:
    """The exit status in a command's result, or None if the text has no known form."""
    for form in _HEAD_FORMS:
        if found := form.match(text):
            return _status(text[found.end() :], found)
    if (found := _QWEN_HEAD.match(text)) and "\nExit Code: " in text:
        output, _, code = text[found.end() :].rpartition("\nExit Code: ")
        return ExitStatus(output.rpartition("\nError: ")[0], not code.startswith("0"))
    if found := RETURN_CODE.match(text):  # mini-swe-agent
        output = text[found.end() :].strip().removeprefix("<output>\n").removesuffix("</output>")
        return ExitStatus(output, found[1] != "0")
    for form in _TAIL_FORMS:
        if found := form.search(text, max(0, len(text) - _LONGEST_TAIL)):
            return _status(text[: found.start()], found)
    return _in_json(text) if text.startswith("{") else None


def _status(output: str, frame: re.Match[str]) -> ExitStatus:
    told = frame.groupdict()
    if job := told.get("job"):
        return ExitStatus(output, None, job)
    return ExitStatus(output, bool(told.get("cut")) or told.get("code") not in ("0", None))


def _in_json(text: str) -> ExitStatus | None:
    """As mini-swe-agent and older versions of Codex send it."""
    told = parse_object(text) or {}
    code = told.get("returncode", dig(told, "metadata", "exit_code"))
    outputs = [string(told[key]) for key in ("output", "output_head", "output_tail") if key in told]
    return ExitStatus("\n".join(outputs), code != 0) if isinstance(code, int) and outputs else None
