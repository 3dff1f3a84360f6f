"""What a tool call does to files, by the tool's name and arguments."""

import ntpath
import posixpath
import re
from collections.abc import Iterator

from aams.records import Action, Touch
from checkpoint.model import Json
from gateway.clients.patches import patched
from gateway.clients.shell import run_by
from gateway.codec import object_in

# Names are compared in lower case and without separators: `read_file`, `readFile` and `ReadFile` are one tool.
_NAMES: dict[Action, str] = {
    "read": "read readfile readfiles readmanyfiles readtextfile view viewfile viewimage openfile notebookread",
    "created": "create createfile createnewfile",
    "written": "write writefile writetofile savefile",
    "edited": "edit editfile editexistingfile multiedit notebookedit replace replaceinfile strreplace searchreplace "
    "searchandreplace singlefindandreplace insert insertcontent applydiff appendfile",
    "deleted": "deletefile removefile",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_EDITORS = {"strreplaceeditor", "strreplacebasededittool", "texteditor"}  # their `command` names the action
_PATCHERS = {"applypatch", "patch"}
_SHELLS = {
    *("bash", "sh", "shell", "localshell", "terminal", "shellcommand", "execcommand", "executecommand"),
    *("executebash", "runcommand", "runshellcommand", "runterminalcmd", "runterminalcommand"),
}
_PATH_KEYS = ("filePath", "file_path", "path", "filepath", "absolute_path", "notebook_path", "target_file", "filename")
_LONGEST_PATH = 1024


def touches_of(function: Json) -> list[Touch]:
    """The touches of one function call. Arguments that can't be read give none."""
    name = _plain(function.get("name"))
    arguments = object_in(function.get("arguments"))
    base = _text(arguments, "workdir", "cwd", "working_directory", "directory", "dir_path")
    return [
        Touch(under(base, touch.path), touch.action)
        for touch in _touches(name, arguments)
        if 0 < len(touch.path) <= _LONGEST_PATH and touch.path.isprintable()
    ]


def _touches(name: str, arguments: Json) -> Iterator[Touch]:
    if name in _SHELLS:
        yield from run_by(arguments.get("command") or arguments.get("cmd"))
    elif name in _PATCHERS:
        yield from patched(_text(arguments, "input", "patchText", "patch", "diff"))
    elif action := _ACTIONS.get(_plain(arguments.get("command")) if name in _EDITORS else name):
        several = arguments.get("paths")
        for path in several if isinstance(several, list) else [_text(arguments, *_PATH_KEYS)]:
            if isinstance(path, str):
                yield Touch(path, action)


def _plain(name: object) -> str:
    """A tool's name without the `server__` that MCP clients put before it."""
    return re.sub(r"[^a-z]", "", name.rpartition("__")[2].lower()) if isinstance(name, str) else ""


def _text(arguments: Json, *keys: str) -> str:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), "")


def is_absolute(path: str) -> bool:
    """By either system's rules, since the client may run on another machine than the gateway."""
    return path.startswith(("/", "\\\\")) or re.match(r"[A-Za-z]:[\\/]", path) is not None


def under(folder: str | None, path: str) -> str:
    """`path` as seen from outside `folder`, so that one file has one name however a tool spelt it."""
    if not folder or not folder.isprintable() or is_absolute(path):
        return path
    system = ntpath if is_absolute(folder) and not folder.startswith("/") else posixpath
    return str(system.normpath(system.join(folder, path)))
