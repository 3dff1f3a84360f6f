"""A server whose parallel requests share one cache, which can be full for a request that fits its window."""

import asyncio

import pytest

from checkpoint.model import ModelError, Overflow
from tests.gateway.providers.servers import (
    DONE,
    HELLO,
    LONG,
    ROLE,
    STOP,
    chunks_of,
    error,
    event,
    lm_studio,
    said,
    stream,
    text_in,
    until,
    whole,
)

pytestmark = pytest.mark.anyio
FULL = "Context size has been exceeded."
IN_A_STREAM = b"event: error\n" + event({"error": {"message": FULL}})
FORMS = {"400": whole({"error": FULL}, 400), "500": error(500, FULL), "an event": stream(ROLE, IN_A_STREAM)}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("gateway.providers.route.CROWDED_PAUSES", (0, 0, 0))


@pytest.mark.parametrize("form", FORMS)
async def test_the_request_is_sent_again_and_no_window_changes(rig, form):
    server, route = await rig.route(lm_studio(32768), window=None)
    server.queue = [FORMS[form]] * 3
    assert text_in(await chunks_of(route, LONG)) == "Hi"
    assert (route.window, len({post.raw for post in server.posts})) == (32768, 1)


async def test_a_cache_that_stays_full_gives_a_clear_error(rig):
    server, route = await rig.route(lm_studio(32768), window=None)
    server.answer = lambda _: FORMS["400"]
    with pytest.raises(ModelError, match="parallel requests") as caught:
        await route.complete(LONG)
    assert not isinstance(caught.value, Overflow)
    assert (caught.value.status, caught.value.headers["retry-after"]) == (503, "5")
    assert (route.window, len(server.posts)) == (32768, 4)


async def test_requests_that_failed_together_try_again_one_at_a_time(rig):
    server = await rig.server(lm_studio(32768))
    upstreams, together, ended = await rig.at(server, None), asyncio.Event(), asyncio.Event()
    server.queue = [stream(together, IN_A_STREAM)] * 2 + [stream(said("Hi"), ended, STOP, DONE)]
    asking = [asyncio.create_task(chunks_of(await upstreams.route("m"))) for _ in range(2)]
    await until(lambda: len(server.posts) == 2)
    together.set()
    await until(lambda: len(server.posts) > 2)
    await asyncio.sleep(0.2)
    assert len(server.posts) == 3
    ended.set()
    assert [text_in(await each) for each in asking] == ["Hi", "Hi"]


async def test_the_wait_for_another_call_is_bounded(rig, monkeypatch):
    monkeypatch.setattr("gateway.providers.route.CROWDED_SECONDS", 0.1)
    server = await rig.server(lm_studio(32768))
    upstreams = await rig.at(server, None)
    server.queue = [stream(said("On and on"), asyncio.Event()), FORMS["500"]]
    endless = (await upstreams.route("m")).stream(HELLO)
    await anext(endless)
    assert text_in(await chunks_of(await upstreams.route("m"))) == "Hi"
    await endless.aclose()


async def test_in_mid_answer_it_is_an_error_unless_the_request_itself_fills_the_window(rig):
    server, route = await rig.route(lm_studio(4096), window=None)
    server.answer = lambda _: stream(said("So far"), IN_A_STREAM)
    with pytest.raises(ModelError, match="parallel requests"):
        await chunks_of(route, HELLO)
    assert (await chunks_of(route, LONG))[-1]["choices"][0]["finish_reason"] == "length"
    assert (route.window, len(server.posts)) == (4096, 2)
