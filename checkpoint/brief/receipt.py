"""Checking a handoff: is each decision in force in the new view, or declared as left out?"""

from typing import Any

from aams.records import Status
from aams.text.plain import one_line
from checkpoint.brief.build import Brief
from checkpoint.entries.record import Entry

_LOOKED_FOR = 80  # characters of an entry's words


def check_receipt(brief: Brief, wanted: list[Entry], view_text: str) -> dict[str, Any]:
    """The fields of the `receipt` event. They rest on the files and on `view_text`, not on what the brief claims."""
    view = one_line(view_text)
    left_out = brief.receipt.get("left_out", ())
    declared = set(left_out) if f"Left out: {len(left_out)} of the entries" in view else set()
    found: dict[str, list[str]] = {"carried": [], "left_out": [], "missing": []}
    for entry in wanted:
        if entry.task and entry.status is Status.IN_FORCE:
            is_stated = entry.id in view and one_line(entry.words)[:_LOOKED_FOR] in view
            found["left_out" if entry.id in declared else "carried" if is_stated else "missing"].append(entry.id)
    return {**brief.receipt, **found, "ok": not found["missing"], "brief_tokens": brief.tokens}
