"""One server: whether it is up, which models it has, and their windows."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from cachetools import TTLCache
from httpx import URL

from checkpoint.model import ModelError
from gateway.codec import loads
from gateway.config import Key, Provider
from gateway.config.source import UPSTREAM_KEY
from gateway.providers.activity import Activity
from gateway.providers.faults import Unavailable
from gateway.providers.health import Health, HostCheck
from gateway.providers.keys import KeyRing
from gateway.providers.kinds import (
    BY_HOSTNAME,
    COMPATIBLE,
    DETECTABLE,
    KINDS,
    Catalog,
    Listing,
    ServerKind,
    read_catalog,
)
from gateway.providers.transport import ConnectionFailed, Silent, Transport, Unreachable

PROBE_SECONDS = 5.0
PROBE_BYTES = 32 << 20
PATIENCE = 1.5  # the longest that a request waits for a survey, which then goes on without it
RELOAD_SECONDS = 5.0  # a pause in which a model may have been reloaded
LEARNED_SECONDS = 3600.0  # a window learned from an overflow is tested again after this: it may have been raised
_ABOUT_THE_KEY = (401, 402, 403, 429)


class Host:
    def __init__(self, url: str, provider: Provider, transport: Transport, keys: KeyRing) -> None:
        self.url = url
        self.provider = provider
        self.activity = Activity()
        self.health = Health()
        self.catalog: Catalog = {}
        self.down: str | None = None  # why it can't be reached
        self.locked = False  # it wants a key that we don't have
        self.refused: set[tuple[str, str]] = set()  # (model, field): additions of Baton's that it rejected
        self.transport = transport
        self._keys = keys
        self._hostname = URL(url).host
        self._detected: ServerKind | None = None
        self._learned: TTLCache[str, int] = TTLCache(1000, LEARNED_SECONDS)
        self._guessed: TTLCache[tuple[str, str | None], int] = TTLCache(1000, LEARNED_SECONDS)  # by model and chat
        self._last_loaded: dict[str, int] = {}
        self._surveyed = -math.inf
        self._survey: asyncio.Task[None] | None = None
        self._slow = False  # the last survey outlasted a request's patience

    @property
    def kind(self) -> ServerKind:
        return self._stated_kind() or self._detected or COMPATIBLE

    @property
    def surveyed(self) -> bool:
        return self._surveyed > -math.inf

    def reconfigure(self, provider: Provider) -> None:
        if provider != self.provider:
            if provider.keys != self.provider.keys:
                self.health.unlocked()
            self.provider, self._surveyed = provider, -math.inf

    def reached(self) -> None:
        if self.down:  # it may be another program now, or loaded differently
            self.down, self._detected, self._surveyed = None, None, -math.inf
            self._learned.clear()
            self._guessed.clear()

    def _stated_kind(self) -> ServerKind | None:
        return KINDS.get(self.provider.kind) or BY_HOSTNAME.get(self._hostname)

    def listing(self, model: str) -> Listing | None:
        return self.kind.find(self.catalog, model)

    def is_unloaded(self, model: str) -> bool:
        listing = self.listing(model)
        return listing is not None and listing.loaded is False

    def window(self, model: str) -> int | None:
        """The window that the server told, or showed by an overflow."""
        listing = self.listing(model)
        return min(filter(None, (listing.window if listing else None, self._learned.get(model))), default=None)

    def guessed(self, model: str, chat: str | None) -> int | None:
        return self._guessed.get((model, chat))

    def likely_window(self, model: str) -> int | None:
        """Guess the window of a model that isn't loaded. Too high is corrected at once; too low would cut the chat."""
        listing = self.listing(model)
        if listing is None or listing.loaded is not False:
            return None
        return self._last_loaded.get(model) or listing.maximum or self.kind.unloaded_window or 32768

    def learn(self, model: str, window: int) -> None:
        self._learned[model] = window

    def guess(self, model: str, chat: str | None, window: int) -> None:
        """Note a window that an error without a figure suggests.

        It binds that chat alone, until a second one meets it.
        """
        others = [size for (name, other), size in self._guessed.items() if name == model and other != chat]
        self._guessed[model, chat] = window
        if others:
            self.learn(model, max(window, min(others)))

    def note_use(self, model: str) -> None:
        if (listing := self.listing(model)) and listing.window:
            self._last_loaded[model] = listing.window

    def unreachable(self) -> ModelError:
        message = (
            f"The model server at {self.url} can't be reached: {self.down}. "
            f"{self.kind.start}, or correct {self.provider.address_setting}."
        )
        return Unavailable.saying(502, "upstream_unreachable", message)

    def locked_out(self) -> str:
        keys = "the keys that Baton has" if self.provider.keys else "a request without a key"
        where = UPSTREAM_KEY if self.provider.name == "upstream" else "the provider's `keys` in models.toml"
        what = "its model list to " if self.locked else ""
        return f"The server at {self.url} refuses {what}{keys}. Set {where}."

    def advice(self) -> str | None:
        """What is known to be wrong with it, and the fix."""
        seen = self.health.verdict
        if seen and seen.state in ("failing", "hanging"):
            return f"The model server at {self.url} {seen.what}. Look at its log, or restart it."
        if self.down:
            return str(self.unreachable())
        return self.locked_out() if seen and seen.state == "locked" else None

    async def keep_current(self) -> None:
        """Refresh the model list.

        A request waits only for the first, or for one after a pause long enough for a reload.
        """
        age = time.monotonic() - self._surveyed
        if not self.surveyed or (self.kind.reloads and age > RELOAD_SECONDS and not self.down):
            await self.refresh()
        elif age > (2 if self.kind.reloads else 30 if self.provider.local else 300):
            self.start_survey()

    async def refresh(self, max_age: float = 0.0) -> None:
        """Survey the server, unless that was just done. A server that hangs is waited for once, not every time."""
        if time.monotonic() - self._surveyed <= max_age:
            return
        survey = self.start_survey()
        if not self._slow:
            await asyncio.wait([survey], timeout=PATIENCE)
            self._slow = not survey.done()

    async def rediscover(self) -> None:
        """Ask for the models again after a sign of a reload. A survey that is under way may have asked too early."""
        if self._survey and not self._survey.done():
            await self.refresh()
        await self.refresh()

    async def ask_now(self) -> None:
        """Ask for the models now and with each key, however recent the last survey is."""
        while self._survey and not self._survey.done():
            await asyncio.wait([self._survey])
        await asyncio.wait([self.start_survey(every_key=True)])
        if self._keys.usable(self.provider):
            self.health.unlocked()

    def start_survey(self, every_key: bool = False) -> asyncio.Task[None]:
        if self._survey is None or self._survey.done():
            self._survey = asyncio.create_task(self._run_survey(every_key))
        return self._survey

    async def close(self) -> None:
        if self._survey:
            self._survey.cancel()
            await asyncio.wait([self._survey])

    async def _run_survey(self, every_key: bool) -> None:
        started = time.monotonic()
        keys = self.provider.keys if every_key else self._keys.usable(self.provider)
        try:
            # A routine survey is no reason to wake a key that is resting.
            if not self.provider.blocked and (keys or not self.provider.keys):
                await self._ask(keys, every_key)
        except Unreachable as error:
            self.down = str(error)
            self.health.listed(HostCheck("down", f"can't be reached: {error}"))
        except (Silent, TimeoutError):  # it may be busy, and still answer chats
            self.health.listed(HostCheck("hanging", f"sent no model list within {PROBE_SECONDS:g} s"))
        except ConnectionFailed as error:
            self.health.listed(HostCheck("failing", f"sent no model list: {error}"))
        self._surveyed = time.monotonic()
        self._slow = self._surveyed - started > PATIENCE

    async def _ask(self, keys: Sequence[Key], every_key: bool) -> None:
        status, reply, key = await self._list_models(keys, every_key)
        self.reached()
        self.health.listed(_sighting(status, len(read_catalog(reply))))
        self.locked = status in (401, 403)
        if self.locked or ((status == 429 or status >= 500) and self.catalog):
            return
        catalog = read_catalog(reply)
        if not self.catalog:
            self.catalog = read_catalog(reply)  # of use at once, should the probes below hang
        timed_out = False

        async def get(path: str) -> Any:
            nonlocal timed_out
            try:
                status, reply = await self._get(self.url.removesuffix("/v1") + path, key)
            except (ConnectionFailed, TimeoutError):
                timed_out = True
                return None
            return reply if status == 200 else None

        stated = self._stated_kind()
        known = stated or self._detected
        recognised = known is not None and await known.inspect(get, catalog)
        if not recognised and known and timed_out:
            return  # keep what was known
        # A local server that lists nothing yet, or is still loading, shows its kind later.
        if not stated and (not recognised or (known is COMPATIBLE and catalog.keys() != self.catalog.keys())):
            trials = [(kind, read_catalog(reply)) for kind in DETECTABLE]
            found = await asyncio.gather(*(kind.inspect(get, trial) for kind, trial in trials))
            matches = [trial for trial, matched in zip(trials, found, strict=True) if matched]
            self._detected, catalog = matches[0] if matches else (COMPATIBLE, read_catalog(reply))
            if not matches and status >= 500:
                self._detected = None
        self._adopt(catalog)

    def _adopt(self, catalog: Catalog) -> None:
        def reloaded(model: str) -> bool:
            before, after = self.listing(model), self.kind.find(catalog, model)
            return before is not None and after is not None and before.window != after.window

        for model in filter(reloaded, list(self._learned)):
            self._learned.pop(model, None)
        for model, chat in list(self._guessed):
            if reloaded(model):
                self._guessed.pop((model, chat), None)
        self.catalog = catalog

    async def _list_models(self, keys: Sequence[Key], every_key: bool) -> tuple[int, Any, Key | None]:
        """The answer to the first key that isn't refused, or else to the last."""
        tries: Sequence[Key | None] = keys or [None]
        answers = []
        for key in tries:
            try:
                status, reply = await self._get(f"{self.url}/models", key)
            except (Unreachable, Silent):
                raise
            except ConnectionFailed:  # a kept-alive connection that the server had dropped
                status, reply = await self._get(f"{self.url}/models", key)
            if key:
                self._keys.listed(key, status, asked=every_key)
            answers.append((status, reply if status == 200 else None, key))
            if status not in _ABOUT_THE_KEY and not every_key:
                break
        return next((answer for answer in answers if answer[0] not in _ABOUT_THE_KEY), answers[-1])

    async def _get(self, url: str, key: Key | None) -> tuple[int, Any]:
        headers = {"authorization": f"Bearer {key.secret}"} if key else {}
        async with asyncio.timeout(PROBE_SECONDS):
            with closing(await self.transport.request(URL(url), headers, PROBE_SECONDS)) as response:
                return response.status, loads(await response.read_all(PROBE_BYTES))


def _sighting(status: int, models: int) -> HostCheck:
    if status == 200 and models:
        return HostCheck("up", f"listed {models:,} model{'' if models == 1 else 's'}")
    what = "listed no model" if status == 200 else f"answered {status} when asked for its models"
    return HostCheck("locked" if status in (401, 402, 403) else "failing" if status >= 500 else "no model list", what)
