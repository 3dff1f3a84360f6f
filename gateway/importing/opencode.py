"""OpenCode's sessions: in its SQLite database, or as the JSON files under `storage/` that earlier versions wrote."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from checkpoint.model import Json
from gateway.clients.opencode import OpenCodeWithPlugin
from gateway.clients.request import safe_id
from gateway.codec import dig, dumps, loads, object_in, string
from gateway.dialects.transcript import Transcript, text_part
from gateway.importing import opencode2
from gateway.importing.found import ChatSearch, FoundChat, ImportedMessage, measured, moment

Stored = list[tuple[Json, list[Json]]]  # messages, each with its parts
_SENT_AS = {"compaction": "What did we do so far?", "subtask": "The following tool was executed by the user"}


def root(search: ChatSearch) -> Path:
    return search.place("XDG_DATA_HOME", ".local", "share") / "opencode"  # on macOS and Windows too


def chats(search: ChatSearch) -> Iterator[FoundChat]:
    """The database comes first: OpenCode copied the files into it, and left them."""
    named = [root(search) / name for name in [search.environment.get("OPENCODE_DB")] if name]
    for path in filter(Path.is_file, dict.fromkeys([*named, *sorted(root(search).glob("opencode*.db"), reverse=True)])):
        try:
            yield from _in_database(path, search)
        except OSError as error:
            search.skip(path, error)
    yield from _in_files(root(search) / "storage", search)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    # Even a reader would create the write-ahead log's files. Without them, no OpenCode has the database open.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as db:
            db.row_factory, db.text_factory = sqlite3.Row, partial(str, encoding="utf-8", errors="replace")
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise OSError(f"it can't be read as OpenCode's database ({error})") from None


def _in_database(path: Path, search: ChatSearch) -> list[FoundChat]:
    """OpenCode 2 copies the sessions of OpenCode 1 into its own tables. The copy that changed last comes first."""
    found = []
    with _opened(path) as db:
        tables = _tables(db)
        for sessions, contents, read in (
            ("session", {"part"}, _rows),
            ("session_v2", {"session_message", "session_part"}, _rows_of_2),
        ):
            if sessions not in tables:
                continue
            for row in map(dict, db.execute(f"SELECT * FROM {sessions}").fetchall()):
                if search.wants(row.get("directory")):
                    size, changed = _measured(db, contents & tables, row)
                    session = row | {"parentID": row.get("parent_id")}
                    found.append(_found(session, size, changed, partial(read, path, row["id"], search)))
    return sorted(found, key=lambda chat: chat.changed, reverse=True)


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}


def _measured(db: sqlite3.Connection, tables: set[str], session: Json) -> tuple[int, str]:
    """The size of a session's rows in these tables, and when the session last changed."""
    total, changed = 0, moment(session.get("time_updated"))
    for table in tables:
        measure = f"SELECT total(length(CAST(data AS BLOB))), max(time_updated) FROM {table} WHERE session_id = ?"
        size, latest = db.execute(measure, (session["id"],)).fetchone()
        total, changed = total + int(size), max(changed, moment(latest))
    return total, changed


