"""The project's Markdown files. A request names one by a key, which is looked up among those that the tree lists."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from aams.records import DocumentError
from aams.text.markdown import unescape
from aams.text.plain import one_line
from aams.tree import Tree
from gateway.dashboard.markdown import Spot, to_html
from gateway.dashboard.references import References, document_key
from gateway.dashboard.rendering import shown
from gateway.dashboard.sought import sought
from gateway.dashboard.visit import PageResponse, Redirect, Visit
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


def listing(visit: Visit) -> PageResponse:
    tree, wanted = visit.project.tree, visit.choice("kind", [ALL, *KINDS])
    kinds = {path: _kind(tree, path) for path in _listed(tree)}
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
    return PageResponse("documents", values)


def document(visit: Visit) -> PageResponse | Redirect:
    tree = visit.project.tree
    paths = _by_key(tree)
    path = paths.get(visit.text("id"))
    if path is None:
        message = "There is no such document. It may have been renamed, or be on another git branch."
        raise refusal(404, "unknown_document", message)
    name = tree.relative(path)
    if document_key(name) != visit.text("id"):
        return Redirect(visit.url("document", **{**visit.query, "id": document_key(name)}))

    def link(target: str) -> str | None:
        key = document_key(posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target))))
        return visit.url("document", id=document_key(tree.relative(paths[key]))) if key in paths else None

    with tree.reporting("read", path):
        whole = shown(tree.read(path))
    marks = sought(visit, whole)
    line = whole.count("\n", 0, marks[0][0]) if marks else 0
    page = visit.page(whole.split("\n"), LINES, default=line // LINES + 1)
    spot = Spot(line - page.offset, visit.text("q")) if marks else None
    text, source = "\n".join(page.items), visit.choice("view", ["rendered", "source"]) == "source"
    values = {
        "row": _row(tree, path, _kind(tree, path)),
        "page": page,
        "text": text,
        "rendered": None if source else to_html(text, link, References(visit).pieces, spot),
    }
    return PageResponse("document", values)


def _by_key(tree: Tree) -> dict[str, Path]:
    """A workpaper moves when it is set aside or closed, so it is also known by its other places."""
    paths, places = _listed(tree), (tree.workpapers, tree.observe, tree.closed)
    names: dict[Path, Path] = {}
    for path in paths:
        if path.parent in places:
            names |= {place / path.name: path for place in places}
    names |= {path: path for path in paths}
    return {document_key(tree.relative(name)): path for name, path in names.items()}


def _listed(tree: Tree) -> list[Path]:
    return tree.documents() + [tree.workpaper_index] * tree.exists(tree.workpaper_index)


def _kind(tree: Tree, path: Path) -> str:
    if path == tree.workpaper_index:
        return "other"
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
        changed = datetime.fromtimestamp(tree.files.stamp(path)[0] / 1e9, UTC).isoformat()
    except (OSError, DocumentError):
        pass  # it is listed by its name, and its own page says what is wrong
    return Row(document_key(name), name, kind, one_line(unescape(title)) or path.stem, changed)
