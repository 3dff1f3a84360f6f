"""The `[checkpoint]` table of `models.toml`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    soft: float = 0.70
    hard: float = 0.85
    handoff: float = 0.90
    on_handoff: Literal["continue", "stop"] = "continue"
    answer_reserve: int = 0  # tokens to keep free for an answer; brings the thresholds forward
    notices: bool = True
    quotes: Literal["tracked", "local"] = "tracked"
    capture: bool = True  # pick up decisions and run due rituals while the chat is idle
    idle_seconds: float = 20.0
    recall: bool = True  # attach matching passages to the person's newest message
    ritual_rounds: int = 4
    ritual_tokens: int = 1024  # the most that one ritual call may write, beside its thinking
    ritual_seconds: float = 300.0
    tool_rounds: int = 8  # hidden exchanges with Baton's tools in one turn
    retention_days: int = 0  # how long the archive keeps an idle chat; 0 keeps it for good
