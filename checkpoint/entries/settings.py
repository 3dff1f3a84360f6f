"""The `[memory]` table of `models.toml`."""

from dataclasses import dataclass
from datetime import time
from typing import Annotated, Literal

from checkpoint.values import Flag, Number, Positive, Seconds, Share, Text, TimeOfDay, Whole, one_of

CuratorLevel = Literal["auto", "tools", "text"]
Promotion = Literal["review", "auto"]


@dataclass(frozen=True)
class MemorySettings:
    share: Share = 0.05  # of the window, for rules, skills and memory together
    context_days: Whole = 30  # how long a `context` entry stays in force
    personal: Text = ""  # the folder of the layer that follows the user across projects; empty is off
    curate: Flag = True  # run the curator in the background
    model: Text = ""  # the curator's own model; empty is the last one used
    level: Annotated[CuratorLevel, one_of(CuratorLevel)] = "auto"  # `text` asks one small question a call
    idle_minutes: Number = 10.0  # how long the server must have been idle
    at: TimeOfDay = ""  # a local time of day, HH:MM, at which to run even if the model must be loaded
    promote: Annotated[Promotion, one_of(Promotion)] = (
        "review"  # `auto`: rules from the user's own words need no approval
    )
    retire_share: Share = 0.30  # a run that takes more of the store out of force waits for approval
    rounds: Positive = 16  # model calls for one batch of messages or entries
    run_seconds: Seconds = 1800.0  # after this, a run keeps what it has finished and leaves the rest for the next

    @property
    def set_time(self) -> time | None:
        return time.fromisoformat(self.at) if self.at else None
