"""The AAMS memory index, `ltm-index.md`, as a view of the store: one row for each entry in force."""

import re
from collections.abc import Collection, Sequence

from aams.documents import Documents
from aams.memory.entry import Change, MemoryRecord
from aams.memory.store import Store


def _row(entry: MemoryRecord | None) -> tuple[str, str] | None:
    if entry is None or entry.status != "in force" or entry.local:
        return None
    return entry.kind.value, f"{entry.id}: {' '.join(entry.stated.split())}"


def update_listing(store: Store, documents: Documents, changes: Sequence[Change]) -> None:
    """Repeating this is harmless: a changed entry's rows are taken out before its new one is added."""
    changed = [change for change in changes if _row(change.before) != _row(change.after)]
    _drop(store, {change.entry.id for change in changed})
    for change in changed:
        if row := _row(change.after):
            documents.index_memory(row[0], store.tree.relative(store.home(change.entry)), row[1])


def _drop(store: Store, ids: Collection[str]) -> None:
    path = store.tree.memory / "ltm-index.md"
    if not ids or not store.tree.exists(path):
        return
    lines = store.tree.read(path).splitlines(keepends=True)
    kept = [line for line in lines if set(ids).isdisjoint(re.findall(r"\|\s*([^|:]+): ", line))]
    if len(kept) < len(lines):
        store.tree.write(path, "".join(kept))
