"""The lines that wait for a chat's next reply."""

from dataclasses import dataclass, field

from aams.secrets import redact
from checkpoint.conversation.message import digest
from checkpoint.storage.parts import part

_MOST = 24  # a ritual may replace a dozen decisions, and each is told


@part("notices")
@dataclass
class Notices:
    notices: list[str] = field(default_factory=list)
    told: list[int] = field(default_factory=list)  # hashes of those that are given once

    def add(self, notice: str, once: bool = False) -> bool:
        """False if it has been said already."""
        notice = redact(notice)
        if notice in self.notices or (once and digest(notice) in self.told):
            return False
        self.notices = [*self.notices[1 - _MOST :], notice]
        if once:
            self.told = [*self.told[-63:], digest(notice)]
        return True

    def take(self) -> list[str]:
        lines, self.notices = self.notices, []
        return lines
