"""A person's correction of a decision, in every paper that states it. No text of a person's is lost to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from aams.pages import entries, ledger, whitepaper
from aams.pages.page import Page
from aams.papers.on_disk import Papers
from aams.records import Decision, DocumentError
from aams.secrets.redaction import find_secrets, marker
from aams.text.markdown import escape, unescape
from aams.text.plain import one_line


def correct(papers: Papers, key: str, text: str, why: str) -> Decision:
    """The words go in as they were typed: uncut, and with nothing taken for a secret."""
    text, why = one_line(text), one_line(why)
    if not text:
        raise DocumentError("The decision has no text. Say what was decided, or retire the entry.")
    with papers.tree.lock():
        old = papers.decision(key)
        new = replace(old, text=text, why=why)
        before, after = (statement(papers, one) for one in (old, replace(new, edited=old.edited or text != old.text)))
        with papers.all_or_none(old):
            papers.edit(old.workpaper, partial(_reword, old=old, new=new))
            for paper in papers.stating(old) if new != old else ():
                papers.change(paper.path, partial(_restate, key=old.id, before=before, after=after))
        return papers.decision(key)


def statement(papers: Papers, decision: Decision, text: str = "") -> str:
    """How a whitepaper states it: as `text`, else in the decision's own wording."""
    said = decision.passage
    if decision.edited:
        text = escape(decision.text)
    elif said.proposal and not text:  # the reply may be a no
        text = f'"{papers.verbatim(said.text)}", in reply to "{papers.verbatim(said.proposal)}"'
    else:
        text = papers.worded(text or decision.text, said.text)
    return whitepaper.statement(decision, text, papers.link_to(papers.workpaper(decision.workpaper).path))


def mentions(papers: Papers, texts: Sequence[str]) -> Iterator[tuple[Path, int, str]]:
    wanted = [text.casefold().rstrip(".") for text in texts if text.strip(". ")]
    for paper in papers.now().whitepapers:
        for number, line in enumerate(papers.tree.read(paper.path).split("\n"), 1):
            entry, plain = entries.read_entry(line), unescape(line.strip())
            is_ledgers = entry is not None and (entry[0][0] == "D" or entry[2])
            if not is_ledgers and any(text in plain.casefold() for text in wanted):
                yield paper.path, number, plain


def _reword(page: Page, old: Decision, new: Decision) -> None:
    if new == old:
        return
    if (entry := ledger.find_entry(page, old.id)) is None:
        raise DocumentError(f"{old.id} holds what looks like a secret and has no ID yet. Change it in its workpaper.")
    stored = " ".join(page.lines[entry.start : entry.end])
    if new.text != old.text:
        mark = ledger.PROMOTE.search(entry.title)
        heading = f"{'#' * entry.level} {old.id}: {_unmasked(escape(new.text), stored)}{f' {mark[0]}' if mark else ''}"
        page.splice(entry.start, entry.start + 1, [heading])
        ledger.unreject(page, old.id, new.text)
        ledger.set_field(page, old.id, "Corrected", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    if new.why != old.why:
        ledger.set_field(page, old.id, "Why", _unmasked(escape(new.why), stored))


def _unmasked(text: str, stored: str) -> str:
    """Baton shows a marker for what looks like a secret. Where a person left that standing, the file keeps its text."""
    for start, end, kind in find_secrets(stored):
        text = text.replace(marker(kind, stored[start:end]), stored[start:end], 1)
    return text


def _restate(page: Page, key: str, before: str, after: str) -> None:
    """What a person added to the line stays on it. A line that they reworded stays below the new one."""
    for number, line in reversed(list(enumerate(page.lines))):
        if (entry := entries.read_entry(line)) and entry[0] == key and not entry[2]:
            if before in line and not page.continuation(number):
                page.lines[number] = line.replace(before, after, 1)
            else:
                kept = [f"  - Before this correction: {entry[1]}"]
                kept += [f"  {page.lines[at]}" for at in page.continuation(number)]
                page.splice(number, number + len(kept), [entries.entry_line(key, after), *kept])
