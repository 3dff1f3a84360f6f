"""Writes chats as each client stores them. tests/real/test_importing.py has the real programs do that."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.upstream import Json

LONG_AGO = datetime(2024, 3, 1, 9, tzinfo=UTC)


class Store:
    """One chat. Each row is a minute later than the one before."""

    def __init__(self, home: Path, folder: Path, id: str, start: datetime = LONG_AGO) -> None:
        self.home, self.folder, self.id, self.moment = home, str(folder), id, start
        self.rows = 0

    def tick(self) -> datetime:
        self.rows += 1
        self.moment += timedelta(minutes=1)
        return self.moment

    def user(self, text: str) -> object:
        raise NotImplementedError

    def assistant(self, text: str) -> object:
        raise NotImplementedError

    def talk(self, *texts: str) -> "Store":
        for number, text in enumerate(texts):
            (self.assistant if number % 2 else self.user)(text)
        return self


def _append(path: Path, record: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


class Claude(Store):
    last: str | None = None
    agent = ""

    @property
    def path(self) -> Path:
        category = self.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", self.folder)
        return category / (f"{self.id}/subagents/agent-{self.agent}.jsonl" if self.agent else f"{self.id}.jsonl")

    def row(self, type: str, **fields: object) -> str:
        when = self.tick().isoformat().replace("+00:00", ".000Z")
        head = {"type": type, "uuid": f"u{self.rows}", "parentUuid": self.last, "isSidechain": bool(self.agent)}
        _append(self.path, head | {"cwd": self.folder, "sessionId": self.id, "timestamp": when} | fields)
        self.last = f"u{self.rows}"
        return self.last

    def user(self, text: str | list[Json], **fields: object) -> str:
        return self.row("user", message={"role": "user", "content": text}, **fields)

    def assistant(self, text: str | Json, id: str = "") -> str:
        block = {"type": "text", "text": text} if isinstance(text, str) else text
        return self.row("assistant", message={"id": id or f"m{self.rows}", "role": "assistant", "content": [block]})


class Codex(Store):
    @property
    def path(self) -> Path:
        return self.home / f".codex/sessions/2024/03/01/rollout-2024-03-01T09-00-00-{self.id}.jsonl"

    def begin(self, **about: object) -> "Codex":
        self.row("session_meta", id=self.id, cwd=self.folder, **{"source": "cli", **about})
        self.message("developer", "<permissions instructions>")
        self.message("user", f"<environment_context>\n<cwd>{self.folder}</cwd>\n</environment_context>")
        return self

    def row(self, kind: str, **payload: object) -> None:
        if not self.rows and kind != "session_meta":
            self.begin()
        head = {"ordinal": self.rows, "timestamp": self.tick().isoformat()}
        _append(self.path, head | {"type": kind, "payload": payload})

    def message(self, role: str, text: str) -> None:
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        self.row("response_item", type="message", role=role, content=content)

    def user(self, text: str) -> None:
        self.message("user", text)

    def assistant(self, text: str) -> None:
        self.message("assistant", text)


class OpenCodeFiles(Store):
    def __init__(self, *arguments: object, **session: object) -> None:
        super().__init__(*arguments)
        self.session = session
        self.root = self.home / ".local/share/opencode"

    def message(self, role: str, *parts: Json, **fields: object) -> str:
        when, key = int(1000 * self.tick().timestamp()), f"msg_{self.id}{self.rows:04}"
        numbered = {f"prt_{key}{number:02}": part for number, part in enumerate(parts)}
        self.save(key, {"role": role, "time": {"created": when}, **fields}, numbered, when)
        return key

    def user(self, text: str) -> str:
        return self.message("user", {"type": "text", "text": text})

    def assistant(self, text: str) -> str:
        return self.message("assistant", {"type": "step-start"}, {"type": "text", "text": text})

    def save(self, key: str, message: Json, parts: dict[str, Json], when: int) -> None:
        files = {f"part/{key}/{name}": part for name, part in parts.items()}
        files[f"message/{self.id}/{key}"] = message | {"id": key}
        files[f"session/global/{self.id}"] = {"id": self.id, "directory": self.folder, **self.session}
        for name, value in files.items():
            (path := self.root / f"storage/{name}.json").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(value), encoding="utf-8")


class OpenCode(OpenCodeFiles):
    @property
    def path(self) -> Path:
        return self.root / "opencode.db"

    def save(self, key: str, message: Json, parts: dict[str, Json], when: int) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, revert, time_updated);"
                "CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data);"
                "CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, time_updated, data);"
            )
            session = (self.id, self.session.get("parentID"), self.folder, json.dumps(self.session.get("revert")), when)
            db.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?)", session)
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (key, self.id, when, json.dumps(message)))
            rows = [(name, key, self.id, when, json.dumps(part)) for name, part in parts.items()]
            db.executemany("INSERT INTO part VALUES (?, ?, ?, ?, ?)", rows)


class OpenCode2(OpenCode):
    def row(self, type: str, *parts: Json, **data: object) -> str:
        when, key = int(1000 * self.tick().timestamp()), f"msg_{self.id}{self.rows:04}"
        self.root.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, parent_id, directory, revert, time_updated);"
                "CREATE TABLE IF NOT EXISTS session_message (id, session_id, type, seq, time_updated, data);"
                "CREATE TABLE IF NOT EXISTS session_part (message_id, session_id, ordinal, time_updated, data);"
            )
            session = (self.id, self.session.get("parentID"), self.folder, json.dumps(self.session.get("revert")), when)
            db.execute("REPLACE INTO session_v2 VALUES (?, ?, ?, ?, ?)", session)
            message = (key, self.id, type, self.rows, when, json.dumps({"time": {"created": when}, **data}))
            db.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", message)
            rows = [(key, self.id, number, when, json.dumps(part)) for number, part in enumerate(parts)]
            db.executemany("INSERT INTO session_part VALUES (?, ?, ?, ?, ?)", rows)
        return key

    def user(self, text: str) -> str:
        return self.row("user", text=text)

    def assistant(self, text: str) -> str:
        return self.row("assistant", content=[{"type": "text", "text": text}])


KINDS = (Claude, Codex, OpenCode, OpenCode2, OpenCodeFiles)
