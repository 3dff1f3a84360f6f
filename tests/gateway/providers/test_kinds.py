import asyncio

import pytest

from checkpoint.model import ModelError, Rerouted
from tests.gateway.providers.servers import (
    HELLO,
    LONG,
    Answer,
    error,
    fine,
    listing,
    llama_cpp,
    lm_studio,
    ollama,
    until,
)

pytestmark = pytest.mark.anyio
OLDER = {"data": [{"id": "m", "state": "loaded", "max_context_length": 131072, "loaded_context_length": 4096}]}
SERVERS = [
    ("lmstudio", lm_studio(4096)),
    ("lmstudio", {"/v1/models": listing("m"), "/api/v0/models": OLDER, "*": {"error": "Unexpected endpoint"}}),
    ("llamacpp", llama_cpp(4096)),
    (
        "llamacpp",
        {
            "/v1/models": listing("m", status={"value": "loaded"}),
            "/props": {"role": "router"},
            "/props?model=m&autoload=false": llama_cpp(4096)["/props"],
        },
    ),
    ("ollama", ollama(4096)),
    ("vllm", {"/v1/models": listing("m", max_model_len=4096)}),
    ("compatible", {"/v1/models": listing("m", context_length=4096)}),
]


@pytest.mark.parametrize(("kind", "pages"), SERVERS)
async def test_the_kind_and_the_loaded_window_are_discovered_by_gets_alone(rig, kind, pages):
    server = await rig.server(pages)
    upstreams = await rig.at(server, None)
    assert (await upstreams.route("m")).window == 4096
    assert (upstreams.report()["providers"][0]["kind"], server.posts) == (kind, [])


async def test_a_variant_has_the_window_of_its_loaded_model(rig):
    pages = lm_studio(4096)
    pages["/api/v1/models"]["models"][0]["variants"] = ["m@q4_k_m"]
    upstreams = await rig.at(await rig.server(pages), None)
    assert (await upstreams.route("m@q4_k_m")).window == 4096


@pytest.mark.parametrize(("configured", "used"), [(2048, 2048), (32768, 4096)])
async def test_the_smaller_window_counts_and_the_difference_is_said_once(rig, caplog, configured, used):
    upstreams = await rig.at(await rig.server(lm_studio(4096)), configured)
    assert [(await upstreams.route("m")).window for _ in range(2)] == [used, used]
    assert caplog.text.count(f"{configured} tokens and loaded with 4096") == 1


async def test_a_reload_is_seen_by_the_first_request_after_a_pause(rig, monkeypatch):
    server = await rig.server(lm_studio(16384))
    upstreams = await rig.at(server, None)
    await upstreams.route("m")
    server.pages, probes = lm_studio(4096), len(server.gets)
    monkeypatch.setattr("gateway.providers.host.RELOAD_SECONDS", 0)
    assert (await upstreams.route("m")).window == 4096
    assert len(server.gets) == probes + 2


@pytest.mark.parametrize("pages", [lm_studio, ollama])
async def test_a_model_that_loads_on_demand_is_metered_again_once_it_is_loaded(rig, pages):
    server, route = await rig.route(pages(None), window=None)
    assert route.window >= 32768
    assert not await route.wait_idle(0)
    server.answer = lambda seen: server.pages.update(pages(2048)) or fine(seen)
    with pytest.raises(Rerouted, match="2,048"):
        await route.complete(LONG)
    assert route.window == 2048
    assert await route.wait_idle(0)


@pytest.mark.parametrize("pages", [{}, {"*": [1, None]}, {"*": {"data": [{"id": 1}, 2], "models": 3}}])
async def test_a_server_that_tells_nothing_works_with_a_window(rig, pages):
    _, route = await rig.route(pages, model="anything/at:all")
    assert (await route.complete(HELLO))["choices"][0]["message"]["content"] == "Hi"


async def test_probes_that_hang_hold_up_no_request(rig, monkeypatch):
    monkeypatch.setattr("gateway.providers.host.PATIENCE", 0.05)
    monkeypatch.setattr("gateway.providers.host.PROBE_SECONDS", 3600)
    _, route = await rig.route({"*": Answer([asyncio.Event()])})
    assert await asyncio.wait_for(route.complete(HELLO), 20)


