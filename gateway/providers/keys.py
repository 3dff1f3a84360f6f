"""Key pools: which key to use next, and what each reply means for the key that got it."""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from checkpoint.model import Json, ModelError
from checkpoint.storage.schema import NewerFormat
from gateway.config import Key, Provider
from gateway.home import home
from gateway.providers.faults import Unavailable, is_out_of_credit, retry_after
from gateway.providers.health import moment
from gateway.providers.key_store import USE, KeyRow, KeyStore

logger = logging.getLogger("baton")

PARKED_SECONDS = 6 * 3600.0
LAST_RESORT_SECONDS = 60.0  # with no other key left, a dead or parked one is tried this often: it may have been fixed


@dataclass
class KeyState:
    """One key's state. Times are the wall clock's, since they outlive the process."""

    # Or cooling, parked, dead; or refused: for the model list, which a restricted key may be and still answer chats.
    state: str = "ready"
    until: float = 0.0
    changed: float = 0.0
    strikes: int = 0  # rate limits in a row
    answered: bool = False  # a chat, since the gateway started
    seen: tuple[str, float] | None = None  # what a server last made of it, and when
    stored: dict[str, int] = field(default_factory=lambda: dict.fromkeys(USE, 0))
    unsaved: dict[str, int] = field(default_factory=lambda: dict.fromkeys(USE, 0))

    def now(self) -> str:
        return self.state if self.state in ("dead", "refused") or time.time() < self.until else "ready"

    def become(self, state: str, seconds: float = 0.0) -> None:
        self.changed = max(time.time(), self.changed + 1e-6)
        self.state, self.until = state, self.changed + seconds


