"""One turn: from a client's request to the recorded reply."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from itertools import takewhile
from typing import TypeVar

from aams.records import DocumentError
from checkpoint import floor, policy
from checkpoint.aside import aside_body, compaction_summary
from checkpoint.commands import command_in, obey
from checkpoint.conversation import Conversation
from checkpoint.forward import Forward
from checkpoint.history import Dress
from checkpoint.idle import Idle
from checkpoint.intake import end_by_compaction, kind_of, take_in
from checkpoint.message import Message
from checkpoint.meter import message_tokens
from checkpoint.model import Json, Model, ModelError
from checkpoint.project import Project, in_thread
from checkpoint.relay import Relay
from checkpoint.rituals import run_rituals
from checkpoint.session import Session
from checkpoint.view import View

T = TypeVar("T")
MUCH_TEXT = 30_000  # characters; more than this is counted in a thread, so that other chats aren't held up
MANY_MESSAGES = 2000


class Turn:
    """Iterate `run()` to the end. It yields a stream's chunks; a reply that isn't streamed is then `whole()`."""

    @classmethod
    async def begin(cls, project: Project, conversation: Conversation, model: Model, idle: Idle) -> "Turn":
        if len(conversation.history) > MANY_MESSAGES:
            return await in_thread(lambda: cls(project, conversation, model, idle))
        return cls(project, conversation, model, idle)

    def __init__(self, project: Project, conversation: Conversation, model: Model, idle: Idle) -> None:
        self.project, self.conversation, self.model, self.idle = project, conversation, model, idle
        body = conversation.body
        self.streaming = bool(body.get("stream"))
        several = body.get("n") not in (None, 1)
        self.relay = Relay(model.name, bool((body.get("stream_options") or {}).get("include_usage")), several)
        as_json = (body.get("response_format") or {}).get("type") not in (None, "text")
        self.chat, self.history = project.chats.identify(conversation)  # 1. Identify
        self.kind = kind_of(conversation, self.chat, self.history)
        self.notices = project.settings().notices and self.kind == "turn" and not (several or as_json)
        self.session = Session(project, self.chat, model)
        self.number = max(1, self.chat.session.number)  # of the session that answers, as far as is known yet
        self.fill = self.chat.state.fill
        self._in_ritual = False
        self._remarks: list[str] = []
        asked = takewhile(lambda message: message.role == "user", reversed(self.history))
        self._words = next((message.words for message in asked if message.words), "")  # what the person just said

    def remark(self, notice: str) -> None:
        """Something that the gateway wants this chat's user to know, once."""
        self._remarks.append(notice)

    async def run(self) -> AsyncGenerator[list[Json], None]:
        chat = self.chat
        if self.kind == "side":
            body = await in_thread(lambda: aside_body(self.conversation, self.model.window))
            async with aclosing(Forward(self.session, self.relay, self.streaming).call(body)) as reply:
                async for chunks in reply:
                    yield chunks
            yield self.relay.end()
            return
        self.idle.give_way(chat)
        chat.turns_running += 1
        forward = Forward(self.session, self.relay, self.streaming)
        answered = False
        try:
            async with chat.lock:
                spoken = await self._prepare()
                if spoken is None:
                    forward.load(self.conversation)
            if spoken is not None:
                usage = {"prompt_tokens": 0, "completion_tokens": message_tokens({"content": spoken})}
                yield self.relay.say(spoken, {**usage, "total_tokens": usage["completion_tokens"]})
            else:
                async with aclosing(forward.run(self._make_room, self._take_notices)) as reply:  # 6. Forward
                    async for chunks in reply:
                        yield chunks
            answered = True
        finally:
            chat.turns_running -= 1
            async with chat.lock:
                await in_thread(lambda: self._record(forward if answered else None))  # 7. Record
        if self.kind == "turn" and not self.relay.round.shown and self.project.settings().capture:
            self.idle.add(Session(self.project, chat, self.model))
        yield self._take_notices() + self.relay.end()

    def whole(self) -> Json:
        return self.relay.whole()

    def long_wait(self) -> list[Json]:
        """The line that tells a streaming client why nothing has come yet."""
        if not (self._in_ritual and self.notices) or self.relay.started:
            return []
        return self.relay.notices(["The model is writing the project's documents. Your answer follows."])

    async def _prepare(self) -> str | None:
        """Steps 2 to 5. Returns the answer where Baton gives it itself."""
        chat, session, conversation = self.chat, self.session, self.conversation
        self._introduce()
        # Claude Code has only the start of its history summarised, which is no undo.
        if self.kind == "turn" or len(self.history) >= max(1, len(chat.live)):
            await take_in(session, conversation, self.history)  # 2. Reconcile
        if self.kind == "compaction":
            await end_by_compaction(session)
            return await in_thread(lambda: compaction_summary(session, conversation))
        session.extra = sum(map(message_tokens, conversation.trailer))
        if not chat.session.number:
            await self._open("start")
        if chat.speaker == "user" and (command := command_in(self._words)):
            return await self._obey(*command)
        return await self._make_room()

    async def _make_room(self, overflowed: bool = False) -> str | None:
        """Build the view, meter it, and run what is due, until it fits. Called again if upstream proves it wrong."""
        project, chat, session = self.project, self.chat, self.session
        if not chat.session.ended:
            view = await self._view()  # 3. Build the view
            due = session.due(overflowed)  # 4. Meter
            if session.marks.cramped:
                self._say_cramped(session.marks)
            self._expect(view, handoff="handoff" in due)
            self._in_ritual = bool(due)
            await run_rituals(session, due)  # 5. Run the rituals that are due
            self._in_ritual = False
        if chat.session.ended == "handoff" and self._stops():
            return self._stop()
        # History is only dropped once it is safely stored, or when keeping it would overflow.
        if chat.session.ended and (await in_thread(lambda: project.store(chat)) or not self._can_stay(overflowed)):
            await self._open(chat.session.ended)
        await self._sized(session.attach)
        view = session.view()
        self._expect(view)
        if not session.fits(view):
            raise ModelError.saying(
                400,
                "context_length_exceeded",
                f"The request needs about {session.predict(view):,} tokens even when cut short, of which the client's "
                f"fixed prompt takes {session.marks.fixed:,}, and {self.model.name} has a window of "
                f"{self.model.window:,}. Load the model with {session.marks.window_that_works:,} tokens or more.",
            )
        chat.state.fill, chat.state.window = self.fill, self.model.window
        for problem in project.problems() if self._words else []:
            project.notify(chat, problem, once=True)
        return None

    async def _open(self, reason: str) -> None:
        project, chat, session = self.project, self.chat, self.session

        def begin() -> None:
            if reason == "handoff":
                session.watch_rereading()
                fill = session.fill(session.view())
                project.event(chat, "handoff", mode="continue", fill=fill)
                paper = floor.current_workpaper(project, chat) or "the archive"
                if not session.marks.cramped:  # there it happens on nearly every turn, and the user has been told
                    project.notify(chat, f"Handoff: session {chat.session.number + 1} starts from {paper}.")
            brief = session.open(reason)
            if reason != "start":
                session.trim()
            session.announce(brief)

        await (self._sized(begin) if reason == "start" else in_thread(begin))

    def _introduce(self) -> None:
        state, conversation = self.chat.state, self.conversation
        if state.model != self.model.name and state.model:
            self.session.meter.forget()  # another model has another tokenizer
        state.model, state.client = self.model.name, conversation.reader.name
        if not state.session:
            state.parent = conversation.parent if conversation.parent != state.id else None
            self.project.event_later(
                self.chat, "chat", client=state.client, model=state.model, window=self.model.window, parent=state.parent
            )
        for notice in self._remarks:
            self.project.notify(self.chat, notice, once=True)

    async def _obey(self, name: str, argument: str) -> str:
        self._expect(await self._view())
        try:
            result = await obey(self.session, name, argument)
        except (DocumentError, OSError) as error:
            result = f"That failed: {error}"
        tokens = round(self.fill * self.model.window)
        status = f"session {self.number}, {self.fill:.0%} full ({tokens:,} of {self.model.window:,} tokens)"
        return f"Baton: {status}.\n\n{result}"

    def _can_stay(self, overflowed: bool) -> bool:
        return self.chat.session.ended == "handoff" and not overflowed and self.session.fits(self.session.view())

    def _stops(self) -> bool:
        """A subagent has nobody to open a new chat, and neither would a new chat help a first message."""
        answered = any(message.role == "assistant" for message in self.history)
        return self.project.settings().on_handoff == "stop" and answered and not self.chat.state.parent

    def _stop(self) -> str:
        project, chat = self.project, self.chat
        paper = None
        with project.guarded(chat, "writing the documents"):
            paper = project.documents.workpaper(floor.lay_floor(project, chat))
        if chat.tell(f"Session {chat.session.number} ended with a handoff.", once=True):
            project.event(chat, "handoff", mode="stop", fill=self.fill)
        where = (
            f"The task is documented in {floor.shown_path(project, paper.path)}.\n\nNext step: {paper.resume}"
            if paper
            else ""
        )
        return f"This window is full. {where}\n\nPlease start a new chat; it begins from the documents."

    def _say_cramped(self, marks: policy.Marks) -> None:
        details = self.chat.state.details
        if details.cramped_in != marks.window:
            details.cramped_in = marks.window
            self.project.notify(
                self.chat,
                f"The client's fixed prompt takes {marks.fixed:,} of {marks.window:,} tokens, which leaves too little "
                f"for rituals: Baton only records and trims. A window of {marks.window_that_works} would work.",
            )

    def _expect(self, view: View, handoff: bool = False) -> None:
        """Keep the response's headers ready: they may have to be sent while a ritual still runs."""
        self.number, self.fill = self.chat.session.number, self.session.fill(view)
        if handoff and not self._stops():
            marks = self.session.marks
            self.number, self.fill = self.number + 1, round((marks.fixed + marks.room / 3) / marks.window, 4)

    def _take_notices(self) -> list[Json]:
        details = self.chat.state.details
        if not self.notices:
            return []
        lines, details.notices = details.notices, []
        return self.relay.notices(lines)

    async def _view(self) -> View:
        return await self._sized(self.session.view)

    async def _sized(self, work: Callable[[], T]) -> T:
        uncounted = [
            entry.message
            for entry in self.chat.live[-256:]
            if entry.piece is None and entry.number > self.chat.session.after
        ]
        return await in_thread(work) if _size(uncounted) > MUCH_TEXT else work()

    def _record(self, forward: Forward | None) -> None:
        project, chat, relay = self.project, self.chat, self.relay
        if forward and self.kind == "turn":
            with project.guarded(chat, "recording the turn"):
                reply = {**relay.round.message(relay.round.client_calls), "content": relay.text}
                dress = Dress(hidden=tuple(forward.hidden), spoken=len(relay.earlier))
                entry = chat.add_reply(self.history[-1], reply, dress)
                floor.note_touches(project, chat, [entry] if entry else [])
                chat.state.turns += 1
                forward.log(self.fill, said=chat.state.details.asked if self._words and not chat.state.parent else 0)
        if floor.changed_files(chat):
            with project.guarded(chat, "writing the file protocol"):
                floor.lay_floor(project, chat)
        project.store(chat)


def _size(messages: list[Message | None]) -> int:
    return sum(len(message.text) for message in messages if message)
