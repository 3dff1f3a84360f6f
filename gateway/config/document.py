"""The text of `models.toml` as tables, with the line that each key stands on."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from checkpoint.values import fold
from gateway.errors import SetupError

Place = tuple[str, ...]

_BARE_VALUE = re.compile(r"""(\s*[\w-]+\s*=\s*)([^\s"'\[{#=][^"#]*?)(\s*(?:#.*)?)""")
# A float loses what was typed: 128.000 is a German's window, and would be read as 128.
_POINTED = re.compile(r"\d{1,3}\.\d{3}")
_KEY = re.compile(r"""\s*((?:"[^"]*"|'[^']*'|[\w.\s-])+)=""")
_HINTS = {
    "Cannot overwrite": "This key is set twice; remove one.",
    "Cannot declare": "This table appears twice; merge the two.",
    "hex value": "Write a Windows path in 'single quotes'.",
    "Unescaped": "Write a Windows path in 'single quotes'.",
    "table declaration": 'Put a name that holds `/`, `:` or spaces in quotes: [models."a/b"].',
}
_SYNTAX = 'Write `key = "text"` or `key = ["a", "b"]` with straight quotes, and start a comment with #.'


class Document:
    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self.text = text
        self._lines = text.replace("\xa0", " ").split("\n")  # copied from a web page, a space may be another
        self.tables = self._parse()

    def _parse(self) -> dict[str, Any]:
        """`32k`, `70%` and `True` aren't TOML, but nobody doubts their meaning: they are put in quotes."""
        for index, line in enumerate(self._lines):
            if (bare := _BARE_VALUE.fullmatch(line)) and _POINTED.fullmatch(bare[2]):
                self._quote(index)
        while True:
            try:
                return tomllib.loads("\n".join(self._lines) + "\n")
            except RecursionError:
                raise SetupError(f"{self.path} is nested too deeply. Remove the brackets within brackets.") from None
            except ValueError as error:
                at = re.search(r"\(at line (\d+)", str(error))
                number = min(int(at[1]), len(self._lines)) if at else len(self._lines)
                if not self._quote(number - 1):
                    cause = str(error).partition(" (at ")[0]
                    hint = next((hint for sign, hint in _HINTS.items() if sign in cause), _SYNTAX)
                    if self._lines[number - 1].startswith(("<<<<<<<", "=======", ">>>>>>>")):
                        cause, hint = "a merge conflict marker", "Resolve the conflict."
                    elif self._lines[number - 1].startswith("```"):
                        cause, hint = "a Markdown fence", "Remove the lines with ```."
                    raise SetupError(f"{self.path}, line {number}: not valid TOML ({cause}). {hint}") from None

    def _quote(self, index: int) -> bool:
        bare = _BARE_VALUE.fullmatch(self._lines[index])
        if bare:
            value = bare[2].strip("“”„‘’")
            self._lines[index] = f"{bare[1]}{json.dumps(value, ensure_ascii=False)}{bare[3]}"
        return bare is not None

    def error(self, place: Place, message: str) -> SetupError:
        return SetupError(self.remark(place, message))

    def remark(self, place: Place, message: str) -> str:
        line = self.line(place)
        return f"{self.path}{f', line {line}' if line else ''}: {message}{'' if message.endswith(('.', '?')) else '.'}"

    def line(self, place: Place) -> int | None:
        """The line of the key, or of the nearest table around it."""
        wanted, table, best, found = _flat(place), "", 0, None
        for number, line in enumerate(self._lines, 1):
            if line.lstrip().startswith("["):
                here = table = _flat((line.partition("]")[0].strip(" \t["),))
            elif key := _KEY.match(line):
                here = table + _flat((key[1],))
            else:
                continue
            if here == wanted:
                return number
            shared = min(len(here), len(wanted))
            if here[:shared] == wanted[:shared] and shared > best:
                best, found = shared, number
        return found

    def named(self, section: str, tables: Any) -> dict[str, dict[str, Any]]:
        """The tables under `[section.NAME]`. An unquoted `qwen3.8-27b` is two levels to TOML, and one name here."""
        if not isinstance(tables, dict):
            raise self.error((section,), f"`{section}` holds tables with names. Write [{section}.NAME]")
        found: dict[str, dict[str, Any]] = {}
        pending = list(tables.items())
        while pending:
            name, table = pending.pop(0)
            if not isinstance(table, dict):
                raise self.error((section, name), f"`{name}` needs a table around it. Write [{section}.NAME] above it")
            inner = [(f"{name}.{key}", value) for key, value in table.items() if isinstance(value, dict)]
            pending[:0] = inner
            if len(inner) < len(table) or not table:
                if name in found:
                    raise self.error((section, name), f"[{section}.{name}] appears twice. Merge the two")
                found[name] = {key: value for key, value in table.items() if not isinstance(value, dict)}
        return found


def _flat(place: Place) -> str:
    return fold("".join(place)).replace('"', "").replace("'", "")
