"""The real chats as chat-completion messages, and what is true at each turn. No code of Baton's reads them here."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bench.replay.replay import read_chat
from tests.support.upstream import Json, text_of

_MARGIN = re.compile(r"^ *\d+[→\t]|^(?:[- ]*\| )+", re.MULTILINE)
_WORD = re.compile(r"\w+")
_IDENTIFIER = re.compile(r"\w_\w|[a-z][A-Z]")
_FAILED = re.compile(r"\A(?:Error:\n)?Exit code [1-9]|Command exited with code [1-9]\d*\.?\s*\Z")


def load(path: Path) -> list[Json]:
    """Chat messages, one a line, or a transcript of Claude Code or of pi."""
    if path.suffix == ".json":
        return _answered([_from_pi(message) for message in json.loads(path.read_bytes())])
    lines = read_chat(path)
    return lines if "role" in lines[0] else _answered(list(_from_claude_code(lines)))


def _from_pi(message: Json) -> Json:
    if message["role"] == "toolResult":
        return {"role": "tool", "tool_call_id": message["toolCallId"], "content": text_of(message)}
    converted = {"role": message["role"], "content": text_of(message), "tool_calls": []}
    for block in message["content"] if message["role"] == "assistant" else ():
        if block["type"] == "toolCall":
            function = {"name": block["name"], "arguments": json.dumps(block["arguments"], ensure_ascii=False)}
            converted["tool_calls"].append({"id": block["id"], "type": "function", "function": function})
        elif block["type"] == "thinking":
            converted["reasoning"] = block["thinking"]
    return converted


def _from_claude_code(lines: list[Json]) -> Iterator[Json]:
    reply = None
    for line in {line["uuid"]: line for line in lines if line.get("type") in ("user", "assistant")}.values():
        if line.get("isSidechain") or line.get("isCompactSummary"):
            continue
        content = line["message"]["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if line["type"] == "assistant":
                if reply is None or reply[0] != line["message"].get("id"):
                    reply = line["message"].get("id"), {"role": "assistant", "content": "", "tool_calls": []}
                    yield reply[1]
                reply[1]["content"] += block.get("text", "")
                if block["type"] == "tool_use":
                    function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
                    reply[1]["tool_calls"].append({"id": block["id"], "type": "function", "function": function})
            elif block["type"] == "tool_result":
                text = "Error:\n" * bool(block.get("is_error")) + text_of(block)
                yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": text}
            elif block["type"] == "text":
                yield {"role": "user", "content": block["text"]}


def _answered(messages: list[Json]) -> list[Json]:
    """Each result right behind its call, and no call without one."""
    results = {message["tool_call_id"]: message for message in messages if message["role"] == "tool"}
    chat: list[Json] = []
    for message in messages:
        calls = [call for call in message.pop("tool_calls", []) if call["id"] in results]
        if message["role"] == "user" or (message["role"] == "assistant" and chat and (calls or message["content"])):
            if message["role"] == "assistant" and chat[-1]["role"] == "assistant":
                message["content"] = f"{chat.pop()['content']}\n\n{message['content']}"
            chat += [message | ({"tool_calls": calls} if calls else {}), *(results[call["id"]] for call in calls)]
    return chat


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _strings(item)


@lru_cache(maxsize=16384)
def plain(text: str) -> str:
    return " ".join(_MARGIN.sub("", text).split())


@lru_cache(maxsize=16384)
def _arguments(text: str) -> str:
    return plain("\n".join(_strings(json.loads(text))))


def readable(messages: list[Json]) -> str:
    """All that a model can read in them, without regard to white space, line numbers and quoting bars."""
    return "\0".join(
        text
        for message in messages
        for text in (
            plain(text_of(message)),
            plain(message.get("reasoning") or ""),
            *(_arguments(call["function"]["arguments"]) for call in message.get("tool_calls") or []),
        )
    )


@dataclass(frozen=True)
class Needs:
    """What the prompt of one turn should hold."""

    todos: tuple[str, ...]  # those still open
    failure: tuple[str, ...]  # if the newest command failed: it, and the last line of its output
    edited: tuple[str, ...]  # the texts that this turn's edits replace, where the chat has shown them
    statements: tuple[str, ...]  # how the assistant's last ten texts of over 80 characters begin
    identifiers: tuple[frozenset[str], ...]  # for each of this turn's calls, those that the chat has shown


def identifiers_in(text: str) -> set[str]:
    return set(filter(_IDENTIFIER.search, set(_WORD.findall(text))))


def _old_texts(arguments: Json) -> list[str]:
    edits = arguments.get("edits")
    edits = [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else [arguments]
    return [str(edit.get("old_string") or edit.get("oldText") or "") for edit in edits]


def needs(chat: list[Json]) -> list[Needs]:
    """One for each of the assistant's messages."""
    found, todos, failure, commands, shown = [], (), (), {}, ""
    statements: list[str] = []
    known: set[str] = set()
    for message in chat:
        calls = [
            (c["id"], c["function"]["name"].lower(), json.loads(c["function"]["arguments"]))
            for c in message.get("tool_calls") or []
        ]
        if message["role"] == "assistant":
            olds = [plain(old) for _, _, given in calls for old in _old_texts(given)]
            used = [frozenset(identifiers_in("\n".join(_strings(given))) & known) for _, _, given in calls]
            edited = tuple(old for old in olds if old and old in shown)
            found.append(Needs(todos, failure, edited, tuple(statements[-10:]), tuple(filter(None, used))))
            statements += [text[:200] for text in [plain(text_of(message))] if len(text) > 80]
        for key, name, given in calls:
            if name == "todowrite":
                todos = tuple(plain(todo["content"]) for todo in given["todos"] if todo["status"] != "completed")
            commands |= {key: given.get("command", "")} if name == "bash" else {}
        if (command := commands.get(message.get("tool_call_id"))) is not None:
            output = text_of(message).partition("<system-reminder>")[0]
            last = [line for line in _FAILED.sub("", output).splitlines() if line.strip()][-1:]
            is_no_hit = "grep" in command and last in ([], ["(no output)"])
            failure = (plain(command)[:200], *(plain(line)[-200:] for line in last))
            failure = failure if _FAILED.search(output) and not is_no_hit else ()
        shown += "\0" + readable([message])
        known |= identifiers_in(readable([message]))
    return found
