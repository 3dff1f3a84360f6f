import pytest

from tests.support.chat import Chat
from tests.support.models import by_tools, filler
from tests.support.upstream import Upstream


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_too_long_for_its_fallback_is_handed_off_announced_and_answered(launch, upstream, stream):
    with Upstream(by_tools, window=32768) as large:
        config = {
            "providers": {"a": {"base_url": large.url}, "b": {"base_url": upstream.url}},
            "models": {
                "m": {"provider": "a", "window": large.window, "fallbacks": ["small"]},
                "small": {"provider": "b", "window": upstream.window},
            },
        }
        chat = Chat(launch(upstream=None, window=None, config=config), stream=stream)
        chat.say("We decided to call the table ledger_v7.")
        for number in range(6):
            assert chat.say(filler(2000, number)).session == 1
    answer = chat.say("And now?")
    assert answer.session > 1
    assert any("small answers" in notice for notice in answer.notices)
    assert upstream.rejections == []
    assert "ledger_v7" in upstream.turns[-1].text
    assert upstream.turns[-1].body["model"] == "small"
