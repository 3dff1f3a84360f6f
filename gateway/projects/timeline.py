"""A chat's log, read as sessions with their turns and rituals."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from aams.log.events import Log
from checkpoint.model import Json
from checkpoint.window.life import RITUALS

PARTS = ("system", "tools", "brief", "history")
_IDLE_WORK = {"capture": "the capture", "notes": "writing the notes", "warm": "sending the window ahead"}


@dataclass(frozen=True, slots=True)
class TurnLog:
    when: str
    fill: float
    window: int
    parts: tuple[int, ...]  # tokens, in the order of PARTS


@dataclass(frozen=True, slots=True)
class RitualLog:
    name: str
    level: str
    fill: float
    position: int  # the index of the turn that made it due


@dataclass(frozen=True, slots=True)
class ReceiptLog:
    carried: int
    left_out: int
    missing: int


@dataclass(frozen=True, slots=True)
class FailureLog:
    when: str
    session: int
    what: str
    cause: str


@dataclass
class SessionLog:
    number: int
    started: str
    reason: str = "start"
    opening_fill: float = 0.0
    brief_estimate: int = 0
    turns: list[TurnLog] = field(default_factory=list)
    rituals: list[RitualLog] = field(default_factory=list)
    receipt: ReceiptLog | None = None
    failures: list[FailureLog] = field(default_factory=list)
    failed: FailureLog | None = None  # its last turn, if that got an error

    @property
    def brief_tokens(self) -> int:
        """A turn's figure is scaled to the server's count."""
        return self.turns[-1].parts[PARTS.index("brief")] if self.turns else self.brief_estimate

    @property
    def peak(self) -> float:
        """The highest fill among the prompts that were sent."""
        return max((turn.fill for turn in self.turns), default=self.opening_fill)

    @property
    def unsent(self) -> float:
        """The fill of a prompt that made the handoff due, and that went to the next window instead. Else 0."""
        return max((r.fill for r in self.rituals if r.name == "handoff" and r.fill > self.peak), default=0)


def timeline(log: Log, chat: str) -> list[SessionLog]:
    """A chat's sessions, oldest first. An open page asks every few seconds, so an unchanged log is not read again."""
    return log.summary(chat, sessions_in, keep=2)


def sessions_in(events: Iterable[Json]) -> list[SessionLog]:
    sessions: dict[int, SessionLog] = {}
    for event in events:
        number, when = max(1, int(_number(event.get("session")))), str(event.get("ts", ""))
        session = sessions.get(number) or sessions.setdefault(number, SessionLog(number, when))
        fill = _number(event.get("fill"))
        match event["event"]:
            case "session":
                session.reason, session.opening_fill = str(event.get("reason", "start")), fill
                session.brief_estimate = int(_number(event.get("brief_tokens")))
            case "turn":
                parts = event["parts"] if isinstance(event.get("parts"), dict) else {}
                sizes = tuple(int(_number(parts.get(part))) for part in PARTS)
                session.turns.append(TurnLog(when, fill, int(_number(event.get("window"))), sizes))
                session.failed = None
            case "ritual" if event.get("ritual") in RITUALS:
                position = max(0, len(session.turns) - bool(event.get("idle")))
                session.rituals.append(RitualLog(event["ritual"], str(event.get("level", "")), fill, position))
            case "receipt":
                session.receipt = ReceiptLog(*(len(listed(event, key)) for key in ("carried", "left_out", "missing")))
            case "error":
                session.failed = FailureLog(when, number, "the turn", str(event.get("cause", "")))
                session.failures.append(session.failed)
            case "failure":
                session.failures.append(FailureLog(when, number, str(event.get("what")), str(event.get("cause"))))
            case "capture" | "notes" | "warm" as kind if event.get("failure"):
                session.failures.append(FailureLog(when, number, _IDLE_WORK[kind], str(event["failure"])))
    return [sessions[number] for number in sorted(sessions)]


def listed(event: Json, key: str) -> list[str]:
    value = event.get(key)
    return [str(item) for item in value] if isinstance(value, list) else []


def _number(value: object) -> float:
    """A log is a text file, which a person may have edited."""
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0
