"""What isn't Baton's business passes unchanged, in both directions."""

import json
import threading

import httpx
import openai
import pytest

from tests.support.chat import SYSTEM, Chat, sdk
from tests.support.gateway import eventually
from tests.support.models import filler
from tests.support.story import meanwhile, reach_fill
from tests.support.upstream import Reply, call, failure

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def test_models_and_health(gateway):
    assert [model.id for model in sdk(gateway.url).models.list()] == ["m"]
    assert httpx.get(f"{gateway.root}/healthz").status_code == 200


def test_unknown_fields_reasoning_and_usage_pass(gateway, upstream, stream):
    upstream.queue(Reply("Grüße 你好 \u2028 🙂", reasoning="Let me think.", extra={"timings": {"n": 3}}, piece=2))
    fields = {"top_k": 7, "vendor": {"deep": [1, None]}, "temperature": 0.25, "max_tokens": 100}
    answer = Chat(gateway, stream=stream, **fields).say("Hello")

    (sent,) = upstream.requests
    assert {key: sent.body[key] for key in fields} == fields
    assert sent.system.startswith(SYSTEM)
    assert (sent.purpose, sent.tools, sent.messages[1:]) == (None, [], HELLO["messages"])
    assert answer.raw == "Grüße 你好 \u2028 🙂"
    assert answer.reply.choices[0].message.reasoning_content == "Let me think."
    assert answer.reply.timings == {"n": 3}
    assert (answer.prompt_tokens, answer.session) == (sent.tokens, 1)


def test_an_image_passes_and_is_not_metered_as_text(gateway, upstream):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "iVBORw0K" * 50_000}}
    chat = Chat(gateway)
    chat.add([{"type": "text", "text": "What is this?"}, image])
    assert chat.send().fill < 0.3
    assert upstream.turns[0].messages[-1] == chat.history[0]


@pytest.mark.parametrize("text", ["<|endoftext|> and <|im_start|>", "half a pair: \ud83d", "nul \x00 and \x1b[2J", ""])
def test_odd_text_is_answered(gateway, upstream, text):
    body = {
        "model": "m",
        "messages": [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": text}],
    }
    response = httpx.post(
        f"{gateway.url}/chat/completions", content=json.dumps(body), headers={"content-type": "application/json"}
    )
    assert response.json()["choices"][0]["message"]["content"] == "Noted."
    assert upstream.turns[0].last.startswith(text.removesuffix("\ud83d"))
    assert gateway.events("failure") == []


def test_the_clients_calls_arrive_as_the_model_made_them(gateway, upstream, dialect, stream):
    calls = [call("read", filePath="ä.py"), call("bash", command='echo "hi"')]
    upstream.queue(Reply("Two things.", calls, piece=3))
    chat = Chat(gateway, dialect, tools=True, stream=stream)
    chat.add("Go")
    answer = chat.send()
    assert answer.raw == "Two things."
    assert [(c.id, c.name, c.arguments) for c in answer.calls] == [
        (calls[0]["id"], "read", {"filePath": "ä.py"}),
        (calls[1]["id"], "bash", {"command": 'echo "hi"'}),
    ]


def test_the_servers_error_passes(gateway, upstream, stream):
    refusal = failure(403, "This model is not for you.", code="forbidden", hint="Ask nicely.")
    upstream.queue(refusal)
    with pytest.raises(openai.PermissionDeniedError) as raised:
        Chat(gateway, stream=stream).say("Hello")
    assert raised.value.body == refusal.error["error"]


@pytest.mark.parametrize("end", [{"error": {"error": {"message": "Out of memory."}}}, {"drop": True}], ids=str)
def test_a_stream_that_breaks_is_an_error_and_the_retry_is_answered(gateway, upstream, end):
    upstream.queue(Reply("The first half", **end))
    chat = Chat(gateway, stream=True)
    with pytest.raises(openai.APIError):
        chat.say("Hello")
    assert len(upstream.turns) == 1
    assert chat.send().text == "Noted."


def test_x_baton_off_passes_a_request_untouched(gateway, upstream):
    chat = Chat(gateway, tools=True, headers={"x-baton": "off"})
    assert chat.say(filler(7600)).raw == "Noted."
    (sent,) = upstream.requests
    assert sent.messages == [{"role": "system", "content": SYSTEM}, chat.history[0]]
    assert sent.tools == ["read", "write", "bash"]
    assert gateway.events("turn") == []


def test_max_tokens_is_lowered_to_what_fits(gateway, upstream):
    Chat(gateway, max_tokens=8192).say(filler(3000))
    (sent,) = upstream.requests
    assert 0.9 * upstream.window < sent.tokens + sent.body["max_tokens"] <= upstream.window


def test_the_fill_follows_the_servers_own_count(gateway, upstream):
    chat = Chat(gateway, tools=True)
    reach_fill(chat, 0.6)
    for answer in chat.answers[2:]:
        assert answer.fill * upstream.window == pytest.approx(answer.prompt_tokens, rel=0.03)


def test_text_is_streamed_as_it_arrives_and_a_client_that_leaves_cancels_upstream(gateway, upstream):
    upstream.queue(Reply("So far", stall=threading.Event()))
    tools = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}]
    with sdk(gateway.url).chat.completions.create(**HELLO, tools=tools, stream=True) as chunks:
        assert any(chunk.choices[0].delta.content == "So far" for chunk in chunks)
    assert upstream.turns[0].left.wait(20)


def test_a_client_that_leaves_before_the_first_byte_cancels_upstream(gateway, upstream, stream):
    upstream.queue(Reply("Never", hold=threading.Event()))
    chat = Chat(gateway, stream=stream)
    chat.add("Hello")
    with chat.abandoned():
        eventually(lambda: upstream.turns)
    assert upstream.turns[0].left.wait(20)
    assert chat.send().text == "Noted."


def test_a_streaming_client_is_kept_alive_during_a_slow_ritual(gateway, upstream):
    chat = Chat(gateway)
    reach_fill(chat, 0.62)
    release = threading.Event()
    upstream.queue(Reply("{}", hold=release), purpose="soft")
    upstream.queue(failure(403, "Too late for a status code."))
    chat.add(filler(800))
    body = {"model": "m", "stream": True, "messages": [{"role": "system", "content": SYSTEM}, *chat.history]}

    url, headers = f"{gateway.url}/chat/completions", {"x-baton-chat": chat.id}
    with httpx.stream("POST", url, json=body, headers=headers, timeout=60) as response:
        pieces = response.iter_text()
        assert response.headers["x-baton-session"] == "1"
        assert next(pieces)
        assert gateway.rituals() == []
        release.set()
        assert '"Too late for a status code."' in "".join(pieces)


def test_a_slow_chat_does_not_hold_up_another(gateway, upstream):
    release = threading.Event()
    upstream.queue(Reply("Slow", hold=release))
    slow = meanwhile(Chat(gateway).say, "First")
    eventually(lambda: upstream.turns)
    assert Chat(gateway).say("Second").text == "Noted."
    release.set()
    assert slow.result(30).text == "Slow"
