"""The commands of cmd and PowerShell that touch files, put as their POSIX equals."""

import ntpath
import re

_EQUALS = {
    "cat": "get-content gc type",
    "rm": "remove-item ri del erase rd rmdir",
    "touch": "new-item ni",
    "tee": "set-content out-file tee-object clear-content",
    "append": "add-content ac",
    "mv": "move-item mi move",
    "cp": "copy-item cpi copy xcopy",
    "rename": "rename-item rni ren",
    "cd": "set-location sl chdir push-location pushd",
}
_PROGRAMS = {name: equal for equal, names in _EQUALS.items() for name in names.split()}
_ALIASES = ("cat", "rm", "tee", "mv", "cp", "cd")  # PowerShell has these names too, with its own parameters
_SWITCH = re.compile(r"/[A-Za-z](:\S+)?|/-[Yy]")  # cmd's
_PATHS = ("-path", "-literalpath", "-filepath")
_TARGETS = ("-destination", "-newname")
_VALUED = (
    *_PATHS,
    *_TARGETS,
    *("-name", "-itemtype", "-type", "-value", "-inputobject", "-encoding", "-width", "-delimiter", "-variable"),
    *("-totalcount", "-head", "-first", "-tail", "-last", "-filter", "-include", "-exclude", "-erroraction", "-ea"),
)
_FLAGS = ("-append", "-whatif", "-recurse", "-force")


def as_posix(program: str, arguments: list[str], on_windows: bool) -> list[str]:
    """The command's words. Any other command comes back as it is."""
    lowered = [word.lower() for word in arguments]
    if program == "if" and "exist" in lowered[:2] and (rest := arguments[lowered.index("exist") + 2 :]):
        return as_posix(rest[0].lower(), rest[1:], True)
    if start := _script_start(program, lowered):
        script = arguments[start:]
        return ["cmd", script[0] if len(script) == 1 else " ".join(f'"{w}"' if " " in w else w for w in script)]
    is_alias = program in _ALIASES and (on_windows or any(word in _VALUED + _FLAGS for word in lowered))
    equal = program if is_alias else _PROGRAMS.get(program)
    # In a POSIX shell, `type` asks about a program.
    if equal is None or (program == "type" and not re.search(r"[./\\]", "".join(arguments))):
        return [program, *arguments]
    named, unnamed = _parameters(arguments)
    if "-whatif" in lowered or ntpath.normcase(_first(named, "-itemtype", "-type")) not in ("", "file"):
        return [""]
    paths = [path for name in _PATHS for path in named.get(name, [])] or (unnamed.pop(0) if unnamed else [])
    more = [path for listed in unnamed for path in listed]
    if equal == "touch" and (name := _first(named, "-name")):
        return [equal, ntpath.join(paths[0] if paths else "", name)]
    if equal == "append" or (equal == "tee" and {"-append", "-a"} & set(lowered)):
        return ["tee", "-a", *paths]
    if equal in ("touch", "tee") and program != "tee":  # the next parameter is the text
        return [equal, *paths]
    if target := _first(named, *_TARGETS):
        more.append(target)
    if equal == "rename":
        return ["mv", paths[0], ntpath.join(ntpath.dirname(paths[0]), more[0])] if paths and more else [""]
    return [equal, *(["-t"] if "-t" in arguments else []), *paths, *more]


def _script_start(program: str, lowered: list[str]) -> int:
    """Where the arguments begin that a shell is to run; 0 if there are none."""
    markers = {"cmd": ("/c", "//c", "/k"), "powershell": ("-command", "-c"), "pwsh": ("-command", "-c")}.get(
        program, ()
    )
    return next((n for n, word in enumerate(lowered[:-1], 1) if word in markers), 0)


def _parameters(arguments: list[str]) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The values of the named parameters, and of the others. Commas make a list."""
    named: dict[str, list[str]] = {}
    unnamed: list[list[str]] = []
    values: list[str] = []
    awaited = False
    for word in arguments:
        if word.lower() in _VALUED:
            values, awaited = named.setdefault(word.lower(), []), True
        elif awaited or not (word.startswith("-") or _SWITCH.fullmatch(word)):
            if not awaited:
                unnamed.append(values := [])
            values += filter(None, word.split(","))
            awaited = word.endswith(",")
    return named, unnamed


def _first(named: dict[str, list[str]], *names: str) -> str:
    return next((named[name][0] for name in names if named.get(name)), "")
