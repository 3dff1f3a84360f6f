"""Finding leaks without a model: decisions that went astray between the papers, and secrets that git can see."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from aams.documents import Documents
from aams.log.events import Log
from aams.pages.indexes import MEMORY_ROW, memory_index
from aams.pages.ledger import PROMOTE, unknown_statuses
from aams.pages.page import Page
from aams.records import Status
from aams.secrets.doubt import NOISE, doubts
from aams.secrets.known import DOUBT, Known
from aams.secrets.redaction import RULES, known_values
from aams.secrets.scan import search
from aams.secrets.values import is_distinctive
from aams.text.names import name_without
from aams.tree import Tree

LONG_INDEX = 90  # rows, from the AAMS standard
ALLOWED = "pragma: allowlist secret"  # on a line, as for detect-secrets
_ALLOWED_LINE = re.compile(f"^.*{ALLOWED}.*", re.MULTILINE)
_BATONS_MARK = re.compile(r"^- \*\*Lasting:\*\* .*", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    kind: str
    id: str
    path: str
    message: str  # the cause and the fix


class _Secret(NamedTuple):
    path: Path
    line: int
    value: str
    kind: str


def report(documents: Documents) -> tuple[list[Finding], list[Finding]]:
    """The leaks and the warnings in the documents. No secret is shown, not even in a file's name."""
    secrets = list(_secrets(documents.tree))
    names: dict[str, str] = {}
    for path, _, value, _ in secrets:
        names[path.stem] = name_without(names.get(path.stem, path.stem), [value], "-…")
    names = {name: shown for name, shown in names.items() if shown != name}

    def unnamed(finding: Finding) -> Finding:
        for name, shown in names.items():
            finding = replace(finding, path=finding.path.replace(name, shown))
            finding = replace(finding, message=finding.message.replace(name, shown))
        return finding

    errors, hints = list(leaks(documents)), list(warnings(documents))
    by_certainty = sorted(secrets, key=lambda secret: (secret.kind != NOISE, secret.kind != DOUBT))
    kinds = {(secret.path, secret.line): secret.kind for secret in by_certainty}
    for (path, line), kind in sorted(kinds.items()):
        finding = _about_secret(documents.tree.relative(path), line, kind, path.stem in names)
        (hints if kind == NOISE else errors).append(finding)
    return list(map(unnamed, errors)), list(map(unnamed, hints))


def _secrets(tree: Tree) -> Iterator[_Secret]:
    """What one line shows to be a secret is looked for in all."""
    texts = {path: _ALLOWED_LINE.sub("", text) if ALLOWED in text else text for path, text in tree.tracked()}
    finds = {path: search(text, *RULES, known_values) + search(text, doubts) for path, text in texts.items()}
    seen = Known()
    for path, text in texts.items():
        for start, end, kind in finds[path]:
            if kind != NOISE and is_distinctive(text[start:end]):
                seen.add(text[start:end].rstrip("!?"), kind)
    for path, text in texts.items():
        for start, end, kind in finds[path] + search(text, seen.find):
            yield _Secret(path, text.count("\n", 0, start) + 1, text[start:end], kind)


def _about_secret(path: str, line: int, kind: str, in_name: bool) -> Finding:
    what = "a value that may be a secret" if kind in (DOUBT, NOISE) else f"a secret ({kind})"
    where = "the line and from the file's name" if in_name else "the line"
    message = (
        f"Line {line} holds {what}. Remove it from {where}, and replace it at its source if it was ever committed. "
        f"If it is none, add `{ALLOWED}` to the line."
    )
    return Finding("possible secret" if kind == NOISE else "secret", "", path, message)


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
            if other and other.startswith("D-") and not documents.decision(other):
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
    for one, other, key in documents.rivals():
        message = f"{one.id} and {other.id} both take the place of {key}, as after a merge. `baton retire` one of them."
        yield Finding("conflict", other.id, tree.relative(tree.workpapers), message)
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
        yield from _uncovered(Log(tree), tree.relative(tree.main.logs))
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
