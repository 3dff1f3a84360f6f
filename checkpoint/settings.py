"""The `[checkpoint]` table of `models.toml`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from checkpoint.values import Flag, Number, Positive, Seconds, Share, Whole, one_of

OnHandoff = Literal["continue", "stop"]
Quotes = Literal["tracked", "local"]


@dataclass(frozen=True)
class Settings:
    soft: Share = 0.70
    hard: Share = 0.85
    handoff: Share = 0.90
    on_handoff: Annotated[OnHandoff, one_of(OnHandoff)] = "continue"
    answer_reserve: Whole = 0  # tokens to keep free for an answer; brings the thresholds forward
    notices: Flag = True
    quotes: Annotated[Quotes, one_of(Quotes)] = "tracked"
    capture: Flag = True  # pick up decisions and run due rituals while the chat is idle
    idle_seconds: Number = 20.0
    recall: Flag = True  # attach matching passages to the person's newest message
    ritual_rounds: Positive = 4
    ritual_tokens: Positive = 1024  # the most that one ritual call may write, beside its thinking
    ritual_seconds: Seconds = 300.0
    tool_rounds: Whole = 8  # hidden exchanges with Baton's tools in one turn
    retention_days: Whole = 0  # how long the archive keeps an idle chat; 0 keeps it for good
