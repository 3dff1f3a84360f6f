"""The `[memory]` table of `models.toml`."""

import re
from dataclasses import dataclass
from datetime import time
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
    rounds: int = 16  # model calls for one batch of messages or entries
    run_seconds: float = 1800.0  # after this, a run keeps what it has finished and leaves the rest for the next

    @property
    def set_time(self) -> time | None:
        """None if `at` is empty, or no time of day."""
        found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", self.at.strip())
        return time(int(found[1]), int(found[2])) if found else None
