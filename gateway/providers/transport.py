"""HTTP to the model servers."""

import asyncio
import ipaddress
import os
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from functools import cache

import anyio
import httpx

from gateway.config import is_loopback

CONNECT_SECONDS = 4.0
_WRITTEN_AT_ONCE = 1 << 20  # bytes; a larger body would be copied whole
_READ_AHEAD = 64  # pieces of a reply


class ConnectionFailed(Exception):
    """The connection failed. The message says how, and never quotes the request."""


class Unreachable(ConnectionFailed):
    """No connection was made."""


class ConnectTimeout(Unreachable):
    pass


class Silent(ConnectionFailed):
    """The server sent nothing for too long."""


class Incoming:
    """A server's response. A task of its own reads ahead, so that one `read` gets all that has arrived.

    That task is only ever stopped by `close`: a caller that is cancelled twice would interrupt httpx's own cleaning
    up, and the server would go on working.
    """

    def __init__(self) -> None:
        self.status, self.headers = 0, httpx.Headers()
        self._begun = asyncio.Event()
        self._pieces: asyncio.Queue[bytes] = asyncio.Queue(_READ_AHEAD)  # an empty one is the end
        self._ended = False
        self._error: ConnectionFailed | None = None
        self._scope = anyio.CancelScope()

    async def wait_for_headers(self) -> None:
        try:
            await self._begun.wait()
        except asyncio.CancelledError:
            self.close()
            raise
        if self._error and not self.status:
            raise self._error

    async def read(self) -> bytes:
        """What has arrived since the last read; empty at the end."""
        pieces: list[bytes] = []
        while not self._ended and not (pieces and self._pieces.empty()):
            pieces.append(await self._pieces.get())
            self._ended = not pieces[-1]
        data = b"".join(pieces)
        if self._error and not data:
            raise self._error
        return data

    async def read_all(self, limit: int) -> bytes:
        """The body, or a little more than `limit` bytes of it."""
        body = bytearray()
        while len(body) <= limit and (data := await self.read()):
            body += data
        return bytes(body)

    def close(self) -> None:
        """Stop reading. Before the end this drops the connection, which is what stops the server's work."""
        self._scope.cancel()

    async def receive(self, pool: httpx.AsyncHTTPTransport, request: httpx.Request) -> None:
        with self._scope:
            try:
                async with aclosing(await pool.handle_async_request(request)) as response:
                    self.status, self.headers = response.status_code, response.headers
                    self._begun.set()
                    async for piece in response.aiter_bytes():
                        if piece:
                            await self._pieces.put(piece)
            except Exception as error:
                self._error = _translated(error)
            self._begun.set()
            await self._pieces.put(b"")


class Transport:
    """Keeps no cookies and follows no redirect."""

    def __init__(self) -> None:
        self._pools: dict[tuple[bool, str | None], httpx.AsyncHTTPTransport] = {}
        self._receiving: dict[asyncio.Task[None], Incoming] = {}

    async def request(
        self, url: httpx.URL, headers: Mapping[str, str], silence: float, body: bytes | bytearray | None = None
    ) -> Incoming:
        """A POST with a body, else a GET. `silence` is how many seconds the server may send or take nothing."""
        request = httpx.Request(
            "GET" if body is None else "POST",
            url,
            headers=httpx.Headers({**headers, "content-length": str(len(body))} if body else headers, "utf-8"),
            content=_slices(body) if body else None,
            extensions={"timeout": httpx.Timeout(silence, connect=CONNECT_SECONDS).as_dict()},
        )
        incoming = Incoming()
        task = asyncio.create_task(incoming.receive(self._pool(url), request))
        self._receiving[task] = incoming
        task.add_done_callback(self._receiving.pop)
        await incoming.wait_for_headers()
        return incoming

    async def close(self) -> None:
        for incoming in self._receiving.values():
            incoming.close()
        await asyncio.gather(*self._receiving)
        for pool in self._pools.values():
            await pool.aclose()

    def _pool(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        is_tls, proxy = key = url.scheme == "https", proxy_for(url.scheme, url.host)
        if key not in self._pools:
            # Certificates are slow to load, so a pool for plain HTTP gets a context that trusts none.
            context = _certificates() if is_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            limits = httpx.Limits(
                max_connections=None, max_keepalive_connections=32
            )  # `[limits] concurrency` bounds it
            self._pools[key] = httpx.AsyncHTTPTransport(verify=context, proxy=proxy, limits=limits)
        return self._pools[key]


async def _slices(body: bytes | bytearray) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _WRITTEN_AT_ONCE):
        yield bytes(body[start : start + _WRITTEN_AT_ONCE])


def _translated(error: Exception) -> ConnectionFailed:
    """In words of our own: those of httpx can quote the request's headers, and so the key."""
    if isinstance(error, httpx.ConnectTimeout):
        return ConnectTimeout("the connection timed out")
    if isinstance(error, httpx.ProxyError):
        return Unreachable(f"the proxy answered {str(error)[:3]}")
    if isinstance(error, httpx.ConnectError):
        return Unreachable("the connection was refused" if _was_refused(error) else str(error))
    if isinstance(error, httpx.TimeoutException):
        return Silent("the server fell silent")
    is_garbled = isinstance(error, httpx.RemoteProtocolError) and "illegal" in str(error)
    return ConnectionFailed("the reply is not HTTP" if is_garbled else "the connection was dropped")


def _was_refused(error: BaseException | None) -> bool:
    if isinstance(error, ExceptionGroup):  # one for each of the host's addresses
        return any(map(_was_refused, error.exceptions))
    if error is None or isinstance(error, ConnectionRefusedError):
        return error is not None
    return _was_refused(error.__cause__ or error.__context__)


@cache
def proxy_for(scheme: str, host: str) -> str | None:
    """The environment's proxy, which is never meant for this machine or the local network."""
    try:
        nearby = ipaddress.ip_address(host).is_private
    except ValueError:
        nearby = is_loopback(host) or host.endswith(".local")
    if nearby or urllib.request.proxy_bypass(host):
        return None
    proxy = urllib.request.getproxies().get(scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _certificates() -> ssl.SSLContext:
    """The system's certificates and httpx's own: Python on macOS often has none of the former."""
    context = httpx.create_ssl_context()
    if not os.environ.get("SSL_CERT_FILE"):
        context.load_default_certs()
    return context
