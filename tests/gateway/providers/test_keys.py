import asyncio
import time
from collections import Counter
from email.utils import formatdate

import pytest

from checkpoint.model import ModelError
from gateway.providers.faults import retry_after
from tests.gateway.providers.servers import (
    HELLO,
    STOP,
    chunks_of,
    completion,
    error,
    event,
    fine,
    listing,
    said,
    stream,
    text_in,
    until,
    whole,
)

pytestmark = pytest.mark.anyio
A, B, C = (f"sk-test/{letter * 20}" for letter in "abc")


async def pool(rig, server, *keys):
    return await rig.configured(providers={"p": {"base_url": server.url, "keys": keys}}, models={"m": {"window": 8192}})


async def ask(upstreams, chat=None, headers=None):
    route = await upstreams.route("m", headers)
    route.chat = chat
    return await route.complete(HELLO)


def states(upstreams):
    return [key["state"] for key in upstreams.report()["providers"][0]["keys"]]


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        (error(401), "dead"),
        (error(402), "parked"),
        (error(429, code="insufficient_quota"), "parked"),
        (error(429, headers={"retry-after": "600"}), "cooling"),
    ],
)
async def test_a_refused_key_rests_even_after_a_crash_and_the_next_one_answers(rig, baton_home, answer, state):
    server = await rig.server()
    server.queue = [answer]
    await ask(await pool(rig, server, A, B))
    restarted = await pool(rig, server, A, B)  # the first was never closed
    await ask(restarted)
    assert (states(restarted), [seen.key for seen in server.posts]) == ([state, "ready"], [A, B, B])
    assert A.encode() not in (baton_home / "keys.db").read_bytes()


async def test_a_403_keeps_the_key_and_passes_on(rig):
    server = await rig.server()
    server.queue = [error(403, "Not this model.")]
    upstreams = await pool(rig, server, A, B)
    with pytest.raises(ModelError, match="Not this model"):
        await ask(upstreams)
    assert (states(upstreams), len(server.posts)) == (["ready", "ready"], 1)


async def test_with_all_keys_cooling_the_client_is_told_the_shortest_wait(rig):
    server = await rig.server()
    server.queue = [error(429, headers={"retry-after": seconds}) for seconds in ("300", "900")]
    upstreams = await pool(rig, server, A, B)
    for _ in range(2):
        with pytest.raises(ModelError) as caught:
            await ask(upstreams)
        assert caught.value.status == 429
        assert 240 < int(caught.value.headers["retry-after"]) <= 300
    assert len(server.posts) == 2


def test_each_form_of_retry_after_is_read():
    assert retry_after({"retry-after": "1.5"}) == retry_after({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    assert 500 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [retry_after({"retry-after": value}) for value in ("soon", "nan", "-4")] == [None, None, 0]


async def test_the_last_key_gets_another_chance_but_not_on_every_request(rig, monkeypatch):
    server = await rig.server()
    server.queue = [error(402, "Pay.")]
    upstreams = await pool(rig, server, A)
    for message in ("Pay.", "baton keys reset"):
        with pytest.raises(ModelError, match=message):
            await ask(upstreams)
    monkeypatch.setattr("gateway.providers.keys.LAST_RESORT_SECONDS", -1)
    await ask(upstreams)
    assert (states(upstreams), len(server.posts)) == (["ready"], 2)


async def test_chats_spread_over_the_keys_and_each_stays_with_the_one_that_works(rig):
    server = await rig.server()
    upstreams = await pool(rig, server, A, B)
    for chat in "xyyx":
        await ask(upstreams, chat)
    server.queue = [error(429, headers={"retry-after": "0"})]
    for chat in "xx":
        await ask(upstreams, chat)
    assert [seen.key for seen in server.posts] == [A, B, B, A, A, B, B]


@pytest.mark.parametrize("at_once", [1, 20])
async def test_1000_requests_succeed_with_one_key_dead_and_one_rate_limited(rig, at_once):
    answers = {A: error(401), B: error(429, headers={"retry-after-ms": "100"})}
    server = await rig.server()
    server.answer = lambda seen: answers.get(seen.key) or fine(seen)
    upstreams = await pool(rig, server, A, B, C)

    async def client(number):
        return [await ask(upstreams, f"{number}-{n}") for n in range(1000 // at_once)]

    replies = [reply for own in await asyncio.gather(*map(client, range(at_once))) for reply in own]
    tries = Counter(seen.key for seen in server.posts)
    assert replies == [completion()] * 1000
    assert 1 <= tries[A] <= at_once
    assert tries[B] >= 1
    assert tries[C] == 1000


async def test_a_key_that_may_not_list_models_still_answers(rig):
    server = await rig.server({"*": lambda seen: error(401) if seen.key == A else listing("m")})
    upstreams = await pool(rig, server, A, B)
    server.answer = lambda seen: error(401) if seen.key == B else fine(seen)
    await ask(upstreams)
    assert [seen.key for seen in server.posts] == [B, A]


async def test_a_changed_key_file_applies_without_dropping_a_stream(rig):
    server, go_on = await rig.server(), asyncio.Event()
    keys = rig.file.with_name("keys.txt")
    keys.write_text(A)
    upstreams = await pool(rig, server, "file:keys.txt")
    server.queue = [stream(said("One "), go_on, said("two"), STOP)]
    running = asyncio.create_task(chunks_of(await upstreams.route("m")))
    await until(lambda: server.posts)
    keys.write_text(f"{B}\n")
    await ask(upstreams)
    go_on.set()
    assert (text_in(await running), [seen.key for seen in server.posts]) == ("One two", [A, B])


async def test_a_broken_state_file_costs_no_request(rig, baton_home, caplog):
    (baton_home / "keys.db").write_bytes(b"not a database" * 100)
    server = await rig.server()
    server.queue = [error(401)]
    assert await ask(await pool(rig, server, A, B)) == completion()
    assert caplog.text.count("won't survive a restart") == 1


async def test_a_clients_key_never_goes_upstream(rig):
    server = await rig.server()
    secret = "client-secret-1"
    headers = {"authorization": f"Bearer {secret}", "X-Api-Key": secret, "cookie": secret, "x-copy": secret}
    await ask(await rig.at(server), headers=headers | {"x-title": "Mine", "x-baton-purpose": "soft"})
    assert secret not in repr(server.posts + server.gets)
    assert (server.posts[0].headers["x-title"], server.posts[0].headers.get("x-baton-purpose")) == ("Mine", None)


async def test_a_providers_key_never_comes_back(rig, caplog):
    server, elsewhere = await rig.server(), await rig.server()
    upstreams = await pool(rig, server, A)
    server.queue = [whole(completion(A), headers={"x-request-id": A}), stream(said(A)[:60], said(A)[60:], STOP)]
    route = await upstreams.route("m")
    shown = [await route.complete(HELLO), route.reply_headers, await chunks_of(route)]
    for answer in (
        error(400, f"Bad {A}", {"x-request-id": A}),
        stream(event({"error": {"message": A, "code": 400}})),
        error(307, headers={"location": f"{elsewhere.url}/{A}?key={A}"}),
        error(401, A),
    ):
        server.queue = [answer]
        with pytest.raises(ModelError) as caught:
            await chunks_of(route)
        shown.append((caught.value.body, caught.value.headers))
    assert all("[provider key]" in repr(each) for each in shown)
    assert A not in repr(
        [shown, caplog.text, upstreams.report(), upstreams.metrics.render(), upstreams.source.current()]
    )
    assert elsewhere.posts == elsewhere.gets == []
