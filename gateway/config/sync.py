"""Writing what the servers tell into `models.toml`. Only the lines that must change do."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from checkpoint.values import fold
from gateway.config.document import Document
from gateway.config.schema import ModelEntry
from gateway.config.tables import read_config
from gateway.errors import SetupError

# The file is changed line by line, so that its comments and layout stay.
_WINDOW = re.compile(r"""\b(window["']?\s*=\s*)[^#}]*?(?=\s*(?:[#}]|,\s*[a-z]|$))""", re.IGNORECASE)


class ListedModel(NamedTuple):
    name: str
    provider: str
    id: str
    window: int | None


def synced(document: Document, findings: Sequence[ListedModel]) -> str:
    """The file's text with each model's window set, and a table for each model that has none."""
    wanted = _models(document)
    section = next((key for key in document.tables if fold(key) == "models"), "models")
    lines, added = document.text.split("\n"), {}
    for name, provider, model_id, window in findings:
        if name not in wanted:
            table = {"provider": provider, "id": model_id if model_id != name else None, "window": window}
            added[name] = {key: value for key, value in table.items() if value}
            wanted[name] = ModelEntry(name, provider, model_id, window)
        elif window and (number := document.line(("models", name, "window"))):
            lines[number - 1] = _with_window(lines[number - 1], window)
            wanted[name] = replace(wanted[name], window=window)
    text = "\n".join(lines)
    for name, values in added.items():
        text = with_table(text, section, name, values)
    try:
        if _models(Document(text, document.path)) == wanted:
            return text
    except SetupError:
        pass
    raise SetupError(f'{document.path} was left alone: give each model a table of its own, [models."NAME"], first.')


def with_table(text: str, section: str, name: str, values: Mapping[str, object]) -> str:
    """A new table goes to the end as text, since the file may hold what only Baton reads, such as `window = 32k`."""
    gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
    header = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _as_toml(name)
    lines = [f"[{section}.{header}]", *(f"{key} = {_as_toml(value)}" for key, value in values.items())]
    return text + gap + "\n".join(lines) + "\n"


def _as_toml(value: object) -> str:
    """For texts, numbers and lists of them, JSON is TOML, except that DEL needs an escape."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _with_window(line: str, window: int) -> str:
    if line.lstrip().startswith("["):
        return f"{line}\nwindow = {window}"
    return _WINDOW.sub(rf"\g<1>{window}", line, count=1)


def _models(document: Document) -> dict[str, ModelEntry]:
    return dict(read_config(document, lambda _: "").models)
