"""The files that a shell command plainly names. Nothing is run or expanded: what can't be read off is left out."""

import ntpath
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from aams.records import Action, Touch
from gateway.clients.patches import patched
from gateway.clients.paths import is_absolute
from gateway.clients.windows import as_posix

# shlex can't serve here: it doesn't say whether a `>` was quoted, and it knows no here-documents.
_TOKEN = r"""(?P<blank>[ \t\r]+|[\\`^]\r?\n|\#[^\n]*)
      | (?P<text>@(?P<quote>['"])\r?\n.*?(?:\n(?P=quote)@|\Z))
      | (?P<redirect>[0-9&*]?(?:<<<|<<-?|>>|>[|&]?|<&?))
      | (?P<end>[;&|()\n])
      | (?P<word>(?:{})++)"""


class _Syntax(NamedTuple):
    token: re.Pattern[str]
    quoting: re.Pattern[str]


# No POSIX user escapes a letter, so there a backslash divides a path, even if nothing else tells of Windows.
_POSIX = _Syntax(
    re.compile(_TOKEN.format(r"""[^\s;&|()<>'"\\]++|\\.?|'[^']*+'|"(?:[^"\\]++|\\.)*+\""""), re.VERBOSE | re.DOTALL),
    re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\w.*])""", re.DOTALL),
)
# Git Bash's `\"` is kept too, except where it can only end a folder's name.
_WINDOWS_TEXT = r"""(?:[^"`\\]++|`"?|\\"(?![\s;&|)]|\Z)|\\)*+"""
_WINDOWS = _Syntax(
    re.compile(_TOKEN.format(rf"""[^\s;&|()<>'"]++|'[^']*+'|"{_WINDOWS_TEXT}\""""), re.VERBOSE | re.DOTALL),
    re.compile(rf"""'([^']*)'|"({_WINDOWS_TEXT})"()"""),
)
_EXPANDS = re.compile(r"[$`*?{}]|%\w+%|^[~-]|^/dev/|^\.{0,2}/?$|^(?i:nul|con):?$|^(?i:env):")
_PREFIX = re.compile(r"\w+=.*|sudo|env|time|command|then|do|else|\{", re.DOTALL)
_EVERY_OPERAND: dict[str, Action] = {
    **dict.fromkeys(("cat", "head", "tail", "nl", "less", "more", "bat"), "read"),
    **dict.fromkeys(("rm", "unlink"), "deleted"),
    "touch": "created",
    "tee": "written",
}
_TAKES_VALUE = {
    "head": ("-n", "-c"),
    "tail": ("-n", "-c"),
    "nl": ("-b", "-w", "-s", "-v"),
    "touch": ("-d", "-t", "-r"),
    "sed": ("-e", "-f", "--expression", "--file"),
    "perl": ("-e", "-pe", "-ne"),
}
_DEEPEST = 3  # shells started by shells


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    redirects: list[Touch] = field(default_factory=list)
    document: str = ""  # its here-document
    piped: bool = False  # it reads the output of the one before


def commands_in(line: str, on_windows: bool = False) -> list[Command]:
    return [step for step in _commands(line, _WINDOWS if on_windows else _POSIX) if isinstance(step, Command)]


def run_by(command: str, on_windows: bool = False, depth: int = 0) -> Iterator[Touch]:
    """Paths come with `/`, whichever shell the line is for."""
    if depth > _DEEPEST:
        return
    folders: list[str | None] = [""]  # one for each open subshell; None after a `cd` to somewhere unknown
    for step in _commands(command, _WINDOWS if on_windows else _POSIX):
        if step == "(":
            folders.append(folders[-1])
        elif step == ")":
            folders = folders[:-1] or folders
        elif isinstance(step, Command):
            first, *rest = step.words or [""]
            program, *arguments = as_posix(ntpath.basename(first).lower().removesuffix(".exe"), rest, on_windows)
            for touch in (*_effects(program, arguments, step.document, depth), *step.redirects):
                if not _EXPANDS.search(touch.path) and (path := _within(folders[-1], touch.path)):
                    yield Touch(path, touch.action)
            if program in ("cd", "popd", "pop-location"):
                target = arguments[-1] if arguments else "~"
                folders[-1] = None if re.search(r"[$`*%]|^[~-]", target) else _within(folders[-1], target)


def _within(folder: str | None, path: str) -> str | None:
    path = path.replace("\\", "/")
    if is_absolute(path):
        return posixpath.normpath(path)
    return None if folder is None else posixpath.normpath(posixpath.join(folder, path))


def _commands(line: str, syntax: _Syntax) -> list[Command | str]:
    """The simple commands of a line, and the brackets between them. Reading stops at a quote that is left open."""
    command, redirect, position = Command(), "", 0
    steps: list[Command | str] = [command]
    awaited: list[tuple[Command, str]] = []
    while token := syntax.token.match(line, position):
        position = token.end()
        if token["redirect"]:
            redirect = token[0].lstrip("0123456789&*")
        elif token["end"]:
            while token[0] == "\n" and awaited:
                owner, mark = awaited.pop(0)
                closing = re.compile(rf"^\t*{re.escape(mark)}\r?$", re.MULTILINE).search(line, position)
                end = closing.end() if closing else len(line)
                owner.document, position = line[position:end], end
            # The second sign of `||` follows an empty command.
            command, redirect = Command(piped=token[0] == "|" and bool(command.words)), ""
            steps += [token[0], command]
        elif token["text"]:  # PowerShell's here-string
            command.words.append("$text")
        elif token["word"]:
            word = syntax.quoting.sub(_unquoted, token[0])
            if redirect in ("<<", "<<-"):
                awaited.append((command, word))
            elif redirect in (">", ">|", ">>"):
                command.redirects.append(Touch(word, "edited" if redirect == ">>" else "written"))
            elif not redirect and (command.words or not _PREFIX.fullmatch(word)):
                command.words.append(word)
            redirect = ""
    return steps


def _unquoted(quoted: re.Match[str]) -> str:
    return quoted[1] or re.sub(r'(?<!^)\\(["\\])', r"\1", quoted[2] or "") or quoted[3] or ""


def _effects(program: str, arguments: list[str], document: str, depth: int) -> Iterator[Touch]:
    if program == "git" and arguments[:1] in (["mv"], ["rm"], ["apply"]) and "--cached" not in arguments:
        program, *arguments = arguments
    options = [word for word in arguments if word.startswith("-")]
    valued = _TAKES_VALUE.get(program, ())
    operands = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word and not word.startswith("-") and before not in valued
    ]
    if program in ("bash", "sh", "zsh") and operands and any(re.fullmatch(r"-[a-z]*c", o) for o in options):
        yield from run_by(operands[0], False, depth + 1)
    elif program == "cmd" and len(arguments) == 1:
        yield from run_by(arguments[0], True, depth + 1)
    elif program in ("apply_patch", "apply", "patch"):
        yield from patched(document or "\n".join(operands))
    elif program in ("sed", "perl"):
        in_place = any(re.match(r"-[Enprsz0]*i|--in-place", option) for option in options)
        files = operands if set(options) & set(valued) else operands[1:]
        if in_place or program == "sed":
            yield from (Touch(path, "edited" if in_place else "read") for path in files)
    elif program in ("mv", "cp") and len(operands) > 1 and "-t" not in options:
        *sources, target = operands
        into_folder = len(sources) > 1 or target.endswith(("/", "\\")) or target in (".", "..")
        for source in sources:
            if program == "mv":
                yield Touch(source, "deleted")
            yield Touch(posixpath.join(target, ntpath.basename(source)) if into_folder else target, "written")
    elif action := _EVERY_OPERAND.get(program):
        appends = program == "tee" and ("-a" in options or "--append" in options)
        yield from (Touch(path, "edited" if appends else action) for path in operands)
