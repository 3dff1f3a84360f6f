"""A person's corrections, the same from a page, a terminal and a chat. Each says what came of it."""

from aams.records import Decision, DocumentError, Status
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
    return "\n".join([f"{old.id} is retired: {old.cited}", *outdated(project, old, None)])


def restore(project: Project, key: str) -> str:
    """Put a decision back in force, or confirm one that is in a conflict. Likewise an entry of the memory."""
    if not key.upper().startswith("D-"):
        entry = project.memory.restore(key)
        return f"{entry.id} is in force: {entry.stated}"
    old = _decision(project, key)
    if old.status in (Status.IN_FORCE, Status.OPEN) and not old.conflicts:
        return f"{old.id} is {old.status} already: {old.cited}"
    new = project.documents.restore(old.id)
    others = filter(None, map(project.documents.decision, (old.superseded_by or "", *old.conflicts)))
    beside = [
        f"{other.id} stays too, unless you send `baton: retire {other.id}`: {other.cited}"
        for other in others
        if other.status is Status.IN_FORCE
    ]
    return "\n".join([f"{new.id} is {new.status}: {new.cited}", *beside])


def outdated(project: Project, old: Decision, new: Decision | None) -> list[str]:
    return [
        f"{project.shown(path)}, line {number}, may be out of date: {line[:200]}"
        for path, number, line in project.documents.outdated_prose(old, new)
    ][:10]


def _decision(project: Project, key: str) -> Decision:
    if decision := project.documents.decision(key):
        return decision
    raise DocumentError(f"There is no decision {key}. `baton decisions --all` lists them.")
