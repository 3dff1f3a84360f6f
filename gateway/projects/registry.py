"""The projects that the user has registered, kept in the user's folder."""

import json
from pathlib import Path

from aams.disk.atomic import bytes_of, replace_file
from aams.text.names import slug
from aams.text.plain import decode
from gateway.errors import SetupError
from gateway.home import home


def registry() -> Path:
    return home() / "projects.json"


def registered() -> dict[str, Path]:
    try:
        return {name: Path(folder) for name, folder in json.loads(decode(registry().read_bytes()))["projects"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SetupError(f"{registry()} can't be read ({error}). Repair or delete it, then run `baton init`.") from None


def name_for(folder: Path, taken: dict[str, Path]) -> str:
    """The name under `/p/`: the folder's own, numbered if another project has it."""
    if known := next((name for name, other in taken.items() if other == folder), None):
        return known
    plain = folder.name.isascii() and folder.name.replace("-", "").replace("_", "").replace(".", "").isalnum()
    base = folder.name if plain else slug(folder.name) or "project"
    return next(name for n in range(1, len(taken) + 2) if (name := base if n == 1 else f"{base}-{n}") not in taken)


def register(folder: Path) -> str:
    from filelock import FileLock

    folder = folder.resolve()
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "projects.lock"):
        projects = registered()
        name = name_for(folder, projects)
        if name not in projects:
            listed = {each: str(path) for each, path in {**projects, name: folder}.items()}
            text = json.dumps({"format": 1, "projects": listed}, indent=2) + "\n"
            replace_file(registry(), text.encode(), bytes_of(registry()))
    return name


def may_be_project(folder: Path) -> bool:
    """Unless they are named with `--project`, the home folder and the root are not projects."""
    folder = folder.resolve()
    return folder != Path.home().resolve() and folder != folder.parent
