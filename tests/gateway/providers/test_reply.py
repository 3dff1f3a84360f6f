import asyncio
import gzip
import json

import pytest

from checkpoint.model import ModelError
from gateway.providers import Upstreams
from gateway.providers.transport import proxy_for
from tests.gateway.providers.servers import (
    DONE,
    DROP,
    HELLO,
    ROLE,
    STOP,
    USAGE,
    Answer,
    chunk,
    chunks_of,
    completion,
    error,
    event,
    said,
    stream,
    text_in,
    until,
    whole,
)

pytestmark = pytest.mark.anyio
TEXT = "Grüße\u2028😀"
WIRE = ROLE + said(TEXT) + STOP + DONE
STREAMS = {
    "byte by byte": stream(*(bytes([byte]) for byte in WIRE)),
    "CRLF": stream(WIRE.replace(b"\n", b"\r\n")),
    "comments": stream(b": PROCESSING\n\n", WIRE),
    "no space": stream(WIRE.replace(b"data: ", b"data:")),
    "no blank lines": stream(WIRE.replace(b"\n\n", b"\n")),
    "gzip": stream(gzip.compress(WIRE), **{"content-encoding": "gzip"}),
    "no DONE": stream(said(TEXT), STOP.rstrip()),
    "no finish reason": stream(said(TEXT), DONE),
    "dropped after the last chunk": stream(said(TEXT), STOP, DROP),
    "open after DONE": stream(WIRE, asyncio.Event()),
    "null choices": stream(said(TEXT), STOP, event({"choices": None, "usage": USAGE}), DONE),
    "a named keep-alive": stream(b'event: ping\ndata: {"type": "ping"}\n\n', WIRE),
    "not a stream at all": whole(completion(TEXT)),
}


@pytest.mark.parametrize("fault", STREAMS)
async def test_the_text_arrives_and_finishes_once(rig, fault):
    server, route = await rig.route()
    server.queue = [STREAMS[fault]]
    chunks = await chunks_of(route)
    assert text_in(chunks) == TEXT
    assert [c["finish_reason"] for each in chunks for c in each["choices"] if c["finish_reason"]] == ["stop"]
    assert len(server.posts) == 1


async def test_unknown_fields_pass_both_ways_and_usage_is_asked_for(rig):
    server, route = await rig.route(model="org/model:q4")
    sent = [chunk({"reasoning_content": "Hm", "new": [1]}, "stop", timings={"n": 1}), {"choices": [], "usage": USAGE}]
    server.queue = [stream(*map(event, sent), DONE)]
    body = {**HELLO, "n": 1, "top_k": 4, "stream_options": {"other": 1}}
    assert await chunks_of(route, body) == sent
    options = {"other": 1, "include_usage": True}
    assert server.posts[0].body == {**body, "model": "org/model:q4", "stream": True, "stream_options": options}


async def test_halves_of_characters_break_neither_request_nor_reply(rig):
    server, route = await rig.route()
    halves = [b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n' % half for half in (b"a\\ud83d", b"\\ude00\xf0")]
    server.queue = [stream(*halves, STOP)]
    chunks = await chunks_of(route, {"messages": [{"role": "user", "content": "\ud83d <|endoftext|>"}]})
    assert text_in(chunks) == "a😀\ufffd"
    assert server.posts[0].body["messages"][0]["content"] == "\ufffd <|endoftext|>"


async def test_a_long_line_passes_and_one_past_the_limit_names_the_setting(rig):
    server = await rig.server()
    upstreams = await rig.configured(
        providers={"p": {"base_url": server.url}}, models={"m": {"window": 8192}}, limits={"stream_line_bytes": "2m"}
    )
    server.queue = [stream(said("x" * 2_000_000), STOP), stream(b"data: " + b"x" * 3_000_000, asyncio.Event())]
    assert len(text_in(await chunks_of(await upstreams.route("m")))) == 2_000_000
    with pytest.raises(ModelError, match="stream_line_bytes"):
        await chunks_of(await upstreams.route("m"))


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (event({"error": {"message": "Overloaded", "code": 503}}), "Overloaded"),
        (DROP, "connection was dropped"),
        (b"", "ended in mid-answer"),
        (b'data: {"choices": [\n\n' + STOP, "not JSON"),
    ],
    ids=["error", "dropped", "ended", "garbled"],
)
async def test_a_failure_in_mid_stream_comes_after_the_text_and_is_not_retried(rig, ending, message):
    server, route = await rig.route()
    server.queue = [stream(said("So far"), DROP) if ending is DROP else stream(said("So far") + ending)]
    chunks = []
    with pytest.raises(ModelError, match=message):
        async for batch in route.stream(HELLO):
            chunks += batch
    assert (text_in(chunks), len(server.posts)) == ("So far", 1)


