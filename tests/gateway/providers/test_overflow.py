import pytest

from checkpoint.model import ModelError, Overflow, ToolsUnsupported
from tests.gateway.providers.servers import (
    DONE,
    HELLO,
    LONG,
    ROLE,
    STOP,
    Answer,
    chunks_of,
    completion,
    error,
    event,
    llama_cpp,
    lm_studio,
    ollama,
    said,
    stream,
    text_in,
    whole,
)

pytestmark = pytest.mark.anyio
# Only the parts of each server's message that carry the figures.
KEEP = "keep the first 5000 tokens when context the overflows; loaded with context length of only 4096 tokens"
FORMS = {
    "LM Studio, 400": (whole({"error": KEEP}, 400), 5000),
    "LM Studio, 500": (error(500, "n_keep (5000) >= n_ctx (4096)"), 5000),
    "LM Studio, newer": (whole({"error": "greater than the context length (n_keep: 5000>= n_ctx: 4096)"}, 400), 5000),
    "LM Studio, an event": (stream(b"event: error\n" + event({"error": {"message": KEEP}})), 5000),
    "LM Studio, in a 200": (whole({"error": KEEP}), 5000),
    "llama.cpp": (error(400, type="exceed_context_size_error", n_prompt_tokens=5000, n_ctx=4096), 5000),
    "llama.cpp, in words": (error(400, "request (5000 tokens) exceeds the available context size (4096 tokens)"), 5000),
    "vLLM": (
        whole({"object": "error", "message": "maximum context length is 4096 tokens (5000 in the messages)"}, 400),
        5000,
    ),
    "vLLM, a bound": (error(400, "maximum context length is 4096 tokens, at least 4097 input tokens"), None),
    "vLLM, engine": (error(400, "prompt (length 5000) is longer than the maximum model length of 4096"), 5000),
    "OpenAI": (error(400, "maximum context length is 4,096 tokens, resulted in 5000 tokens"), 5000),
    "OpenRouter": (
        error(400, "Provider error", metadata={"raw": "prompt is too long: 5000 tokens > 4096 maximum"}),
        5000,
    ),
}


async def ask(route, streamed, body=LONG, purpose=None):
    """The first thing that the caller gets."""
    return await (anext(route.stream(body, purpose)) if streamed else route.complete(body, purpose))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("form", FORMS)
async def test_an_overflow_gives_the_servers_figures_and_corrects_the_window(rig, form, streamed):
    server = await rig.server()
    upstreams = await rig.at(server)
    route = await upstreams.route("m")
    server.queue, prompt = [FORMS[form][0]], FORMS[form][1]
    with pytest.raises(Overflow) as caught:
        await ask(route, streamed)
    assert (caught.value.window, caught.value.prompt_tokens, len(server.posts)) == (4096, prompt, 1)
    assert route.window == (await upstreams.route("m")).window == 4096


SILENT = {"prompt_tokens": 5000, "completion_tokens": 0}


@pytest.mark.parametrize(
    ("answer", "streamed"),
    [
        (stream(ROLE, event({"error": "Context size has been exceeded."})), True),
        (stream(), True),
        (stream(ROLE, DONE), True),
        (stream(ROLE, STOP, event({"choices": [], "usage": SILENT}), DONE), True),
        (Answer([]), False),
        (whole({"choices": []}), False),
        (whole(completion("", SILENT)), False),
    ],
)
async def test_without_a_figure_the_window_is_discovered_again(rig, answer, streamed):
    server, route = await rig.route(lm_studio(16384), window=None)
    server.pages, server.queue = lm_studio(4096), [answer]
    with pytest.raises(Overflow):
        await ask(route, streamed)
    assert route.window == 4096


@pytest.mark.parametrize(
    ("pages", "usage", "body", "purpose"),
    [
        (lm_studio(8192), SILENT, LONG, None),
        (None, {"prompt_tokens": 5000, "completion_tokens": 1}, LONG, None),
        (None, {}, HELLO, None),
        (None, {}, {"messages": [{"role": "user", "content": "word " * 3000}]}, None),
        (None, SILENT, LONG, "soft"),
    ],
    ids=["it fits", "the model ended it", "a short prompt", "one that any window holds", "a ritual"],
)
async def test_a_model_with_nothing_to_say_is_no_overflow(rig, pages, usage, body, purpose):
    server, route = await rig.route(pages)
    server.queue = [whole(completion("", usage))]
    assert await route.complete(body, purpose) == completion("", usage)


async def test_a_doubtful_silence_is_an_overflow_only_once(rig):
    server, route = await rig.route()
    server.answer = lambda _: whole(completion("", SILENT))
    with pytest.raises(Overflow):
        await route.complete(LONG)
    assert await route.complete(LONG) == completion("", SILENT)


async def test_an_answer_that_the_window_cuts_short_ends_with_length(rig):
    server, route = await rig.route()
    server.queue = [stream(said("So far"), event({"error": {"message": "Reached context length of 4096 tokens"}}))]
    chunks = await chunks_of(route)
    assert (text_in(chunks), chunks[-1]["choices"][0]["finish_reason"], route.window) == ("So far", "length", 4096)


@pytest.mark.parametrize(
    "answer",
    [
        error(429, "maximum context length is 4096 tokens a minute"),
        whole({"detail": [{"msg": "bad role", "input": "maximum context length is 4096 tokens"}]}, 422),
    ],
)
async def test_other_errors_that_mention_a_length_are_no_overflow(rig, answer):
    server, route = await rig.route()
    server.queue = [answer]
    with pytest.raises(ModelError) as caught:
        await route.complete(HELLO)
    assert not isinstance(caught.value, Overflow)
    assert route.window == 8192


async def test_shrinking_prefers_the_servers_figure_to_the_estimate(rig):
    server, route = await rig.route(ollama(8192))
    server.pages = ollama(4096)
    await route.shrink(4000)
    assert route.window == 4096
    await route.shrink(2000)
    assert route.window == 2000


async def test_a_learned_window_goes_when_the_model_is_reloaded(rig):
    server = await rig.server(llama_cpp(8192))
    upstreams = await rig.at(server, None)
    route = await upstreams.route("m")
    await route.shrink(2000)
    server.pages = llama_cpp(16384)
    await route.shrink(1_000_000)  # only looks again
    assert route.window == 16384


async def test_a_guess_binds_its_own_chat_until_another_chat_bears_it_out(rig):
    upstreams = await rig.at(await rig.server(llama_cpp(32768)), None)

    async def route_of(chat):
        route = await upstreams.route("m")
        route.chat = chat
        return route

    async def windows():
        return [(await route_of(chat)).window for chat in "abc"]

    await (await route_of("a")).shrink(12000)
    await (await route_of("a")).shrink(9000)
    assert await windows() == [9000, 32768, 32768]
    await (await route_of("b")).shrink(10000)
    assert await windows() == [9000, 10000, 10000]


@pytest.mark.parametrize(("status", "message"), [(400, "m does not support tools"), (500, "tools requires --jinja")])
async def test_a_server_without_tools_is_recognised(rig, status, message):
    server, route = await rig.route()
    server.queue = [error(status, message)]
    with pytest.raises(ToolsUnsupported):
        await ask(route, True, {**HELLO, "tools": [{"type": "function", "function": {"name": "f"}}]})
