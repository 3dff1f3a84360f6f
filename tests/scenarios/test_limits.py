"""Past each limit the refusal names the setting, and the gateway, whose memory is capped, goes on serving."""

import json
import socket
import sys
import threading
from contextlib import suppress
from http.client import HTTPResponse

import httpx
import openai
import pytest

from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.story import meanwhile
from tests.support.upstream import Reply, call

MIB = 1 << 20
CAP = 768 * MIB
CAPPED = (
    sys.executable,
    "-c",
    f"import os, resource, sys; resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}));"
    "os.execv(sys.argv[1], sys.argv[1:])",
)
HELLO = b'{"role":"user","content":"Hi"}'


def refusal_of(response):
    return response.status_code, response.json()["error"]["message"]


def send_endlessly(gateway, header, piece):
    """Returns the answer's status and text, and how many bytes were sent before the gateway had enough."""
    with socket.create_connection(("127.0.0.1", gateway.port), 60) as connection:
        start = "POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
        connection.sendall(f"{start}{header}\r\n\r\n".encode())

        def flood():
            sent = 0
            with suppress(OSError):
                while piece and sent < 2 * CAP:
                    connection.sendall(piece)
                    sent += len(piece)
            return sent

        sending, response = meanwhile(flood), HTTPResponse(connection)
        response.begin()
        return response.status, response.read().decode(), sending.result(60)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_the_default_limits_hold_under_a_cap_on_memory(launch, upstream):
    gateway = launch(process=True, wrapper=CAPPED)
    chunk = b"%x\r\n%s\r\n" % (MIB, b" " * MIB)
    for header, piece in ((f"content-length: {1 << 40}", b""), ("transfer-encoding: chunked", chunk)):
        status, text, sent = send_endlessly(gateway, header, piece)
        assert (status, "[limits] body_bytes" in text, sent < 128 * MIB) == (413, True, True)

    bodies = [
        (b"[" + b"{}," * (20 * MIB), 413, "[limits] messages"),
        (b"[" * (60 * MIB), 413, "[limits] messages"),
        (b'{"a":' * (12 * MIB), 413, "[limits] messages"),
        (b'{"a":' * 100_000, 400, "[limits] json_depth"),
        (b'{"a":' * 201 + b"1" + b"}" * 201, 400, "[limits] json_depth"),
        (b'{"model":"m","messages":[' + b",".join([HELLO] * 200_001) + b"]}", 413, "[limits] messages"),
        (b"\xe4\xf6 " * (20 * MIB), 400, "not valid JSON"),
    ]
    with httpx.Client(headers={"content-type": "application/json"}, timeout=60) as client:
        for body, expected, named in bodies:
            status, message = refusal_of(client.post(f"{gateway.url}/chat/completions", content=body))
            assert (status, named in message) == (expected, True), (body[:20], message)
    assert upstream.requests == []

    upstream.queue(Reply("x" * (17 * MIB), piece=17 * MIB))
    with pytest.raises(openai.APIError, match="stream_line_bytes"):
        Chat(gateway, stream=True).say("Hi")
    assert Chat(gateway).say("Hi").text == "Noted."
    assert "Traceback" not in gateway.output


def test_a_request_at_a_limit_passes_and_one_past_it_is_refused_in_its_dialect(launch, dialect):
    gateway = launch(config={"limits": {"messages": 3, "body_bytes": 4000}})
    chat = Chat(gateway, dialect, system="")
    chat.say("One")
    chat.say("Two")
    for refused, text, setting in ((chat, "Three", "messages"), (Chat(gateway, dialect), "x" * 4000, "body_bytes")):
        with pytest.raises(Exception, match=rf"\[limits\] {setting}") as raised:
            refused.say(text)
        assert raised.value.status_code == 413


def test_a_request_past_the_concurrency_is_told_to_retry_without_waiting(launch, upstream):
    gateway, hold = launch(config={"limits": {"concurrency": 2}}), threading.Event()
    upstream.queue(Reply("Held.", hold=hold), Reply("Held.", hold=hold))
    running = [meanwhile(Chat(gateway).say, "Hi") for _ in range(2)]
    eventually(lambda: len(upstream.turns) == 2)
    with pytest.raises(openai.RateLimitError, match=r"\[limits\] concurrency") as raised:
        Chat(gateway).say("Hi")
    assert raised.value.response.headers["retry-after"] == "1"
    hold.set()
    assert [answer.result(60).text for answer in running] == ["Held.", "Held."]
    assert Chat(gateway).say("Hi").text == "Noted."


def test_a_model_that_only_calls_batons_tools_is_stopped(launch, upstream):
    upstream.model = lambda request: Reply(calls=[call("baton_recall", query=json.dumps(len(request.messages)))])
    answer = Chat(launch(tool_rounds=3), tools=True).say("Hi")
    assert len(upstream.turns) == 4
    assert "kept calling" in answer.notices[0]
