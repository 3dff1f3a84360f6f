"""A person's changes to entries. The files may have changed since the page was opened, and nothing typed is lost."""

from collections.abc import Callable
from dataclasses import replace

from aams.records import DocumentError, Status
from checkpoint.entries import checks, life
from checkpoint.entries.book import Entries
from checkpoint.entries.record import Entry
from checkpoint.model import ModelError
from gateway.dashboard.entry import entry, fields_of, find_entry, version
from gateway.dashboard.visit import PageResponse, Redirect, Visit

PICKED = "pick-"  # begins the name of an entry's checkbox


def correct(visit: Visit) -> PageResponse | Redirect:
    """Field by field: one that wasn't touched on the page keeps what the file has now."""
    typed = [visit.form.get(name, "") for name in ("text", "why")]
    try:
        with visit.project.tree.lock():
            old = find_entry(visit)
            now = fields_of(old)
            opened = visit.text("seen").split(".") if visit.text("seen").count(".") == 1 else list(map(version, now))
            wanted = [
                is_now if version(text) == seen else text for seen, is_now, text in zip(opened, now, typed, strict=True)
            ]
            if not wanted[0].strip():
                return _again(visit, wanted, "The entry has no text. Say what holds, or retire it.", 400)
            if any(
                version(is_now) not in (seen, version(text))
                for seen, is_now, text in zip(opened, now, wanted, strict=True)
            ):
                return _again(visit, wanted, _changed_meanwhile(*now), 409)
            # The page shows a secret as its marker, so an unchanged field is saved as the file has it.
            text, why = (
                is_now if version(is_now) == version(text) else text for is_now, text in zip(now, wanted, strict=True)
            )
            life.correct(visit.project.entries, old.id, text, why)
    except DocumentError as error:
        return _again(visit, typed, str(error), 409)
    except ModelError as error:
        return PageResponse(
            "error", {"status": error.status, "message": f"Nothing was saved. {error}", "typed": typed}, error.status
        )
    return _done(visit, old, "corrected", is_outdated=text != old.text)


def retire(visit: Visit) -> PageResponse | Redirect:
    return _change(visit, life.retire, "retired")


def restore(visit: Visit) -> PageResponse | Redirect:
    return _change(visit, life.restore, "restored")


def approve(visit: Visit) -> PageResponse | Redirect:
    return _change(visit, checks.approve, "approved")


def retire_picked(visit: Visit) -> Redirect:
    entries = visit.project.entries
    keys = [key for key in _picked(visit) if entries.named(key).stands]
    for key in keys:
        if entries.named(key).stands:  # it may have gone with its twin
            life.retire(entries, key)
    return _back_to_list(visit, "retired" if keys else "none", keys)


def restore_picked(visit: Visit) -> Redirect:
    entries = visit.project.entries
    keys = [key for key in _picked(visit) if entries.named(key).status is not Status.UNDONE]
    for key in keys:
        life.restore(entries, key)
    return _back_to_list(visit, "restored" if keys else "none", [])


def _picked(visit: Visit) -> list[str]:
    """The one whose own button was pressed, else those that are ticked."""
    ticked = [name.removeprefix(PICKED) for name in visit.form if name.startswith(PICKED)]
    return [visit.text("id")] if visit.text("id") else ticked


def _back_to_list(visit: Visit, done: str, keys: list[str]) -> Redirect:
    kept = {name: visit.text(name) for name in ("show", "kind", "q", "chat")}
    return Redirect(visit.url("memory", **kept | {"show": kept["show"] or "entries"}, done=done, ids=" ".join(keys)))


def _change(visit: Visit, change: Callable[[Entries, str], object], done: str) -> PageResponse | Redirect:
    old = find_entry(visit)
    try:
        change(visit.project.entries, old.id)
    except DocumentError as error:
        return _again(visit, list(fields_of(old)), str(error), 409)
    return _done(visit, old, done, is_outdated=done == "retired")


def _changed_meanwhile(text: str, why: str) -> str:
    return (
        f"Nothing was saved: the entry was changed in its file since you opened this page. The file says “{text}”"
        + (f", because “{why}”" if why else "")
        + ". Your version is in the form; save again to put it in that one's place."
    )


def _done(visit: Visit, old: Entry, what: str, is_outdated: bool) -> PageResponse | Redirect:
    if is_outdated and (lines := life.mentions(visit.project.entries, old)):
        screen = entry(replace(visit, form={}))
        return replace(screen, values={**screen.values, "done": what, "outdated": lines})
    return Redirect(visit.url("entry", id=old.id, done=what))


def _again(visit: Visit, typed: list[str], problem: str, status: int) -> PageResponse:
    """The same page, with what was typed still in the form."""
    screen, form = entry(visit), dict(zip(("text", "why"), typed, strict=True))
    return replace(screen, values={**screen.values, "problems": [problem], "typed": form}, status=status)
