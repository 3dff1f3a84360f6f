"""Keys, from the environment, a file, or the configuration itself. No message here quotes a key."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from gateway.config.key_files import keys_in, place_of
from gateway.config.schema import Key

ReadFile = Callable[[Path], str]


def canonical(source: str, folder: Path) -> str:
    """A key's source in one spelling. A path is resolved, so that trust doesn't follow a changed symlink."""
    scheme, _, rest = source.partition(":")
    if scheme.lower() == "file":
        path, name = place_of(str(folder / os.path.expanduser(rest.strip().replace(chr(0), ""))))  # noqa: PTH111
        return f"file:{os.path.realpath(path)}{f'#{name}' if name else ''}"
    if scheme.lower() == "env":
        return f"env:{rest.strip()}"
    variable = re.fullmatch(r"\$(\w+)|\$\{(\w+)\}|%(\w+)%", source)
    return f"env:{variable[variable.lastindex or 0]}" if variable else source


def shown(source: str) -> str:
    return source if source.startswith("file:") or _is_variable(source) else "a key written in the file"


def _is_variable(source: str) -> bool:
    return re.fullmatch(r"env:[A-Za-z_]\w*", source) is not None


def resolve(sources: tuple[str, ...], read_file: ReadFile) -> tuple[tuple[Key, ...], list[str]]:
    """The keys, and what is wrong with each source that gave none."""
    keys: dict[str, Key] = {}
    problems = []
    for position, source in enumerate(sources, 1):
        try:
            found = _read(source, position, read_file)
        except ValueError as error:
            problems.append(str(error))
            continue
        for key in found:
            if re.fullmatch(r"[!-~]+", key.secret):
                keys.setdefault(key.secret, key)
            elif not key.secret:
                problems.append(f"{key.label} is empty; write the key there")
            else:
                problems.append(f"{key.label} has spaces or characters that no key has; copy it again")
    return tuple(keys.values()), problems


def _read(source: str, position: int, read_file: ReadFile) -> list[Key]:
    if source.startswith("env:"):
        if not _is_variable(source):
            raise ValueError(f"key {position} must name a variable after `env:`, such as env:CLOUD_KEY")
        if not (secret := os.environ.get(source[4:], "").strip()):
            raise ValueError(f"the environment variable {source[4:]} is not set; set it and start Baton again")
        return [Key(source, _bare(secret))]
    if not source.startswith("file:"):
        return [Key(f"key {position}", _bare(source))]
    path, name = place_of(source[5:])
    try:
        lines = keys_in(read_file(path), path, name)
    except OSError as error:
        raise ValueError(f"{path} can't be read ({error.strerror}); create it, with one key a line") from None
    return [Key(f"file:{path.name}#{name or line.number}", _bare(line.value)) for line in lines]


def _bare(line: str) -> str:
    """A key without what gets copied along with it: `export NAME=`, quotes, `Bearer`."""
    line = re.sub(r"^(export\s+)?[A-Z][A-Z0-9]*_[A-Z0-9_]+\s*=\s*(?!=)", "", line)
    return line.strip("\"'").removeprefix("Bearer ")
