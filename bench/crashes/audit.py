"""What must be true of a project's files after any crash. Each check yields what is wrong."""

import json
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from aams.documents import Documents
from aams.tree import Tree


def torn_files(project: Path) -> Iterator[str]:
    logs = project / "WORKING/LOGS"
    for path in project.rglob("*"):
        if path.is_file() and logs not in path.parents and path.suffix != ".tmp":
            text = path.read_bytes().decode(errors="replace")
            if (text and not text.endswith("\n")) or "\0" in text or "\ufffd" in text:
                yield f"torn file: {path.name}"
    for database in logs.glob("*.db"):
        # On a copy: opening the file itself would do the recovery that is the gateway's job.
        with tempfile.TemporaryDirectory() as folder:
            for part in logs.glob(f"{database.name}*"):
                shutil.copy(part, folder)
            with closing(sqlite3.connect(Path(folder, database.name))) as connection:
                if (verdict := connection.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                    yield f"damaged database: {verdict}"
    yield from (f"damaged database: {path.name}" for path in logs.glob("*.damaged-*"))


def torn_log_lines(project: Path) -> Iterator[str]:
    for path in project.glob("WORKING/LOGS/**/*.jsonl"):
        for line in path.read_bytes().splitlines():
            try:
                json.loads(line)
            except ValueError:
                yield f"torn log line: {line[:60]!r}"


def drafts(project: Path) -> list[Path]:
    """Drafts of an atomic write, where git would see them."""
    logs = project / "WORKING/LOGS"
    return [path for path in project.rglob("*.tmp") if logs not in path.parents]


def ledger_faults(project: Path, acknowledged: dict[str, str]) -> Iterator[str]:
    documents = Documents(Tree(project), lambda: "tracked")
    held = {decision.id: decision.text for decision in documents.decisions()}
    yield from (f"decision lost: {id} {text}" for id, text in acknowledged.items() if held.get(id) != text)
    times = Counter(decision.text for decision in documents.decisions())
    yield from (f"decision doubled: {text}" for text, count in times.items() if count > 1)
    yield from (f"unreadable document: {problem}" for problem in documents.problems())
    if len(documents.workpapers()) > 1:
        yield "workpaper doubled: the one chat has several"


def rituals_on_record(project: Path, chat: str) -> list[tuple[int, str]]:
    with closing(sqlite3.connect(project / "WORKING/LOGS/baton.db")) as connection:
        rows = connection.execute("SELECT number, rituals FROM session_state WHERE chat = ?", (chat,))
        return [(number, ritual) for number, rituals in rows for ritual in json.loads(rituals)]


def repeated(rituals: list[tuple[int, str]]) -> Iterator[str]:
    return (f"ritual repeated: {ritual}" for ritual, count in Counter(rituals).items() if count > 1)
