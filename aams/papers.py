"""Finding a paper, and changing it so that the next read sees the change."""

import threading
from collections.abc import Callable
from pathlib import Path

from aams import ledger, workpaper
from aams.contents import Contents
from aams.headings import Headings, Page
from aams.markdown import escape
from aams.quotes import LocalQuotes
from aams.records import Decision, DocumentError, FileError, Whitepaper, Workpaper
from aams.shelf import Shelf, newer_format
from aams.tree import Tree


class Papers:
    """The lookups raise `DocumentError` for what isn't there."""

    def __init__(self, tree: Tree, quotes: Callable[[], str]) -> None:
        self.tree, self.quotes = tree, quotes
        self._local = LocalQuotes(tree)
        self._shelf = Shelf(tree, self._local.reveal)
        self._reading = threading.Lock()

    def now(self) -> Contents:
        with self._reading:
            return self._shelf.contents()

    def workpaper(self, name: str) -> Workpaper:
        if paper := self.now().workpapers.get(name):
            return paper
        raise DocumentError(f"There is no workpaper {name}. It may have been renamed, or be on another git branch.")

    def whitepaper(self, path: Path) -> Whitepaper:
        if paper := next((paper for paper in self.now().whitepapers if paper.path == path), None):
            return paper
        raise FileError(f"{self.tree.relative(path)} can't be read. Check the file and its disk.")

    def decision(self, key: str) -> Decision:
        if decision := self.now().ledger.by_id.get(ledger.normal_id(key)):
            return decision
        raise DocumentError(f"There is no decision {key}. `baton decisions --all` lists them.")

    def headings(self) -> list[Headings]:
        return [paper.headings for paper in self.now().papers[-400:]]

    def set_field(self, decision: Decision, field: str, value: str) -> None:
        self.edit(decision.workpaper, lambda page: ledger.set_field(page, decision.id, field, value))

    def move(self, paper: Workpaper, folder: Path, status: str) -> Workpaper:
        if paper.ours:
            self.change(paper.path, lambda page: workpaper.set_header(page, "Status", status))
        moved = self.tree.move(paper.path, folder)
        with self._reading:
            self._shelf.changed(paper.path, moved)
        return self.workpaper(paper.name)

    def edit(self, name: str, change: Callable[[Page], None]) -> None:
        with self.tree.lock():
            self.change(self.workpaper(name).path, change)

    def change(self, path: Path, change: Callable[[Page], None]) -> None:
        def apply(text: str) -> str:
            if not path.exists():
                raise FileError(f"{self.tree.relative(path)} is gone, perhaps with a git checkout. Try again.")
            page = Page(text, self.headings)
            if (version := workpaper.format_of(page)) > workpaper.FORMAT:
                raise FileError(newer_format(self.tree, path, version))
            change(page)
            return page.text

        self.write(path, apply)

    def write(self, path: Path, change: Callable[[str], str]) -> None:
        writes = self.tree.writes
        try:
            self.tree.edit(path, change)
        finally:
            if self.tree.writes != writes or not path.exists():
                with self._reading:
                    self._shelf.changed(path)

    def verbatim(self, text: str) -> str:
        return self._local.hide(text) if self.quotes() == "local" else escape(text)

    def worded(self, text: str, quote: str) -> str:
        """A decision that only repeats the chat's words is as verbatim as its quote."""
        return self.verbatim(text) if quote and (text in quote or quote in text) else escape(text)
