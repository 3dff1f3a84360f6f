"""A session's life, as a table. Every phase that a session has comes from this file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, NamedTuple, Protocol

Ritual = Literal["soft", "hard", "handoff"]
Reason = Literal["start", "handoff", "compaction", "undo"]  # why a session begins
Stage = Literal["unopened", "fresh", "after soft", "after hard", "after handoff"]

RITUALS: tuple[Ritual, ...] = ("soft", "hard", "handoff")
FULL = inf  # the fill of a session that has to end now, whatever its size
MOST_ATTEMPTS = 3  # a ritual that keeps being interrupted gets the floor alone

# What is due in each stage, and the stage that follows. A ritual waits for the threshold of its name.
TABLE: dict[Stage, tuple[Ritual | Literal["open"], Stage]] = {
    "unopened": ("open", "fresh"),
    "fresh": ("soft", "after soft"),
    "after soft": ("hard", "after hard"),
    "after hard": ("handoff", "after handoff"),
    "after handoff": ("open", "fresh"),
}


class Thresholds(Protocol):
    @property
    def soft(self) -> float: ...
    @property
    def hard(self) -> float: ...
    @property
    def handoff(self) -> float: ...


@dataclass(frozen=True)
class Phase:
    rituals: Mapping[str, str] = field(default_factory=dict)  # those done, each with the level that served
    attempts: Mapping[str, int] = field(default_factory=dict)
    ended: Reason | None = None  # the reason for the next session, once this one is over

    @property
    def stage(self) -> Stage:
        stage: Stage = "unopened" if self.ended == "start" else "fresh"
        while (row := TABLE[stage])[0] in self.rituals:
            stage = row[1]
        return stage


UNOPENED = Phase(ended="start")


class Move(NamedTuple):
    """What to do next: run `ritual`, `open` the next session, or with neither, go on with the work."""

    follows: Phase
    ritual: Ritual | None = None
    ask: bool = False  # the model is asked to add to the floor
    open: Reason | None = None


def next_step(state: Phase, fill: float, thresholds: Thresholds) -> Move:
    """What is due, and the phase once that is done. A session that has ended owes every ritual that it hasn't had."""
    due, _ = TABLE[state.stage]
    if due == "open":
        return Move(Phase(), open=state.ended or "handoff")
    if fill < getattr(thresholds, due) and not state.ended:
        return Move(state)
    ended = state.ended or ("handoff" if due == "handoff" else None)
    # After an undo, what the session said has been taken back, so there is nothing to ask the model about.
    ask = state.ended != "undo" and state.attempts.get(due, 0) < MOST_ATTEMPTS
    return Move(served(replace(state, ended=ended), due, "floor"), due, ask)


def attempted(state: Phase, ritual: Ritual) -> Phase:
    return replace(state, attempts={**state.attempts, ritual: state.attempts.get(ritual, 0) + 1})


def served(state: Phase, ritual: Ritual, level: str) -> Phase:
    return replace(state, rituals={**state.rituals, ritual: level})


def cut_off(state: Phase, reason: Literal["compaction", "undo"]) -> Phase:
    """The client has changed the history under the session. A compaction outranks any other end."""
    keeps = state.ended == "start" or (state.ended and reason == "undo")
    return state if keeps else replace(state, ended=reason)


@dataclass(frozen=True)
class SessionState:
    """One context window's worth of a chat."""

    chat: str
    number: int  # 0 until the first is opened
    started: str = ""
    reason: Reason = "start"
    after: int = 0  # the view holds the entries with a higher number
    opened: int = 0  # the newest entry when it began; until there is a newer one, nothing is due
    brief: str = ""
    offers_tools: bool = False
    phase: Phase = field(default_factory=lambda: UNOPENED)
