"""The files that only grow, a row at a time: the whitepaper index, the memory index and the diary."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from aams.disk.layout import child
from aams.records import Whitepaper
from aams.text.markdown import cell, clean_line, code_lines
from aams.text.plain import shorten
from aams.tree import Tree

_WHITEPAPERS = "# Whitepapers\n\n| # | File | Topic | Date | Status |\n|---|---|---|---|---|\n"
_MEMORY = "# Memory index\n\n| # | Date | Type | File | Content |\n|---|---|---|---|---|\n"
_WHITEPAPER_ROW = re.compile(r" {0,3}\|[\s*`\[]*W[HP]-(\d{1,6})[^\s|]*\s*\|")
MEMORY_ROW = re.compile(r" {0,3}\|\s*(\d{1,9})\s*\|")
RULE = re.compile(r" {0,3}\|(\s*:?-+:?\s*\|)+\s*$")
BAR = re.compile(r"(?<!\\)\|")


def memory_index(tree: Tree) -> Path:
    return child(tree.memory, "ltm-index.md")


def listed_whitepapers(tree: Tree) -> list[str]:
    """The IDs in the whitepaper index. A whitepaper whose file is gone keeps its number."""
    with suppress(OSError):
        lines = tree.read(child(tree.whitepapers, "INDEX.md")).split("\n")
        return [f"WH-{int(row[1]):03}" for row in map(_WHITEPAPER_ROW.match, lines) if row]
    return []


def list_whitepaper(tree: Tree, paper: Whitepaper, day: str) -> None:
    def change(text: str) -> str:
        if paper.path.name in text:
            return text
        status = own[1] if (own := re.search(r"\| *(aktiv|active) *\|", text, re.IGNORECASE)) else "current"
        cells = [paper.id, f"[{paper.path.name}](./{quote(paper.path.name)})", cell(paper.title), day, status]
        return _with_row(text, _WHITEPAPERS, _WHITEPAPER_ROW, cells)

    grow(tree, child(tree.whitepapers, "INDEX.md"), change)


def list_in_memory(tree: Tree, kind: str, file: str, content: str, day: str) -> None:
    cells = [cell(clean_line(kind)), f"`{cell(file)}`", cell(shorten(clean_line(content), 300))]

    def change(text: str) -> str:
        if " | ".join(cells[1:]) in text:
            return text
        numbers = (int(found[1]) for line in text.split("\n") if (found := MEMORY_ROW.match(line)))
        return _with_row(text, _MEMORY, MEMORY_ROW, [f"{max(numbers, default=0) + 1:03}", day, *cells])

    grow(tree, memory_index(tree), change)


def add_to_diary(
    tree: Tree, day: str, workpaper: str, whitepapers: Sequence[str], files: Sequence[str], note: str
) -> None:
    listed = ", ".join(files[-5:]) + (f" and {len(files) - 5} more" if len(files) > 5 else "")
    columns = (
        day,
        f"WP: {workpaper}",
        f"WH: {', '.join(whitepapers) or '-'}",
        listed or "-",
        shorten(clean_line(note), 300),
    )
    line = " | ".join(cell(column) for column in columns if column)

    def change(text: str) -> str:
        if line in text.split("\n"):
            return text
        text = text or f"# Diary {day[:7]}\n"
        return text + "\n" * max(0, 2 - (len(text) - len(text.rstrip("\n")))) + line + "\n"

    grow(tree, child(tree.diary, f"{day[:7]}.md"), change)


def grow(tree: Tree, path: Path, change: Callable[[str], str]) -> None:
    if not tree.exists(path):
        merge_by_union(tree, path.parent)
    tree.edit(path, change)


def merge_by_union(tree: Tree, folder: Path) -> None:
    """Two branches that each added lines then merge without a conflict, unless the folder has its own merge rules."""
    attributes = folder / ".gitattributes"
    # An earlier release named only the index.
    if not tree.exists(attributes) or tree.read(attributes) == "INDEX.md merge=union\n":
        tree.write(attributes, f"{'*' if folder == tree.memory else '*.md'} merge=union\n")


def _with_row(text: str, new: str, row: re.Pattern[str], cells: list[str]) -> str:
    """At the end of the table that has the highest number, in as many columns as that table has."""
    lines = (text or new).split("\n")
    fenced = code_lines(lines)
    rules = [n for n, line in enumerate(lines) if n not in fenced and RULE.match(line)]
    rows = [(int(found[1]), n) for n, line in enumerate(lines) if n not in fenced and (found := row.match(line))]
    empty = [n for n in rules if lines[n].count("|") == len(cells) + 1 and not _is_row(lines, n + 1)]
    last = max(rows)[1] if rows else max(empty, default=None)
    if last is None:
        return text.rstrip("\n") + "\n" + new.partition("\n")[2] + f"| {' | '.join(cells)} |\n"
    top = last
    while _is_row(lines, top - 1):
        top -= 1
    while _is_row(lines, last + 1):
        last += 1
    model = lines[top + 1 if top + 1 in rules else last]
    columns = max(2, len(BAR.findall(model.rstrip().removesuffix("|"))))
    fitted = [*cells[: columns - 1], "; ".join(cells[columns - 1 :]), *[""] * (columns - len(cells) - 1)][:columns]
    lines.insert(last + 1, f"| {' | '.join(fitted)} |")
    return "\n".join(lines)


def _is_row(lines: list[str], number: int) -> bool:
    return 0 <= number < len(lines) and lines[number].lstrip().startswith("|")
