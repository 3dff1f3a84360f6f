"""Which messages are commands to Baton itself, such as `baton: status`."""

import re

_COMMAND = re.compile(
    r"baton:\s*(?:(status|brief|decisions|checkpoint|handoff|close|continue|help|log|allow)[.!]?|(remember|why|protect|forbid|require)\b:?\s*(.*)"
    r"|(close|retire|restore|approve):?\s+(\S+)|(continue):?\s+([^\n]+)|(correct):?\s+([DMSR]-\w+:?\s+.+))",
    re.IGNORECASE | re.DOTALL,
)
_ANSWER = re.compile(r"Baton: session \d+, \d+% full \(")


def is_answer(text: str) -> bool:
    """Whether a reply is Baton's own, to a command."""
    return bool(_ANSWER.match(text))


def command_in(words: str) -> tuple[str, str] | None:
    """The command and its argument, if the message is nothing but one."""
    # `opencode run` puts quotes around an argument that holds spaces.
    found = _COMMAND.fullmatch(words[1:-1] if words[:1] == words[-1:] == '"' else words)
    if not found:
        return None
    name, *argument = (group for group in found.groups() if group is not None)
    return name.lower(), "".join(argument).strip()