async def test_a_failure_before_any_output_is_retried_unseen(rig):
    server, route = await rig.route()
    server.queue = [Answer([DROP]), stream(ROLE, DROP)]
    chunks = await chunks_of(route)
    assert text_in(chunks) == "Hi"
    assert sum("role" in c["delta"] for each in chunks for c in each["choices"]) == 1


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (403, 1), (404, 1), (429, 1), (500, 3)])
async def test_an_error_passes_unchanged(rig, status, tries):
    server, route = await rig.route()
    body = {"error": {"message": "No.", "new": [1]}, "more": True}
    headers = {"retry-after": "7" if status < 500 else "0"}
    server.answer = lambda _: whole(body, status, {**headers, "set-cookie": "a=b"})
    with pytest.raises(ModelError) as caught:
        await route.complete(HELLO)
    assert (caught.value.status, caught.value.body, caught.value.headers) == (status, body, headers)
    assert len(server.posts) == tries


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("data", "kind"), [(b"<p>", "text/html"), (b"OK", "text/plain"), (b'{"up": 1}', "text/json")])
async def test_another_program_in_place_of_the_api_is_explained(rig, streamed, data, kind):
    server, route = await rig.route()
    server.answer = lambda _: Answer([data], 200, {"content-type": kind})
    with pytest.raises(ModelError, match=r"other than a chat completion.*--upstream"):
        await (chunks_of(route) if streamed else route.complete(HELLO))


async def test_closing_a_stream_or_cancelling_a_call_stops_the_server(rig):
    server, route = await rig.route()
    server.queue = [stream(said("a"), asyncio.Event()), Answer([asyncio.Event()])]
    chunks = route.stream(HELLO)
    await anext(chunks)
    await chunks.aclose()
    waiting = asyncio.create_task(route.complete(HELLO))
    await until(lambda: len(server.posts) == 2)
    waiting.cancel()
    await until(lambda: all(seen.left.is_set() for seen in server.posts))
    assert await route.wait_idle(0)


async def test_a_silent_server_times_out_once(rig):
    server = await rig.server()
    server.answer = lambda _: Answer([asyncio.Event()])
    providers = {"p": {"base_url": server.url, "timeout": 0.3}}
    upstreams = await rig.configured(providers=providers, models={"m": {"window": 8192}})
    with pytest.raises(ModelError, match="`timeout`") as caught:
        await (await upstreams.route("m")).complete(HELLO)
    assert (caught.value.status, len(server.posts)) == (504, 1)


async def test_200_streams_run_at_once_and_none_is_mixed_up(rig):
    server, everyone = await rig.server(), asyncio.Event()

    def answer(seen):
        if len(server.posts) == 200:
            everyone.set()
        return stream(said(seen.body["user"]), everyone, *[said(seen.body["user"])] * 4, STOP, DONE)

    server.answer = answer
    upstreams = await rig.at(server)

    async def ask(n):
        return text_in(await chunks_of(await upstreams.route("m"), {**HELLO, "user": f"<{n}>"}))

    assert await asyncio.gather(*map(ask, range(200))) == [f"<{n}>" * 5 for n in range(200)]


async def test_the_environments_proxy_gets_no_local_traffic(rig, monkeypatch):
    proxy, server = await rig.server(), await rig.server()
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    proxy_for.cache_clear()
    async with Upstreams((await rig.at(server)).source) as upstreams:
        await (await upstreams.route("m")).complete(HELLO)
    assert (len(server.posts), proxy.posts, proxy.gets) == (1, [], [])
    assert proxy_for("http", "cloud.test") == proxy.url.removesuffix("/v1")
    proxy_for.cache_clear()


async def test_a_server_that_refuses_stream_options_is_asked_without_them(rig):
    server, route = await rig.route()
    server.queue = [whole({"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs"}]}, 422)]
    assert text_in(await chunks_of(route)) == text_in(await chunks_of(route)) == "Hi"
    assert ["stream_options" in seen.body for seen in server.posts] == [True, False, False]


async def test_a_users_own_fields_are_never_dropped_to_please_a_server(rig):
    server, route = await rig.route()
    body = {**HELLO, "temperature": 0, "response_format": {"type": "json_schema", "json_schema": {"name": "x"}}}
    server.queue = [error(400, "temperature is not supported")] * 2
    with pytest.raises(ModelError, match="temperature"):
        await route.complete(body)
    await route.complete(body, "soft")
    assert ["temperature" in seen.body for seen in server.posts] == [True, True, False]
    assert json.loads(server.posts[-1].raw)["response_format"] == body["response_format"]
