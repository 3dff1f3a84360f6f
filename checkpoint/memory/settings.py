"""The `[memory]` table of `models.toml`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MemorySettings:
    share: float = 0.05  # of the window, for rules, skills and memory together
    context_days: int = 30  # how long a `context` entry stays in force
    personal: str = ""  # the folder of the layer that follows the user across projects; empty is off
    curate: bool = True  # run the curator in the background
    model: str = ""  # the curator's own model; empty is the last one used
    level: Literal["auto", "tools", "text"] = "auto"  # `text` asks one small question a call
    idle_minutes: float = 10.0  # how long the server must have been idle
    at: str = ""  # a local time of day, HH:MM, at which to run even if the model must be loaded
    promote: Literal["review", "auto"] = "review"  # `auto`: rules from the user's own words need no approval
    retire_share: float = 0.30  # a run that takes more of the store out of force waits for approval
    rounds: int = 12  # model calls for one batch of messages or entries
    run_seconds: float = 1800.0  # after this, a run keeps what it has finished and leaves the rest for the next
