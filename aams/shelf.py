"""The workpapers and whitepapers as they are on disk, each parsed once for as long as it doesn't change."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from aams import ledger, whitepaper, workpaper
from aams.entries import Reveal
from aams.headings import Page, Part
from aams.markdown import conflict_line
from aams.records import Decision, Source, Whitepaper, Workpaper
from aams.secrets import redact
from aams.tree import Tree

_PAPER = re.compile(r"(?!\.|(index|readme|_?template)\.md$).+\.md", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FEW = 20  # papers; so few are looked at on every call
_REST = 50  # a look at the disk is good for this many times as long as it took, so that looking costs 2 % at most
_LEDGER = ("whitepapers", "decisions", "by_id", "by_source")  # what `Contents` derives from entries and whitepapers
Stamp = tuple[int, int, int, int]
_UNREAD = (0, 0, 0, 0)  # the stamp of no file, so that one that failed is tried again


@dataclass
class Paper:
    stamp: Stamp
    work: Workpaper | None = None
    white: Whitepaper | None = None
    entries: list[tuple[Decision, bool]] = field(default_factory=list)
    headings: dict[Part, str] = field(default_factory=dict)
    problem: str | None = None


class Contents:
    """What the papers add up to at one moment."""

    def __init__(self, papers: list[Paper]) -> None:
        self.papers = papers

    @cached_property
    def workpapers(self) -> dict[str, Workpaper]:
        found = sorted(filter(None, (paper.work for paper in self.papers)), key=_age)
        return {paper.name: paper for paper in reversed(found)}

    @cached_property
    def whitepapers(self) -> list[Whitepaper]:
        return sorted(filter(None, (paper.white for paper in self.papers)), key=lambda paper: paper.path.name)

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        stated_in: dict[str, tuple[str, ...]] = {}
        for paper in self.whitepapers:
            for key in paper.decisions:
                stated_in[key] = (*stated_in.get(key, ()), paper.id)
        return tuple(ledger.settle((entry for paper in self.papers for entry in paper.entries), stated_in))

    @cached_property
    def by_id(self) -> dict[str, Decision]:
        return {decision.id: decision for decision in self.decisions}

    @cached_property
    def by_source(self) -> dict[Source | None, list[Decision]]:
        found: dict[Source | None, list[Decision]] = {}
        for decision in self.decisions:
            found.setdefault(decision.passage.source, []).append(decision)
        return found

    @cached_property
    def problems(self) -> list[str]:
        return [paper.problem for paper in self.papers if paper.problem]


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
        if time.monotonic() >= self._good_until:
            started = time.thread_time()
            found = dict(self._stamps())
            if len(found) > _FEW:
                self._good_until = time.monotonic() + _REST * (time.thread_time() - started)
            if found != {name: paper.stamp for name, paper in self._papers.items()}:
                self._papers = {name: self._paper(name, stamp) for name, stamp in found.items()}
                self._contents = Contents(list(self._papers.values()))
        return self._contents

    def changed(self, *paths: Path) -> None:
        """Take in Baton's own change at once."""
        before = [self._papers[str(path)] for path in paths if str(path) in self._papers]
        for path in paths:
            try:
                self._papers[str(path)] = self._paper(str(path), _stamp(path.stat()))
            except FileNotFoundError:
                self._papers.pop(str(path), None)
        after = [self._papers[str(path)] for path in paths if str(path) in self._papers]
        known, self._contents = vars(self._contents), Contents(list(self._papers.values()))
        if _ledger_part(before) == _ledger_part(after):  # as with most writes: a file was touched, a word was said
            vars(self._contents).update({name: known[name] for name in _LEDGER if name in known})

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


def _age(paper: Workpaper) -> tuple[str, list[str], str]:
    """A checkout gives all files the same minute. Among those, the date in the name tells which is newer."""
    return paper.updated[:16], _DATE.findall(paper.name), paper.updated


def _ledger_part(papers: list[Paper]) -> list[object]:
    return [(paper.entries, paper.white) for paper in papers if paper.entries or paper.white]


def newer_format(tree: Tree, path: Path, version: int) -> str:
    return f"{tree.relative(path)} has format {version}, which a later Baton wrote. It is left alone: upgrade Baton."


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
