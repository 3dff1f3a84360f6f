"""The sections of what the model has written for its successor."""

from collections.abc import Sequence
from functools import partial

from aams.records import Workpaper
from checkpoint.brief.sections import SHORTEST, Rank, Section, cut_to, first_that_fit, quoted, size
from checkpoint.entries.wording import indented

_EARLIER = 600  # tokens up to which earlier notes are added. So they show where the newest say little


def handover_lines(notes: Sequence[str], budget: int) -> list[str]:
    """`notes` are the newest first."""
    if not notes or budget < SHORTEST:
        return []
    lines = cut_to(quoted(notes[0], 10 * budget), budget)  # the next step comes last, so the middle gives way
    for earlier in notes[1:]:
        block = ["Earlier notes, which those above override:", quoted(earlier, 10 * budget)]
        if size([*lines, *block]) <= min(budget, _EARLIER + size(block) // 2):
            lines += block
        else:
            break
    return lines


def notes_of(paper: Workpaper) -> list[Section]:
    since = [f"Since then: {item.text}" for item in paper.progress if item.kind == "since"]

    def next_step(budget: int) -> list[str]:
        return [*cut_to(indented(paper.resume), budget - size(since)), *since] if size(since) < budget else []

    def notes(budget: int) -> list[str]:
        lines = handover_lines(paper.handover, budget - size(since))
        return [*lines, *since] if lines and not paper.resume else lines

    log = [indented(f"- {note.text}") for note in reversed(paper.notes)]
    return [
        Section("The assistant's notes", Rank.NEEDED, notes),
        *([Section("The next step, as noted before", Rank.NEEDED, next_step)] if paper.resume else []),
        Section("The assistant's running log, newest first", Rank.RECORD, partial(first_that_fit, log)),
    ]
