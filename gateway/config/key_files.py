"""The keys in a file: one a line, or a variable of a `.env`. Nothing is taken that the user didn't name."""

import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import Binding, parse_stream

_NAME = re.compile(r"[A-Za-z_][\w.]*|[A-Za-z]+(-[A-Za-z]+)+")
_PADDED = re.compile(r"\w+==+|(?=.*[a-z])(?=.*[A-Z])([A-Za-z0-9]{4}){2,}[A-Za-z0-9]{3}=")  # base64, not `NAME=`
_STRUCTURED = re.compile(r"[{\[]|[\w\"'-]+:(\s|$)")  # JSON, TOML, INI or YAML


class Line(NamedTuple):
    number: int
    name: str | None  # None: a key that stands alone
    value: str


def place_of(source: str) -> tuple[Path, str | None]:
    """The file and the variable in `PATH#NAME`. A file may have a `#` in its own name."""
    path, _, name = source.rpartition("#")
    exists = os.path.exists(source)  # noqa: PTH110 (`Path.exists` raises on a folder that can't be read)
    return (Path(path), name) if path and _NAME.fullmatch(name) and not exists else (Path(source), None)


def keys_in(text: str, path: Path, name: str | None) -> list[Line]:
    """The keys in a file's text. Raises ValueError, which quotes no value."""
    lines = [line for binding in parse_stream(io.StringIO(text)) if (line := _line(binding))]
    names = list(dict.fromkeys(line.name for line in lines if line.name))
    if name:
        if name not in names:
            raise ValueError(f"{path} doesn't set {name}; add a line {name}=…, or correct the name")
        lines = [line for line in lines if line.name == name][-1:]
    elif len(names) > 1 or any(_STRUCTURED.match(line.value) for line in lines if not line.name):
        raise ValueError(
            f"{path} holds several names, so none of its values is used; "
            f'name the key, as in "file:{path.name}#CLOUD_KEY" for a line CLOUD_KEY=…, or give it a file of its own'
        )
    if not lines:
        raise ValueError(f"{path} is empty; write one key a line")
    return lines


def _line(binding: Binding) -> Line | None:
    written, first = binding.original
    number = first + written[: len(written) - len(written.lstrip())].count("\n")
    text = re.sub(r"(^|\s)#.*", "", written).strip()
    name = binding.key if not binding.error else text.removeprefix("export ").partition("=")[0].strip()
    if "=" in text and name and _NAME.fullmatch(name) and not _PADDED.fullmatch(text):
        return Line(number, name, text.partition("=")[2].strip() if binding.error else binding.value or "")
    return Line(number, None, text) if text else None
