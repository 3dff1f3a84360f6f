"""The labelled chats, and how a ledger is scored against their labels."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aams.records import Decision, Status
from checkpoint.model import Json

Words = Sequence[str]


@dataclass(frozen=True)
class Label:
    value: Words
    why: Words = ()
    replaced_by: Words = ()


@dataclass(frozen=True)
class Script:
    name: str
    early: list[list[str]]
    late: list[list[str]]
    decisions: list[Label]
    open: list[Words]


def tables_of(part: str) -> Json:
    return tomllib.loads((Path(__file__).parent / f"{part}.toml").read_text(encoding="utf-8"))


def read_scripts(part: str) -> list[Script]:
    return [
        Script(name, chat["early"], chat["late"], [Label(**label) for label in chat["decisions"]], chat["open"])
        for name, chat in tables_of(part).items()
    ]


def score(script: Script, ledger: Sequence[Decision]) -> Counter[str]:
    """By the model's wording alone: the passage beside it is the chat's, and would match whatever the model wrote."""
    in_force = [entry for entry in ledger if entry.status is Status.IN_FORCE]
    questions = [entry for entry in ledger if entry.status is Status.OPEN]
    counts, stated = Counter(entries=len(in_force)), set()
    for entry in in_force:
        labels = {at for at, label in enumerate(script.decisions) if _states(entry, label)}
        counts.update(unlabelled=not labels, twice=bool(labels) and labels <= stated)
        stated |= labels
    for at, label in enumerate(script.decisions):
        if label.replaced_by:
            counts.update(replaced=1, stale=at in stated)
            continue
        counts.update(decisions=1, recorded=at in stated)
        if label.why and at in stated:
            stating = (entry for entry in in_force if _states(entry, label))
            reasons = (f"{one.text} {one.why} {one.passage.text} {one.passage.proposal}" for one in stating)
            counts.update(reasons=1, reasons_kept=any(_holds(reason, label.why) for reason in reasons))
    for words in script.open:
        counts.update(questions=1, questions_kept=any(_holds(entry.text, words) for entry in questions))
    counts["false_questions"] = sum(not any(_holds(entry.text, words) for words in script.open) for entry in questions)
    return counts


def _states(entry: Decision, label: Label) -> bool:
    return _holds(entry.text, label.value) and not _holds(entry.text, label.replaced_by)


def _holds(text: str, words: Words) -> bool:
    return any(word.casefold() in f"{text.casefold()} " for word in words)
