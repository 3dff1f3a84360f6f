"""What becomes of a text on its way into a tracked file."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from aams.secrets.doubt import doubts
from aams.secrets.redaction import redact
from aams.secrets.scan import replaced, search
from aams.text.markdown import clean_line
from aams.text.plain import one_line
from bench.secrets.shapes import Case

PART = 6  # characters in a row: so much of a secret is a leak


@dataclass
class Outcome:
    total: Counter[str] = field(default_factory=Counter)
    redacted: Counter[str] = field(default_factory=Counter)  # also in LOGS/
    wrong: list[tuple[Case, str]] = field(default_factory=list)

    def rate_wrong(self) -> float:
        return len(self.wrong) / self.total.total()


def tracked(text: str) -> str:
    """As a line of a workpaper, from a project that has seen no value before."""
    line = clean_line(text)
    return replaced(line, search(line, doubts), lambda kind, value: "[withheld]")


def leaks(case: Case, text: str) -> bool:
    parts = {case.secret[at : at + PART] for at in range(len(case.secret) - PART + 1)}
    around = case.text.replace(case.secret, "\0")
    return any(part in re.sub(r"\[redacted [^]]*]", "\0", text) and part not in around for part in parts)


def judge(cases: Iterable[Case]) -> Outcome:
    outcome = Outcome()
    for case in cases:
        written, archived = tracked(case.text), redact(case.text)
        outcome.total[case.group] += 1
        outcome.redacted[case.group] += not leaks(case, archived) if case.secret else archived != case.text
        if leaks(case, written) if case.secret else written != one_line(case.text):
            outcome.wrong.append((case, written))
    return outcome
