"""JSON with comments and trailing commas, changed in place so that everything else stays as its author wrote it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gateway.errors import SetupError

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[{{}}\[\]:,]|[^\s{{}}\[\]:,/]+")
_COMMENTS = re.compile(rf"({_STRING})|{_COMMENT}")
_TRAILING_COMMAS = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")


@dataclass
class _Node:
    start: int
    end: int
    children: dict[str | int, "_Node"] = field(default_factory=dict)


def parse(text: str) -> Any:
    return json.loads(_blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text)))


def checked(text: str, source: str) -> str:
    """The text, if it is an object that `merge` can work on. `source` names it in the error."""
    try:
        if isinstance(parse(text), dict):
            return text
    except json.JSONDecodeError as error:
        raise SetupError(f"{source} is not valid JSON: {error.msg} in line {error.lineno}. Correct it.") from None
    raise SetupError(f"{source} must hold a JSON object. Correct it.")


def merge(text: str, wanted: dict[str, Any], path: Sequence[str] = ()) -> str:
    """Make an object hold `wanted`. Objects are merged, lists gain the items that they lack, the rest is replaced."""
    for key, value in wanted.items():
        present = parse(text)
        node = _tree(text)
        for step in path:
            present, node = present[step], node.children[step]
        if key not in present:
            text = _added(text, node, f"{json.dumps(key, ensure_ascii=False)}: ", value)
        elif isinstance(value, dict) and isinstance(present[key], dict):
            text = merge(text, value, [*path, key])
        elif isinstance(value, list) and isinstance(present[key], list):
            if missing := [item for item in value if item not in present[key]]:
                text = merge(_added(text, node.children[key], "", missing[0]), {key: value}, path)
        elif present[key] != value:
            old = node.children[key]
            text = text[: old.start] + _written(text, value, _indent_at(text, old.start)) + text[old.end :]
    return text


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Blank out what matches outside strings, and keep every position."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _tree(text: str) -> _Node:
    """Where each value of a valid document stands."""
    tokens = (token for token in _TOKEN.finditer(text) if token[0][0] not in ",:/")

    def read(token: re.Match[str]) -> _Node:
        node = _Node(*token.span())
        if token[0] in ("{", "["):
            while (inner := next(tokens))[0] not in ("}", "]"):
                key, first = (json.loads(inner[0]), next(tokens)) if token[0] == "{" else (len(node.children), inner)
                node.children[key] = read(first)
            node.end = inner.end()
        return node

    return read(next(tokens))


def _added(text: str, container: _Node, label: str, value: object) -> str:
    """Add a last member, after any comment that follows the present last one."""
    outer = _indent_at(text, container.start)
    indent = outer + _step(text)
    closing = container.end - 1
    last = max((child.end for child in container.children.values()), default=container.start + 1)
    gap = text[last:closing]
    has_comma = "," in _blanked(_COMMENTS, gap)
    comma = "," if container.children and not has_comma else ""
    member = f"\n{indent}{label}{_written(text, value, indent)}{',' * has_comma}\n{outer}"
    return text[:last] + comma + gap.rstrip() + member + text[closing:]


def _written(text: str, value: object, indent: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", f"\n{indent}")


def _step(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
