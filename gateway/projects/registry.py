"""The projects that the user has registered, and the names that others were served under, kept in the user's folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aams.disk.atomic import bytes_of, replace_file
from aams.text.names import slug
from aams.text.plain import decode
from gateway.errors import SetupError
from gateway.home import home


def registry() -> Path:
    return home() / "projects.json"


def registered() -> dict[str, Path]:
    return _read(registry())


def name_for(folder: Path, taken: dict[str, Path]) -> str:
    """The name under `/p/`: the folder's own, numbered if another project has it."""
    if known := next((name for name, other in taken.items() if other == folder), None):
        return known
    plain = folder.name.isascii() and folder.name.replace("-", "").replace("_", "").replace(".", "").isalnum()
    base = folder.name if plain else slug(folder.name) or "project"
    name, number = base, 1
    while name in taken:
        number += 1
        name = f"{base}-{number}"
    return name


def register(folder: Path) -> str:
    folder = folder.resolve()
    with _locked():
        projects = registered()
        name = name_for(folder, _taken())
        if name not in projects:
            _write(registry(), {**projects, name: folder})
    return name


def reserve(folder: Path) -> str:
    """The name of a folder that is served without being registered. No other gets it while the folder exists."""
    if folder not in _taken().values():
        with _locked():
            _write(_reservations(), {**_reserved(), name_for(folder, _taken()): folder})
    return name_for(folder, _taken())


def may_be_project(folder: Path) -> bool:
    """Unless they are named with `--project`, the home folder and the root are not projects."""
    folder = folder.resolve()
    return folder != Path.home().resolve() and folder != folder.parent


def _reservations() -> Path:
    return home() / "served.json"


def _reserved() -> dict[str, Path]:
    return {name: folder for name, folder in _read(_reservations()).items() if folder.is_dir()}


def _taken() -> dict[str, Path]:
    projects = registered()
    return projects | {name: folder for name, folder in _reserved().items() if name not in projects}


@contextmanager
def _locked() -> Iterator[None]:
    from filelock import FileLock

    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "projects.lock"):
        yield


def _read(path: Path) -> dict[str, Path]:
    try:
        return {name: Path(folder) for name, folder in json.loads(decode(path.read_bytes()))["projects"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SetupError(f"{path} can't be read ({error}). Repair or delete it, then run `baton init`.") from None


def _write(path: Path, projects: dict[str, Path]) -> None:
    text = json.dumps({"format": 1, "projects": {name: str(folder) for name, folder in projects.items()}}, indent=2)
    replace_file(path, f"{text}\n".encode(), bytes_of(path))
