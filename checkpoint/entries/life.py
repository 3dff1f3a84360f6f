"""What can happen to an entry, the same for every kind, and from a chat, a page and a terminal.

| from | by | to |
|---|---|---|
| in force | `dispute`: a model says that newer words replace it | in force, in a conflict |
| in force | `supersede`: asked again, the model confirms that | superseded |
| in force | `retire`, by a person | retired |
| any | `restore`, by a person | in force, without a conflict |
| in force | `correct`, by a person | in force, in their words |
| any but retired | `set_undone`: its message is taken back, or comes back | undone, or as it was |
"""

from collections.abc import Iterable
from dataclasses import replace

from aams.records import Decision, DocumentError, Source, Status
from checkpoint.entries.book import Entries
from checkpoint.entries.record import Entry, objection
from checkpoint.entries.wording import cited


def refusal(entries: Entries, old: Entry, new: Entry) -> str:
    """Why `new` can't replace `old`. Empty if it may."""
    if not old.stands:
        return f"it is {old.status} already"
    if isinstance(old.stored, Decision) and (over := entries.get(old.stored.restored_over or "")):
        was_said = _as_said(entries, over)
        if over.passage.source == new.passage.source or objection(was_said, _as_said(entries, new)):
            return "the user has restored it"
    return objection(_as_said(entries, old), _as_said(entries, new))


def dispute(entries: Entries, old: Entry, new: Entry) -> None:
    _set_conflict(entries, new, old.id)


def supersede(entries: Entries, old: Entry, new: Entry) -> None:
    with entries.documents.tree.lock():
        for one in (old, *entries.twins(old)):
            if one.stands and one.id != new.id:
                _end(entries, one, new)
        _set_conflict(entries, new, "")


def retire(entries: Entries, key: str) -> str:
    with entries.documents.tree.lock():
        entry = entries.named(key)
        for one in (entry, *(twin for twin in entries.twins(entry) if twin.stands)):
            _end(entries, one, None)
    return "\n".join([f"{entry.id} is retired: {cited(entry)}", *mentions(entries, entry)])


def restore(entries: Entries, key: str) -> str:
    """Put an entry back in force, or confirm one that is in a conflict. What had replaced it stays beside it."""
    with entries.documents.tree.lock():
        old = entries.named(key)
        if old.stands and not old.conflicts and any(one.id == old.id for one in entries.in_force()):
            return f"{old.id} is {old.status} already: {cited(old)}"
        copies = [twin for twin in entries.twins(old) if twin.passage.source == old.passage.source]
        for one in (old, *copies):
            if isinstance(one.stored, Decision):
                entries.documents.restore(one.id)
            else:
                entries.memory.restore(one.id)
        for rival in filter(None, map(entries.get, old.conflicts)):
            if rival.stored.disputes == old.id and type(rival.stored) is not type(old.stored):
                _set_conflict(entries, rival, "")
    new = entries.named(key)
    lines = [f"{new.id} is {new.status}: {cited(new)}"]
    for other in filter(None, map(entries.get, (old.successor, *old.conflicts))):
        if other.stands:
            lines.append(f"{other.id} stays too, unless you send `baton: retire {other.id}`: {cited(other)}")
    return "\n".join(lines)


def correct(entries: Entries, key: str, text: str, why: str | None = None) -> str:
    """Reword an entry, and say what was done. Without `why`, a decision keeps its reason."""
    with entries.documents.tree.lock():
        old = entries.named(key)
        if not old.stands:
            raise DocumentError(f"Nothing was saved: {old.id} is {old.status}. Restore it first, to correct it.")
        twins = [twin for twin in entries.twins(old) if twin.stands]
        if isinstance(old.stored, Decision):
            entries.documents.correct(old.id, text, old.stored.why if why is None else why)
        else:
            entries.memory.edit(old.id, text)
        new = entries.named(key)
        for twin in twins if new.text != old.text else ():
            _end(entries, twin, new)
    return "\n".join([f"{old.id} now reads: {new.text}", *(mentions(entries, old) if new.text != old.text else ())])


def set_undone(entries: Entries, resting: Iterable[Entry], undone: bool) -> list[Entry]:
    """Withdraw entries whose words were taken back, or bring them back. Returns those that changed."""
    changed = [one for one in resting if (one.status is Status.UNDONE) != undone and one.status is not Status.RETIRED]
    entries.documents.withdraw([one.stored for one in changed if isinstance(one.stored, Decision)], undone)
    entries.memory.set_undone({one.id for one in changed}, undone)
    return changed


def mentions(entries: Entries, old: Entry) -> list[str]:
    """The whitepapers' other lines that cite an entry or repeat its words. Only a person can reword those."""
    tree = entries.documents.tree
    found = entries.documents.mentions([old.id, old.text, old.passage.text])
    return [f"{tree.relative(path)}, line {number}, may be out of date: {line[:200]}" for path, number, line in found][
        :10
    ]


def _set_conflict(entries: Entries, entry: Entry, other: str) -> None:
    if isinstance(entry.stored, Decision):
        entries.documents.set_conflict(entry.id, other)
    else:
        entries.memory.set_conflict(entry.id, other)


def _end(entries: Entries, entry: Entry, successor: Entry | None) -> None:
    if not isinstance(entry.stored, Decision):
        entries.memory.end(entry.id, successor.id if successor else "")
    elif successor:
        entries.documents.supersede(entry.id, successor.id)
    else:
        entries.documents.retire(entry.id)


def _as_said(entries: Entries, entry: Entry) -> Entry:
    """With the time of its message. A ritual may record it much later."""
    source: Source | None = entry.passage.source
    said = entries.archive.read(source) if source and isinstance(entry.stored, Decision) else []
    return replace(entry, when=said[0].when) if said else entry
