import asyncio
import json

import pytest

from checkpoint.model import ModelError, Rerouted
from gateway.config import trust
from tests.gateway.providers.servers import (
    HELLO,
    STOP,
    Answer,
    chunks_of,
    error,
    listing,
    llama_cpp,
    said,
    stream,
    until,
    whole,
)

pytestmark = pytest.mark.anyio


def remote(server):
    return {"base_url": server.url.replace("127.0.0.1", "cloud.test")}


async def ask(upstreams, model="m", chat=None):
    route = await upstreams.route(model)
    route.chat = chat
    await route.complete(HELLO)
    return route


async def test_names_aliases_and_listed_models_reach_their_providers(rig):
    one = await rig.server({"/v1/models": listing("org/a:q4", "both", context_length=1000)})
    two = await rig.server({"/v1/models": listing("b", "both", context_length=2000)})
    upstreams = await rig.configured(
        providers={"two": remote(two), "one": {"base_url": one.url}},
        models={"mine": {"provider": "two", "id": "b", "aliases": ["short"], "window": 1500}},
    )
    windows = {"mine": 1500, "short": 1500, "org/a:q4": 1000, "both": 1000, "b": 1500, "both@two": 2000}
    assert {model["id"]: model["context_length"] for model in await upstreams.models()} == windows
    assert {name: (await ask(upstreams, name)).window for name in windows} == windows
    assert [[seen.body["model"] for seen in s.posts] for s in (one, two)] == [
        ["org/a:q4", "both"],
        ["b", "b", "b", "both"],
    ]
    with pytest.raises(ModelError, match="Did you mean `short`") as caught:
        await upstreams.route("shrot")
    assert caught.value.status == 404


async def test_the_list_stays_current_and_waits_for_no_provider_that_hangs(rig, monkeypatch):
    monkeypatch.setattr("gateway.providers.host.PATIENCE", 0.2)
    monkeypatch.setattr("gateway.providers.host.PROBE_SECONDS", 3600)
    good, hung, down = await rig.server(), await rig.server({"*": Answer([asyncio.Event()])}), await rig.server()
    await down.stop()
    upstreams = await rig.configured(providers={str(s.port): {"base_url": s.url} for s in (hung, down, good)})

    async def lists(*names):
        return tuple(model["id"] for model in await upstreams.models()) == names

    await until(lambda: lists("m"))
    good.pages = {"/v1/models": listing("new")}
    await until(lambda: lists("new"))


async def test_upstream_replaces_every_provider(rig):
    configured, given = await rig.server(), await rig.server()
    rig.write(providers={"p": {"base_url": configured.url}}, models={"m": {"id": "other", "window": 4096}})
    upstreams = await rig.at(given, None)
    assert (await ask(upstreams)).window == 4096
    await upstreams.models()
    assert (given.posts[0].body["model"], configured.gets, configured.posts) == ("m", [], [])


async def chain(rig, first, second, third, **options):
    return await rig.configured(
        providers={"a": {"base_url": first.url}, "b": {"base_url": second.url}, "c": remote(third)},
        models={
            "m": {"provider": "a", "fallbacks": ["small"], **options},
            "small": {"provider": "b", "window": 4096, "fallbacks": ["far", "m"]},
            "far": {"provider": "c", "window": 2048},
        },
    )


async def test_a_fallback_is_announced_and_metered_before_anything_is_sent_to_it(rig):
    first, second, third = [await rig.server(llama_cpp(32768)) for _ in range(3)]
    first.answer = second.answer = lambda _: error(503)
    route = await (await chain(rig, first, second, third, allow_remote=True)).route("m")
    with pytest.raises(Rerouted, match="m failed with status 503; small answers"):
        await chunks_of(route)
    assert (route.name, route.window, second.posts) == ("small", 4096, [])
    with pytest.raises(Rerouted, match=r"far answers.*not on this machine"):
        await route.complete(HELLO)
    await route.complete(HELLO)
    assert (route.window, third.posts[0].body["model"]) == (2048, "far")


async def test_a_local_chat_goes_remote_only_by_permission(rig):
    first, second, third = [await rig.server(llama_cpp(32768)) for _ in range(3)]
    await first.stop()
    second.answer = lambda _: error(500, "Broken.")
    route = await (await chain(rig, first, second, third)).route("m")
    with pytest.raises(Rerouted, match="can't be reached"):
        await route.complete(HELLO)
    with pytest.raises(ModelError, match="Broken"):
        await route.complete(HELLO)
    assert third.posts == third.gets == []


@pytest.mark.parametrize(("status", "background"), [(400, False), (403, False), (500, True)])
async def test_a_bad_request_and_background_work_take_no_fallback(rig, status, background):
    first, second, third = [await rig.server(llama_cpp(32768)) for _ in range(3)]
    first.answer = lambda _: error(status)
    route = await (await chain(rig, first, second, third)).route("m", background=background)
    with pytest.raises(ModelError):
        await route.complete(HELLO)
    assert (route.name, second.posts) == ("m", [])


