"""The workpapers and whitepapers on disk: each parsed once for as long as it doesn't change, and changed in place."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from aams.disk.file_stamps import Stamp, looked, stamp_of
from aams.pages import ledger, whitepaper, workpaper
from aams.pages.indexes import merge_by_union
from aams.pages.page import Headings, Page
from aams.pages.workpaper_index import list_workpapers, retitle_in_index
from aams.papers.contents import Paper, PaperContents
from aams.papers.quotes import LocalQuotes
from aams.records import Decision, DocumentError, FileError, Whitepaper, Workpaper
from aams.secrets import redact
from aams.text.markdown import conflict_line, escape
from aams.tree import Tree

_PAPER = re.compile(r"(?!\.|(index|readme|_?template)\.md$).+\.md", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[\w./-]+")
_ASSIGNMENT = re.compile(r"\w+=[^\"'\\$(`]*")
_FEW = 20  # papers; so few are looked at on every call
_REST = 50  # a look at the disk is good for this many times as long as it took, so that looking costs 2 % at most
_UNREAD = (0, 0, 0, 0)  # the stamp of no file, so that one that failed is tried again


class Papers:
    """The lookups raise `DocumentError` for what isn't there."""

    def __init__(self, tree: Tree, quotes: Callable[[], str]) -> None:
        self.tree, self.quotes = tree, quotes
        self._local = LocalQuotes(tree.main)
        self._folders = [str(folder) for folder in (tree.workpapers, tree.observe, tree.closed, tree.whitepapers)]
        self._reading = threading.Lock()  # guards all below
        self._listed: dict[str, tuple[Stamp | None, list[str]]] = {}
        self._papers: dict[str, Paper] = {}
        self._contents = PaperContents([])
        self._good_until = 0.0

    def now(self) -> PaperContents:
        with self._reading:
            looked((self, self.tree.epoch), self._look)
            return self._contents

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

    def stating(self, decision: Decision) -> list[Whitepaper]:
        return [paper for paper in self.now().whitepapers if decision.id in paper.decisions]

    @contextmanager
    def all_or_none(self, decision: Decision) -> Iterator[None]:
        """Change a decision's papers as a whole: if one can't be written, the others are put back."""
        paths = [self.workpaper(decision.workpaper).path, *(paper.path for paper in self.stating(decision))]
        before = {}
        for path in paths:
            with self.tree.reporting("read", path):
                before[path] = self.tree.read(path)
            self.tree.refuse_conflict(path, before[path])
        with self.tree.screen.as_typed():
            try:
                yield
            except DocumentError:
                for path, text in before.items():
                    with suppress(FileError):
                        self.tree.write(path, text)
                self._changed(*paths)
                raise

    def set_field(self, decision: Decision, field: str, value: str) -> None:
        self.edit(decision.workpaper, lambda page: ledger.set_field(page, decision.id, field, value))

    def move(self, paper: Workpaper, folder: Path, status: str) -> Workpaper:
        if paper.ours:
            self.change(paper.path, lambda page: workpaper.set_header(page, "Status", status))
        moved = self.tree.move(paper.path, folder)
        self._changed(paper.path, moved)
        self._replace_in(
            [white.path for white in self.now().whitepapers], self.link_to(paper.path), self.link_to(moved)
        )
        self._list(paper.name)
        return self.workpaper(paper.name)

    def rename(self, paper: Workpaper, name: str, title: str) -> Workpaper:
        """Rename a workpaper, and update every mention of it in the other documents."""
        self.change(paper.path, lambda page: workpaper.retitle(page, title))
        moved = self.tree.move(paper.path, paper.path.parent, f"{name}.md")
        self._changed(paper.path, moved)
        self._replace_in([*self.tree.documents(), self.tree.workpaper_index], paper.name, name)
        with suppress(FileError):
            retitle_in_index(self.tree, name, paper.title, title)
        return self.workpaper(name)

    def link_to(self, path: Path) -> str:
        """A relative link from a whitepaper to `path`."""
        return quote(Path(os.path.relpath(path, self.tree.whitepapers)).as_posix())

    def _replace_in(self, paths: list[Path], old: str, new: str) -> None:
        for path in paths:
            with suppress(OSError):  # a mention that can't be changed is only out of date
                if old in self.tree.read(path):
                    self.tree.edit(path, lambda text: text.replace(old, new))
                    if str(path) in self._papers:
                        self._changed(path)

    def edit(self, name: str, change: Callable[[Page], object]) -> None:
        with self.tree.lock():
            self.change(self.workpaper(name).path, change)

    def change(self, path: Path, change: Callable[[Page], object]) -> None:
        def apply(text: str) -> str:
            if not self.tree.exists(path):
                raise FileError(f"{self.tree.relative(path)} is gone, perhaps with a git checkout. Try again.")
            page = Page(text, self.headings)
            if (version := workpaper.format_of(page)) > workpaper.FORMAT:
                raise FileError(_newer_format(self.tree, path, version))
            change(page)
            return page.text

        self.write(path, apply)

    def write(self, path: Path, change: Callable[[str], str]) -> None:
        writes, is_new = self.tree.writes, not self.tree.exists(path)
        try:
            if is_new:
                merge_by_union(self.tree, path.parent)
            self.tree.edit(path, change)
        finally:
            if self.tree.writes != writes or not self.tree.exists(path):
                self._changed(path)
        if is_new and path.parent == self.tree.workpapers:
            self._list(path.stem)

    def verbatim(self, text: str) -> str:
        return self._local.hide(text) if self.quotes() == "local" else escape(text)

    def command(self, text: str) -> str:
        """A command as git may see it. Any argument may be a secret, so all but the project's files stay in `LOGS/`."""
        shown: list[str] = []
        for word in text.split():
            is_file = not word.startswith(("/", "~", "..")) and os.path.lexists(self.tree.project / word[:200])
            if _PLAIN_WORD.fullmatch(word) and (is_file or not shown):
                shown.append(word)
            elif not shown and not _ASSIGNMENT.fullmatch(word):
                break
            elif shown and shown[-1] != "…":  # or what is left would read as another command
                shown.append("…")
        if " ".join(shown) == text or self.quotes() == "local":
            return self.verbatim(text)
        outline = " ".join(shown).removesuffix(" …")
        return f"{escape(outline)} {self._local.hide(text)}".strip()

    def worded(self, text: str, quote: str) -> str:
        """A decision that only repeats the chat's words is as verbatim as its quote."""
        return self.verbatim(text) if quote and (text in quote or quote in text) else escape(text)

    def _list(self, name: str) -> None:
        papers = sorted(self.now().workpapers.values(), key=lambda paper: paper.name.removeprefix("WP-"))
        with suppress(FileError):  # an index that can't be written stops no task, and the next change catches up
            list_workpapers(self.tree, papers, self.workpaper(name), datetime.now().astimezone().date().isoformat())

    def _look(self) -> None:
        if time.monotonic() >= self._good_until:
            started = time.thread_time()
            found = dict(self._stamps())
            if len(found) > _FEW:
                self._good_until = time.monotonic() + _REST * (time.thread_time() - started)
            if found != {name: paper.stamp for name, paper in self._papers.items()}:
                self._papers = {name: self._paper(name, stamp) for name, stamp in found.items()}
                self._contents = PaperContents(list(self._papers.values()))

    def _changed(self, *paths: Path) -> None:
        """Take in Baton's own change at once."""
        with self._reading:
            before = [self._papers[str(path)] for path in paths if str(path) in self._papers]
            for path in paths:
                try:
                    self._papers[str(path)] = self._paper(str(path), self.tree.files.stamp(path))
                except FileNotFoundError:
                    self._papers.pop(str(path), None)
            after = [self._papers[str(path)] for path in paths if str(path) in self._papers]
            self._contents = self._contents.after(list(self._papers.values()), before, after)

    def _stamps(self) -> Iterator[tuple[str, Stamp]]:
        waiting = {str(path): str(path.parent) for path in self.tree.files.waiting() if _PAPER.fullmatch(path.name)}
        for folder in self._folders:
            for name in dict.fromkeys([*self._files_in(folder), *(one for one in waiting if waiting[one] == folder)]):
                try:
                    yield name, self.tree.files.stamp(name) if name in waiting else stamp_of(name)
                except FileNotFoundError:
                    continue
                except OSError:  # a failing disk doesn't make a paper absent
                    yield name, self._papers[name].stamp if name in self._papers else _UNREAD

    def _files_in(self, folder: str) -> list[str]:
        try:
            stamp = stamp_of(folder)
            if self._listed.get(folder, (None,))[0] != stamp:
                names = [name for name in sorted(os.listdir(folder)) if _PAPER.fullmatch(name)]  # noqa: PTH208
                # A clock that ticks in whole seconds gives a later change the same time.
                settled = time.time_ns() - stamp[0] > 2 * 10**9
                self._listed[folder] = stamp if settled else None, [f"{folder}{os.sep}{name}" for name in names]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            pass  # what was there is taken to be there still
        return self._listed.get(folder, (None, []))[1]

    def _paper(self, name: str, stamp: Stamp) -> Paper:
        if (known := self._papers.get(name)) and known.stamp == stamp != _UNREAD:
            return known
        tree, path, paper = self.tree, Path(name), Paper(stamp)
        try:
            with tree.reporting("read", path):
                text = tree.read(path)
        except OSError as error:
            return replace(known or paper, stamp=_UNREAD, problem=str(error))
        with tree.screen.in_use():
            page = Page(redact(text))  # a person may have typed a secret, and what is read here goes into prompts
        if line := conflict_line(text):
            paper.problem = f"{tree.relative(path)} has a merge conflict at line {line}. Resolve it."
        if (version := workpaper.format_of(page)) > workpaper.FORMAT:
            paper.problem = _newer_format(tree, path, version)
        paper.headings = page.headings()
        if path.parent == tree.whitepapers:
            paper.white = whitepaper.read(page, path)
        else:
            states: dict[Path, workpaper.State] = {tree.observe: "observe", tree.closed: "closed"}
            updated = datetime.fromtimestamp(max(0, stamp[0]) / 1e9, UTC).isoformat(timespec="microseconds")
            paper.work = workpaper.read(page, path, states.get(path.parent, "open"), updated, self._local.reveal)
            paper.entries = list(ledger.read_decisions(page, path.stem, paper.work.ours, self._local.reveal))
        return paper


def _newer_format(tree: Tree, path: Path, version: int) -> str:
    return f"{tree.relative(path)} has format {version}, which a later Baton wrote. It is left alone: upgrade Baton."
