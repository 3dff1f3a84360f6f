"""One model at one provider: its window, and which host and key serve a chat."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from cachetools import LRUCache

from checkpoint.model import ModelError
from gateway.config import Key, ModelEntry, Provider
from gateway.providers.call import UpstreamCall
from gateway.providers.faults import Crowded, NotWorthRetrying, Unavailable, retry_after
from gateway.providers.health import HostCheck
from gateway.providers.host import Host
from gateway.providers.keys import KeyRing
from gateway.providers.metrics import Metrics
from gateway.providers.transport import Silent, Unreachable

T = TypeVar("T")

PAUSES = (0.0, 0.25)  # before each retry on one host; the first is for a dropped kept-alive connection
LONGEST_PAUSE = 2.0
SEATS = 10_000


@dataclass
class Affinity:
    """Where a chat was last served. Prompt caches are per host and per account, so it stays while they work."""

    host: str | None = None
    key: str | None = None


class Affinities:
    def __init__(self) -> None:
        self._seats: LRUCache[tuple[str, str], Affinity] = LRUCache(SEATS)

    def of(self, provider: str, chat: str | None) -> Affinity:
        return self._seats.setdefault((provider, chat), Affinity()) if chat else Affinity()


@dataclass
class Target:
    entry: ModelEntry
    provider: Provider
    hosts: list[Host]
    configured: int | None
    keys: KeyRing
    seats: Affinities
    metrics: Metrics

    def serving(self) -> list[Host]:
        """The hosts that can be expected to answer for this model."""
        up = [host for host in self.hosts if not host.down] or self.hosts
        return [host for host in up if host.listing(self.entry.id) or not host.catalog] or up

    @property
    def loaded_window(self) -> int | None:
        """The smallest, so that a chat can move to any host."""
        return min(filter(None, (host.window(self.entry.id) for host in self.serving())), default=None)

    @property
    def window(self) -> int | None:
        known = min(filter(None, (self.configured, self.loaded_window)), default=None)
        return known or min(filter(None, (host.likely_window(self.entry.id) for host in self.serving())), default=None)

    def window_for(self, chat: str | None) -> int | None:
        """`window`, or less where this chat has run into a limit that the server didn't name."""
        guesses = (host.guessed(self.entry.id, chat) for host in self.serving())
        return min(filter(None, (self.window, *guesses)), default=None)

    def obstacle(self) -> ModelError | None:
        """What is known to keep it from answering now."""
        if self.provider.blocked:
            return Unavailable.saying(403, "provider_unusable", self.provider.blocked)
        return self.hosts[0].unreachable() if all(host.down for host in self.hosts) else None

    def hosts_for(self, chat: str | None) -> list[Host]:
        """The hosts in the order to try. A new chat goes to the least busy; the hash finds its host after a restart."""
        if len(self.hosts) == 1:
            return self.hosts
        seat, serving, model = self.seats.of(self.provider.name, chat), self.serving(), self.entry.id

        def rank(host: Host) -> tuple[object, ...]:
            draw = hashlib.sha256(f"{chat} {host.url}".encode(errors="replace")).digest()
            return host not in serving, host.url != seat.host, host.is_unloaded(model), host.activity.busy, draw

        return sorted(self.hosts, key=rank)

    async def deliver(
        self, chat: str | None, user: bool, attempt: Callable[[UpstreamCall], Awaitable[T]]
    ) -> tuple[UpstreamCall, T]:
        """Run `attempt` until it succeeds: with the next key, then again, then on the next host. Close the call."""
        if self.provider.blocked and (blocked := self.obstacle()):
            raise blocked
        seat = self.seats.of(self.provider.name, chat)
        hosts = self.hosts_for(chat)
        failure: ModelError | None = None
        for host in hosts:
            for pause in (*PAUSES, None):
                try:
                    return await self._with_a_key(host, seat, user, attempt)
                except Unavailable as error:
                    # What a server said tells more than that another can't be reached.
                    failure = failure if failure and host.down else error
                    wait = max(pause or 0.0, retry_after(error.headers) or 0.0)
                    hopeless = isinstance(error, NotWorthRetrying) or error.status < 500 or wait > LONGEST_PAUSE
                    if pause is None or hopeless or (host.down and host is not hosts[-1]):
                        break
                    await asyncio.sleep(wait)
        assert failure is not None
        raise failure

    async def _with_a_key(
        self, host: Host, seat: Affinity, user: bool, attempt: Callable[[UpstreamCall], Awaitable[T]]
    ) -> tuple[UpstreamCall, T]:
        tried: set[str] = set()
        refusal: ModelError | None = None
        while True:
            key: Key | None = None
            if self.provider.keys and not (key := self.keys.choose(self.provider, seat.key, tried)):
                raise self.keys.exhausted(self.provider, refusal)
            call = UpstreamCall(host, key, user)
            try:
                result = await attempt(call)
            except BaseException as error:
                call.close()
                if not isinstance(error, ModelError):
                    raise
                self.metrics.upstream(self.provider.name, call.key_label, error.status)
                host.health.chatted(_sighting(call, error))
                if not key or not await self.keys.failed(self.provider, key, error):
                    raise
                tried.add(key.id)
                refusal = error
                continue
            self.metrics.upstream(self.provider.name, call.key_label, 200)
            host.health.chatted(HostCheck("up", "answered a chat"))
            seat.host, seat.key = host.url, key.id if key else None
            if key:
                self.keys.worked(key, call.sent)
            return call, result

    def account(
        self, call: UpstreamCall, usage: object, project: str | None, chat: str | None, purpose: str | None
    ) -> None:
        tokens = self.metrics.usage(usage, project, chat, self.provider.name, self.entry.name, call.key_label, purpose)
        if call.key:
            self.keys.spent(call.key, tokens, own=purpose is not None)


def _sighting(call: UpstreamCall, error: ModelError) -> HostCheck:
    if isinstance(error.__cause__, Unreachable):
        return HostCheck("down", f"can't be reached: {error.__cause__}")
    if isinstance(error.__cause__, Silent):
        return HostCheck("hanging", f"left a chat unanswered for {call.host.provider.timeout:g} s")
    if isinstance(error, Unavailable) and not isinstance(error, Crowded) and error.status >= 500:
        return HostCheck("failing", f"failed a chat with {error.status}")
    return HostCheck("locked" if error.status == 401 else "up", f"refused a chat with {error.status}")