async def test_a_chat_keeps_its_host_and_moves_only_when_it_fails(rig):
    servers = [await rig.server(llama_cpp(window)) for window in (8192, 4096)]
    upstreams = await rig.configured(providers={"p": {"base_url": [server.url for server in servers]}})

    async def host_of(chat):
        before = len(servers[1].posts)
        assert (await ask(upstreams, chat=chat)).window in (4096, 8192)
        return len(servers[1].posts) - before

    chats = [f"chat {n}" for n in range(24)]
    hosts = [await host_of(chat) for chat in chats]
    assert set(hosts) == {0, 1}
    assert [await host_of(chat) for chat in chats] == hosts
    assert (await upstreams.route("m")).window == 4096
    await servers[0].stop()
    assert {await host_of(chat) for chat in chats} == {1}
    await servers[0].start()
    await until(lambda: all(host["up"] for host in upstreams.report()["providers"][0]["hosts"]))
    assert {await host_of(chat) for chat in chats} == {1}
    assert {await host_of(f"new {chat}") for chat in chats} == {0, 1}


async def test_an_untrusted_provider_is_not_contacted_until_it_is_trusted(rig):
    server = await rig.server()
    upstreams = await rig.configured(
        found_in_project=True, providers={"p": remote(server)}, models={"m": {"window": 999}}
    )
    await upstreams.models()
    for name in ("m", "other"):
        with pytest.raises(ModelError, match="baton trust"):
            await ask(upstreams, name)
    assert (await upstreams.relay("/v1/embeddings", b'{"model": "m"}', {})).status_code == 403
    assert server.gets == server.posts == []
    trust.grant(rig.file, upstreams.source.as_written())
    await ask(upstreams)
    assert len(server.posts) == 1


async def respond(response, leaves=None):
    sent = []

    async def receive():
        await (leaves or asyncio.Event()).wait()
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message.get("body", b""))

    await response({"type": "http"}, receive, send)
    return b"".join(sent)


@pytest.mark.parametrize("path", ["/v1/embeddings", "/v1/completions", "/v1/chat/completions"])
async def test_a_request_passes_through_byte_for_byte(rig, path):
    server = await rig.server()
    reply, body = b'{"data":  [0.10], "usage": {"prompt_tokens": 7}}', b'{"model":  "e", "input": "\\u00e4"}'
    server.queue = [Answer([reply], 200, {"content-type": "application/json"}), error(418, "Tea.")]
    upstreams = await rig.at(server, None)
    assert await respond(await upstreams.relay(f"/p/shop{path}", body, {})) == reply
    assert (server.posts[0].path, server.posts[0].raw) == (path, body)
    assert b'type="prompt"} 7.0' in upstreams.metrics.render()[0]
    refused = await upstreams.relay(path, body, {})
    assert (refused.status_code, json.loads(refused.body)) == (418, {"error": {"message": "Tea."}})


async def test_a_client_that_leaves_a_pass_through_stops_the_server(rig):
    server, leaves = await rig.server(), asyncio.Event()
    server.queue = [stream(said("a"), asyncio.Event())]
    response = await (await rig.at(server)).relay("/v1/completions", b'{"model": "m"}', {})
    leaves.set()
    await respond(response, leaves)
    await until(server.posts[0].left.is_set)


async def settles(waiting):
    """Whether a wait is over once everything else has had its turn."""
    task = asyncio.ensure_future(waiting)
    done, _ = await asyncio.wait([task], timeout=0.1)
    task.cancel()
    return bool(done)


async def test_background_work_waits_for_its_own_host_and_gives_way(rig):
    mine, other, go_on = await rig.server(), await rig.server(), asyncio.Event()
    upstreams = await rig.configured(
        providers={"a": {"base_url": mine.url}, "b": {"base_url": other.url}},
        models={"m": {"provider": "a", "window": 999}, "n": {"provider": "b", "window": 999}},
    )
    work = await upstreams.route("m", background=True)
    mine.queue = [stream(said("a"), go_on, STOP), whole({})]
    passing = asyncio.create_task(respond(await upstreams.relay("/v1/completions", b'{"model": "m"}', {})))
    assert not await settles(work.wait_idle(0))
    await work.wait_wanted()
    go_on.set()
    await passing
    mine.queue.clear()
    assert not await settles(work.wait_idle(3600))
    assert await work.wait_idle(0)
    await work.complete(HELLO, "curate")
    await upstreams.route("m", background=True)
    await ask(upstreams, "n")
    assert not await settles(work.wait_wanted())
    await upstreams.route("m")
    await asyncio.wait_for(work.wait_wanted(), 20)
