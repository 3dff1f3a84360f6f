"""A chat's current window on a model: its view, its fill, and the room that is left."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from checkpoint.chat.chat import Chat
from checkpoint.conversation.request import Reader
from checkpoint.habits import Habits, Thinking
from checkpoint.model import Json, Model
from checkpoint.project import Project
from checkpoint.screened import Screened
from checkpoint.storage.parts import part
from checkpoint.threads import in_thread
from checkpoint.tools.own import OWN_TOOLS
from checkpoint.window import life
from checkpoint.window.frame import Frame
from checkpoint.window.meter import Meter, fixed_tokens
from checkpoint.window.policy import SMALLEST_ROOM, Marks
from checkpoint.window.view import View, build_view, in_session, size_roughly

T = TypeVar("T")
MANY_NEW = 50  # messages; more at once are a history that arrives whole
MUCH_TEXT = 30_000  # characters; more than this is counted in a thread, so that other chats aren't held up


@part("gauge")
@dataclass
class Gauge:
    """What the server has been sent in this session, and what it made of that."""

    meter: Meter = field(default_factory=Meter)
    sent: int = 0  # the newest message that has gone upstream
    cut_short: bool = False  # the window cut an answer short, so HANDOFF is due
    side_turn_since_reply: bool = False
    cache_was_warm: bool = False

    def start_session(self) -> None:
        self.meter.start_session()
        self.sent, self.cut_short = 0, False


class Session:
    """Use it under the chat's lock. `extra` is the estimate of what this turn sends after the view."""

    def __init__(self, project: Project, chat: Chat, model: Model) -> None:
        self.project, self.chat = project, chat
        self.model = Screened(model, project.tree, chat.has_sent)
        self.gauge = chat.part(Gauge)
        self.meter = self.gauge.meter
        self.thinking = chat.part(Thinking)
        self.extra = 0

    @property
    def frame(self) -> Frame:
        return self.chat.frame or Frame([], [], Reader())  # after a restart, until the chat's next request

    @property
    def habits(self) -> Habits:
        return self.project.habits[self.model.name]

    @property
    def marks(self) -> Marks:
        """The thresholds in tokens.

        For a model that thinks, they come early enough for a ritual on the whole prompt.
        """
        usual, thinking = self._usual_marks, self.thinking_room
        reserve = thinking + _beside_thinking(usual.window)
        if not thinking or reserve <= usual.window - usual.handoff:
            return usual
        settings = replace(self.project.settings(), answer_reserve=reserve)
        return Marks.of(settings, usual.window, usual.fixed)

    @property
    def thinking_room(self) -> int:
        """What the model has been seen to need, as far as that leaves half of the room to work in."""
        if not (need := self.thinking.need(self.habits)):
            return 0
        usual = self._usual_marks
        spare = max(0, min(usual.room // 2, usual.room - 2 * SMALLEST_ROOM))
        return max(0, min(need, usual.window - usual.handoff + spare - _beside_thinking(usual.window)))

    @property
    def _usual_marks(self) -> Marks:
        fixed = self.frame.tokens
        return Marks.of(self.project.settings(), self.model.window, self.meter.predict(fixed) if fixed else 0)

    @property
    def own_tools(self) -> list[Json]:
        """A request without tools gets none, and a client's tool of the same name wins."""
        if not (self.chat.session.offers_tools and self.frame.tools):
            return []
        return [tool.offer() for tool in OWN_TOOLS if tool.name not in self.frame.tool_names]

    def view(self) -> View:
        chat = self.chat
        if chat.view is None:
            if len(chat.live) > MANY_NEW and not any(entry.piece for entry in chat.live[-MANY_NEW:]):
                new = [entry for entry in in_session(chat.live, chat.session) if entry.piece is None]
                size_roughly(new, chat.session, self.meter.in_estimates(self.marks.soft - self.marks.fixed))
            chat.view = build_view(self.frame, chat.session, chat.live, self.own_tools)
        return chat.view

    async def counting(self, work: Callable[[], T], may_wait: bool = False) -> T:
        """Do work that counts the view's new text. It goes into a thread if that is much, or if it may wait."""
        after, new = self.chat.session.after, [entry for entry in self.chat.live[-256:] if entry.piece is None]
        uncounted = sum(len(entry.message.text) for entry in new if entry.message and entry.number > after)
        return await in_thread(work) if uncounted > MUCH_TEXT or may_wait else work()

    def predict(self, view: View) -> int:
        return self.meter.predict(view.tokens + self.extra)

    def fill(self, view: View) -> float:
        return round(self.predict(view) / self.model.window, 4)

    def room_for_answer(self, view: View) -> int:
        return self.meter.longest_answer(view.tokens + self.extra, self.model.window)

    def fits(self, view: View) -> bool:
        return self.marks.fits(self.meter.at_most(view.tokens + self.extra))

    def pressure(self, view: View) -> float:
        """The fill as the session's table reads it, in tokens. A window in which nothing was said yet has none."""
        moved = bool(self.chat.live) and self.chat.live[-1].number > self.chat.session.opened
        if not self.fits(view) or (moved and self.gauge.cut_short):
            return life.FULL
        return self.predict(view) if moved else 0

    def next_step(self, fill: float) -> life.Move:
        return life.next_step(self.chat.phase, fill, self.marks)

    def room(self) -> int:
        """Between the fixed prompt and HANDOFF, in estimated tokens."""
        marks = self.marks
        room = marks.room if marks.room > 0 else marks.window - marks.fixed
        return max(0, self.meter.in_estimates(room) - fixed_tokens(self.own_tools))

    def share(self) -> int:
        """The most that a brief may take."""
        return self.room() // 3


def _beside_thinking(window: int) -> int:
    """The tokens of a ritual's short answer and of its instruction, which shows more entries in a larger window."""
    return 400 + min(1200, window // 25)
