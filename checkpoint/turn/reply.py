"""What the client sees of a turn: the reply, its notices, and the figures in its headers."""

from abc import ABC, abstractmethod

from checkpoint.chat.notices import Notices
from checkpoint.model import Json
from checkpoint.session import Session
from checkpoint.turn import handoff
from checkpoint.turn.forward import Chunks
from checkpoint.turn.intake import TurnRequest
from checkpoint.turn.relay import Relay
from checkpoint.window.view import View


class Reply(ABC):
    """It can be read at any time: the headers may have to be sent while a ritual still runs."""

    def __init__(self, session: Session, request: TurnRequest) -> None:
        self.session, self.chat, self.request = session, session.chat, request
        body = request.conversation.body
        self.streaming = bool(body.get("stream"))
        several = body.get("n") not in (None, 1)
        self.relay = Relay(session.model.name, bool((body.get("stream_options") or {}).get("include_usage")), several)
        self.number = max(1, self.chat.session.number)  # of the session that answers, as far as is known yet
        self.fill = self.chat.state.fill
        self.in_ritual = False
        as_json = (body.get("response_format") or {}).get("type") not in (None, "text")
        self._shows_notices = session.project.settings().notices and request.kind == "turn" and not (several or as_json)

    @abstractmethod
    def run(self) -> Chunks:
        """Iterate it to the end. It yields a stream's chunks; a reply that isn't streamed is then `whole()`."""

    def remark(self, notice: str) -> None:
        """Something that the gateway wants this chat's user to know, once."""
        self.request.remarks.append(notice)

    def expect(self, view: View, ending: bool = False) -> None:
        """The answer will come from `view`; or, if the session is `ending`, from a fresh window."""
        self.number, self.fill = self.chat.session.number, self.session.fill(view)
        if ending and not handoff.stops(self.session):
            marks = self.session.marks
            self.number, self.fill = self.number + 1, round((marks.fixed + marks.room / 3) / marks.window, 4)

    def notices(self) -> list[Json]:
        return self.relay.notices(self.chat.part(Notices).take()) if self._shows_notices else []

    def long_wait(self) -> list[Json]:
        """The line that tells a streaming client why nothing has come yet."""
        if not (self.in_ritual and self._shows_notices) or self.relay.started:
            return []
        return self.relay.notices(["The model is writing the project's documents. Your answer follows."])

    def whole(self) -> Json:
        return self.relay.whole()
