"""What is reported of hosts and keys is what was last seen of them."""

import asyncio
from datetime import UTC, datetime

import pytest

from checkpoint.model import ModelError
from tests.gateway.providers.servers import DROP, HELLO, Answer, error, listing

pytestmark = pytest.mark.anyio
GOOD, BAD = (f"sk-test-{letter * 20}" for letter in "gb")
FINE = {"/v1/models": listing("m")}


def wanting(key):
    return {"/v1/models": lambda seen: listing("m") if seen.key == key else error(401)}


async def behind(rig, server, *keys, url=None, **more):
    provider = {"base_url": url or server.url, "keys": keys, **more}
    return await rig.configured(providers={"p": provider}, models={"m": {"window": 8192}})


async def chat(upstreams):
    return await (await upstreams.route("m")).complete(HELLO)


def host_of(upstreams):
    return upstreams.report()["providers"][0]["hosts"][0]


def states(upstreams):
    """Of the host, the model and each key."""
    report = upstreams.report()
    keys = report["providers"][0]["keys"]
    return [host_of(upstreams)["state"], report["models"][0]["state"], *(key["state"] for key in keys)]


@pytest.mark.parametrize(
    ("answer", "state", "said"),
    [
        (lambda _: error(503), "failing", "503"),
        (lambda _: Answer([DROP]), "failing", "dropped"),
        (lambda _: Answer([asyncio.Event()]), "hanging", "no model list within"),
        (lambda _: error(401), "locked", "without a key"),
    ],
)
async def test_a_server_that_stops_working_is_not_up_until_it_works_again(rig, monkeypatch, answer, state, said):
    server = await rig.server()
    upstreams = await behind(rig, server)
    await upstreams.survey(20)
    server.pages, before = {"*": answer}, datetime.now(UTC).replace(microsecond=0)
    with monkeypatch.context() as patch:
        patch.setattr("gateway.providers.host.PROBE_SECONDS", 1.0)
        await upstreams.survey(20)
    host = host_of(upstreams)
    assert (states(upstreams), host["up"], said in host["advice"]) == ([state, state], False, True)
    assert datetime.fromisoformat(host["last_listing"]["when"]) >= before
    assert f'baton_host_up{{host="{server.url}",provider="p"}} 0.0'.encode() in upstreams.metrics.render()[0]
    server.pages = FINE
    await upstreams.survey(20)
    assert (states(upstreams), host_of(upstreams)["advice"]) == (["up", "listed"], None)


@pytest.mark.parametrize(
    ("answer", "state"), [(lambda _: error(503), "failing"), (lambda _: Answer([asyncio.Event()]), "hanging")]
)
async def test_a_good_model_list_does_not_hide_that_chats_fail(rig, answer, state):
    server = await rig.server()
    upstreams, working = await behind(rig, server, timeout=1), server.answer
    server.answer = answer
    with pytest.raises(ModelError):
        await chat(upstreams)
    await upstreams.survey(20)
    assert states(upstreams) == [state, state]
    server.answer = working
    await chat(upstreams)
    assert states(upstreams) == ["up", "listed"]


async def test_each_key_is_tried_on_a_list_that_wants_one_and_the_verdict_is_shared(rig):
    server = await rig.server(wanting(GOOD))
    upstreams = await behind(rig, server, GOOD, BAD)
    await upstreams.survey(20)
    assert states(upstreams) == ["up", "listed", "ready", "refused"]
    assert states(await behind(rig, server, GOOD, BAD))[2:] == ["ready", "refused"]
    server.pages = wanting(BAD)
    await upstreams.survey(20)
    assert states(upstreams) == ["up", "listed", "refused", "ready"]


async def test_a_key_that_is_refused_only_the_list_is_ready_once_it_has_answered(rig):
    upstreams = await behind(rig, await rig.server(wanting(GOOD)), BAD)
    await upstreams.survey(20)
    assert states(upstreams) == ["locked", "locked", "refused"]
    await chat(upstreams)
    await upstreams.models()
    assert states(upstreams)[2] == "ready"


async def test_asking_always_asks_and_a_public_list_revives_no_dead_key(rig):
    server = await rig.server()
    upstreams = await behind(rig, server, BAD, url=server.url.replace("127.0.0.1", "cloud.test"), kind="compatible")
    server.queue = [error(401)]
    with pytest.raises(ModelError):
        await chat(upstreams)
    server.gets.clear()
    await asyncio.gather(upstreams.survey(20), upstreams.survey(20))
    assert [seen.path for seen in server.gets] == ["/v1/models"] * 2
    assert states(upstreams)[2] == "dead"
    assert states(upstreams)[1] != "listed"
