"""A workpaper's handover notes: what the model wrote for its successor, the newest first.

Code can't tell poor notes from good ones, so new notes never replace old ones. The oldest go when there are too many.
"""

import re
from itertools import pairwise

from aams.pages.page import Page, PaperSection
from aams.text.markdown import block_quote, clean, unquoted
from aams.text.names import short_id

LONGEST = 6000  # characters of one set of notes
_KEPT = 8000  # of all sets together. The newest two stay whatever their length
_LEAD = re.compile(r"The model's notes of [\d-]+: <!-- (\w+) -->\s*$")


def read(page: Page) -> tuple[str, ...]:
    """What a person has typed above the first set counts as the newest."""
    return tuple(text for _, text in _sets(page) if text)


def add(page: Page, text: str, day: str) -> None:
    text = unquoted(block_quote(clean(text)[:LONGEST]))
    sets, size = _sets(page), len(text)
    gone = []
    for place, (lines, old) in enumerate(sets):
        size += len(old)
        lead = _LEAD.match(page.lines[lines.start]) if lines else None
        is_untouched = lead is not None and lead[1] == short_id(old)
        if is_untouched and (old == text or (place > 1 and size > _KEPT)):
            gone.append(lines)
    for lines in reversed(gone):
        page.splice(lines.start, lines.stop, [])
    new = [f"The model's notes of {day}: <!-- {short_id(text)} -->", "", *block_quote(text)]
    if first := next((number for number in page.body(PaperSection.HANDOVER) if _LEAD.match(page.lines[number])), None):
        page.splice(first, first, [*new, ""])
    else:
        page.add(PaperSection.HANDOVER, new)


def _sets(page: Page) -> list[tuple[range, str]]:
    """Each with its lines. The first is what stands above all others, which is mostly nothing."""
    body = page.body(PaperSection.HANDOVER)
    starts = [number for number in body if _LEAD.match(page.lines[number])]
    sets = []
    for start, end in pairwise([body.start, *starts, body.stop]):
        lines = [line for line in page.lines[start:end] if not _LEAD.match(line)]
        sets.append((range(start, end), unquoted(lines)))
    return sets
