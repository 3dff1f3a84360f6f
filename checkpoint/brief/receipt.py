"""Checking a handoff: is each decision in force in the new view, or declared as left out?"""

import re
from typing import Any

from aams.documents import Documents
from aams.records import Decision, Status
from checkpoint.brief.records import Brief
from checkpoint.search.excerpts import flat

_LOOKED_FOR = 12  # words of a decision; the brief may shorten a longer one


def check_receipt(brief: Brief, documents: Documents, view_text: str) -> dict[str, Any]:
    """The fields of the `receipt` event. They rest on the files and on `view_text`, not on what the brief claims."""
    notice = brief.receipt.get("notice", "")
    view = flat(view_text)
    declared = set(brief.receipt.get("left_out", ())) if notice and flat(notice) in view else set()
    view = view.replace(flat(notice), "") if notice else view
    named = set(re.findall(r"[\w-]+", view))
    plain = _plain(view)
    found: dict[str, list[str]] = {"carried": [], "left_out": [], "missing": []}
    for decision in documents.decisions():
        if decision.status is Status.IN_FORCE:
            carried = decision.id in named and _is_stated(decision, plain)
            found["carried" if carried else "left_out" if decision.id in declared else "missing"].append(decision.id)
    claims = {key: value for key, value in brief.receipt.items() if key != "notice"}
    return {**claims, **found, "ok": not found["missing"], "brief_tokens": brief.tokens}


def _is_stated(decision: Decision, view: str) -> bool:
    """An ID alone tells a model nothing."""
    starts = (" ".join(_plain(text).split()[:_LOOKED_FOR])[:80] for text in (decision.text, decision.passage.text))
    return any(start and start in view for start in starts)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))
