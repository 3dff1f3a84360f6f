"""Work that must not be cut off half-way, and work that gives way."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from aams.disk.file_stamps import one_look
from aams.secrets import redaction

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Run `work` off the event loop. A cancellation waits for it, so that a lock held around it stays held."""
    known = redaction.current.get()

    def run() -> T:
        redaction.current.set(known)
        try:
            with one_look():
                return work()
        except StopIteration as error:  # a future can't hold this one, and would never be done
            raise RuntimeError("something that was looked for is not there") from error

    return await to_its_end(asyncio.get_running_loop().run_in_executor(None, run))


async def to_its_end(running: asyncio.Future[T]) -> T:
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.wait([running])
        raise


async def unless(working: asyncio.Task[Any], interruption: asyncio.Future[Any]) -> bool:
    """Wait for whichever ends first, and cancel the other. Whether the work came to its own end."""
    try:
        await asyncio.wait([working, interruption], return_when=asyncio.FIRST_COMPLETED)
    finally:
        interruption.cancel()
        working.cancel()
        await asyncio.wait([working, interruption])
    if working.cancelled() and not interruption.cancelled():
        interruption.result()  # one that failed is no interruption
    return not working.cancelled()