def _values(
    db: sqlite3.Connection, path: Path, session: str, search: ChatSearch, table: str, order: str
) -> Iterator[tuple[Json, Json]]:
    """A session's rows in a table, each with the object in its `data`."""
    for row in map(dict, db.execute(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}", (session,))):
        if isinstance(value := loads(row["data"] or ""), dict):
            yield row, value
        else:
            search.skip(f"{path}, {table} {row.get('id') or row['message_id']}", "it is no JSON object")


def _rows_of_2(path: Path, session: str, search: ChatSearch) -> Stored:
    parts, stored = defaultdict(list), []
    with _opened(path) as db:
        values = partial(_values, db, path, session, search)
        if "session_part" in _tables(db):  # the first versions of OpenCode 2 have none
            for row, part in values("session_part", "ordinal"):
                parts[row["message_id"]].append(part)
        for row, message in values("session_message", "seq"):
            stored.append((message | {"id": row["id"], "type": row["type"]}, parts[row["id"]]))
    return stored


def _rows(path: Path, session: str, search: ChatSearch) -> Stored:
    parts, stored = defaultdict(list), []
    with _opened(path) as db:
        values = partial(_values, db, path, session, search)
        for row, part in values("part", "id"):
            parts[row["message_id"]].append(part)
        for row, message in values("message", "time_created, id"):
            stored.append((message | {"id": row["id"]}, parts[row["id"]]))
        newer = "SELECT 1 FROM session_message WHERE session_id = ? AND type = 'user'"
        with suppress(sqlite3.OperationalError):  # earlier versions have no such table
            if not stored and db.execute(newer, (session,)).fetchone():
                search.skip(f"{path}, session {session}", "it is in a newer format, which Baton can't read yet")
    return stored


def _in_files(storage: Path, search: ChatSearch) -> Iterator[FoundChat]:
    for path in sorted(storage.glob("session/*/*.json")):
        if search.wants((session := _file(path, search)).get("directory")):
            messages = sorted((storage / "message" / path.stem).glob("*.json"))
            parts = {message: sorted((storage / "part" / message.stem).glob("*.json")) for message in messages}
            size, changed = measured([path, *messages, *(part for some in parts.values() for part in some)])
            yield _found(session | {"id": path.stem}, size, changed, partial(_files, parts, search))


def _files(parts: dict[Path, list[Path]], search: ChatSearch) -> Stored:
    stored = [(_file(message, search), [_file(part, search) for part in some]) for message, some in parts.items()]
    return sorted(stored, key=lambda pair: moment(dig(pair[0], "time", "created")))


def _file(path: Path, search: ChatSearch) -> Json:
    try:
        if isinstance(value := loads(path.read_bytes()), dict):
            return value
        search.skip(path, "it is no JSON object")
    except OSError as error:
        search.skip(path, error)
    return {}


def _found(session: Json, size: int, changed: str, stored: Callable[[], Stored]) -> FoundChat:
    def read() -> list[ImportedMessage]:
        written: list[ImportedMessage] = []
        for message, parts in stored():
            if message.get("id", "") == object_in(session.get("revert")).get("messageID"):
                break  # undone; OpenCode deletes these with the next prompt
            if "type" in message:
                written += opencode2.written(message, parts)
            elif message.get("role") == "user":
                written += _prompt(message, parts)
            elif message.get("role") == "assistant":
                written += _reply(message, parts)
        return written

    name = safe_id(session["id"]) or "unnamed"
    reader = OpenCodeWithPlugin(session["directory"])  # the store, like the plugin, tells a refusal from an output
    return FoundChat(name, reader, safe_id(session.get("parentID")), size, changed, read)


def _prompt(message: Json, parts: list[Json]) -> Iterator[ImportedMessage]:
    texts = []
    for part in parts:
        is_text = part.get("type") == "text"
        text = string(part.get("text")) if is_text else _SENT_AS.get(string(part.get("type")))
        if text and not part.get("ignored"):
            texts.append((text, part.get("synthetic") or not is_text))
    if texts:
        raw = {"role": "user", "content": [text_part(text) for text, _ in texts]}
        yield ImportedMessage(raw, moment(dig(message, "time", "created")), tuple(text for text, own in texts if own))


def _reply(message: Json, parts: list[Json]) -> Iterator[ImportedMessage]:
    """Earlier versions kept all the steps of a turn in one message."""
    if message.get("error") and dig(message, "error", "name") != "MessageAbortedError":
        return  # OpenCode doesn't send it again
    steps: list[list[Json]] = [[]]
    for part in parts:
        steps += [[]] if part.get("type") == "step-start" else []
        steps[-1].append(part)
    transcript, printed = Transcript(), set()
    for step in steps:
        results = {}
        for part in step:
            if part.get("type") == "text":
                transcript.text(string(part.get("text")))
            elif part.get("type") == "tool":
                call, state = string(part.get("callID")), object_in(part.get("state"))
                transcript.call(call, string(part.get("tool")), dumps(state.get("input") or {}).decode())
                results[call] = string(state.get("output") or state.get("error"))
                if part.get("tool") == "bash" and state.get("status") == "completed":
                    printed.add(call)
        for call, output in results.items():
            transcript.result(call, [text_part(output)])
        transcript.end_reply()
    for raw in transcript.messages():
        is_summary = message.get("summary") is True and raw["role"] == "assistant"
        own = (raw["content"],) if is_summary or raw.get("tool_call_id") in printed else ()
        yield ImportedMessage(raw, moment(dig(message, "time", "created")), own)
