"""One turn: from a client's request to the recorded reply."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, nullcontext
from contextvars import copy_context
from functools import partial
from itertools import takewhile
from typing import TypeVar

from aams.disk.file_stamps import one_look
from aams.records import DocumentError
from checkpoint.conversation.history import Dress
from checkpoint.conversation.request import Conversation
from checkpoint.model import Json, Model, ModelError
from checkpoint.project import Project
from checkpoint.rituals import floor
from checkpoint.rituals.run import log_unlogged, run_rituals
from checkpoint.session import Session
from checkpoint.threads import in_thread, to_its_end
from checkpoint.turn import handoff, usage
from checkpoint.turn.commands import command_in, obey
from checkpoint.turn.forward import Chunks, Forward
from checkpoint.turn.idle import Idle
from checkpoint.turn.intake import end_by_compaction, kind_of, take_in
from checkpoint.turn.relay import Relay
from checkpoint.turn.side_requests import compaction_summary, pass_aside
from checkpoint.window.meter import message_tokens
from checkpoint.window.view import View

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
        self._forward: Forward | None = None
        self._remarks: list[str] = []
        asked = takewhile(lambda message: message.role == "user", reversed(self.history))
        self._words = next((message.words for message in asked if message.words), "")  # what the person just said

    def remark(self, notice: str) -> None:
        """Something that the gateway wants this chat's user to know, once."""
        self._remarks.append(notice)

    async def run(self) -> Chunks:
        project, chat = self.project, self.chat
        if self.kind == "side":
            async with aclosing(pass_aside(self.conversation, self.model, self.relay)) as reply:
                async for chunks in reply:
                    yield chunks
            yield self.relay.end()
            return
        self.idle.give_way(chat)
        chat.turns_running += 1
        answered = False
        try:
            async with chat.lock:
                reply = await self._reply()  # 2. to 5.
            async with aclosing(reply):
                async for chunks in reply:  # 6. Forward
                    yield chunks
            answered = True
        finally:
            chat.turns_running -= 1
            await to_its_end(asyncio.create_task(self._finish(answered)))  # 7. Record
        if self.kind == "turn" and not self.relay.round.shown and project.settings().capture:
            self.idle.add(Session(project, chat, self.model))
        yield self._take_notices() + self.relay.end()

    def whole(self) -> Json:
        return self.relay.whole()

    def long_wait(self) -> list[Json]:
        """The line that tells a streaming client why nothing has come yet."""
        if not (self._in_ritual and self.notices) or self.relay.started:
            return []
        return self.relay.notices(["The model is writing the project's documents. Your answer follows."])

    async def _reply(self) -> Chunks:
        try:
            with one_look():
                spoken = await self._prepare()
        except ModelError:
            raise
        except Exception as error:  # never break the chat, not even for a fault of Baton's own
            self.project.fail(self.chat, "preparing the turn", error)
            self.kind = "side"
            return pass_aside(self.conversation, self.model, self.relay)
        if spoken is not None:
            return _said(self.relay, spoken)
        self._forward = Forward(self.session, self.conversation, self.relay)
        return self._forward.run(self._make_room, self._take_notices)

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
            await self._begin_session()
        if chat.speaker == "user" and (command := command_in(self._words)):
            return await self._obey(*command)
        return await self._make_room()

    async def _begin_session(self) -> None:
        await self._view()  # counts a long history before the lock is taken
        begin = partial(copy_context().run, handoff.begin_session, self.session, "start")  # with this turn's look
        if self.project.documents.is_empty():
            begin()
            return
        # A chat that arrives with a history gets a brief of its own, which the others needn't wait for.
        async with self.project.opening if len(self.history) == 1 else nullcontext():
            await in_thread(begin)

    async def _make_room(self, overflowed: bool = False) -> str | None:
        """Build the view, meter it, and run what is due, until it fits. Called again if upstream proves it wrong."""
        project, chat, session = self.project, self.chat, self.session
        if chat.live[-1].chain != self.history[-1].chain:
            await take_in(session, self.conversation, self.history)  # a parallel request has moved the chat on
        if not session.marks.fits(session.marks.fixed):
            raise handoff.too_large(session, session.view())
        while not chat.session.ended:  # a ritual may reveal that the prompt is larger than it seemed
            view = await self._view()  # 3. Build the view
            handoff.say_if_cramped(session)
            if not (due := session.due(overflowed)):  # 4. Meter
                break
            self._expect(view, ending="handoff" in due)
            self._in_ritual = True
            await run_rituals(session, due)  # 5. Run the rituals that are due
            self._in_ritual = False
        if chat.session.ended == "handoff" and handoff.stops(session):
            return await in_thread(lambda: handoff.stop_answer(session))
        if chat.session.ended:
            await in_thread(lambda: handoff.move_on(session, overflowed))
        await self._sized(session.attach)
        view = session.view()
        self._expect(view)
        if not session.fits(view):
            raise handoff.too_large(session, view)
        chat.state.fill, chat.state.window = self.fill, self.model.window
        with project.guarded(chat, "looking over the files"):
            for problem in project.problems() if self._words else []:
                project.notify(chat, problem, once=True)
        return None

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
        if self.chat.restored:
            with self.project.guarded(self.chat, "reading the log"):
                log_unlogged(self.session)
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

    def _expect(self, view: View, ending: bool = False) -> None:
        """Keep the response's headers ready: they may have to be sent while a ritual still runs."""
        self.number, self.fill = self.chat.session.number, self.session.fill(view)
        if ending and not handoff.stops(self.session):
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
        """Do small work at once, and work on much new text in a thread."""
        after, new = self.chat.session.after, [entry for entry in self.chat.live[-256:] if entry.piece is None]
        uncounted = sum(len(entry.message.text) for entry in new if entry.message and entry.number > after)
        return await in_thread(work) if uncounted > MUCH_TEXT else work()

    async def _finish(self, answered: bool) -> None:
        async with self.chat.lock, self.project.recording:
            await in_thread(lambda: self._record(answered))

    def _record(self, answered: bool) -> None:
        project, chat, relay, forward = self.project, self.chat, self.relay, self._forward
        if answered and self.kind == "turn":
            with project.guarded(chat, "recording the turn"):
                reply = {**relay.round.message(relay.round.client_calls), "content": relay.text}
                dress = Dress(hidden=tuple(forward.hidden if forward else ()), spoken=len(relay.earlier))
                entry = chat.add_reply(self.history[-1], reply, dress)
                floor.note_touches(project, chat, [entry] if entry else [])
                chat.state.turns += 1
                if forward:
                    said = chat.state.details.asked if self._words and not chat.state.parent else 0
                    usage.log_turn(self.session, forward.sent, relay.round, said)
        if floor.changed_files(chat):
            with project.guarded(chat, "writing the file protocol"):
                floor.lay_floor(project, chat)
        project.store(chat)


async def _said(relay: Relay, text: str) -> Chunks:
    yield relay.say(text)
