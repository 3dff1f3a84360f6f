"""A person's own files in `GUIDELINES/` and `TOOLS/skills/`. They are read and never written."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from aams.memory.entry import clean
from aams.records import DocumentError
from aams.text.markdown import conflict_line
from aams.tree import Tree

_MOST = 200  # files; past that they are a library to search, not guidance to be told about
_LENGTH = 20_000  # characters of a file that are matched against a task
_FRONT_MATTER = re.compile(r"---\s*\n(.*?)\n---\s*\n", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:\s*(\w.*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Guide:
    path: str  # from the project's folder
    title: str
    text: str


def guide_files(tree: Tree, ours: Collection[Path]) -> list[Path]:
    """The Markdown files, and the `SKILL.md` of each skill that has a folder of its own."""
    patterns = ("*.[mM][dD]", "*/[sS][kK][iI][lL][lL].[mM][dD]")
    folders = filter(os.path.isdir, (tree.guidelines, tree.skills))
    found: list[Path] = []
    for folder, pattern in product(folders, patterns):
        found += folder.glob(pattern)
    return sorted(path for path in found if path not in ours)[:_MOST]


def read_guide(tree: Tree, path: Path) -> Guide | None:
    """Read a person's guideline file. None if it is empty, unreadable, in a merge conflict or outside the project."""
    try:
        text = tree.read(path)[:_LENGTH]
    except (OSError, DocumentError):
        return None
    front = _FRONT_MATTER.match(text)
    described = _DESCRIPTION.search(front[1]) if front else None
    text = clean(text[front.end() if front else 0 :])
    if not text or conflict_line(text):
        return None
    title = clean(described[1]) if described else text.partition("\n")[0].lstrip("# ")
    return Guide(clean(tree.relative(path)), title[:160], text)
