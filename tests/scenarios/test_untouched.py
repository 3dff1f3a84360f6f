"""`x-baton: off` on every API."""

import pytest

from tests.support.chat import SYSTEM, Chat
from tests.support.models import filler
from tests.support.upstream import Reply, call

OFF = {"x-baton": "off"}


@pytest.fixture
def nothing_is_refused():
    """Here the server does refuse."""


@pytest.mark.parametrize("window", [8192, None], ids=["a smaller window", "no window known"])
def test_nothing_is_cut_added_or_kept(launch, upstream, dialect, stream, window):
    gateway, text, upstream.window = launch(window=window), filler(20_000), 100_000
    upstream.queue(Reply("Reading.", [call("read", filePath="a.py")]))
    chat = Chat(gateway, dialect, tools=True, stream=stream, headers=OFF)
    answer = chat.say(text)

    first, second = upstream.requests
    assert first.messages == [{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}]
    assert first.tools == ["read", "write", "bash"]
    assert first.body.get("max_tokens") == (4096 if dialect == "messages" else None)
    assert (answer.raw, answer.prompt_tokens, second.last) == ("Noted.", second.tokens, "ok")
    assert gateway.events("chat") == gateway.events("turn") == []


def test_an_overflow_is_the_clients_to_see(gateway, upstream, dialect, stream):
    with pytest.raises(Exception, match="maximum context length") as raised:
        Chat(gateway, dialect, stream=stream, headers=OFF).say(filler(20_000))
    assert (raised.value.status_code, len(upstream.requests)) == (400, 1)
