"""The server's shared cache is full for a moment. No chat notices."""

from tests.support.chat import Chat
from tests.support.story import reach_fill
from tests.support.upstream import failure


def test_a_full_cache_costs_no_handoff_and_no_window(gateway, upstream, stream):
    chat = Chat(gateway, tools=True, stream=stream)
    reach_fill(chat, 0.4, 1000)
    upstream.queue(failure(400, "Context size has been exceeded."))
    answer = chat.say("Go on.")
    Chat(gateway, tools=True).say("Hello")

    assert (answer.raw, answer.session, gateway.events("overflow")) == ("Noted.", 1, [])
    assert {event["window"] for event in gateway.events("turn")} == {upstream.window}
