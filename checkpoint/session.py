"""A chat's current window on a model: its view and fill, how it is opened, and how a view is made to fit."""

from aams.records import Voice
from aams.secrets import redact
from checkpoint.brief import Brief, Situation, build_brief, check_receipt
from checkpoint.chat.chat import Chat
from checkpoint.chat.state import SessionState
from checkpoint.conversation.history import Dress, Entry
from checkpoint.conversation.message import digest
from checkpoint.conversation.notices import summarised_chat
from checkpoint.conversation.request import Reader, calls_of
from checkpoint.model import Json, Model
from checkpoint.project import Project
from checkpoint.prompts import render
from checkpoint.rituals import floor
from checkpoint.search.recall import attachment
from checkpoint.tools.own import OWN_TOOLS
from checkpoint.window import policy, tokens
from checkpoint.window.meter import fixed_tokens, message_tokens
from checkpoint.window.policy import Marks, Ritual
from checkpoint.window.view import Frame, View, build_view, message_of, piece_of, shape_of

LONGEST_BRIEF = 12_000  # tokens; a very large window gains nothing from a longer one
LONGEST_ATTACHMENT = 600


class Session:
    """Use it under the chat's lock. `extra` is the estimate of what this turn sends after the view."""

    def __init__(self, project: Project, chat: Chat, model: Model) -> None:
        self.project, self.chat, self.model = project, chat, model
        self.meter = chat.state.details.meter
        self.extra = 0

    @property
    def frame(self) -> Frame:
        return self.chat.frame or Frame([], [], Reader())  # after a restart, until the chat's next request

    @property
    def marks(self) -> Marks:
        fixed = self.frame.tokens
        return Marks.of(self.project.settings(), self.model.window, self.meter.predict(fixed) if fixed else 0)

    @property
    def own_tools(self) -> list[Json]:
        """A request without tools gets none, and a client's tool of the same name wins."""
        if not (self.chat.session.offers_tools and self.frame.tools):
            return []
        return [tool.offer() for tool in OWN_TOOLS if tool.name not in self.frame.tool_names]

    @property
    def moved(self) -> bool:
        """Whether anything was said since the session began."""
        return bool(self.chat.live) and self.chat.live[-1].number > self.chat.session.opened

    def view(self) -> View:
        chat = self.chat
        if chat.view is None:
            chat.view = build_view(self.frame, chat.session, chat.live, self.own_tools)
        return chat.view

    def predict(self, view: View) -> int:
        return self.meter.predict(view.tokens + self.extra)

    def fill(self, view: View) -> float:
        return round(self.predict(view) / self.model.window, 4)

    def room_for_answer(self, view: View) -> int:
        return self.meter.longest_answer(view.tokens + self.extra, self.model.window)

    def fits(self, view: View) -> bool:
        return self.marks.fits(self.meter.at_most(view.tokens + self.extra))

    def owed(self) -> list[Ritual]:
        return [ritual for ritual in policy.RITUALS if ritual not in self.chat.session.rituals]

    def due(self, overflowed: bool = False) -> list[Ritual]:
        view = self.view()
        ending = overflowed or not self.fits(view) or (self.moved and self.chat.state.details.cut_short)
        return policy.due(self.marks, self.predict(view) if self.moved else 0, self.chat.session.rituals, ending)

    def share(self) -> int:
        """What the brief, memory and carried turns may take together, in estimated tokens."""
        marks = self.marks
        room = marks.room if marks.room > 0 else marks.window - marks.fixed
        return max(0, (self.meter.in_estimates(room) - fixed_tokens(self.own_tools)) // 3)

    def open(self, reason: str) -> Brief | None:
        """Start the next session from the records. The first starts with the client's whole history."""
        chat, live = self.chat, self.chat.live
        self.meter.start_session()
        state = SessionState.new(chat.id, chat.session.number + 1, reason)
        state.offers_tools = bool(self.frame.tools) and not self.marks.cramped
        chat.begin(state)
        chat.state.details.sent, chat.state.details.cut_short = 0, False
        budget = self.share()
        if state.number > 1:
            recent = live[-max(200, self._since_request()) :]
            kept = policy.carry([self._bare_shape(entry) for entry in recent], budget // 4)
            start = len(live) - len(recent) + kept.start
            state.after = live[start - 1].number if start else 0
            state.pinned = None if kept.pinned is None else recent[kept.pinned].number
            state.opened = live[-1].number
            budget -= kept.tokens
            for entry in live[: start - 1 if start else 0]:
                entry.piece = None
            for entry in self.view().entries:
                chat.redress(entry, Dress())
        brief = None
        with self.project.guarded(chat, "building the brief"):
            brief = self.brief(budget, self.view().whole)
        chat.update_session(brief=brief.text if brief else self._words_alone(budget))
        return brief

    def brief(self, budget: int, in_view: set[int]) -> Brief:
        project, chat = self.project, self.chat
        budget = min(budget - 8, LONGEST_BRIEF)
        task = next((message.words for message in reversed(chat.history) if message.words), "")
        memory = ""
        with project.guarded(chat, "reading the memory"):
            memory = project.memory.injection(task, self.model.window, budget // 5)
        situation = Situation(
            chat=chat.id,
            session=chat.session.number,
            workpaper=floor.current_workpaper(project, chat),
            in_view=in_view,
            budget=budget,
            can_recall=any(tool["function"]["name"] == "baton_recall" for tool in self.own_tools),
            foreign=project.tree.foreign,
            memory=memory,
            files=floor.touches(chat.state.details.files.items()),
            unstored=chat.unstored,
            parent=chat.state.parent,
        )
        return build_brief(project.archive, project.documents, situation)

    def announce(self, brief: Brief | None) -> None:
        """Log a session that has just been opened and fitted, with code's check of what it carries."""
        project, chat, view = self.project, self.chat, self.view()
        project.event_later(
            chat, "session", reason=chat.session.reason, fill=self.fill(view), brief_tokens=view.parts["brief"]
        )
        if brief and chat.session.number > 1:
            with project.guarded(chat, "checking the brief"):
                project.event(chat, "receipt", **check_receipt(brief, project.documents, view.text()))

    def trim(self) -> None:
        """Cut what a fresh window can't hold: tool results up to HARD, the person's own words up to HANDOFF."""
        marks, view = self.marks, self.view()
        answered = any(message_of(entry).role == "tool" for entry in view.entries[-1:])
        for entry, piece in zip(view.entries, view.pieces, strict=True):
            # A long request that has been read once mustn't fill every later window too.
            if answered and message_of(entry).words and piece.tokens > self.share():
                self.chat.redress(entry, cut=max(policy.SMALLEST_CUT, self.share()))
        view = self.view()
        history = view.parts["history"]
        others = sum(piece.tokens for piece, shape in zip(view.pieces, view.shapes(), strict=True) if not shape.request)
        limit = marks.hard if 2 * others > history else marks.handoff
        if self.predict(view) < limit and self.fits(view):
            return
        free = self.meter.in_estimates(marks.window - self.meter.at_most(view.tokens + self.extra - history))
        size = policy.cap([piece.tokens for piece in view.pieces], min(max(self.share(), free // 3), free * 3 // 4))
        for entry, piece in zip(view.entries, view.pieces, strict=True):
            if size is not None and piece.tokens > size:
                self.chat.redress(entry, cut=size)

    def attach(self) -> None:
        """Put what the model should be told onto messages that have not been sent yet."""
        chat, details, view = self.chat, self.chat.state.details, self.view()
        unsent = [entry for entry in view.entries[-64:] if entry.number > details.sent]
        room = self.meter.in_estimates(self.room_for_answer(view)) // 3
        request = next((entry for entry in reversed(unsent) if message_of(entry).words), None)
        if request and not request.dress.attachment and self.project.settings().recall:
            budget = min(LONGEST_ATTACHMENT, max(260, self.share() // 4), room)
            shown = "\n".join([chat.session.brief, *(e.dress.attachment for e in view.entries if e.dress.attachment)])
            whole = view.whole | {request.number}
            with self.project.guarded(chat, "recall"), self.project.archive.snapshot():
                words = message_of(request).words
                found = attachment(self.project.archive, self.project.documents, chat.id, words, whole, shown, budget)
                if found:
                    chat.redress(request, attachment=found)
        if details.warnings and unsent and message_of(last := unsent[-1]).role != "assistant":
            text = redact("\n".join(details.warnings))
            if tokens.count(text) <= room:
                chat.redress(last, attachment=f"{last.dress.attachment}\n\n{text}".strip())
                details.warnings = []
        details.sent = max(details.sent, chat.live[-1].number)

    def watch_rereading(self) -> None:
        """At a handoff: say so if the session did nothing but repeat the calls of the ones before it."""
        chat, details = self.chat, self.chat.state.details
        since = [message_of(entry) for entry in self.view().entries if entry.number > chat.session.opened]
        calls = [digest(call["function"]) for message in since for call in calls_of(message.clean)]
        if calls and set(calls) <= set(details.calls) and not any(message.words for message in since):
            details.warnings.append(render("rereading"))
            self.project.notify(
                chat,
                "Handoffs repeat while the model only rereads the same things. "
                "Give it a smaller step, or load it with a larger window.",
            )
        details.calls = [*details.calls, *calls][-64:]

    def _since_request(self) -> int:
        recent = enumerate(reversed(self.chat.live), 1)
        return next((distance for distance, entry in recent if message_of(entry).words), 0)

    def _bare_shape(self, entry: Entry) -> policy.Shape:
        message = message_of(entry)
        if entry.piece and entry.dress == Dress():
            return shape_of(message, piece_of(entry, self.chat.session).tokens)
        return shape_of(message, 30 if summarised_chat(message.text) else message_tokens(message.clean))

    def _words_alone(self, budget: int) -> str:
        """The brief of last resort, from the history that the client has just sent: short messages first."""
        chat = self.chat
        left = [message_of(entry).words for entry in chat.live if entry.number <= chat.session.after]
        kept, budget = set(), budget - 40
        for words in sorted(set(filter(None, left)), key=len):
            budget -= tokens.count(words) + 3
            if budget < 0:
                break
            kept.add(words)
        shown = [redact(words) for words in left if words in kept]
        return render("words_alone", words=shown) if shown and chat.speaker is Voice.USER else ""
