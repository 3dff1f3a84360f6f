"""The archive's copies of what the files hold: documents and entries."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from sqlmodel import col, select

from aams.records import DocumentError
from aams.secrets import redact
from aams.tree import Tree
from checkpoint.archive import texts
from checkpoint.archive.records import Category
from checkpoint.archive.texts import NewText, storable
from checkpoint.storage.database import Database
from checkpoint.storage.tables import CopyRow

NAMED = "\x1f"  # parts the category from the name of a copy that is no file
_BATCH = 32  # copies in one transaction

Copy = tuple[str, str, str]  # its name, a stamp that changes with it, and its text


class Copies:
    def __init__(self, db: Database, tree: Tree, changed: Callable[[], None]) -> None:
        self._db, self._tree, self._changed = db, tree, changed

    def stamps(self, category: Category) -> dict[str, str]:
        """The stamp of each copy in the category, by name."""
        prefix = _prefix(category)
        is_in_category = col(CopyRow.path).op("GLOB")(f"{prefix}*") if prefix else ~col(CopyRow.path).contains(NAMED)
        with self._db.read() as db:
            rows = db.exec(select(CopyRow.path, CopyRow.stamp).where(is_in_category)).all()
        return {path.removeprefix(prefix): stamp for path, stamp in rows}

    def put(self, category: Category, copies: Iterable[Copy]) -> None:
        copies = iter(copies)
        while batch := [(name, stamp, redact(storable(text))) for name, stamp, text in islice(copies, _BATCH)]:
            with self._db.write() as db:
                for name, stamp, text in batch:
                    path = _prefix(category) + storable(name)
                    if copy := db.get(CopyRow, path):
                        copy.stamp = stamp
                        texts.rewrite(db, copy.text, text, category)
                    else:
                        (text_id,) = texts.add(db, [NewText(text, category)])
                        db.add(CopyRow(path=path, stamp=stamp, text=text_id))
            self._changed()

    def drop(self, category: Category, names: Iterable[str]) -> None:
        for name in names:
            with self._db.write() as db:
                if copy := db.get(CopyRow, _prefix(category) + storable(name)):
                    db.delete(copy)
                    texts.remove(db, copy.text)

    def follow_documents(self) -> None:
        """Bring the copies in line with the files whose size or time changed."""
        outdated = self.stamps(Category.DOCUMENTS)
        top = len(os.path.join(self._tree.project, ""))  # noqa: PTH118 (`relative_to` costs more than the `stat`)

        def changed() -> Iterator[Copy]:
            for file in self._tree.documents():
                try:
                    path, status = storable(file.as_posix()[top:]), self._tree.files.stamp(file)
                    if outdated.get(path) != (stamp := f"{status[0]}:{status[2]}"):
                        yield path, stamp, self._tree.read(file)
                except (OSError, ValueError, DocumentError):
                    continue  # gone or unreadable: its copy goes too
                outdated.pop(path, None)

        self.put(Category.DOCUMENTS, changed())
        self.drop(Category.DOCUMENTS, outdated)


def _prefix(category: Category) -> str:
    return "" if category is Category.DOCUMENTS else f"{category}{NAMED}"
