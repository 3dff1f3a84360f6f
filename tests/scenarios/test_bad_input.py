"""Each mistake gets a message that names the cause and the fix, and never a traceback."""

import socket

import httpx
import openai
import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, free_port

HELLO = [{"role": "user", "content": "Hello"}]


def error_of(response):
    error = response.json()["error"]
    assert {"message", "type", "code"} <= set(error)
    assert "Traceback" not in response.text
    return error["message"]


def test_a_malformed_request_is_refused_by_name(gateway, upstream):
    cases = [
        ({"content": b'{"model": "m", '}, "JSON"),
        ({"content": b""}, "JSON"),
        ({"content": b"\xff\xfe\x00"}, "JSON"),
        ({"json": ["m"]}, "object"),
        ({"json": {"messages": HELLO}}, "model"),
        ({"json": {"model": 7, "messages": HELLO}}, "model"),
        ({"json": {"model": "m"}}, "messages"),
        ({"json": {"model": "m", "messages": []}}, "messages"),
        ({"json": {"model": "m", "messages": "Hello"}}, "messages"),
        ({"json": {"model": "m", "messages": ["Hello"]}}, "messages"),
        ({"json": {"model": "m", "messages": [{"content": "Hello"}]}}, "role"),
        ({"json": {"model": "m", "messages": [{"role": "user", "content": 7}]}}, "content"),
        ({"json": {"model": "m", "messages": HELLO, "tools": "all"}}, "tools"),
        ({"json": {"model": "m", "messages": HELLO, "tools": [7]}}, "tools"),
        ({"json": {"model": "m", "messages": HELLO, "max_tokens": "many"}}, "max_tokens"),
    ]
    with httpx.Client(headers={"content-type": "application/json"}) as client:
        for request, named in cases:
            response = client.post(f"{gateway.url}/chat/completions", **request)
            assert response.status_code == 400, request
            assert named in error_of(response), request
    assert upstream.requests == []


@pytest.mark.parametrize(
    ("path", "fix"), [("/v1/chat/completion", "/v1/chat/completions"), ("/p/nobody/v1/chat/completions", "project")]
)
def test_a_wrong_address(gateway, path, fix):
    response = httpx.post(gateway.root + path, json={"model": "m", "messages": HELLO})
    assert response.status_code == 404
    assert fix in error_of(response)


def test_an_unknown_model(launch, upstream):
    config = {
        "providers": {"local": {"base_url": upstream.url}},
        "models": {"m": {"provider": "local", "window": 8192}},
    }
    with pytest.raises(openai.NotFoundError, match="qwen-99") as raised:
        Chat(launch(upstream=None, window=None, config=config), model="qwen-99").say("Hello")
    assert "models" in error_of(raised.value.response)


def test_an_unknown_window(launch):
    with pytest.raises(openai.APIStatusError) as raised:
        Chat(launch(window=None)).say("Hello")
    assert "--window" in error_of(raised.value.response)


def test_a_server_that_is_down(gateway, upstream, stream):
    upstream.close()
    with pytest.raises(openai.InternalServerError) as raised:
        Chat(gateway, stream=stream).say("Hello")
    assert upstream.url.removesuffix("/v1").removeprefix("http://") in error_of(raised.value.response)


def test_a_system_prompt_larger_than_the_window(gateway, upstream):
    with pytest.raises(openai.BadRequestError) as raised:
        Chat(gateway, system="word " * 9000).say("Hello")
    assert "window" in error_of(raised.value.response)
    assert upstream.requests == []


def refused_start(project, upstream, *arguments):
    result = baton("serve", "--upstream", upstream.url, *arguments, cwd=project, timeout=60)
    assert result.returncode == 2
    assert "Traceback" not in result.stdout + result.stderr
    return " ".join(result.stderr.split())


def test_a_busy_port(project, upstream):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refused_start(project, upstream, "--port", port)
    assert str(port) in message
    assert "--port" in message


def test_a_wrong_models_toml(project, upstream):
    (project / "models.toml").write_text("[checkpoint]\nhandof = 0.9\n")
    message = refused_start(project, upstream, "--port", free_port())
    assert all(part in message for part in ("models.toml", "handof", "handoff"))


def test_a_project_folder_that_does_not_exist(project, upstream):
    assert "nowhere" in refused_start(project, upstream, "--port", free_port(), "--project", project / "nowhere")
    assert list(project.iterdir()) == []
