"""aiohttp under httpx. httpx's own pool rescans every connection for each request, and parses HTTP in Python."""

import asyncio
import ipaddress
import os
import ssl
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cache, partial

import aiohttp
import httpx
from yarl import URL

from gateway.config import is_loopback

_READ = "baton_read"


class AiohttpTransport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # `[limits] concurrency` is the one bound
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, timeout = request.url, request.extensions.get("timeout", {})
        connecting, silence = timeout.get("connect"), timeout.get("read")
        try:
            async with asyncio.timeout(silence):
                response = await self._session.request(
                    request.method,
                    URL(str(url), encoded=True),
                    headers=request.headers.multi_items(),
                    data=request.content or None,
                    allow_redirects=False,
                    proxy=proxy_for(url.scheme, url.host),
                    ssl=_certificates() if url.scheme == "https" else True,
                    timeout=aiohttp.ClientTimeout(connect=connecting),
                )
        except (aiohttp.ClientError, OSError) as error:
            raise _translated(error) from error
        # aiohttp has decoded the body, so these two no longer describe it.
        headers = [(k, v) for k, v in response.raw_headers if k.lower() not in (b"content-encoding", b"content-length")]
        body = _Body(response, silence)
        return httpx.Response(response.status, headers=headers, stream=body, extensions={_READ: body.read})

    async def aclose(self) -> None:
        await self._session.close()


def reader(response: httpx.Response) -> Callable[[], Awaitable[bytes]]:
    """Reads what has arrived, and nothing at the end. It goes around httpx's three generators, as each token would."""
    read: Callable[[], Awaitable[bytes]] | None = response.extensions.get(_READ)
    return read or partial(anext, response.aiter_bytes(), b"")


class _Body(httpx.AsyncByteStream):
    """It times the server's silence itself, since aiohttp would set a new timer for every token."""

    def __init__(self, response: aiohttp.ClientResponse, silence: float | None) -> None:
        self._response, self._content = response, response.content
        self._loop = asyncio.get_running_loop()
        self._asked: float | None = None  # when the read began that is waiting now
        self._watch = self._loop.call_later(silence, self._check, silence) if silence else None

    async def read(self) -> bytes:
        self._asked = self._loop.time()
        try:
            return await self._content.readany()
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise _translated(error) from error
        finally:
            self._asked = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while data := await self.read():
            yield data

    def _check(self, silence: float) -> None:
        left = silence if self._asked is None else self._asked + silence - self._loop.time()
        if left > 0.001:
            self._watch = self._loop.call_later(left, self._check, silence)
        else:
            self._content.set_exception(TimeoutError())

    async def aclose(self) -> None:
        if self._watch:
            self._watch.cancel()
        # A finished body has already given its connection back. Dropping any other is what stops the server's work.
        self._response.close()


def _translated(error: Exception) -> httpx.TransportError:
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return httpx.ConnectTimeout("the connection timed out")
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        return httpx.ConnectError("the connection was refused" if refused else str(error.os_error))
    if isinstance(error, TimeoutError):
        return httpx.ReadTimeout("the server fell silent")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return httpx.ConnectError(f"the proxy answered {error.status}")
    # aiohttp's own text can quote the request's headers, and so the key.
    if isinstance(error, aiohttp.ClientResponseError):
        return httpx.ReadError("the reply is not HTTP")
    return httpx.ReadError("the connection was dropped")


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
