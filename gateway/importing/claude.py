"""Claude Code's transcripts: `projects/<folder>/<session>.jsonl`, and those of subagents below or beside them."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from checkpoint.conversation.request import text_of
from checkpoint.model import Json, ModelError
from gateway.clients.claude import ClaudeCode
from gateway.clients.request import parts_of, safe_id
from gateway.codec import dig, objects, string
from gateway.dialects.fields import Fields
from gateway.dialects.messages.request import translate
from gateway.dialects.transcript import text_part
from gateway.importing.found import ChatSearch, FoundChat, ImportedMessage, measured, moment
from gateway.importing.lines import records

Rows = Iterable[tuple[str, Json]]
_OWN_REQUESTS = ("agent-acompact-", "agent-aprompt_suggestion-", "agent-aside_question-")


def root(search: ChatSearch) -> Path:
    return search.place("CLAUDE_CONFIG_DIR", ".claude") / "projects"


def chats(search: ChatSearch) -> Iterator[FoundChat]:
    for path in sorted([*root(search).glob("*/*.jsonl"), *root(search).glob("*/*/subagents/**/agent-*.jsonl")]):
        store_name = path.relative_to(root(search)).parts[0]
        filed_here = store_name in (_store_name(str(folder)) for folder in search.folders)
        try:
            first = next((record for _, record in records(path) if string(record.get("cwd"))), {})
            size, changed = measured([path])
        except OSError as error:
            if filed_here:
                search.skip(path, error)
            continue
        # `a-b` and `a/b` are filed together, so the chat's own folder decides, unless the chat was moved here.
        folder = first.get("cwd", "")
        if path.name.startswith(_OWN_REQUESTS) or not (
            search.wants(folder) or (filed_here and _store_name(folder) != store_name)
        ):
            continue
        session = string(first.get("sessionId")) if path.name.startswith("agent-") else ""
        name = f"{session}.{path.stem.removeprefix('agent-')}" if session else path.stem
        read = partial(_read, path, search, bool(session))
        yield FoundChat(safe_id(name) or name, ClaudeCode(folder), safe_id(session), size, changed, read)


def _store_name(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", folder)


def _read(path: Path, search: ChatSearch, is_subagent: bool) -> list[ImportedMessage]:
    rows = (row for row in records(path, search) if is_subagent or _is_own(row[1], path))
    written: list[ImportedMessage] = []
    joins = False
    for place, record in _whole_replies(_with_queued(_standing(rows))):
        for raw in _translated(record["type"], _blocks(record), place, search):
            synthetic = tuple(parts_of(raw)) if _is_synthetic(record) and raw["role"] != "tool" else ()
            message = ImportedMessage(raw, moment(record.get("timestamp")), synthetic)
            if joins and raw["role"] == "user":
                message = _joined(written.pop(), message)
            written.append(message)
            joins = raw["role"] == "user" and not record.get("isCompactSummary")  # kept messages may follow that
    return written


def _is_synthetic(record: Json) -> bool:
    marked = record.get("isMeta") or record.get("isCompactSummary") or record["message"].get("model") == "<synthetic>"
    return bool(marked) or dig(record, "origin", "kind") not in (None, "human")


def _is_own(record: Json, path: Path) -> bool:
    """Early versions kept subagents in their parent's file, and began a resumed chat with a copy of the old one."""
    source = dig(record, "forkedFrom", "sessionId") or record.get("sessionId") or path.stem
    is_copy = source != path.stem and path.with_stem(safe_id(source) or "none").is_file()
    return not (record.get("isSidechain") or is_copy)


