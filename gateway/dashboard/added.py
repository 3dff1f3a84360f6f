"""What Baton added to each turn of a chat, and what that cost."""

from dataclasses import dataclass, field

from checkpoint.chat.state import load_session
from checkpoint.model import Json
from checkpoint.window import tokens
from gateway.dashboard.chats import about, find_chat
from gateway.dashboard.visit import PageResponse, Visit

TURNS = 40


@dataclass(frozen=True)
class Addition:
    label: str
    text: str
    message: int  # that it was added to; 0 if it stands between two

    @property
    def tokens(self) -> int:
        return tokens.count(self.text)


@dataclass
class TurnAdded:
    number: int
    session: int = 0
    when: str = ""
    brief: int = 0  # tokens
    opens: bool = False  # it is its session's first, so the server reads the brief now
    additions: list[Addition] = field(default_factory=list)


def added(visit: Visit) -> PageResponse:
    state = find_chat(visit, visit.text("chat"))
    turns = [TurnAdded(1)]
    for event in visit.project.log.read(state.id):
        turn = turns[-1]
        if addition := _addition(event):
            turn.additions.append(addition)
        elif event["event"] == "turn":
            parts = event["parts"] if isinstance(event.get("parts"), dict) else {}
            turn.when, turn.session = str(event.get("ts", "")), _whole(event.get("session"))
            turn.brief, turn.opens = _whole(parts.get("brief")), len(turns) == 1 or turns[-2].session != turn.session
            turns.append(TurnAdded(len(turns) + 1))
    answered = turns[:-1]
    shown = [turn for turn in answered if turn.additions or (turn.opens and turn.brief) or visit.text("all")]

    def brief_of(number: int) -> str:
        stored = load_session(visit.project.db, state.id, number)
        return stored.brief if stored else ""

    values = {"page": visit.page(shown[::-1], TURNS), "answered": len(answered), "briefs": brief_of}
    return PageResponse("added", about(visit, state) | values)


def _addition(event: Json) -> Addition | None:
    text = str(event.get("text", ""))
    if event["event"] == "attachment":
        return Addition(
            "attachment" if text.startswith("<baton-recall>") else "note", text, _whole(event.get("message"))
        )
    if event["event"] == "answer":
        tool = str(event.get("tool", ""))
        return Addition(tool if tool.startswith("baton_") else "stop" if tool else "reminder", text, 0)
    return None


def _whole(value: object) -> int:
    """A log is a text file, which a person may have edited."""
    return value if isinstance(value, int) else 0
