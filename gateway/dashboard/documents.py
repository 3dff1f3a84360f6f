"""The project's Markdown files. A request names one by a key, which is looked up among those that the tree lists."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from aams.records import DocumentError
from aams.text.markdown import unescape
from aams.text.names import digest
from aams.text.plain import one_line
from aams.tree import Tree
from gateway.dashboard.markdown import to_html
from gateway.dashboard.rendering import shown
from gateway.dashboard.visit import Screen, Visit
from gateway.errors import refusal

DOCUMENTS = 50
LINES = 2000  # on one page of a document
ALL = "all"
KINDS = ("whitepapers", "open", "observed", "closed", "diary", "memory", "other")
_NAMED_BY_DATE = ("open", "observed", "closed", "diary")


@dataclass(frozen=True)
class Row:
    key: str
    name: str
    kind: str
    title: str
    changed: str


def document_key(name: str) -> str:
    """`name` is the path from the project's folder."""
    return digest(name.encode(errors="replace").decode()).hex()[:16]


def shelf(visit: Visit) -> Screen:
    tree, wanted = visit.project.tree, visit.choice("kind", [ALL, *KINDS])
    kinds = {path: _kind(tree, path) for path in tree.documents()}
    paths: list[Path] = []
    for kind in KINDS if wanted == ALL else [wanted]:
        paths += sorted((path for path in kinds if kinds[path] == kind), key=str, reverse=kind in _NAMED_BY_DATE)
    page = visit.page(paths, DOCUMENTS)
    counts = Counter(kinds.values())
    values = {
        "page": page,
        "rows": [_row(tree, path, kinds[path]) for path in page.items],
        "kind": wanted,
        "counts": {ALL: len(kinds), **{kind: counts[kind] for kind in KINDS if counts[kind]}},
        "root": tree.relative(tree.root),
    }
    return Screen("documents", values)


def document(visit: Visit) -> Screen:
    tree = visit.project.tree
    paths = {document_key(tree.relative(path)): path for path in tree.documents()}
    path = paths.get(visit.text("id"))
    if path is None:
        message = "There is no such document. It may have moved: a workpaper does when its task is closed."
        raise refusal(404, "unknown_document", message)
    name = tree.relative(path)

    def link(target: str) -> str | None:
        key = document_key(posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target))))
        return visit.url("document", id=key) if key in paths else None

    with tree.reporting("read", path):
        page = visit.page(shown(tree.read(path)).split("\n"), LINES)
    text, source = "\n".join(page.items), visit.choice("view", ["rendered", "source"]) == "source"
    values = {
        "row": _row(tree, path, _kind(tree, path)),
        "page": page,
        "text": text,
        "rendered": None if source else to_html(text, link),
    }
    return Screen("document", values)


def _kind(tree: Tree, path: Path) -> str:
    folders = (
        (tree.observe, "observed"),
        (tree.closed, "closed"),
        (tree.workpapers, "open"),
        (tree.whitepapers, "whitepapers"),
        (tree.diary, "diary"),
        (tree.memory, "memory"),
    )
    return next((kind for folder, kind in folders if path.parts[: len(folder.parts)] == folder.parts), "other")


def _row(tree: Tree, path: Path, kind: str) -> Row:
    name, title, changed = tree.relative(path), "", ""
    try:
        title = next((line[2:] for line in tree.read(path).split("\n", 40)[:40] if line.startswith("# ")), "")
        changed = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    except (OSError, DocumentError):
        pass  # it is listed by its name, and its own page says what is wrong
    return Row(document_key(name), name, kind, one_line(unescape(title)) or path.stem, changed)