async def test_an_unknown_window_an_unknown_model_and_a_server_that_is_down_name_the_fix(rig):
    server = await rig.server({"/v1/models": listing("qwen3-8b")})
    upstreams = await rig.at(server, None)
    with pytest.raises(ModelError, match=r"doesn't tell the context window.*--window"):
        await upstreams.route("qwen3-8b")
    with pytest.raises(ModelError, match="Did you mean `qwen3-8b`"):
        await upstreams.route("qwen-8b")
    await server.stop()
    with pytest.raises(ModelError, match=f"{server.url} can't be reached: .*refused. Start .*--upstream"):
        await (await rig.at(server, None)).route("m")
    route = await (await rig.at(server)).route("m")
    with pytest.raises(ModelError, match="can't be reached"):
        await route.complete(HELLO)
    await server.start()
    assert await route.complete(HELLO)


async def test_a_server_that_wants_a_key_says_where_to_put_it(rig):
    with pytest.raises(ModelError, match="BATON_UPSTREAM_KEY"):
        await rig.route({"*": error(401)}, window=None)


AT_THE_END = "{% if add_generation_prompt %}{% if not enable_thinking %}x{% endif %}{% endif %}"
AT_THE_START = "{% if enable_thinking %}x{% endif %}{% if add_generation_prompt %}y{% endif %}"
KWARGS, EFFORT = {"chat_template_kwargs": {"enable_thinking": False}}, {"reasoning_effort": "none"}


@pytest.mark.parametrize(
    ("pages", "model", "purpose", "added"),
    [
        (llama_cpp(4096, AT_THE_END), "m", "soft", KWARGS),
        (llama_cpp(4096, AT_THE_END), "m", None, {}),
        (llama_cpp(4096, AT_THE_START), "m", "soft", {}),
        (llama_cpp(4096, AT_THE_START), "m", "curate", KWARGS),
        (lm_studio(4096), "m", "hard", {}),
        (lm_studio(4096), "m", "curate", EFFORT),
        (llama_cpp(4096, AT_THE_END), "m", "warm", {}),
        (ollama(4096), "m", "capture", {}),
        (None, "m", "handoff", {}),
    ],
)
async def test_batons_own_requests_are_marked_and_think_only_where_the_cache_needs_it(
    rig, pages, model, purpose, added
):
    server, route = await rig.route(pages, model=model)
    await route.complete(HELLO, purpose)
    assert server.posts[0].body == {**HELLO, "model": model, **added}
    assert server.posts[0].headers.get("x-baton-purpose") == purpose


async def test_a_refused_thinking_switch_is_left_out_from_then_on(rig):
    server, route = await rig.route(lm_studio(4096))
    server.queue = [error(400, "Reasoning cannot be disabled.")]
    await route.complete(HELLO, "curate")
    await route.complete(HELLO, "curate")
    assert ["reasoning_effort" in seen.body for seen in server.posts] == [True, False, False]


F, G = ({"type": "function", "function": {"name": name}} for name in "fg")


@pytest.mark.parametrize(
    ("kind", "given", "sent"),
    [
        ("lmstudio", {"tools": [F, G], "tool_choice": G}, {"tools": [G], "tool_choice": "required"}),
        ("ollama", {"max_completion_tokens": 5}, {"max_tokens": 5}),
        ("openai", {"max_tokens": 5}, {"max_completion_tokens": 5}),
        ("vllm", {"messages": [{"role": "developer"}]}, {"messages": [{"role": "system"}]}),
        ("compatible", {"messages": [{"role": "developer"}], "max_tokens": 5, "tool_choice": G}, None),
    ],
)
async def test_each_kind_gets_the_request_that_it_accepts(rig, kind, given, sent):
    server = await rig.server()
    upstreams = await rig.configured(
        providers={"p": {"base_url": server.url, "kind": kind}}, models={"m": {"window": 999}}
    )
    before = repr(given)
    await (await upstreams.route("m")).complete(given)
    assert server.posts[0].body == {"model": "m", **(sent or given)}
    assert repr(given) == before


async def test_openrouter_is_metered_against_the_provider_that_answers(rig):
    server = await rig.server(
        {"/v1/models": listing("a/b", context_length=99999, top_provider={"context_length": 8000})}
    )
    upstreams = await rig.configured(providers={"p": {"base_url": server.url, "kind": "openrouter"}})
    assert (await upstreams.route("a/b:nitro")).window == 8000


async def test_a_server_that_was_still_loading_is_recognised_later(rig):
    server = await rig.server({"*": error(503, "Loading model")})
    upstreams = await rig.at(server)
    route = await upstreams.route("m")
    server.pages = llama_cpp(4096)

    async def discovered():
        await upstreams.models()
        return route.window == 4096

    await until(discovered)
