"""The lines that wait for a chat's next reply."""

from dataclasses import dataclass, field

from aams.secrets import redact
from checkpoint.conversation.message import digest


@dataclass
class Notices:
    notices: list[str] = field(default_factory=list)
    told: list[int] = field(default_factory=list)  # hashes of those that are given once

    def add(self, notice: str, once: bool = False) -> bool:
        """False if it has been said already."""
        notice = redact(notice)
        if notice in self.notices or (once and digest(notice) in self.told):
            return False
        self.notices = [*self.notices[-4:], notice]
        if once:
            self.told = [*self.told[-63:], digest(notice)]
        return True

    def take(self) -> list[str]:
        lines, self.notices = self.notices, []
        return lines
