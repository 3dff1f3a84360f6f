"""aider, as version 0.86 sends its requests. It names neither itself nor its chat, and edits files in plain text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from aams.records import Touch
from checkpoint.conversation.request import text_of
from checkpoint.conversation.step import Outcome, Step
from checkpoint.model import Json
from gateway.clients.calls import written_call
from gateway.clients.generic import Client
from gateway.clients.layout import Layout
from gateway.clients.patches import patched
from gateway.clients.paths import placed
from gateway.clients.request import ClientRequest

# Some models get a line of their own before the prompt.
_PROMPT = re.compile(r"(.*\n)?Act as an expert (software developer|code analyst|architect engineer)")
_COMMIT_PROMPT = "You are an expert software engineer that generates concise, one-line Git commit messages"
_SUMMARY_PROMPT = "*Briefly* summarize this partial conversation"
_END_OF_EXAMPLES = "I switched to a new code base."
_MOST_EXAMPLES = 12
_CONTEXT_REPLIES = (
    "Ok, I will use these files as references.",
    "Ok, I will use these images as references.",
    "Ok, I won't try and edit those files without asking first.",
)
_FILES = (
    "I have *added these files to the chat*",
    "These files have been *added these files to the chat*",
    "I am not sharing any files",
    "I am not sharing the full contents of any files",
    "Don't try and edit any existing code without asking me",
)
_IMAGES = "Image file: "
_FAILED_EDIT = re.compile(r"# \d+ SEARCH/REPLACE blocks? failed to match!|UnifiedDiffNo")
_RAN = re.compile(r"I ran this command:\n\n((?s:.+?))\n\nAnd got this output:\n\n|Output from (.+)\n")
_FETCHED_PAGE = re.compile(r"(?:\A|\n\n)Here is the content of https?://\S+:\n\n")
_FENCE = re.compile(r"`{3,}")
_FILE_NAME = re.compile(r"[\w@./\\-]*(?:[./]\w[\w-]*|file)")


class Aider(Client):
    name = "aider"
    synthetic = (
        "I committed the changes with git hash",
        "I updated the files.",
        "I didn't see any properly formatted edits",
        "I added these files to the chat:",
        "I did `git reset --hard HEAD~1`",
        "I ran this command:\n",
        "I spoke to you previously about a number of things.",
        "# Fix any errors below, if possible.",
        "^C KeyboardInterrupt",
    )

    @classmethod
    def claims(cls, request: ClientRequest) -> bool:
        known = _PROMPT.match(request.system) or request.system.startswith((_COMMIT_PROMPT, _SUMMARY_PROMPT))
        return bool(known) and not request.has_tools

    @classmethod
    def layout(cls, request: ClientRequest) -> Layout:
        # The flattened chat can't be recognised from its history, so without an ID the model writes the summary.
        if request.system.startswith(_SUMMARY_PROMPT) and (request.header("x-baton-chat") or cls.chat(request)):
            return Layout([], "compaction", trailer=request.rest)
        if request.system.startswith((_COMMIT_PROMPT, _SUMMARY_PROMPT)):
            return Layout(request.rest, "side")
        messages, trailer = _without_reminder(request.rest, request.system)
        start = _opening_length(messages)
        # The files move down the chat with every edit, so the history is append-only only without them.
        files = next((n for n in reversed(range(start, len(messages) - 2)) if _begins(messages[n], _FILES)), None)
        if files is None:
            return Layout(messages[start:], fixed=messages[:start], trailer=trailer)
        end = files + (4 if _begins(messages[files + 2], (_IMAGES,)) else 2)
        history = messages[start:files] + messages[end:]
        return Layout(history, fixed=messages[:start] + messages[files:end], trailer=trailer)

    def typed_parts(self, parts: list[str]) -> list[str]:
        typed = (part for part in parts if not _FAILED_EDIT.match(part) and not _RAN.match(part))
        return [_FETCHED_PAGE.split(part, maxsplit=1)[0].strip() for part in typed]

    def steps(self, message: Json) -> list[Step]:
        text = text_of(message)
        files = placed(self.folder, list(patched(text)) or _listed(text.splitlines()))
        return [Step(written_call("edit", {}), "files", files)] if files else []

    def finished(self, pending: Sequence[Step], message: Json) -> list[Step]:
        text = text_of(message)
        # Of an edit, only a failure is always told.
        outcome = Outcome(text, failed=True) if _FAILED_EDIT.match(text) else Outcome("")
        done = [replace(step, outcome=outcome) for step in pending]
        if ran := _RAN.match(text):
            done.append(Step({}, "command", command=ran[1] or ran[2], outcome=Outcome(text[ran.end() :], None)))
        return done


def _begins(message: Json, openings: tuple[str, ...]) -> bool:
    return message.get("role") == "user" and text_of(message).startswith(openings)


def _opening_length(messages: list[Json]) -> int:
    """How many messages at the start are examples, read-only files and the repo map."""
    ends = (n + 2 for n, message in enumerate(messages[:_MOST_EXAMPLES]) if _begins(message, (_END_OF_EXAMPLES,)))
    length = next(ends, 0)
    while length + 2 < len(messages) and text_of(messages[length + 1]) in _CONTEXT_REPLIES:
        length += 2
    return length


def _without_reminder(messages: list[Json], system: str) -> tuple[list[Json], list[Json]]:
    """The end of the system prompt is said again after the newest message, or at that message's end."""
    last = messages[-1] if messages else {}
    if last.get("role") == "system":
        return messages[:-1], [last]
    text = last.get("content")
    if last.get("role") != "user" or not isinstance(text, str):
        return messages, []
    pairs = enumerate(zip(reversed(text), reversed(system), strict=False))
    shared = next((n for n, (ours, theirs) in pairs if ours != theirs), min(len(text), len(system)))
    cut = text.find("\n\n", max(0, len(text) - shared - 1))
    if cut <= 0:
        return messages, []
    reminder = text[cut:].strip()
    trailer = [{"role": "system", "content": reminder}] if reminder else []
    return [*messages[:-1], last | {"content": text[:cut]}], trailer


def _listed(lines: list[str]) -> Iterator[Touch]:
    """SEARCH/REPLACE blocks and whole files. Each has its file's name just before its fence, or just inside."""
    fence = path = ""
    padded = ["", "", *(line.strip() for line in lines), "", ""]
    for earlier, before, line, after, later in zip(*(padded[n:] for n in range(5)), strict=False):
        if line.startswith("<<<<<") and line.endswith(" SEARCH"):
            path = _name(earlier if _FENCE.match(before) else before) or path
            if path:
                yield Touch(path, "written" if after.startswith("=====") else "edited")
        elif fence:
            fence = "" if line == fence else fence
        elif opening := _FENCE.match(line):
            fence = opening[0]
            if _name(before) and not after.startswith("<<<<<") and not later.startswith("<<<<<"):
                yield Touch(_name(before), "written")


def _name(line: str) -> str:
    name = line.strip("#*`: ")
    return name if len(name) < 256 and _FILE_NAME.fullmatch(name) else ""
