"""A rule's checks: who may found one, and which of them hold. The model gives the meaning, and code the structure."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pathspec import GitIgnoreSpec

from aams.memory.entry import Kind
from aams.records import AGENT, CHECK_KINDS, Check, CheckKind, Decision, DocumentError
from aams.text.markdown import clean_line
from checkpoint.entries.book import Entries
from checkpoint.entries.record import Entry, joined
from checkpoint.tools.own import Checks

ORDERS: dict[str, CheckKind] = {"protect": "protects", "forbid": "forbids", "require": "requires"}
_WORDING = {"protects": "Don't change {}.", "forbids": "Don't run {}.", "requires": "{} has to pass after a change."}
_MOST = 8  # of each kind, in one call
_LONGEST = 200  # characters
_PATH = re.compile(r"[\w.*/@+~-]+")


def given_in(arguments: Checks) -> list[Check]:
    """What a model names, as proposals. What can be no pattern or command is left out."""
    found = []
    for kind in CHECK_KINDS:
        for text in getattr(arguments, kind)[:_MOST]:
            if what := _plain(kind, text):
                found.append(Check(kind, what, proposed=True))
    return found


def add(entries: Entries, entry: Entry, proposals: Sequence[Check]) -> list[Check]:
    """A model's checks. Each holds at once only if the user's own words have it. Returns those that are new."""
    # A reply such as "no" may stand beside a proposal that has the path.
    words = entry.passage.text if entry.is_users and not (entry.other or entry.passage.proposal) else ""
    new = [replace(check, proposed=not _is_in(check, words)) for check in proposals]
    merged = joined(entry.checks, new)
    if not entry.stands or merged == list(entry.checks):
        return []
    _store(entries, entry, merged)
    return [check for check in merged if check not in entry.checks]


def set_by_hand(entries: Entries, order: str, text: str) -> tuple[Entry, list[Check]]:
    """`protect` takes several patterns; `forbid` and `require` take one command."""
    kind = ORDERS[order]
    try:
        named = shlex.split(text.replace("\\", "/")) if kind == "protects" else [text]
    except ValueError:
        raise DocumentError("A quotation mark is not closed. Put a path with spaces between two.") from None
    checks = [Check(kind, _plain(kind, one)) for one in named]
    if not checks or not all(check.what for check in checks):
        example = {"protect": "vendor/**", "forbid": "git push", "require": "pytest"}[order]
        raise DocumentError(f"Name what to {order}, on one line and without && or |, as in `{order} {example}`.")
    wording = _WORDING[kind].format(", ".join(f"`{check.what}`" for check in checks))
    return entries.named(entries.memory.add(Kind.RULE, wording, checks=checks).id), checks


def approve(entries: Entries, key: str) -> tuple[Entry, list[Check]]:
    entry = entries.named(key)
    approved = [replace(check, proposed=False) for check in entry.checks if check.proposed]
    if not (approved and entry.stands):
        raise DocumentError(f"{entry.id} has no check that waits. `baton memory review` lists those that do.")
    _store(entries, entry, joined(entry.checks, approved))
    return entry, approved


def holding(entries: Entries) -> Iterator[tuple[Entry, Check]]:
    for entry in entries.with_checks():
        if entry.other != AGENT and not entry.is_anothers and not "" < entry.expires <= entries.memory.now():
            yield from ((entry, check) for check in entry.checks if not check.proposed)


def waiting(entries: Entries) -> list[tuple[Entry, list[Check]]]:
    found = [(entry, [check for check in entry.checks if check.proposed]) for entry in entries.with_checks()]
    return [(entry, checks) for entry, checks in found if checks]


def told(entry: Entry, checks: Sequence[Check]) -> str:
    """The notice about new checks, with the way to lift or approve them."""
    new = ", ".join(str(check) for check in checks if not check.proposed)
    proposed = ", ".join(str(check) for check in checks if check.proposed)
    lines = [f"New check: {entry.id} {new}. `baton: retire {entry.id}` lifts it."] if new else []
    if proposed:
        lines.append(f"The model proposes a check: {entry.id} {proposed}. It holds after `baton: approve {entry.id}`.")
    return " ".join(lines)


def runs(check: Check, words: Sequence[str]) -> bool:
    """Whether a simple command begins as the check says. Its options may stand anywhere."""
    wanted = check.what.split()
    operands = [word for word in wanted if not word.startswith("-")]
    given = [word for word in words if not word.startswith("-")]
    if not operands or len(given) < len(operands) or not {*wanted} - {*operands} <= {*words}:
        return False
    program = operands[0].rpartition("/")[2]
    rest = [word.removeprefix("./").rstrip("/") for word in (*operands[1:], *given[1 : len(operands)])]
    return program in (given[0], given[0].rstrip("0123456789.")) and rest[: len(rest) // 2] == rest[len(rest) // 2 :]


def _plain(kind: CheckKind, text: str) -> str:
    """Empty if it is no pattern, or no simple command."""
    what = clean_line(text).strip("`'\" ")
    if "`" in what or len(what) > _LONGEST or not any(character.isalnum() or character == "*" for character in what):
        return ""
    if kind != "protects":
        return "" if re.search(r"[|;&<>]", what) or what.startswith("-") else what.removeprefix("$ ")
    what = what.replace("\\", "/")
    what = what[1:] if what.startswith("./") else what
    try:
        return what if any(pattern.include for pattern in GitIgnoreSpec.from_lines([what]).patterns) else ""
    except ValueError:
        return ""


def _is_in(check: Check, words: str) -> bool:
    if check.kind != "protects":
        return bool(re.search(rf"(?<![\w-]){re.escape(check.what)}(?![\w-])", " ".join(words.split())))
    named = {_bare(path.rstrip(".")) for path in _PATH.findall(words.replace("\\", "/"))}
    return bool(_bare(check.what)) and _bare(check.what) in named


def _bare(pattern: str) -> str:
    """`vendor`, `./vendor/` and `vendor/**` name the same."""
    return pattern.removeprefix("./").removeprefix("**/").rstrip("*/").lstrip("/")


def _store(entries: Entries, entry: Entry, checks: Sequence[Check]) -> None:
    if isinstance(entry.stored, Decision):
        entries.documents.set_checks(entry.id, checks)
    else:
        entries.memory.set_checks(entry.id, checks)
