"""Work done while a chat is idle, on its warm prefix: due rituals and the capture. It gives way to any user."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from checkpoint.chat.chat import Chat
from checkpoint.model import Model
from checkpoint.rituals.run import capture, run_rituals
from checkpoint.session import Session
from checkpoint.threads import unless
from checkpoint.turn.record import archive_backlog

MOST_WAITING = 32  # chats; the server's cache has long forgotten older ones


class Idle:
    """One for each project. It works on one chat at a time, the latest first: its prompt is the one in the cache."""

    def __init__(self) -> None:
        self._waiting: dict[str, Session] = {}
        self._archiving: dict[str, asyncio.Task[None]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._working: tuple[Chat, asyncio.Task[Any]] | None = None

    def follow(self, session: Session, quiet: bool) -> None:
        """After a turn. It is `quiet` if the reply called none of the client's tools."""
        if session.chat.unstored and session.chat.id not in self._archiving:
            self._archiving[session.chat.id] = task = asyncio.create_task(archive_backlog(session))
            task.add_done_callback(lambda _: self._archiving.pop(session.chat.id))
        if not (quiet and session.project.settings().capture):
            return
        self._waiting.pop(session.chat.id, None)
        self._waiting[session.chat.id] = Session(session.project, session.chat, session.model)  # with no `extra`
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    def give_way(self, chat: Chat) -> None:
        self._waiting.pop(chat.id, None)
        if self._working and self._working[0] is chat:
            self._working[1].cancel()

    async def close(self) -> None:
        for task in filter(None, [self._worker, *self._archiving.values()]):
            task.cancel()
            await asyncio.wait([task])

    async def _work(self) -> None:
        while self._waiting:
            session = next(reversed(self._waiting.values()))
            chat, project = session.chat, session.project
            finished = True
            with project.guarded(chat, "the capture"):
                loaded = await session.model.wait_idle(project.settings().idle_seconds)
                if next(reversed(self._waiting.values()), None) is not session:
                    continue
                if loaded and project.chats.get(chat.id) is chat:
                    finished = await self._unless_wanted(chat, session.model, _tend(session))
            if finished and self._waiting.get(chat.id) is session:
                del self._waiting[chat.id]

    async def _unless_wanted(self, chat: Chat, model: Model, work: Coroutine[Any, Any, None]) -> bool:
        working = asyncio.create_task(work)
        self._working = chat, working
        try:
            if finished := await unless(working, asyncio.create_task(model.wait_wanted())):
                working.result()
            return finished
        finally:
            self._working = None


async def _tend(session: Session) -> None:
    chat = session.chat
    async with chat.lock:
        if chat.phase.ended or session.marks.cramped or session.habits.cold:
            return
        fill = session.pressure(session.view())
        if session.next_step(fill).ritual != "soft":  # which asks the same
            await capture(session)
        await run_rituals(session, fill, idle=True)
