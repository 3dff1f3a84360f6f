"""A person's corrections to a decision, from its page. The files may have changed since the page was opened."""

from dataclasses import replace

from aams.records import Decision, DocumentError
from checkpoint.entries import life
from checkpoint.entries.record import Entry
from gateway.dashboard.ledger import decision, find_decision, version
from gateway.dashboard.visit import Redirect, Screen, Visit


def correct(visit: Visit) -> Screen | Redirect:
    """Field by field: one that wasn't touched on the page keeps what the file has now."""
    documents, typed = visit.project.documents, [visit.form.get(name, "") for name in ("text", "why")]
    if not typed[0].strip():
        return _again(visit, "The decision has no text. Say what was decided, or retire the entry.", 400)
    try:
        with documents.tree.lock():
            old = find_decision(visit)
            now = (old.text, old.why)
            opened = visit.text("seen").split(".") if visit.text("seen").count(".") == 1 else map(version, now)
            merged = [_merged(*field) for field in zip(opened, now, typed, strict=True)]
            if merged[0] is None or merged[1] is None:
                return _again(visit, _changed_meanwhile(old), 409)
            life.correct(visit.project.entries, old.id, merged[0], merged[1])
    except DocumentError as error:
        return _again(visit, str(error), 409)
    return _done(visit, old, "corrected", is_outdated=merged[0] != old.text)


def retire(visit: Visit) -> Screen | Redirect:
    old = find_decision(visit)
    try:
        life.retire(visit.project.entries, old.id)
    except DocumentError as error:
        return _again(visit, str(error), 409)
    return _done(visit, old, "retired", is_outdated=True)


def restore(visit: Visit) -> Screen | Redirect:
    old = find_decision(visit)
    try:
        life.restore(visit.project.entries, old.id)
    except DocumentError as error:
        return _again(visit, str(error), 409)
    return Redirect(visit.url("decision", id=old.id, done="restored"))


def _merged(opened: str, now: str, typed: str) -> str | None:
    """None if both the file and the page changed it."""
    if version(typed) in (opened, version(now)):
        return now
    return typed if version(now) == opened else None


def _changed_meanwhile(now: Decision) -> str:
    return (
        f"Nothing was saved: the entry was changed in its file since you opened this page. The file says “{now.text}”"
        + (f", because “{now.why}”" if now.why else "")
        + ". Your version is in the form; save again to put it in that one's place."
    )


def _done(visit: Visit, old: Decision, what: str, is_outdated: bool) -> Screen | Redirect:
    if is_outdated and (lines := life.mentions(visit.project.entries, Entry.of(old))):
        screen = decision(replace(visit, form={}))
        return replace(screen, values={**screen.values, "problems": [f"The decision is {what}.", *lines]})
    return Redirect(visit.url("decision", id=old.id, done=what))


def _again(visit: Visit, problem: str, status: int) -> Screen:
    """The same page, with what was typed still in the form."""
    screen = decision(visit)
    return replace(screen, values={**screen.values, "problems": [problem]}, status=status)
