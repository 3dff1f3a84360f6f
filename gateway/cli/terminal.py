"""Output for people and for scripts. Whatever is printed stays text: no markup, no control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from io import TextIOWrapper

from aams.text.plain import printable


def tolerate_any_text() -> None:
    """On Windows, output to a pipe or a file is in a code page, which lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def emit_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str), flush=True)


def emit_json_line(value: object) -> None:
    print(json.dumps(value, default=str), flush=True)


def local_time(stamp: str, seconds: bool = False) -> str:
    try:
        return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M")
    except ValueError:
        return stamp


def working(what: str) -> AbstractContextManager[object]:
    """A spinner on a terminal, for as long as the work takes."""
    from rich.console import Console

    return Console(stderr=True).status(f"{what}…") if sys.stderr.isatty() and sys.stdout.isatty() else nullcontext()


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    grid = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)
