"""What clients put around the person's words. These forms are known whoever sends them: a chat may come unnamed."""

import re

from gateway.clients.answers import MID_TURN
from gateway.clients.statuses import RETURN_CODE

_TAGS = (
    *("system-reminder", "task-notification", "command-name", "command-message", "ide_opened_file", "ide_selection"),
    *("local-command-caveat", "local-command-stdout", "local-command-stderr"),
    *("bash-input", "bash-stdout", "bash-stderr"),
)
_SYNTHETIC = (
    "[Request interrupted by user",
    "[SYSTEM NOTIFICATION - NOT USER INPUT]",
    "This session is being continued from a previous conversation",
    "Base directory for this skill:",
    "Stop hook feedback:",
    "<task id=",
    '<subagent sessionID="',
    '<shell id="',
    "<subagent_notification>",
)
_COMMAND_ARGUMENTS = re.compile(r"</?command-args>")
# Retrieved text in the templates of Open WebUI and its like. The last closing tag counts: a file may hold one too.
_FILES = re.compile(
    r"(?:(?:### Task:|Use the following context)(?>.*?\n<context>)|<context>\s*<source\b)"
    r".*</context>(?:\s*<attached_files>\n.*</attached_files>)?"
    r"|<(documents|attached_files)>\n.*</\1>",
    re.DOTALL,
)
_QUERY = re.compile(r"^<user_query>(.*)</user_query>|answer the query\.\nQuery:(.*)", re.MULTILINE | re.DOTALL)


def typed_in(part: str, elements: tuple[str, ...], wrappers: tuple[str, ...]) -> str:
    """The person's words in one part of a `user` message: without `elements`, and without the tags of `wrappers`."""
    if RETURN_CODE.match(part):
        return ""
    if found := MID_TURN.match(part):
        part = found[1]
    elif files := _FILES.match(part):
        part = after_files(part[files.end() :])
    elif part.startswith("<command-"):
        part = _COMMAND_ARGUMENTS.sub("", part)
    for tag in wrappers:
        if found := re.search(rf"(?ms)^<{tag}(?: [^<>\n]*)?>(.*)</{tag}>", part):
            part = part[: found.start()] + found[1].strip() + part[found.end() :]
    part = _without(_TAGS + elements, part)
    return "" if part.lstrip().startswith(_SYNTHETIC) else part


def after_files(rest: str) -> str:
    """The question in what follows retrieved text. Some templates name it, and the client then adds it once more."""
    query = _QUERY.search(rest)
    return (query[1] or query[2] or "" if query else rest).strip()


def _without(tags: tuple[str, ...], text: str) -> str:
    """Cut out the elements that begin a line. One named inside a sentence, or left open, is the person's text."""
    for tag in tags:
        if f"</{tag}>" not in text:
            continue
        opening = re.compile(rf"^[ \t]*<{tag}(?: [^<>\n]*)?>", re.MULTILINE)
        kept, position = [], 0
        while (start := opening.search(text, position)) and (end := text.find(f"</{tag}>", start.end())) >= 0:
            kept.append(text[position : start.start()])
            position = end + len(f"</{tag}>")
        if kept:
            text = "".join([*kept, text[position:]]).strip()
    return text
