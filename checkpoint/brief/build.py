"""Building a brief from the records. No brief is made from another, so the 50th is as good as the first."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

from aams.documents import Documents
from aams.records import Status, Voice
from checkpoint.archive import Archive
from checkpoint.brief.draft import Draft, Section, has_left_view
from checkpoint.brief.records import Brief, Situation
from checkpoint.brief.reuse import shared_by_new_chats
from checkpoint.brief.sections import SECTIONS
from checkpoint.prompts import render
from checkpoint.search.corrections import with_corrections
from checkpoint.search.excerpts import Excerpt
from checkpoint.search.quoted import adopt
from checkpoint.window import tokens

_PLACED = ("workpaper", "memory", "whitepapers", "tasks", "notes", "files", "resume")  # by the template


def build_brief(archive: Archive, documents: Documents, situation: Situation, added: Sequence[Section] = ()) -> Brief:
    """What a fresh session is told, in at most `situation.budget` tokens. Empty if there is nothing to tell."""
    held_back = any(said.source.number not in situation.in_view for said in situation.unstored)
    has_past = situation.session > 1 or held_back or has_left_view(archive, situation)
    if documents.is_empty() and not (added or has_past or situation.memory or situation.foreign or archive.rules(1)):
        return Brief("", 0, {})

    def build() -> tuple[Brief, list[Excerpt]]:
        adopt(archive, documents)
        with archive.snapshot():
            draft = Draft(archive, documents, situation)
            for section in sorted([*SECTIONS, *added], key=lambda section: section.priority):
                if share := getattr(section.shares, draft.role):
                    section.render(draft, share)
            return _finish(draft), draft.said.sentences

    if added or has_past or situation.under_way or situation.workpaper or situation.parent or situation.files:
        return build()[0]
    return shared_by_new_chats(archive, documents, situation, build)


def _finish(draft: Draft) -> Brief:
    total = draft.ledger.count(Status.IN_FORCE)
    # A long list is only for the receipt, and a first session has none.
    listed = draft.at.session > 1 or (total - len(draft.said.decisions)) * 150 <= draft.budget
    in_force = [one.id for one in draft.ledger.newest(Status.IN_FORCE)][::-1] if listed else []
    spoken = draft.archive.count(draft.at.chat, Voice.USER) + sum(s.voice is Voice.USER for s in draft.unstored)
    recent = draft.archive.openings(draft.at.chat, Voice.USER, len(draft.at.in_view))
    spoken -= len(recent) - len(draft.gone(recent))
    while True:
        carried = {one.id for one in draft.said.decisions if one.status is Status.IN_FORCE}
        left_out = list(filterfalse(carried.__contains__, in_force))
        shown = _whole_messages(draft)
        notice = render(
            "brief_left_out",
            decisions=total - len(carried),
            ids=left_out if len(left_out) * 150 <= draft.budget else [],
            messages=max(0, spoken - shown) if draft.continuing else 0,
            continuing=draft.continuing,
            can_recall=draft.at.can_recall,
        )
        text = _render(draft, notice)
        size = tokens.count(text)
        if size <= draft.at.budget or not draft.shrink():
            break
    if size > draft.at.budget:
        text, size = "", 0
    receipt: dict[str, Any] = {
        "carried": list(filter(carried.__contains__, in_force)),
        "left_out": left_out,
        "words": shown,
        "recall_only": max(0, spoken - shown),
        "files": len(draft.lists["files"]),
        "notice": notice,
    }
    return Brief(text, size, receipt)


def _render(draft: Draft, notice: str) -> str:
    said, lists = draft.said.lines(), draft.lists
    if not (said or notice or draft.at.foreign or any(lists.values())):
        return ""
    parts = {heading: lines for heading, lines in lists.items() if lines and heading not in _PLACED}
    placed = {name: lists.get(name, []) for name in _PLACED}
    text = render("brief", role=draft.role, started=draft.at.foreign, said=said, left_out=notice, parts=parts, **placed)
    return with_corrections(draft.documents, text)


def _whole_messages(draft: Draft) -> int:
    """How many of the person's messages from before the view are shown in full."""
    missing: dict[int, int] = {}
    for part in draft.said.sentences:
        source = part.hit.source
        if part.hit.voice is Voice.USER and source and source.chat == draft.at.chat and draft.gone([part.hit]):
            missing[part.hit.order] = missing.get(part.hit.order, part.hit.length) - (part.end - part.start)
    return sum(characters <= 2 for characters in missing.values())
