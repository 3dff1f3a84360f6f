"""Where a project keeps its AAMS folders."""

import json
import os
from contextlib import suppress
from pathlib import Path

from aams.text.plain import decode

# The manifest's key for each folder, and its usual name.
FOLDERS = {
    "workpapers": "WORKPAPER",
    "whitepapers": "WHITEPAPER",
    "diary": "DIARY",
    "memory": "MEMORY",
    "guidelines": "GUIDELINES",
    "tools": "TOOLS",
    "logs": "LOGS",
}
STATES = {"workpapers_observe": "observe", "workpapers_closed": "closed"}


def child(folder: Path, name: str) -> Path:
    """`folder/name`, in the letter case in which it exists."""
    with suppress(OSError):
        names = [entry.name for entry in os.scandir(folder)]
        if name not in names:
            return folder / next((other for other in sorted(names) if other.lower() == name.lower()), name)
    return folder / name


def find_root(project: Path) -> Path:
    for parent in (child(project, "WORKSPACE"), project):
        root = child(parent, "WORKING")
        # A folder that is merely called "working" is somebody's own.
        exact = root.relative_to(project).as_posix().isupper()
        if os.path.isdir(root) and (exact or os.path.isdir(child(root, "WORKPAPER"))):  # noqa: PTH112
            return root
    return project / "WORKING"


def named_folders(project: Path, root: Path) -> tuple[dict[str, Path], list[str]]:
    """The folders that `.agent.json` names inside the project, and what is wrong with the rest."""
    try:
        manifest = json.loads(decode((project / ".agent.json").read_bytes()))
    except FileNotFoundError:
        return {}, []
    except (OSError, ValueError, RecursionError) as error:
        return {}, [f".agent.json can't be read ({error}), so the usual folders are used. Repair the file."]
    workspace = manifest.get("workspace") if isinstance(manifest, dict) else None
    if not isinstance(workspace, dict):
        return {}, []
    structure = workspace.get("structure")
    given = {**(structure if isinstance(structure, dict) else {}), "root": workspace.get("root")}
    named, problems = {}, []
    for key in ("root", *FOLDERS, *STATES):
        if not isinstance(value := given.get(key), str):
            continue
        if (path := _inside(project, root, value)) is None:
            problems.append(f".agent.json puts {key} at {value!r}, which is no folder of the project. It is ignored.")
        else:
            named[key] = path
    return named, problems


def _inside(project: Path, root: Path, value: str) -> Path | None:
    parts = Path(value.replace("\\", "/")).parts
    # The stock manifest says ./WORKING even where the tree was found under WORKSPACE/.
    path = root.joinpath(*parts[1:]) if parts[:1] == ("WORKING",) else project.joinpath(*parts)
    try:
        relative = path.resolve().relative_to(project).parts
    except (OSError, ValueError, RuntimeError):
        return None
    if not relative or relative[0].lower() == ".git":
        return None
    return child(Path(os.path.normpath(path)).parent, path.name)
