"""Codex's rollouts: `sessions/<date>/rollout-….jsonl`, compressed once they are old, and `archived_sessions/`."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from checkpoint.model import Json, ModelError
from gateway.clients.codex import Codex
from gateway.clients.request import ClientRequest, parts_of, safe_id
from gateway.codec import count, dig, object_in, string
from gateway.dialects.fields import Fields
from gateway.dialects.responses.request import translate
from gateway.importing.found import ChatSearch, FoundChat, ImportedMessage, measured, moment
from gateway.importing.lines import records

_AS_A_TURN = {"x-codex-turn-metadata": '{"request_kind": "turn"}'}
_UNSENT = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other")


def root(search: ChatSearch) -> Path:
    return search.place("CODEX_HOME", ".codex")


def chats(search: ChatSearch) -> Iterator[FoundChat]:
    patterns = [f"{top}/**/rollout-*.jsonl{end}" for top in ("sessions", "archived_sessions") for end in ("", ".zst")]
    paths = {path.name.removesuffix(".zst"): path for each in reversed(patterns) for path in root(search).glob(each)}
    threads: dict[str, tuple[Json, list[Path]]] = {}
    for _, path in sorted(paths.items()):
        try:
            about = _about(path)
        except OSError as error:
            search.skip(path, error)
            continue
        if (name := safe_id(about.get("id"))) and search.wants(about.get("cwd")):
            threads.setdefault(name, (about, []))[1].append(path)  # going back in a thread starts another file
    for name, (about, files) in threads.items():
        source = dig(about, "source", "subagent")
        parent = safe_id(about.get("parent_thread_id") or dig(source, "thread_spawn", "parent_thread_id"))
        if source is None or dig(source, "thread_spawn"):  # any other is a request of Codex's own
            yield FoundChat(name, Codex(about["cwd"]), parent, *measured(files), partial(_read, files, search))


def _about(path: Path) -> Json:
    """If the first line is damaged, a turn's context still names the folder, and the file's name the thread."""
    for _, record in islice(records(path), 20):
        if record.get("type") in ("session_meta", "turn_context"):
            return {"id": path.name.partition(".")[0][-36:], **object_in(record.get("payload"))}
    if path.stat().st_size:
        raise OSError("it doesn't say in which folder the chat was held")
    return {}


def _rows(files: list[Path], search: ChatSearch) -> list[tuple[str, Json]]:
    rows: list[tuple[str, Json]] = []
    for path in files:
        about = _about(path)
        if end := count(dig(about, "history_base", "end_ordinal_exclusive")):
            rows = [row for row in rows if (count(row[1].get("ordinal")) or 0) < end]
        inherited = count(about.get("subagent_history_start_ordinal")) or 0  # a copy of its parent's chat
        rows += (row for row in records(path, search) if (count(row[1].get("ordinal")) or 0) >= inherited)
    return rows


def _read(files: list[Path], search: ChatSearch) -> list[ImportedMessage]:
    written: list[ImportedMessage] = []
    reply: list[Json] = []  # the items of the last message, while that is the model's
    for place, record in _rows(files, search):
        item, when = object_in(record.get("payload")), moment(record.get("timestamp"))
        if record.get("type") == "response_item" and item.get("type") not in _UNSENT:
            try:
                messages = _translated([item])
            except ModelError:
                search.skip(place, f"an item of type {string(item.get('type'))[:40]!r} can't be read")
                continue
            if not messages:
                continue
            if messages[0]["role"] != "assistant":
                reply = []
            elif reply and len(whole := _translated([*reply, item])) == 1:
                reply, messages = [*reply, item], whole
                written.pop()
            else:
                reply = [item]
            written += (ImportedMessage(raw, when) for raw in messages)
        elif record.get("type") == "compacted" and (summary := string(item.get("message"))):
            written.append(ImportedMessage({"role": "user", "content": summary}, when, (summary,)))
            reply = []
        elif item.get("type") == "thread_rolled_back" and (turns := count(item.get("num_turns"))):
            prompts = [at for at, each in enumerate(written) if _is_prompt(each.raw)][-turns:]
            written, reply = written[: prompts[0]] if prompts else written, []
    return _without_context(written)


def _translated(items: list[Json]) -> list[Json]:
    """As the gateway reads the same items on its Responses route."""
    request = Fields({"model": "any", "input": items}, [])
    return list(translate(request, request.children("input"))[0]["messages"])


def _is_prompt(raw: Json) -> bool:
    return raw["role"] == "user" and bool(parts_of(raw)) and bool(Codex().words(raw))


def _without_context(written: list[ImportedMessage]) -> list[ImportedMessage]:
    """The instructions and the environment that open a chat are no part of its history."""
    history = Codex.layout(ClientRequest.of(_AS_A_TURN, {"messages": [each.raw for each in written]})).history
    kept = set(map(id, history))
    return [each for each in written if id(each.raw) in kept]
