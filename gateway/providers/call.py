"""One HTTP request to one host with one key."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from httpx import URL

from checkpoint.model import ModelError
from gateway.config import Key
from gateway.providers import faults
from gateway.providers.faults import NotWorthRetrying, Unavailable
from gateway.providers.host import Host
from gateway.providers.privacy import Scrubber, scrub
from gateway.providers.transport import ConnectionFailed, ConnectTimeout, Incoming, Silent, Unreachable

ERROR_BYTES = 1 << 20


class UpstreamCall:
    """Raises only ModelError. From its creation until `close`, the host counts as busy."""

    response: Incoming

    def __init__(self, host: Host, key: Key | None, user: bool) -> None:
        self.host = host
        self.key = key
        self.key_label = key.label if key else None
        self.sent = time.time()
        self._scrubber = Scrubber(key.secret if key else "")
        self.size = 0  # of the request, in bytes
        self._open = False
        self._unread = b""
        self._serving = ExitStack()
        self._serving.enter_context(host.activity.serving(user))

    async def send(self, path: str, payload: bytes | bytearray, headers: Mapping[str, str]) -> None:
        """Return once the server has answered with a success."""
        if self._open:  # sent again, without a field that the server refused
            self.response.close()
        self.size = len(payload)
        headers = {"user-agent": "baton-gateway", **headers, "content-type": "application/json"}
        if self.key:
            headers["authorization"] = f"Bearer {self.key.secret}"
        url = URL(f"{self.host.url}/{path}")
        try:
            self.response = await self.host.transport.request(url, headers, self.host.provider.timeout, payload)
        except ConnectionFailed as error:
            raise self._explained(error) from error
        self._open = True
        self.host.reached()
        if self.response.status >= 300:
            raise await self._refusal()

    async def read(self) -> bytes:
        """What has arrived since the last read; empty at the end."""
        if self._unread:
            data, self._unread = self._unread, b""
            return data
        try:
            while data := await self.response.read():
                if not self.key or (data := self._scrubber.feed(data)):
                    return data
        except ConnectionFailed as error:
            raise self._explained(error) from error
        rest, self._scrubber.held = self._scrubber.held, b""
        return rest

    def unread(self, data: bytes) -> None:
        self._unread = data

    async def read_all(self, limit: int) -> bytes:
        body = bytearray()
        while data := await self.read():
            body += data
            if len(body) > limit:
                raise self.too_long("a reply", limit, "body_bytes")
        return bytes(body)

    async def drain(self) -> None:
        """Read the end of a finished stream, so that its connection can serve again, but don't wait for it."""
        with suppress(TimeoutError, ModelError):
            async with asyncio.timeout(0.05):
                await self.read()

    def close(self) -> None:
        self._serving.close()
        if self._open:
            self.response.close()

    def headers(self) -> dict[str, str]:
        """The reply's headers that may reach the client."""
        passed = faults.passed_headers(self.response.headers)
        return {name: self.scrubbed(value.encode()).decode() for name, value in passed.items()}

    def scrubbed(self, data: bytes) -> bytes:
        return scrub(data, (key.secret for key in self.host.provider.keys))

    def fault(self, code: str, what: str) -> ModelError:
        return NotWorthRetrying.saying(502, code, f"The model server at {self.host.url} {what}")

    def too_long(self, what: str, limit: int, setting: str) -> ModelError:
        advice = f"If that is intended, raise `{setting}` under [limits] in models.toml."
        return self.fault("upstream_too_long", f"sent {what} of more than {limit:,} bytes. {advice}")

    def cut_off(self, cause: str) -> ModelError:
        message = f"The model server at {self.host.url} broke off: {cause}. Try again, and look at its log."
        return Unavailable.saying(502, "upstream_interrupted", message)

    async def _refusal(self) -> ModelError:
        status = self.response.status
        if status < 400:  # never followed: the key would go along, to an address that nobody trusted
            target = self.scrubbed(self.response.headers.get("location", "").encode()).decode().partition("?")[0][:200]
            advice = f"If that is right, change {self.host.provider.address_setting}."
            return self.fault("upstream_redirect", f"redirects to {target or 'another address'}. {advice}")
        try:
            data = await self.response.read_all(ERROR_BYTES)
        except ConnectionFailed:
            data = b""
        return faults.from_reply(status, self.scrubbed(data), self.headers())

    def _explained(self, error: ConnectionFailed) -> ModelError:
        if isinstance(error, Unreachable):
            self.host.down = str(error)
            unreachable = self.host.unreachable()
            return NotWorthRetrying(502, unreachable.body) if isinstance(error, ConnectTimeout) else unreachable
        if isinstance(error, Silent):
            provider = self.host.provider
            message = (
                f"The model server at {self.host.url} sent nothing for {provider.timeout:g} s. "
                "If it is just slow, raise its provider's `timeout` in models.toml."
            )
            return NotWorthRetrying.saying(504, "upstream_timeout", message)
        return self.cut_off(str(error))
