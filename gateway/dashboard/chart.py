"""The geometry of the fill chart. Every coordinate is a share, from 0 to 1, of the chart's width or height."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from checkpoint.settings import Settings
from checkpoint.window.life import RITUALS
from checkpoint.window.policy import Marks
from gateway.projects.timeline import PARTS, RitualLog, SessionLog, TurnLog

MOST_POINTS = 600


@dataclass(frozen=True)
class Dot:
    x: float
    ritual: RitualLog
    nudge: int  # how many later rituals ran at the same spot


@dataclass(frozen=True)
class Span:
    """One session's stretch of the chart."""

    session: SessionLog
    start: float
    width: float
    layers: dict[str, str]  # for each part, the points of the line above it, in a square of 1000
    dots: list[Dot]


def thresholds(settings: Settings, window: int) -> dict[str, float]:
    """The fill at which each ritual is due, with `answer_reserve` taken into account."""
    window = window or 1 << 20
    marks = Marks.of(settings, window, 0)
    return {name: at / window for name, at in zip(RITUALS, (marks.soft, marks.hard, marks.handoff), strict=True)}


def spans(sessions: Sequence[SessionLog]) -> list[Span]:
    """Lay sessions out on the chart, a step for each turn, so that a night's pause doesn't squeeze the work aside."""
    steps = [max(1, len(session.turns)) for session in sessions]
    total = sum(steps)
    return [
        Span(session, start / total, length / total, _layers(session, start, total), _dots(session, start, total))
        for session, start, length in zip(sessions, accumulate(steps, initial=0), steps, strict=False)
    ]


def _layers(session: SessionLog, start: int, total: int) -> dict[str, str]:
    turns = session.turns or [TurnLog("", session.opening_fill, 0, (0,) * len(PARTS))]
    stride = -(-total // MOST_POINTS)
    fullest = (
        max(range(at, min(at + stride, len(turns))), key=lambda n: turns[n].fill) for at in range(0, len(turns), stride)
    )
    points = [(start + n, _tops(turns[n], turns[n].fill)) for n in sorted({0, *fullest})]
    # The prompt that forced a handoff was never sent, so only its ritual knows how full it was.
    closing = max([turns[-1].fill, *(ritual.fill for ritual in session.rituals if ritual.position >= len(turns))])
    points.append((start + len(turns), _tops(turns[-1], closing)))
    outlines = {}
    for index, part in enumerate(PARTS):
        corners = [f"{1000 * x / total:.1f},{1000 * (1 - min(1, tops[index])):.1f}" for x, tops in points]
        outlines[part] = " ".join(corners)
    return outlines


def _tops(turn: TurnLog, fill: float) -> list[float]:
    """The parts stacked. The history is the topmost, and takes what is left of `fill`."""
    scale = turn.fill / (sum(turn.parts) or 1)
    return [*(size * scale for size in accumulate(turn.parts[:-1])), fill]


def _dots(session: SessionLog, start: int, total: int) -> list[Dot]:
    rituals = session.rituals
    dots = []
    for index, ritual in enumerate(rituals):
        later_at_this_place = sum(later.position == ritual.position for later in rituals[index + 1 :])
        dots.append(Dot((start + ritual.position) / total, ritual, later_at_this_place))
    return dots
