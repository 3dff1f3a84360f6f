"""Every scenario leans on the scripted server's strictness, so that is tested too."""

import threading

import httpx
import pytest

from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.models import filler
from tests.support.upstream import Reply, call

USER = {"role": "user", "content": "Hello"}
CALL = call("read", filePath="a.py")
ASKS = {"role": "assistant", "content": "", "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": CALL["id"], "content": "text"}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"messages": [{"role": "user", "content": filler(8300)}]}, "overflow"),
        ({"messages": [USER], "max_tokens": 8190}, "overflow"),
        ({"messages": [USER, RESULT]}, "without its call"),
        ({"messages": [USER, ASKS, RESULT, RESULT]}, "without its call"),
        ({"messages": [USER, ASKS, USER]}, "without a result"),
        ({"messages": [USER, {"role": "system", "content": "Late"}]}, "not the first"),
        ({"messages": [{"role": "system", "content": "Alone"}]}, "no user message"),
    ],
)
def test_it_refuses_what_a_real_server_would(upstream, body, reason):
    assert httpx.post(f"{upstream.url}/chat/completions", json={"model": "m", **body}).status_code == 400
    assert reason in upstream.rejections[0]


@pytest.mark.parametrize("stream", [False, True])
def test_the_sdk_reads_its_replies(upstream, stream):
    upstream.queue(Reply("Let me look.", [call("read", filePath="a.py")], piece=3), "Done.")
    answer = Chat(upstream.url, tools=True, stream=stream, run=lambda made: made.arguments["filePath"]).say("Go")
    assert (answer.text, answer.prompt_tokens) == ("Done.", upstream.turns[1].tokens)
    assert upstream.turns[1].last == "a.py"
    assert upstream.turns[1].extends(upstream.turns[0])


def test_it_notices_a_client_that_left(upstream):
    upstream.queue(Reply("Never", hold=threading.Event()))
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(f"{upstream.url}/chat/completions", json={"messages": [USER]}, timeout=httpx.Timeout(30, read=0.05))
    assert eventually(lambda: upstream.turns)[0].left.wait(30)
