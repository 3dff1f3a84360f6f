"""The person's own words in a tool's result: answers to a question, a refusal's reason, a message sent meanwhile."""

import re
from collections.abc import Iterator

from checkpoint.model import Json
from gateway.clients.calls import arguments_of, name_of, purpose_of, questions_in, step_of
from gateway.clients.results import ClientResult, divided, ends_as_clients, is_clients_own
from gateway.clients.statuses import command_status
from gateway.codec import dig, object_in, string

_SENT_MEANWHILE = "The user sent a new message while you were working:\n"
# The last paragraph is Claude Code's.
MID_TURN = re.compile(rf"(?:<system-reminder>\n)?{_SENT_MEANWHILE}(.*)\n\n", re.DOTALL)
_FEEDBACK = re.compile(
    r"The user doesn't want to proceed with this tool use\.[^\n]* the user said:\s(.*?)"
    r"(?:\n\nNote: The user's next message [^\n]*)?"
    r"|The user rejected permission to use this specific tool call with the following feedback: (.*)"
    r"|The user denied this operation[^<]*<feedback>(.*)</feedback>\s*",
    re.DOTALL,
)
_PAIRS = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered): "
    r"(.*)\. (?:You can now continue with|Read the answers carefully)",
    re.DOTALL,
)
_CHOICE = re.compile(
    r'(?:"(.*?)"|\(no option selected\))(?: selected preview:\n.*?)?(?: (?:user )?notes: (.*))?', re.DOTALL
)
_QWEN = "User has provided the following answers:\n\n"
_FREE_TEXT = re.compile(r"<answer>(.*)</answer>\s*|The user responded: (.*)", re.DOTALL)


def answer_in(call: Json, text: str, frames_output: tuple[str, ...]) -> str:
    """A file, a page or a program can imitate any text, so words count only where no such output can stand."""
    result = divided(text)
    feedback = _feedback(result)
    if not (feedback or result.reminders or purpose_of(call) == "question"):
        return ""  # as most are, which spares reading the call
    step, name = step_of(call, None), name_of(call)
    marked_by_claude = result.marked and name[:1].isupper()
    said = []
    unframed = name in frames_output and not command_status(result.text)
    if is_clients_own(step) or unframed or marked_by_claude:
        if feedback:
            said.append(feedback)
        elif step.kind == "question":
            for question, answer in _answers(questions_in(arguments_of(call)), result.text):
                if answer.strip():
                    said.append(f'Answer to "{question}": {answer.strip()}')
    if result.reminders and ends_as_clients(step, result):
        said += [found[1] for found in map(MID_TURN.match, result.reminders) if found]
    return "\n".join(said).strip()


def _feedback(result: ClientResult) -> str:
    if result.error == "permission.rejected":  # its message is the feedback, unless a rule denied the call
        return "" if result.text.startswith("Permission denied: ") else result.text
    found = _FEEDBACK.fullmatch(result.text)
    return _typed(found) if found else ""


def _answers(questions: list[Json], text: str) -> Iterator[tuple[str, str]]:
    """The call's own questions divide the text, because an answer may hold any punctuation."""
    if pairs := _PAIRS.match(text):  # OpenCode and Claude Code
        known = "|".join(re.escape(asked["question"]) for asked in questions if asked["question"] in text) or '[^"]+'
        for question, answer in _split(rf'(?:\A|, )"({known})"=', pairs[1]):
            if (chosen := _CHOICE.fullmatch(answer)) and answer != '"Unanswered"':
                yield question, "; ".join(filter(None, chosen.groups()))
    elif text.startswith(_QWEN):
        headed = {string(asked.get("header")) or f"Question {n}": asked for n, asked in enumerate(questions, 1)}
        for header, answer in _split(rf"\n\*\*({'|'.join(map(re.escape, headed))})\*\*: ", text) if headed else ():
            yield headed[header]["question"], answer
    elif typed := _FREE_TEXT.fullmatch(text):
        yield " ".join(asked["question"] for asked in questions), _typed(typed)
    else:  # Codex
        for asked in questions:
            listed = dig(object_in(text), "answers", string(asked.get("id")), "answers")
            if isinstance(listed, list):
                yield asked["question"], "; ".join(string(answer).removeprefix("user_note: ") for answer in listed)


def _split(heading: str, text: str) -> Iterator[tuple[str, str]]:
    pieces = re.split(heading, text)
    return zip(pieces[1::2], pieces[2::2], strict=True)


def _typed(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups())).strip()
