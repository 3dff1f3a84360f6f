"""Finding leaks between workpapers and whitepapers, by ID and without a model."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from aams.documents import Documents
from aams.log.events import Log
from aams.pages.indexes import MEMORY_ROW, memory_index
from aams.pages.ledger import PROMOTE, unknown_statuses
from aams.pages.page import Page
from aams.records import Status

LONG_INDEX = 90  # rows, from the AAMS standard
_BATONS_MARK = re.compile(r"^- \*\*Lasting:\*\* .*", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    kind: str
    id: str
    path: str
    message: str  # the cause and the fix


def leaks(documents: Documents) -> Iterator[Finding]:
    tree, whitepapers = documents.tree, documents.whitepapers()
    existing = {paper.id for paper in whitepapers}
    for decision in documents.decisions():
        key, paper = decision.id, documents.workpaper(decision.workpaper)
        path = tree.relative(paper.path) if paper else decision.workpaper
        if decision.lasting and decision.status is Status.IN_FORCE and not decision.whitepapers:
            fix = f"Run `baton checkpoint` or `baton close`, or add the line `- **{key}** ...` to one."
            yield Finding("unpromoted", key, path, f"{key} is lasting, but no whitepaper states it. {fix}")
        elif decision.promote_to and decision.promote_to not in existing and decision.status is Status.IN_FORCE:
            message = f"{key} is marked for {decision.promote_to}, which doesn't exist. Correct the mark."
            yield Finding("dangling", key, path, message)
        for other in (decision.replaces, decision.superseded_by):
            if other and not documents.decision(other):
                message = f"{key} refers to {other}, which is in no workpaper. Restore it, or remove the reference."
                yield Finding("dangling", key, path, message)
    for white in whitepapers:
        for key in white.decisions:
            stated, path = documents.decision(key), tree.relative(white.path)
            if stated is None:
                message = f"{white.id} states {key}, which is in no workpaper. Restore it, or remove the reference."
                yield Finding("dangling", key, path, message)
            elif stated.status not in (Status.IN_FORCE, Status.OPEN):
                status = f"superseded by {stated.superseded_by}" if stated.superseded_by else stated.status
                message = (
                    f"{white.id} still states {key}, which is {status}. Strike the line out with ~~, or remove it."
                )
                yield Finding("outdated", key, path, message)


def warnings(documents: Documents) -> Iterator[Finding]:
    tree = documents.tree
    yield from (Finding("unreadable", "", "", problem) for problem in documents.problems())
    for key, copies in Counter(white.id for white in documents.whitepapers()).items():
        if copies > 1:
            message = f"{copies} whitepapers are numbered {key}, as after a merge. Give one the next free number."
            yield Finding("shared number", key, tree.relative(tree.whitepapers), message)
    for paper in documents.workpapers():
        with suppress(OSError):
            text = tree.read(paper.path)
            for key, status in unknown_statuses(Page(text)):
                known = ", ".join(Status)
                message = f"{key} has the status {status!r}, which is read as in force. Write one of: {known}."
                yield Finding("unknown status", key, tree.relative(paper.path), message)
            if not paper.ours and paper.state != "closed" and PROMOTE.search(_BATONS_MARK.sub("", text)):
                message = "It has a [PROMOTE] mark that only a person can follow, unless its decision has an ID."
                yield Finding("unchecked", "", tree.relative(paper.path), message)
    with suppress(OSError):
        rows = sum(bool(MEMORY_ROW.match(line)) for line in tree.read(memory_index(tree)).split("\n"))
        if rows >= LONG_INDEX:
            message = f"The memory index has {rows} rows, too many to load. Search it with `baton recall`."
            yield Finding("long index", "", tree.relative(memory_index(tree)), message)
    try:
        yield from _uncovered(Log(tree), tree.relative(tree.logs))
    except OSError as error:
        yield Finding("unreadable", "", tree.relative(tree.logs), str(error))


def _uncovered(log: Log, path: str) -> Iterator[Finding]:
    waiting: dict[str, set[int]] = {}
    for event in log.read():
        said = waiting.setdefault(str(event["chat"]), set())
        if isinstance(number := event.get("said"), int) and number:
            said.add(number)
        if isinstance(covered := event.get("covered"), int):
            said -= {number for number in said if number <= covered}
    for chat, said in waiting.items():
        if said:
            message = f"No capture has covered {len(said)} of the user's messages in chat {chat}, from #{min(said)} on."
            yield Finding(
                "uncovered", chat, path, f"{message} `baton checkpoint` does, while the gateway has the chat."
            )
