"""The connection itself: TLS, and a server that falls silent."""

import asyncio
import ssl
from contextlib import closing

import pytest
import trustme
from httpx import URL

from gateway.providers import transport

HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
PIECE, END = b"1\r\nx\r\n", b"0\r\n\r\n"


def fetch(steps, silence=30, tls=None):
    """The body from a server that takes `steps`: bytes to send, or seconds to pause."""

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        try:
            for step in steps:
                writer.write(step) if isinstance(step, bytes) else await asyncio.sleep(step)
        finally:
            writer.close()

    async def run():
        server = await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls)
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
        sender = transport.Transport()
        try:
            return await (await sender.request(URL(url), {}, silence)).read_all(1000)
        finally:
            server.close()
            await sender.close()

    return asyncio.run(run())


@pytest.mark.parametrize("start", [[], [HEAD], [HEAD, PIECE]], ids=["no headers", "no body", "in mid-answer"])
def test_a_server_that_falls_silent_times_out(start):
    with pytest.raises(transport.Silent):
        fetch([*start, 60], silence=0.2)


def test_an_answer_may_take_longer_than_the_silence_allowed():
    assert fetch([HEAD, *[PIECE, 0.05] * 40, END], silence=1.5) == b"x" * 40


@pytest.mark.parametrize("trusted", [True, False])
def test_a_certificate_is_checked(tmp_path, monkeypatch, trusted):
    ours, other, tls = trustme.CA(), trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    ours.issue_cert("127.0.0.1").configure_cert(tls)
    (ours if trusted else other).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(transport, "_certificates", transport._certificates.__wrapped__)
    if trusted:
        assert fetch([HEAD, PIECE, END], tls=tls) == b"x"
    else:
        with pytest.raises(transport.Unreachable, match="certificate"):
            fetch([HEAD, PIECE, END], tls=tls)


@pytest.mark.parametrize("start", [[], [HEAD, PIECE]], ids=["no headers", "in mid-answer"])
def test_a_caller_that_is_cancelled_again_and_again_still_drops_the_connection(start):
    async def run():
        asked, dropped = asyncio.Event(), asyncio.Event()

        async def answer(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.writelines(start)
            asked.set()
            await reader.read()
            dropped.set()
            writer.close()

        async def ask():
            with closing(await sender.request(URL(f"http://127.0.0.1:{port}/"), {}, 30)) as response:
                await response.read_all(1000)

        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            port, sender = server.sockets[0].getsockname()[1], transport.Transport()
            asking = asyncio.create_task(ask())
            await asked.wait()
            await asyncio.sleep(0.05)
            while asking.cancel():
                await asyncio.sleep(0)
            await asyncio.wait_for(dropped.wait(), 20)
            await sender.close()

    asyncio.run(run())
