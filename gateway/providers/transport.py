"""HTTP to the model servers, by aiohttp: httpx rescans its pool for each request, and parses HTTP in Python."""

import asyncio
import io
import ipaddress
import os
import ssl
import urllib.request
from collections.abc import Mapping
from functools import cache

import aiohttp
import httpx
from yarl import URL

from gateway.config import is_loopback

CONNECT_SECONDS = 4.0
_WRITTEN_AT_ONCE = 1 << 20  # bytes; aiohttp would copy a larger body whole, so it is given as a file


class Broken(Exception):
    """The connection failed. The message says how, and never quotes the request."""


class Unreachable(Broken):
    """No connection was made."""


class ConnectTimeout(Unreachable):
    pass


class Silent(Broken):
    """The server sent nothing for too long."""


class Transport:
    """Keeps no cookies and follows no redirect."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),  # `[limits] concurrency` is the one bound
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def request(
        self, url: URL, headers: Mapping[str, str], silence: float, body: bytes | bytearray | None = None
    ) -> aiohttp.ClientResponse:
        """A POST with a body, else a GET. Closing the response before its end is what stops the server's work."""
        try:
            async with asyncio.timeout(silence):  # `sock_read` doesn't count while a server won't take the body
                return await self._session.request(
                    "GET" if body is None else "POST",
                    url,
                    headers=headers,
                    data=io.BytesIO(body) if body and len(body) > _WRITTEN_AT_ONCE else body,
                    allow_redirects=False,
                    proxy=proxy_for(url.scheme, url.raw_host or ""),
                    ssl=_certificates() if url.scheme == "https" else True,
                    timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence),
                )
        except (aiohttp.ClientError, OSError) as error:
            raise _translated(error) from error

    async def close(self) -> None:
        await self._session.close()


async def read(response: aiohttp.ClientResponse) -> bytes:
    """What has arrived since the last read; empty at the end."""
    try:
        return await response.content.readany()
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        raise _translated(error) from error


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, or a little more than `limit` bytes of it."""
    body = bytearray()
    while len(body) <= limit and (data := await read(response)):
        body += data
    return bytes(body)


def _translated(error: Exception) -> Broken:
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return ConnectTimeout("the connection timed out")
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        return Unreachable("the connection was refused" if refused else str(error.os_error))
    if isinstance(error, TimeoutError):
        return Silent("the server fell silent")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return Unreachable(f"the proxy answered {error.status}")
    # aiohttp's own text can quote the request's headers, and so the key.
    if isinstance(error, aiohttp.ClientResponseError):
        return Broken("the reply is not HTTP")
    return Broken("the connection was dropped")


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
