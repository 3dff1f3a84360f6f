"""Work done while a chat is idle, on its warm prefix: the capture, due rituals, a handoff. It gives way to any user."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from checkpoint.chat.chat import Chat
from checkpoint.model import Model
from checkpoint.rituals.run import capture, run_rituals, write_notes
from checkpoint.session import Session
from checkpoint.threads import in_thread, to_its_end, unless
from checkpoint.turn import handoff
from checkpoint.turn.ahead import fill_ahead, send_ahead
from checkpoint.turn.record import archive_backlog

MOST_WAITING = 32  # chats; the server's cache has long forgotten older ones


class Idle:
    """It works on one chat at a time, the latest first: its prompt is the one in the server's cache."""

    def __init__(self) -> None:
        self._waiting: dict[Chat, Session] = {}
        self._latest: dict[str, Chat] = {}  # by model
        self._archiving: dict[Chat, asyncio.Task[None]] = {}
        self._rituals: set[asyncio.Task[object]] = set()
        self._worker: asyncio.Task[None] | None = None
        self._working: tuple[Chat, asyncio.Task[Any]] | None = None

    def follow(self, session: Session, answered: bool) -> None:
        """Schedule idle work after a turn. The server may be idle while the person reads or the client's tool runs."""
        chat = session.chat
        if not chat.is_archived and chat not in self._archiving:
            self._archiving[chat] = task = asyncio.create_task(archive_backlog(session))
            task.add_done_callback(lambda _: self._archiving.pop(chat))
        self._latest[session.model.name] = chat
        if not (answered and session.project.settings().capture):
            return
        self._waiting.pop(chat, None)
        self._waiting[chat] = Session(session.project, chat, session.model)  # with no `extra`
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def see_through(self, rituals: Coroutine[Any, Any, object]) -> None:
        """Run rituals to their end even if the client leaves. A retry then waits for them, and doesn't start over."""
        task = asyncio.create_task(rituals)
        self._rituals.add(task)
        task.add_done_callback(self._rituals.discard)
        await to_its_end(task)

    def give_way(self, chat: Chat) -> None:
        self._waiting.pop(chat, None)
        if self._working and self._working[0] is chat:
            self._working[1].cancel()

    async def close(self) -> None:
        for task in filter(None, [self._worker, *self._rituals, *self._archiving.values()]):
            task.cancel()
            await asyncio.wait([task])

    async def _work(self) -> None:
        while session := self._next():
            chat, project = session.chat, session.project
            project.tree.screen.use()
            finished = True
            with project.guarded(chat, "the capture"):
                loaded = await session.model.wait_idle(project.settings().idle_seconds)
                if self._next() is not session:
                    continue
                if loaded and project.chats.get(chat.id) is chat:
                    tending = _tend(session, in_cache=self._latest[session.model.name] is chat)
                    finished = await self._unless_wanted(chat, session.model, tending)
            if finished and self._waiting.get(chat) is session:
                del self._waiting[chat]

    def _next(self) -> Session | None:
        """An older chat waits for as long as its side turn would push out a window that is about to be used."""
        for session in reversed(self._waiting.values()):
            latest = self._latest[session.model.name]
            if latest is session.chat or not _is_awaited(latest):
                return session
        return None

    async def _unless_wanted(self, chat: Chat, model: Model, work: Coroutine[Any, Any, None]) -> bool:
        working = asyncio.create_task(work)
        self._working = chat, working
        try:
            if finished := await unless(working, asyncio.create_task(model.wait_wanted())):
                working.result()
            return finished
        finally:
            self._working = None


def _is_awaited(chat: Chat) -> bool:
    """Its client is running a tool, or its window was sent ahead."""
    return _is_unused(chat) or _is_in_a_tool(chat)


def _is_in_a_tool(chat: Chat) -> bool:
    return any(entry.message and entry.message.clean.get("tool_calls") for entry in chat.live[-1:])


def _is_unused(chat: Chat) -> bool:
    return chat.session.number > 1 and bool(chat.live) and chat.live[-1].number <= chat.session.opened


async def _tend(session: Session, in_cache: bool) -> None:
    chat = session.chat
    async with chat.lock:
        if chat.phase.ended not in (None, "handoff") or session.marks.cramped or session.habits.cold:
            return
        may_hand_off = in_cache and not handoff.stops(session)
        if not (chat.phase.ended or _is_unused(chat)):
            fill = fill_ahead(session) if may_hand_off else session.pressure(session.view())
            if session.next_step(fill).ritual != "soft" and not _is_in_a_tool(chat):  # SOFT asks the same
                await capture(session)
            await run_rituals(session, fill, idle=True)
            await write_notes(session)
        if may_hand_off:
            await handoff.move_on(session)
            if _is_unused(chat):
                await send_ahead(session)
                await in_thread(lambda: session.project.store(chat))
