"""The workpapers and whitepapers as they are on disk, each parsed once for as long as it doesn't change."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from aams import ledger, whitepaper, workpaper
from aams.contents import Contents, Paper, Stamp
from aams.entries import Reveal
from aams.headings import Page
from aams.look import looked
from aams.markdown import conflict_line
from aams.secrets import redact
from aams.tree import Tree

_PAPER = re.compile(r"(?!\.|(index|readme|_?template)\.md$).+\.md", re.IGNORECASE)
_FEW = 20  # papers; so few are looked at on every call
_REST = 50  # a look at the disk is good for this many times as long as it took, so that looking costs 2 % at most
_UNREAD = (0, 0, 0, 0)  # the stamp of no file, so that one that failed is tried again


class Shelf:
    """Not thread-safe: `Documents` guards it."""

    def __init__(self, tree: Tree, reveal: Reveal) -> None:
        self._tree, self._reveal = tree, reveal
        self._papers: dict[str, Paper] = {}
        self._contents = Contents([])
        self._good_until = 0.0
        self._folders = [str(folder) for folder in (tree.workpapers, tree.observe, tree.closed, tree.whitepapers)]
        self._listed: dict[str, tuple[Stamp | None, list[str]]] = {}

    def contents(self) -> Contents:
        looked((self, self._tree.epoch), self._look)
        return self._contents

    def _look(self) -> None:
        if time.monotonic() >= self._good_until:
            started = time.thread_time()
            found = dict(self._stamps())
            if len(found) > _FEW:
                self._good_until = time.monotonic() + _REST * (time.thread_time() - started)
            if found != {name: paper.stamp for name, paper in self._papers.items()}:
                self._papers = {name: self._paper(name, stamp) for name, stamp in found.items()}
                self._contents = Contents(list(self._papers.values()))

    def changed(self, *paths: Path) -> None:
        """Take in Baton's own change at once."""
        before = [self._papers[str(path)] for path in paths if str(path) in self._papers]
        for path in paths:
            try:
                self._papers[str(path)] = self._paper(str(path), _stamp(path.stat()))
            except FileNotFoundError:
                self._papers.pop(str(path), None)
        after = [self._papers[str(path)] for path in paths if str(path) in self._papers]
        self._contents = self._contents.after(list(self._papers.values()), before, after)

    def _stamps(self) -> Iterator[tuple[str, Stamp]]:
        for folder in self._folders:
            for name in self._files_in(folder):
                try:
                    yield name, _stamp(os.stat(name))  # noqa: PTH116 (a Path costs more than the call)
                except FileNotFoundError:
                    continue
                except OSError:  # a failing disk doesn't make a paper absent
                    yield name, self._papers[name].stamp if name in self._papers else _UNREAD

    def _files_in(self, folder: str) -> list[str]:
        try:
            stamp = _stamp(os.stat(folder))  # noqa: PTH116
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
        tree, path, paper = self._tree, Path(name), Paper(stamp)
        try:
            with tree.reporting("read", path):
                text = tree.read(path)
        except OSError as error:
            return replace(known or paper, stamp=_UNREAD, problem=str(error))
        page = Page(redact(text))  # a person may have typed a secret, and what is read here goes into prompts
        if line := conflict_line(text):
            paper.problem = f"{tree.relative(path)} has a merge conflict at line {line}. Resolve it."
        if (version := workpaper.format_of(page)) > workpaper.FORMAT:
            paper.problem = newer_format(tree, path, version)
        paper.headings = page.headings()
        if path.parent == tree.whitepapers:
            paper.white = whitepaper.read(page, path)
        else:
            states: dict[Path, workpaper.State] = {tree.observe: "observe", tree.closed: "closed"}
            updated = datetime.fromtimestamp(max(0, stamp[0]) / 1e9, UTC).isoformat(timespec="microseconds")
            paper.work = workpaper.read(page, path, states.get(path.parent, "open"), updated, self._reveal)
            paper.entries = list(ledger.read_decisions(page, path.stem, paper.work.ours, self._reveal))
        return paper


def newer_format(tree: Tree, path: Path, version: int) -> str:
    return f"{tree.relative(path)} has format {version}, which a later Baton wrote. It is left alone: upgrade Baton."


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