class KeyRing:
    """The standing of all providers' keys."""

    def __init__(self) -> None:
        self._store = KeyStore(home() / "keys.db")
        self._standings: dict[str, KeyState] = {}
        self._saved: dict[str, float] = {}
        self._syncing = asyncio.Lock()
        self._warned = False

    def of(self, key: Key) -> KeyState:
        return self._standings.get(key.id) or self._standings.setdefault(key.id, KeyState())

    def usable(self, provider: Provider) -> list[Key]:
        """The ready keys, then those that were refused the model list."""
        return [key for state in ("ready", "refused") for key in provider.keys if self.of(key).now() == state]

    def choose(self, provider: Provider, preferred: str | None, tried: Collection[str]) -> Key | None:
        """The chat's own key while it works, else the least used. None: there is none left to try."""
        untried = [key for key in provider.keys if key.id not in tried]
        if usable := [key for key in self.usable(provider) if key.id not in tried]:
            key = min(usable, key=lambda k: (k.id != preferred, self.of(k).now() != "ready", self._use(k, "requests")))
            self.of(key).unsaved["requests"] += 1
            return key
        if all(self.of(key).now() in ("dead", "parked") for key in provider.keys):
            for key in untried:
                if time.time() - (standing := self.of(key)).changed > LAST_RESORT_SECONDS:
                    standing.become(standing.state, PARKED_SECONDS)
                    standing.unsaved["requests"] += 1
                    return key
        return None

    def worked(self, key: Key, sent: float) -> None:
        standing = self.of(key)
        standing.answered, standing.seen = True, ("answered a chat", time.time())
        if standing.changed <= sent:  # else this reply is older news than the refusal
            standing.strikes = 0
            if standing.state != "ready":
                standing.become("ready")

    def listed(self, key: Key, status: int, asked: bool) -> None:
        """Take note of the answer to a request for the model list. `asked`: a person wanted to know."""
        standing = self.of(key)
        if status in (401, 402, 403) and (asked or not standing.answered):
            standing.seen = f"{status} for the model list", time.time()
            if standing.now() == "ready":
                standing.become("refused")
        elif status == 200 and standing.now() in ("ready", "refused"):  # some lists are public, so it revives no other
            standing.seen = "got the model list", time.time()
            if standing.state == "refused":
                standing.become("ready")

    async def revive(self, keys: Collection[Key]) -> bool:
        """Put keys back in use, for every gateway. False: that can't be saved."""
        for key in keys:
            self.of(key).become("ready")
        return await self.sync()

    async def failed(self, provider: Provider, key: Key, error: ModelError) -> bool:
        """Take note of an error. True: it was about the key, so the next one is worth a try."""
        if error.status not in (401, 402, 429):
            return False
        standing = self.of(key)
        before = standing.now()
        standing.unsaved["failures"] += 1
        standing.seen = f"{error.status} for a chat", time.time()
        if error.status == 401:
            standing.become("dead")
        elif is_out_of_credit(error):
            standing.become("parked", PARKED_SECONDS)
        elif before in ("ready", "refused", "cooling"):
            standing.strikes += before != "cooling"
            wait = retry_after(error.headers)
            wait = 2.0 ** min(standing.strikes, 6) if wait is None else min(wait, 7 * 86400.0)
            standing.become("cooling", max(wait, standing.until - time.time()))
        if standing.now() != before:
            if standing.state != "cooling":
                logger.warning("%s of provider %s is %s: see `baton keys`.", key.label, provider.name, standing.state)
            await asyncio.shield(self.sync())
        return True

    def spent(self, key: Key, tokens: int, own: bool) -> None:
        self.of(key).unsaved["own_tokens" if own else "tokens"] += tokens

    def exhausted(self, provider: Provider, last: ModelError | None) -> ModelError:
        """The error for a pool with no key left. `last` is what the server said to this request, if it was asked."""
        standings = [self.of(key) for key in provider.keys]
        if waits := [s.until - time.time() for s in standings if s.now() in ("cooling", "ready", "refused")]:
            seconds = max(math.ceil(min(waits)), 1)
            headers = {"retry-after": str(seconds)}
            if last and last.status == 429 and not is_out_of_credit(last):
                return Unavailable(429, last.body, headers)
            message = f"Every working key of provider {provider.name} is rate-limited. Try again in {seconds} s."
            return Unavailable.saying(429, "rate_limit_exceeded", message, headers)
        if last:
            return last
        if any(s.now() == "parked" for s in standings):
            message = f"Provider {provider.name} is out of credit. Add credit, then run `baton keys reset`."
            return Unavailable.saying(402, "insufficient_quota", message)
        message = f"Provider {provider.name} rejected every key. Replace them, or run `baton keys reset`."
        return Unavailable.saying(401, "invalid_provider_key", message)

    def describe(self, key: Key) -> Json:
        standing = self.of(key)
        state = standing.now()
        wait = math.ceil(standing.until - time.time()) if state in ("cooling", "parked") else None
        use = {name: self._use(key, name) for name in USE}
        return {
            "source": key.label,
            "key": key.masked,
            "state": state,
            "ready_in": wait,
            **use,
            "since": moment(standing.changed) if state != "ready" else None,
            "seen": standing.seen and {"what": standing.seen[0], "when": moment(standing.seen[1])},
        }

    def _use(self, key: Key, name: str) -> int:
        standing = self.of(key)
        return standing.stored[name] + standing.unsaved[name]

    async def sync(self) -> bool:
        """Save what changed here, and take over what changed elsewhere. False: the file can't be used."""
        async with self._syncing:
            news = []
            for key_id, s in self._standings.items():
                if any(s.unsaved.values()) or s.changed > self._saved.get(key_id, 0.0):
                    news.append(KeyRow(id=key_id, state=s.state, until=s.until, changed=s.changed, **s.unsaved))
            try:
                stored = await asyncio.to_thread(self._store.merge, news)
            except (OSError, sqlite3.Error, NewerFormat) as error:
                if not self._warned:
                    message = "Key states won't survive a restart: %s: %s. Fix or delete it."
                    logger.warning(message, self._store.path, error)
                self._warned = True
                return False
            for row in news:
                for name in USE:
                    self._standings[row.id].unsaved[name] -= getattr(row, name)
            for row in stored:
                standing = self._standings.setdefault(row.id, KeyState())
                standing.stored = {name: getattr(row, name) for name in USE}
                self._saved[row.id] = row.changed
                if row.changed > standing.changed:
                    standing.state, standing.until, standing.changed = row.state, row.until, row.changed
            return True
