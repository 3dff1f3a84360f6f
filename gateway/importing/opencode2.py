"""The messages of an OpenCode 2 session, turned into those that it sends to a model."""

from collections.abc import Iterator
from html import escape

from checkpoint.model import Json
from gateway.codec import dig, dumps, object_in, string
from gateway.dialects.transcript import Transcript, text_part
from gateway.importing.found import ImportedMessage, moment


def written(message: Json, parts: list[Json]) -> Iterator[ImportedMessage]:
    """`parts` are the message's rows in `session_part`. Without any, a reply holds its content itself."""
    when = moment(dig(message, "time", "created"))
    if message["type"] == "assistant":
        yield from _reply(parts or _objects(message.get("content")), when)
    elif message["type"] == "user":
        skills = [string(skill.get("text")) for skill in _objects(message.get("skills"))]
        texts = [text for text in (*skills, string(message.get("text"))) if text]
        if texts:
            yield ImportedMessage({"role": "user", "content": [text_part(text) for text in texts]}, when, tuple(skills))
    elif text := _clients_text(message):
        yield ImportedMessage({"role": "user", "content": text}, when, (text,))


def _clients_text(message: Json) -> str:
    """What OpenCode itself says in the user's place. Most other kinds of message never reach a model."""
    match message["type"]:
        case "synthetic" | "skill":
            return string(message.get("text"))
        case "system":
            return f"<system-update>\n{escape(string(message.get('text')), quote=False)}\n</system-update>"
        case "shell" if not dig(message, "metadata", "background"):
            command, output = string(message.get("command")), string(dig(message, "output", "output"))
            return f"The following shell command was executed by the user:\n\nCommand:\n{command}\n\nOutput:\n{output}"
        case "compaction" if message.get("status") == "completed":
            return string(message.get("summary"))
    return ""


def _reply(content: list[Json], when: str) -> Iterator[ImportedMessage]:
    transcript, results, printed = Transcript(), {}, set()
    for part in content:
        if part.get("type") == "text":
            transcript.text(string(part.get("text")))
        elif part.get("type") == "tool":
            call, state = string(part.get("id")), object_in(part.get("state"))
            transcript.call(call, string(part.get("name")), dumps(object_in(state.get("input"))).decode())
            if state.get("status") in ("completed", "error"):
                results[call] = _result(state)
            if part.get("name") in ("shell", "bash") and state.get("status") == "completed":
                printed.add(call)
    for call, output in results.items():
        transcript.result(call, [text_part(output)])
    for raw in transcript.messages():
        yield ImportedMessage(raw, when, (raw["content"],) if raw.get("tool_call_id") in printed else ())


def _result(state: Json) -> str:
    content = _objects(state.get("content"))
    if state["status"] == "error":
        return dumps({"error": state.get("error"), "content": content}).decode()
    return "\n".join(string(item.get("text")) for item in content if item.get("type") == "text")


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
