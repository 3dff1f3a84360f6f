"""The sections that list what the documents hold."""

from aams.records import Status, Workpaper
from checkpoint.brief.draft import Draft
from checkpoint.search.excerpts import flat
from checkpoint.search.wording import clipped


def workpaper(draft: Draft, share: float) -> None:
    if draft.paper:  # in an AAMS tree of the user's own, the model would otherwise open another
        draft.add("workpaper", [flat(draft.paper.name)], 2.5 * share if draft.at.foreign else share)


def next_step(draft: Draft, share: float) -> None:
    if draft.paper and draft.paper.resume:
        draft.add("resume", [clipped(draft.paper.resume, max(30, int(draft.room * 0.2)))], share)


def memory(draft: Draft, share: float) -> None:
    draft.add("memory", draft.at.memory.splitlines(), share, in_a_row=True)


def tasks(draft: Draft, share: float) -> None:
    """A chat that has its own task only needs to know that there are others."""
    busy, roomy = draft.busy, draft.budget >= 800
    lines = []
    for number, paper in enumerate(draft.tasks, 1):
        named = not _is_named_for_undone_words(draft, paper)
        line = f"task {number}: {clipped(paper.title, 25) if named else 'untitled'}"
        if not busy:
            line += f" ({flat(paper.path.name)})" if roomy and named else ""
            step = clipped(paper.resume, draft.room // (3 * number + 1))
            changed = [clipped(touch.path, 30) for touch in paper.files if touch.action != "read"][-4:]
            line += f". Files: {', '.join(changed)}" if changed and roomy else ""
            line += f". Its next step: {step}" if step else ""
        lines.append(line)
    draft.add("tasks", lines, share / 5 if busy else share)


def whitepapers(draft: Draft, share: float) -> None:
    if draft.at.foreign and not draft.at.parent:
        titles = [f"{paper.id} {clipped(paper.title, 20)}" for paper in draft.documents.whitepapers()[:60]]
        draft.add("whitepapers", titles, share)


def files(draft: Draft, share: float) -> None:
    touches = {touch.path: touch for touch in (*(draft.paper.files if draft.paper else ()), *draft.at.files)}
    trail = sorted(touches.values(), key=lambda touch: touch.action != "read")[::-1]
    trail = trail[: min(24, sum(touch.action != "read" for touch in trail) + 5)]
    draft.add("files", [f"{clipped(touch.path, 40)} ({touch.action})" for touch in trail], share)


def notes(draft: Draft, share: float) -> None:
    if draft.paper:
        draft.add("notes", [clipped(note.text, 100) for note in reversed(draft.paper.notes)], share)


def _is_named_for_undone_words(draft: Draft, paper: Workpaper) -> bool:
    title = paper.title.removesuffix("…")
    if not draft.ledger.count(Status.UNDONE) or any(title in words.text for words in paper.words):
        return False
    return any(one.workpaper == paper.name and title in one.passage.text for one in draft.ledger.newest(Status.UNDONE))
