"""What well-known programs do to the files that their arguments name."""

import ntpath
import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from aams.records import Action, Touch
from gateway.clients.patches import patched

_EVERY_OPERAND: dict[str, Action] = {
    **dict.fromkeys(("cat", "head", "tail", "nl", "less", "more", "bat"), "read"),
    **dict.fromkeys(("rm", "unlink"), "deleted"),
    "touch": "created",
    "tee": "written",
    **dict.fromkeys(("truncate", "shred"), "written"),
}
_TAKES_VALUE = {
    "head": ("-n", "-c"),
    "tail": ("-n", "-c"),
    "nl": ("-b", "-w", "-s", "-v"),
    "truncate": ("-s", "-r"),
    "touch": ("-d", "-t", "-r"),
    "sed": ("-e", "-f", "--expression", "--file"),
    "perl": ("-e", "-pe", "-ne"),
    "patch": ("-i", "-p", "-d"),
    **dict.fromkeys(("black", "isort", "ruff", "prettier", "eslint"), ("--config", "--exclude", "--line-length", "-l")),
}
# The options that name a file or folder to write to.
_OUTPUT = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "-P"),
    "sort": ("-o",),
    "unzip": ("-d",),
    "cp": ("-t",),
    "mv": ("-t",),
}
# Formatters rewrite their operands: always, or if they are given one of these words.
_FORMATTERS = {
    **dict.fromkeys(("black", "isort", "rustfmt"), ()),
    **dict.fromkeys(("gofmt", "goimports", "prettier"), ("-w", "--write")),
    **dict.fromkeys(("clang-format", "yapf", "autopep8"), ("-i", "--in-place")),
    "eslint": ("--fix",),
    "ruff": ("format", "--fix"),
}
_DRY = {"--check", "--check-only", "--diff", "--dry-run"}


def effects(program: str, arguments: list[str], document: str) -> Iterator[Touch]:
    if program == "git" and arguments[:1] == ["-C"] and len(arguments) > 2:
        within = effects(program, arguments[2:], document)
        yield from (Touch(posixpath.join(arguments[1], touch.path), touch.action) for touch in within)
        return
    if program == "git" and arguments[:1] in (["mv"], ["rm"], ["apply"]) and "--cached" not in arguments:
        program, *arguments = arguments
    options = [word for word in arguments if word.startswith("-")]
    valued = _TAKES_VALUE.get(program, ())
    operands = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if word and not word.startswith("-") and before not in valued
    ]
    yield from (Touch(word, "written") for before, word in pairwise(arguments) if before in _OUTPUT.get(program, ()))
    if program in _FORMATTERS:
        if _DRY.isdisjoint(options) and (not _FORMATTERS[program] or set(_FORMATTERS[program]) & set(arguments)):
            yield from (Touch(path, "edited") for path in (operands[1:] if program == "ruff" else operands))
    elif program == "tar" and re.match(r"-?[a-z]*x|--extract", "".join(arguments[:1])):
        yield from (Touch(f"{word}/*", "written") for before, word in pairwise(arguments) if before == "-C")
    elif program in ("awk", "gawk") and "inplace" in arguments:
        yield from (Touch(path, "edited") for path in operands[2:])
    elif program == "patch" and operands and not document:
        yield Touch(operands[0], "edited")
    elif program in ("apply_patch", "apply", "patch"):
        yield from patched(document or "\n".join(operands))
    elif program in ("sed", "perl"):
        in_place = any(re.match(r"-[Enprsz0]*i|--in-place", option) for option in options)
        files = operands if set(options) & set(valued) else operands[1:]
        if in_place or program == "sed":
            yield from (Touch(path, "edited" if in_place else "read") for path in files)
    elif program == "dd":
        yield from (Touch(word[3:], "written") for word in operands if word.startswith("of="))
    elif program in ("chmod", "chown"):
        yield from (Touch(path, "edited") for path in operands[1:])
    elif program == "git" and operands[:1] == ["restore"] and ("--staged" not in options or "--worktree" in options):
        yield from (Touch(path, "written") for path in operands[1:])
    elif program == "git" and operands[:1] == ["checkout"] and "--" in arguments:
        yield from (Touch(path, "written") for path in arguments[arguments.index("--") + 1 :])
    elif program == "find" and not {"-delete", "rm", "-i"}.isdisjoint(arguments):
        name = next((word for before, word in pairwise(arguments) if before == "-name"), "*")
        folders = takewhile(lambda word: not word.startswith("-"), arguments)
        yield from (Touch(f"{folder}/**/{name}", "edited") for folder in folders)
    elif program in ("mv", "cp", "ln", "install", "rsync") and len(operands) > 1 and "-t" not in options:
        *sources, target = operands
        into_folder = len(sources) > 1 or target.endswith(("/", "\\")) or target in (".", "..")
        for source in sources:
            if program == "mv":
                yield Touch(source, "deleted")
            yield Touch(posixpath.join(target, ntpath.basename(source)) if into_folder else target, "written")
    elif action := _EVERY_OPERAND.get(program):
        appends = program == "tee" and ("-a" in options or "--append" in options)
        yield from (Touch(path, "edited" if appends else action) for path in operands)
