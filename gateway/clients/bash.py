"""A POSIX command line as its simple commands, read by tree-sitter's grammar for Bash."""

import re
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from aams.records import Touch

# No POSIX user escapes a letter, so a backslash before one divides a path, even if nothing else tells of Windows.
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\w.*])""", re.DOTALL)
_NESTED = ("subshell", "command_substitution", "process_substitution")
_WRITING = {">": "written", ">|": "written", "&>": "written", ">>": "edited", "&>>": "edited"}


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    redirects: list[Touch] = field(default_factory=list)
    document: str = ""  # its here-document
    piped: bool = False  # it reads the output of the one before
    inner: bool = False  # its output becomes a word of another command


def parse(line: str) -> list[Command | str] | None:
    """The commands in their order, with "(" and ")" around those of a subshell. None if it is no valid Bash."""
    root = Parser(_bash()).parse(line.encode(errors="replace")).root_node
    if root.has_error:
        return None
    found: list[Command | str] = []
    stack: list[tuple[Node | str, bool, bool]] = [(root, False, False)]
    last = Command()
    while stack:
        node, piped, inner = stack.pop()
        if isinstance(node, str):
            found.append(node)
            continue
        children: list[Node | str] = [child for child in node.named_children if child.type != "heredoc_body"]
        if node.type == "command":
            words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            found.append(last := Command(list(map(_word, words)), piped=piped, inner=inner))
        elif node.type == "redirected_statement" and not node.child_by_field_name("body"):
            found.append(last := Command())
        elif node.type.endswith("_redirect"):
            _redirect(next((c for c in reversed(found) if isinstance(c, Command) and c.inner == inner), last), node)
        elif node.type in _NESTED:
            children, inner = ["(", *children, ")"], inner or node.type != "subshell"
        for place, child in reversed(list(enumerate(children))):
            follows_pipe = node.type == "pipeline" and (place > 0 or node.children[0].type == "|")
            stack.append((child, follows_pipe or (piped and node.type != "command"), inner))
    return found


def unquoted(quoted: re.Match[str]) -> str:
    return quoted[1] or re.sub(r'(?<!^)\\(["\\])', r"\1", quoted[2] or "") or quoted[3] or ""


def _redirect(command: Command, node: Node) -> None:
    if node.type == "heredoc_redirect":
        command.document = "".join(_text(child) for child in node.children if child.type == "heredoc_body")
        command.words += map(_word, node.children_by_field_name("argument"))
    elif targets := node.children_by_field_name("destination"):
        action = next((_WRITING[child.type] for child in node.children if child.type in _WRITING), None)
        if action:
            command.redirects.append(Touch(_word(targets[0]), "edited" if action == "edited" else "written"))
        command.words += map(_word, targets[1:])


def _word(node: Node) -> str:
    return _QUOTING.sub(unquoted, _text(node))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())
