"""`WORKPAPER/INDEX.md`: a row for each workpaper, with a link and a status that follow the file."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from aams.pages.indexes import BAR, RULE, grow
from aams.records import Workpaper
from aams.text.markdown import cell, code_lines
from aams.tree import Tree

_TITLE = "# Workpaper Index\n"
_TABLE = "| # | File | Date | TOPIC | Subject | Status | Next |\n|---|---|---|---|---|---|---|\n"
# The columns of AAMS 2.4, by the headings that real trees give them.
_COLUMNS = {
    "number": "#|nr|no",
    "file": "file|datei|workpaper",
    "date": "date|datum|created|erstellt",
    "topic": "topic",
    "subject": "subject|thema|title|titel",
    "status": "status",
    "next": "next|n(ä|ae)chstes",
    "closed": "closed|geschlossen",
}
_LINK = re.compile(r"\[[^\]]*\]\(([^)]+\.md)\)", re.IGNORECASE)
_NUMBER = re.compile(r"^ {0,3}\|\s*WP-(\d{1,6})\s*\|", re.MULTILINE)
_NAME = re.compile(r"(?:WP-)?(\d{4}-\d\d-\d\d)-(?:([A-Z]{3,4})-)?")
_NEXT = "in the file"  # a copy would change with every resume point, and so in every branch


@dataclass(frozen=True)
class _Table:
    columns: list[str]  # "" for one that AAMS doesn't have
    rows: range  # its lines below the rule


def list_workpapers(tree: Tree, papers: Sequence[Workpaper], changed: Workpaper, day: str) -> None:
    """Bring the rows of Baton's papers and of the `changed` one up to date. A new index lists all, oldest first."""

    def change(text: str) -> str:
        index = _Index(text or f"{_TITLE}\n{_TABLE}", tree.workpapers, day)
        index.update([paper for paper in papers if paper.ours or paper.name == changed.name or not text])
        return index.text()

    grow(tree, tree.workpaper_index, change)


def retitle_in_index(tree: Tree, name: str, old: str, new: str) -> None:
    def change(text: str) -> str:
        before, after = f"| {cell(old)} |", f"| {cell(new)} |"
        return "\n".join(line.replace(before, after) if name in line else line for line in text.split("\n"))

    if tree.exists(tree.workpaper_index):
        tree.edit(tree.workpaper_index, change)


class _Index:
    def __init__(self, text: str, folder: Path, day: str) -> None:
        if not any("file" in table.columns for table in _tables(text.split("\n"))):
            text = text.rstrip("\n") + f"\n\n{_TABLE}"
        self._folder, self._day = folder, day
        self._lines = text.split("\n")
        self._tables = [table for table in _tables(self._lines) if "file" in table.columns]
        self._number = max(map(int, _NUMBER.findall(text)), default=0)
        self._open = "offen" if re.search(r"\| *(Datei|offen) *\|", text) else "open"
        self._removed: set[int] = set()
        self._added: dict[int, list[str]] = {}  # by the line that they follow

    def text(self) -> str:
        lines = []
        for number, line in enumerate(self._lines):
            lines += [line] * (number not in self._removed) + self._added.get(number, [])
        return "\n".join(lines)

    def update(self, papers: Sequence[Workpaper]) -> None:
        listed: dict[str, list[tuple[_Table, int]]] = {}
        for table in self._tables:
            for number in table.rows:
                if name := _file_in(self._cells(table, number).get("file", "")):
                    listed.setdefault(Path(name).stem, []).append((table, number))
        for paper in papers:
            if places := listed.get(paper.name):
                self._follow(paper, *places[0])
                # A union merge keeps both sides of a row that one branch changed.
                self._removed.update(number for _, number in places[1:] if paper.ours)
            else:
                self._add(paper, self._new_cells(paper))

    def _follow(self, paper: Workpaper, table: _Table, number: int) -> None:
        cells = self._cells(table, number)
        if os.path.normpath(self._folder / _file_in(cells["file"])) == str(paper.path):
            return
        if self._table_for(paper) is not table:
            self._removed.add(number)
            self._add(paper, cells | self._placed(paper))
            return
        changes = self._placed(paper)
        if cells.get("next") in (_NEXT, "-"):
            changes["next"] = "-" if paper.state == "closed" else _NEXT
        parts = BAR.split(self._lines[number])
        for place, column in enumerate(table.columns[: len(parts) - 1], 1):
            if column in changes:
                parts[place] = f" {changes[column]} "
        self._lines[number] = "|".join(parts)

    def _add(self, paper: Workpaper, cells: dict[str, str]) -> None:
        table = self._table_for(paper)
        row = " | ".join(cells.get(column, "-") if column else "-" for column in table.columns)
        self._added.setdefault(table.rows.stop - 1, []).append(f"| {row} |")

    def _table_for(self, paper: Workpaper) -> _Table:
        """AAMS's own index has a second table, for the closed ones."""
        fitting = (table for table in self._tables if ("closed" in table.columns) == (paper.state == "closed"))
        return next(fitting, self._tables[0])

    def _cells(self, table: _Table, number: int) -> dict[str, str]:
        return dict(zip(table.columns, map(str.strip, BAR.split(self._lines[number])[1:]), strict=False))

    def _new_cells(self, paper: Workpaper) -> dict[str, str]:
        self._number += 1
        name = _NAME.match(paper.name)
        return self._placed(paper) | {
            "number": f"WP-{self._number:03}",
            "date": name[1] if name else "-",
            "topic": name[2] if name and name[2] else "-",
            "subject": cell(paper.title),
            "next": "-" if paper.state == "closed" else _NEXT,
        }

    def _placed(self, paper: Workpaper) -> dict[str, str]:
        """The cells that depend on the paper's folder."""
        path = Path(os.path.relpath(paper.path, self._folder)).as_posix()
        status = self._open if paper.state == "open" else paper.state
        return {"file": f"[{cell(path)}](./{quote(path)})", "status": status, "closed": self._day}


def _tables(lines: list[str]) -> Iterator[_Table]:
    fenced = code_lines(lines)
    for number, line in enumerate(lines):
        if number and number not in fenced and RULE.match(line):
            end = number + 1
            while end < len(lines) and lines[end].lstrip().startswith("|"):
                end += 1
            headings = BAR.split(lines[number - 1].strip().strip("|"))
            yield _Table(list(map(_column, headings)), range(number + 1, end))


def _column(heading: str) -> str:
    word = heading.strip(" *.")
    return next((name for name, words in _COLUMNS.items() if re.fullmatch(words, word, re.IGNORECASE)), "")


def _file_in(text: str) -> str:
    """The path that a cell links to, or names."""
    link = _LINK.search(text)
    path = unquote(link[1]) if link else text.strip("` ")
    return path if path.lower().endswith(".md") else ""
