"""A person's corrections, the same from a page, a terminal and a chat. Each says what came of it."""

from aams.records import Decision, DocumentError
from checkpoint.project import Project


def correct(project: Project, key: str, text: str, why: str | None = None) -> str:
    """Without `why`, the reason stays."""
    old = _decision(project, key)
    new = project.documents.correct(old.id, text, old.why if why is None else why)
    return "\n".join([f"{old.id} now reads: {new.text}", *outdated(project, old, new)])


def retire(project: Project, key: str) -> str:
    """A decision, or an entry of the memory."""
    if not key.upper().startswith("D-"):
        return f"{project.memory.retire(key).id} is retired."
    old = project.documents.retire(_decision(project, key).id)
    return "\n".join([f"{old.id} is retired: {old.text}", *outdated(project, old, None)])


def outdated(project: Project, old: Decision, new: Decision | None) -> list[str]:
    return [
        f"{project.shown(path)}, line {number}, may be out of date: {line[:200]}"
        for path, number, line in project.documents.outdated_prose(old, new)
    ][:10]


def _decision(project: Project, key: str) -> Decision:
    if decision := project.documents.decision(key):
        return decision
    raise DocumentError(f"There is no decision {key}. `baton decisions --all` lists them.")
