"""One turn: from a client's request to the recorded reply."""

from contextlib import aclosing

from aams.disk.file_stamps import one_look
from checkpoint.conversation.request import Conversation
from checkpoint.model import Model, ModelError
from checkpoint.project import Project
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.storage.tables import now
from checkpoint.threads import in_thread
from checkpoint.turn import handoff, intake
from checkpoint.turn.annotate import annotate
from checkpoint.turn.commands import answer_command
from checkpoint.turn.forward import Chunks, Forward
from checkpoint.turn.idle import Idle
from checkpoint.turn.opening import cut_if_too_large
from checkpoint.turn.record import note_error, record
from checkpoint.turn.reply import Reply
from checkpoint.turn.side_requests import SideRequest, answer_compaction, pass_aside
from checkpoint.window.life import FULL


class Turn(Reply):
    def __init__(self, session: Session, request: intake.TurnRequest, idle: Idle) -> None:
        super().__init__(session, request)
        self._idle = idle
        self._forward: Forward | None = None

    @classmethod
    async def begin(cls, project: Project, conversation: Conversation, model: Model, idle: Idle) -> Reply:
        chat, request = await intake.identify(project, conversation)  # 1. Identify
        session = Session(project, chat, model)
        return SideRequest(session, request) if request.kind == "side" else cls(session, request, idle)

    async def run(self) -> Chunks:
        session, request, answer = self.session, self.request, None
        self._idle.give_way(self.chat)
        self.chat.turn_began = now()
        with self.chat.in_use():
            try:
                async with aclosing(await self._source_of_reply()) as reply:
                    async for chunks in reply:  # 6. Forward
                        yield chunks
                answer = self.relay
            except Exception as error:
                note_error(session, error)
                raise
            finally:
                await record(session, request, answer, self._forward)  # 7. Record
                self.chat.turn_began = self.chat.turn_began if self.chat.turns_running > 1 else ""
                self._idle.follow(session, answered=bool(answer) and request.kind == "turn")
        yield self.notices() + self.relay.end()

    async def _source_of_reply(self) -> Chunks:
        """Prepare the turn while holding the chat. The reply then comes from the model, or from Baton itself."""
        async with self.chat.lock:
            try:
                with one_look():
                    own_answer = await self._prepare()
            except ModelError:
                raise
            except Exception as error:  # never break the chat, not even for a fault of Baton's own
                self.session.project.fail(self.chat, "preparing the turn", error)
                self.request.kind = "side"
                return pass_aside(self.request.conversation, self.session.model.bare, self.relay)
            if own_answer is not None:
                return self._say(own_answer)
            self._forward = Forward(self.session, self.request.conversation, self.relay)
            return self._forward.run(self._make_room, self.notices)

    async def _prepare(self) -> str | None:
        """Returns Baton's own answer, if the model is not to be asked."""
        await intake.reconcile(self.session, self.request)  # 2. Reconcile
        if self.request.kind == "compaction":
            return await answer_compaction(self.session, self.request, self._idle)
        await handoff.open_first(self.session)
        return await answer_command(self) or await self._make_room()  # 3. to 5.

    async def _make_room(self, overflowed: bool = False) -> str | None:
        """Returns Baton's own answer if the chat stops here. Called again if the server proves the meter wrong."""
        session = self.session
        await intake.catch_up(session, self.request)
        while not self.chat.phase.ended:  # a ritual may reveal that the prompt is larger than it seemed
            view = await session.counting(session.view)  # 3. Build the view
            handoff.check_room(session)
            if not overflowed and session.pressure(view) >= session.marks.handoff:
                view = await in_thread(lambda: cut_if_too_large(session))
            fill = FULL if overflowed else session.pressure(view)  # 4. Meter
            if not session.next_step(fill).ritual:
                break
            self.expect(view, ending=fill >= session.marks.handoff)
            self.in_ritual = True
            await self._idle.see_through(run_rituals(session, fill))  # 5. Run the rituals that are due
            self.in_ritual = False
        if stop := await handoff.move_on(session, overflowed):
            return stop
        has_encoder = session.project.archive.indexer.vectors is not None
        self.expect(await session.counting(lambda: annotate(session), may_wait=has_encoder))
        return None

    async def _say(self, text: str) -> Chunks:
        yield self.relay.say(text)
