"""Files with one JSON object a line, as Claude Code and Codex write them."""

import io
from collections.abc import Iterator
from pathlib import Path

import zstandard

from checkpoint.model import Json
from gateway.codec import loads
from gateway.importing.found import ChatSearch


def records(path: Path, search: ChatSearch | None = None) -> Iterator[tuple[str, Json]]:
    """Yield each record with its place. A damaged line is skipped, and reported to `search`. Raises `OSError`."""
    with path.open("rb") as file:
        lines = io.BufferedReader(zstandard.open(file, "rb")) if path.suffix == ".zst" else file
        try:
            for number, line in enumerate(lines, 1):
                if isinstance(record := loads(line), dict):
                    yield f"{path}, line {number}", record
                elif search and line.strip():
                    search.skip(f"{path}, line {number}", "it is no JSON object")
        except zstandard.ZstdError as error:
            raise OSError(f"it can't be unpacked ({error})") from None
