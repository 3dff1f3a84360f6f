"""The window turns out smaller than Baton was told. The user still gets an answer."""

import pytest

from tests.support.chat import Chat
from tests.support.models import by_tools
from tests.support.story import DECISION, assert_once_and_in_order, chatter, reach_fill
from tests.support.upstream import Reply, Upstream, failure


@pytest.fixture
def nothing_is_refused():
    """Here the server does refuse."""


def llama_cpp(request):
    message = "the request exceeds the available context size, try increasing it"
    return failure(400, message, type="exceed_context_size_error", n_prompt_tokens=request.tokens, n_ctx=8192)


def without_figures(request):
    return failure(400, "Your input exceeds the context window of this model.", code="context_length_exceeded")


def inside_a_200(request):
    message = f"Trying to keep the first {request.tokens} tokens when context the overflows. However, the model is "
    return Reply(error={"error": {"message": f"{message}loaded with context length of only 8192 tokens."}})


def silent_truncation(request):
    request.tokens = 4096
    return "I have no idea what you mean."


@pytest.mark.parametrize(
    ("form", "stream"),
    [(None, False), (llama_cpp, True), (without_figures, False), (inside_a_200, True), (inside_a_200, False)],
)
def test_a_refusal_corrects_the_window_hands_off_and_retries(launch, upstream, form, stream):
    upstream.on_overflow = form
    gateway = launch(window=32768)
    chat = Chat(gateway, tools=True, stream=stream)
    chat.say(DECISION)
    for _ in range(20):
        answer = chatter(chat, 900)
        assert answer.text == "Noted."

    assert len(upstream.rejections) == 1
    assert_once_and_in_order(gateway.rituals(), answer.session)
    assert DECISION in upstream.turns[-1].system


def test_silent_truncation_is_seen_in_the_usage(launch, upstream):
    upstream.on_overflow = silent_truncation
    chat = Chat(launch(window=32768), tools=True)
    chat.say(DECISION)
    assert {chatter(chat, 900).text for _ in range(20)} == {"Noted."}
    assert len(upstream.rejections) == 1
    assert DECISION in upstream.turns[-1].system


def test_a_switch_to_a_model_with_a_smaller_window(launch, upstream):
    upstream.windows = {"large": 32768}
    upstream.tells_window = True
    gateway = launch(window=None)
    chat = Chat(gateway, tools=True, model="large")
    chat.say(DECISION)
    reach_fill(chat, 0.5, 1500)
    chat.model = "m"

    answer = chat.say("Go on with the small one.")
    assert (answer.text, answer.session) == ("Noted.", 2)
    assert upstream.rejections == []
    assert DECISION in upstream.turns[-1].system


def test_a_fallback_to_a_smaller_window_is_metered_against_that_window(launch, upstream, stream):
    with Upstream(by_tools, window=32768, name="large") as first:
        config = {
            "providers": {"first": {"base_url": first.url}, "second": {"base_url": upstream.url}},
            "models": {
                "large": {"provider": "first", "window": 32768, "fallbacks": ["m"]},
                "m": {"provider": "second", "window": 8192},
            },
        }
        chat = Chat(launch(upstream=None, window=None, config=config), tools=True, model="large", stream=stream)
        chat.say(DECISION)
        reach_fill(chat, 0.5, 1500)

    answer = chat.say("Are you still there?")
    assert (answer.text, answer.session) == ("Noted.", 2)
    assert answer.notices
    assert upstream.rejections == []
    assert DECISION in upstream.turns[-1].system


def test_a_paste_that_the_server_counts_more_thriftily_is_no_truncation(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say("Here come the debts.")
    answer = chat.say("\n".join(f"row {number}: customer Okapi-{number} owes {number * 7}" for number in range(150)))
    assert (answer.raw, answer.session, len(upstream.requests)) == ("Noted.", 1, 2)
