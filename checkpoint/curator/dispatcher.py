"""Runs the curator in the background: when the server has long been idle, or at the set time. It gives way to users."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta

from checkpoint.curator.curation import Busy, Curation, has_work
from checkpoint.entries.memory import Memory
from checkpoint.model import Model
from checkpoint.project import Project
from checkpoint.storage.tables import Job
from checkpoint.threads import in_thread, unless

logger = logging.getLogger("baton")
_SCHEDULED = "scheduled"  # the mark that holds the Unix time of the last run at the set time
_POLL = 30.0  # seconds
_CATCH_UP = timedelta(hours=1)  # a set time that was missed by more is not made up for: the user may be back at work


async def dispatch(project: Project, model_for: Callable[[str | None], Awaitable[Model]]) -> None:
    """Runs until it is cancelled."""
    memory = project.memory
    project.tree.screen.use()
    while True:
        await asyncio.sleep(max(0.05, min(_POLL, memory.settings.idle_minutes * 60 / 4)))
        jobs: list[Job] = []
        try:
            if not memory.settings.curate:
                continue
            jobs = await in_thread(lambda: memory.jobs.due(_moment(memory)))
            scheduled = await in_thread(lambda: is_scheduled(memory) and has_work(memory))
            if jobs or scheduled:
                name = memory.settings.model or (jobs[-1].model if jobs else "")
                await _work(project, jobs, await model_for(name or None), scheduled)
        except Busy:
            continue
        except Exception as error:  # whatever it is, the chats go on, and the jobs are tried again later
            logger.debug("The curator failed", exc_info=True)
            _fail(project, jobs, str(error) or type(error).__name__)


async def _work(project: Project, jobs: list[Job], model: Model, scheduled: bool) -> None:
    memory = project.memory
    idle = project.settings().idle_seconds if scheduled else memory.settings.idle_minutes * 60
    try:
        # The server knows how long it has been idle, so giving up here and asking again loses nothing.
        async with asyncio.timeout(_POLL):
            loaded = await model.wait_idle(idle)
    except TimeoutError:
        return
    if not (loaded or scheduled):
        return
    working = asyncio.create_task(Curation(project.entries, model).run())
    if not await unless(working, asyncio.create_task(model.wait_wanted())):
        return
    report = working.result()
    if report.failure:
        _fail(project, jobs, report.failure)
    elif not report.unfinished:
        memory.failure = ""
        await in_thread(lambda: memory.jobs.finish(jobs))
    if scheduled:
        await in_thread(lambda: memory.journal.commit([], {_SCHEDULED: int(_moment(memory))}))


def is_scheduled(memory: Memory) -> bool:
    """Whether the set time has just come, and has had no run yet."""
    at = memory.settings.set_time
    if at is None:
        return False
    now = memory.clock().astimezone().replace(tzinfo=None)
    last = datetime.combine(now.date() - timedelta(days=at > now.time()), at)
    return now - last <= _CATCH_UP and memory.journal.marks().get(_SCHEDULED, 0) < last.timestamp()


def _moment(memory: Memory) -> float:
    return memory.clock().timestamp()


def _fail(project: Project, jobs: list[Job], cause: str) -> None:
    memory = project.memory
    failure = f"The curator's last run failed: {cause.rstrip('.')}. It will try again; `baton curate` does so now."
    if failure != memory.failure:
        logger.warning("%s: %s", project.name, failure)
    memory.failure = failure
    with suppress(Exception):  # the database may be what failed
        memory.jobs.fail(jobs, _moment(memory))
