"""Whether users need a host just now, so that background work can keep out of their way."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Activity:
    def __init__(self) -> None:
        self.busy = 0  # calls in flight, Baton's own included
        self.arrivals = 0  # users' requests so far
        self._users = 0
        self._last = time.monotonic()  # a user may have been there just before the gateway started
        self._changed = asyncio.Event()

    def expect(self) -> None:
        """A user's request is on its way."""
        self.arrivals += 1
        self._last = time.monotonic()
        self._wake()

    @contextmanager
    def serving(self, user: bool) -> Iterator[None]:
        self.busy += 1
        self._users += user
        if user:
            self.expect()
        try:
            yield
        finally:
            self.busy -= 1
            self._users -= user
            if user:
                self._last = time.monotonic()
            self._wake()

    def is_idle(self, seconds: float) -> bool:
        return not self.busy and time.monotonic() >= self._last + seconds

    async def idle(self, seconds: float) -> None:
        while not self.is_idle(seconds):
            if self.busy:
                await self._changed.wait()
            else:
                await asyncio.sleep(self._last + seconds - time.monotonic())

    async def wanted(self, since: int) -> None:
        """Wait for a user's request: one in flight, or any that came after `arrivals` stood at `since`."""
        while not self._users and self.arrivals == since:
            await self._changed.wait()

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()
