"""How a chat's last turn ended."""

from dataclasses import dataclass
from typing import Literal

from aams.secrets import redact
from aams.text.plain import one_line, shorten
from checkpoint.storage.parts import part
from checkpoint.storage.tables import now

State = Literal["working", "waiting", "stopped", "failed", "finished", ""]  # empty: an earlier release didn't note it


@part("latest")
@dataclass
class LastTurn:
    last_turn: str = ""  # when the model last answered or failed to; a chat is also stored after idle work
    state: State = ""
    detail: str = ""  # the question, the cause, or the call that the client runs

    def end(self, state: State, detail: str) -> None:
        self.last_turn, self.state, self.detail = now(), state, shorten(one_line(redact(detail[:4000])), 600)
