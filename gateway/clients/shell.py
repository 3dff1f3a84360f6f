"""The files that a shell command plainly names. Nothing is run or expanded: what can't be read off is left out."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from aams.records import Touch
from gateway.clients import bash
from gateway.clients.bash import Command
from gateway.clients.effects import effects
from gateway.clients.paths import is_absolute
from gateway.clients.starters import program_of, spellings
from gateway.clients.windows import as_posix

# For cmd and PowerShell. Git Bash's `\"` is kept too, except where it can only end a folder's name.
_WINDOWS_TEXT = r"""(?:[^"`\\]++|`"?|\\"(?![\s;&|)]|\Z)|\\)*+"""
_WINDOWS_TOKEN = re.compile(
    rf"""(?P<blank>[ \t\r]+|[\\`^]\r?\n|\#[^\n]*)
      | (?P<text>@(?P<quote>['"])\r?\n.*?(?:\n(?P=quote)@|\Z))
      | (?P<redirect>[0-9&*]?(?:<<<|<<-?|>>|>[|&]?|<&?))
      | (?P<end>[;&|()\n])
      | (?P<word>(?:[^\s;&|()<>'"]++|'[^']*+'|"{_WINDOWS_TEXT}")++)""",
    re.VERBOSE | re.DOTALL,
)
_WINDOWS_QUOTING = re.compile(rf"""'([^']*)'|"({_WINDOWS_TEXT})"()""")
_UNKNOWN = re.compile(r"[$`{}]|%\w+%|^[~-]|^/dev/|^$|^(?i:nul|con):?$|^(?i:env):")
_MANY = re.compile(r"[*?]|(?:^|/)\.{0,2}$")  # a pattern, or a whole folder
_DEEPEST = 3  # shells started by shells


def commands_in(line: str, on_windows: bool = False, depth: int = 0) -> Iterator[Command]:
    """The commands of a line, including those that it hands to another shell."""
    for command in _commands(line, on_windows):
        if isinstance(command, Command):
            script = _script_of(spellings(command.words)[-1], command.document) if depth < _DEEPEST else ""
            yield from commands_in(script, False, depth + 1) if script else [command]


def run_by(command: str, on_windows: bool = False) -> Iterator[Touch]:
    """The single files. Paths come with `/`, whichever shell the line is for."""
    return (touch for touch in _touches(command, on_windows) if not _MANY.search(touch.path))


def changed_by(command: str, on_windows: bool = False) -> Iterator[Touch]:
    """The paths that a command may change, including patterns and folders."""
    return (touch for touch in _touches(command, on_windows) if touch.action != "read")


def _touches(command: str, on_windows: bool, depth: int = 0) -> Iterator[Touch]:
    if depth > _DEEPEST:
        return
    folders: list[str | None] = [""]  # one for each open subshell; None after a `cd` to somewhere unknown
    for step in _commands(command, on_windows):
        if step == "(":
            folders.append(folders[-1])
        elif step == ")":
            folders = folders[:-1] or folders
        elif isinstance(step, Command):
            first, *rest = spellings(step.words)[-1] or [""]
            program, *arguments = as_posix(program_of(first.lower()), rest, on_windows)
            for touch in (*_effects(program, arguments, step.document, depth), *step.redirects):
                if not _UNKNOWN.search(touch.path) and (path := _within(folders[-1], touch.path)):
                    yield Touch(path, touch.action)
            if program in ("cd", "popd", "pop-location"):
                target = arguments[-1] if arguments else "~"
                folders[-1] = None if re.search(r"[$`*%]|^[~-]", target) else _within(folders[-1], target)


def _script_of(words: list[str], document: str) -> str:
    """The line that `bash -c` or `eval` is given, or that a shell reads from a here-document."""
    program, operands = "".join(words[:1]), [word for word in words[1:] if not word.startswith("-")]
    if program in ("bash", "sh", "zsh") and not operands:
        return document
    if program in ("bash", "sh", "zsh") and any(re.fullmatch(r"-[a-z]*c", word) for word in words):
        return operands[0]
    return " ".join(words[1:]) if program == "eval" else ""


@lru_cache(maxsize=64)
def _commands(line: str, on_windows: bool) -> list[Command | str]:
    """What is no Bash is read more loosely, as cmd or PowerShell would."""
    return (None if on_windows else bash.parse(line)) or _windows_commands(line)


def _within(folder: str | None, path: str) -> str | None:
    path = path.replace("\\", "/")
    if is_absolute(path):
        return posixpath.normpath(path)
    return None if folder is None else posixpath.normpath(posixpath.join(folder, path))


def _windows_commands(line: str) -> list[Command | str]:
    """The simple commands of a line, and the brackets between them. Reading stops at a quote that is left open."""
    command, redirect, position = Command(), "", 0
    steps: list[Command | str] = [command]
    awaited: list[tuple[Command, str]] = []
    while token := _WINDOWS_TOKEN.match(line, position):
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
            word = _WINDOWS_QUOTING.sub(bash.unquoted, token[0])
            if redirect in ("<<", "<<-"):
                awaited.append((command, word))
            elif redirect in (">", ">|", ">>"):
                command.redirects.append(Touch(word, "edited" if redirect == ">>" else "written"))
            elif not redirect:
                command.words.append(word)
            redirect = ""
    return steps


def _effects(program: str, arguments: list[str], document: str, depth: int) -> Iterator[Touch]:
    if script := _script_of([program, *arguments], document):
        return _touches(script, False, depth + 1)
    if program == "cmd" and len(arguments) == 1:
        return _touches(arguments[0], True, depth + 1)
    return effects(program, arguments, document)