def _standing(rows: Rows) -> list[tuple[str, Json]]:
    """Rows form a tree. After a rewind, a second prompt follows the same message, and the first one's branch is off."""
    kept: list[tuple[str, Json]] = []
    parents: dict[str, str] = {}
    anchors: dict[str, str] = {"": ""}  # for each row, the nearest message at or before it
    prompts: dict[str, str] = {}  # by the message that they follow
    off = set()
    for place, record in rows:
        key, kind = string(record.get("uuid")), record.get("type")
        if key in parents:
            continue
        if key:
            parent = parents[key] = string(record.get("parentUuid") or record.get("logicalParentUuid"))
            is_message = kind in ("user", "assistant") or record.get("subtype") == "compact_boundary"
            anchors[key] = key if is_message else anchors.get(parent, key)
            if _is_prompt(record) and "parentUuid" in record and (anchor := anchors.get(parent)) is not None:
                off.add(prompts.get(anchor))
                prompts[anchor] = key
        if kind in ("user", "assistant", "queue-operation") or dig(record, "attachment", "type") == "queued_command":
            kept.append((place, record | {"toolUseResult": None}))  # a second copy of the result, often a larger one
    for key, parent in parents.items():
        off |= {key} if parent in off else set()
    return [(place, record) for place, record in kept if string(record.get("uuid")) not in off]


def _is_prompt(record: Json) -> bool:
    if record.get("type") != "user" or record.get("isMeta") or record.get("isCompactSummary"):
        return False
    return bool(ClaudeCode().words({"content": _blocks(record)}).strip())


def _with_queued(rows: list[tuple[str, Json]]) -> Rows:
    """What the person typed while the model worked. In earlier versions, only the queue's own rows have it."""
    has_attachments = any(record["type"] == "attachment" for _, record in rows)
    queue: deque[object] = deque()
    for place, record in rows:
        typed, operation = None, record.get("operation")
        if record["type"] == "attachment":
            queued = record["attachment"]
            typed, record = queued.get("prompt"), record | {key: queued.get(key) for key in ("isMeta", "origin")}
        elif record["type"] != "queue-operation":
            yield place, record
        elif operation == "enqueue":
            queue.append(record.get("content"))
        elif operation == "popAll":
            queue.clear()
        elif queue:
            taken = queue.popleft()
            typed = taken if operation == "remove" and not has_attachments else None
        if typed:
            yield place, record | {"type": "user", "message": {"content": typed}}


def _whole_replies(rows: Rows) -> Rows:
    """Each block of a reply has a row of its own, and a tool's result may stand between two of them."""
    whole = []
    replies: dict[str, Json] = {}
    for place, record in rows:
        if record.get("isApiErrorMessage") or not isinstance(record.get("message"), dict):
            continue
        key = string(record["message"].get("id"))
        if key in replies:
            replies[key]["message"]["content"] = _blocks(replies[key]) + _blocks(record)
            continue
        replies |= {key: record} if key else {}
        whole.append((place, record))
    return whole


def _blocks(record: Json) -> list[Json]:
    content = dig(record, "message", "content")
    return [text_part(content)] if isinstance(content, str) else objects(content)


def _translated(role: str, blocks: list[Json], place: str, search: ChatSearch) -> list[Json]:
    """As the gateway reads the same message on its Messages route. A block that it would refuse is left out."""

    def messages(content: list[Json]) -> list[Json]:
        request = Fields({"model": "any", "messages": [{"role": role, "content": content}]}, [])
        return list(translate(request)["messages"]) if content else []

    try:
        return messages(blocks)
    except ModelError:
        readable = []
    for block in blocks:
        try:
            messages([block])
            readable.append(block)
        except ModelError:
            search.skip(place, f"a block of type {string(block.get('type'))[:40]!r} can't be read")
    return messages(readable)


def _joined(earlier: ImportedMessage, later: ImportedMessage) -> ImportedMessage:
    """Claude Code sends `user` rows that follow each other as one message."""
    parts = [text_part(text) for each in (earlier, later) for text in parts_of(each.raw)]
    when = later.when if text_of(later.raw) and not later.synthetic else earlier.when
    return ImportedMessage({"role": "user", "content": parts}, when, earlier.synthetic + later.synthetic)
