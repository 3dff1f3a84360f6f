"""A handoff in idle time."""

import threading

import pytest

from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.models import filler
from tests.support.story import chatter, in_order, reads, step
from tests.support.upstream import Reply, message_tokens


def filled(chat, upstream, fill, calls=()):
    """One turn that leaves the window that full."""
    for _ in range(3):
        chatter(chat, 1500)
    upstream.queue(Reply(filler(200), calls))
    chat.add(filler(int(fill * upstream.window) - upstream.turns[-1].tokens - 230))
    return chat.send()


@pytest.mark.parametrize("fill", [0.89, 0.915], ids=["near", "due"])
@pytest.mark.parametrize("in_a_tool", [False, True], ids=["reading", "a long tool"])
def test_the_next_window_is_in_the_cache_before_the_next_turn(launch, upstream, fill, in_a_tool):
    gateway = launch(idle_seconds=0.3)
    chat = Chat(gateway, tools=True, chat_template_kwargs={"effort": "low"})
    answer = filled(chat, upstream, fill, reads().calls if in_a_tool else ())
    eventually(lambda: gateway.events("warm"), "the next window")
    (warm,), before = upstream.made_for("warm"), len(upstream.requests)
    chat.results({answer.calls[0].id: "pass"}) if in_a_tool else chat.add("Go on.")
    answer = chat.send()
    turn = upstream.requests[before]
    assert (answer.session, gateway.rituals(), turn.purpose, warm.body["max_tokens"]) == (2, in_order(1), None, 1)
    assert all(turn.body[name] == warm.body[name] for name in ("tools", "chat_template_kwargs"))
    unread = [new for new, old in zip(turn.messages, [*warm.messages, None, None], strict=False) if new != old]
    assert sum(map(message_tokens, unread)) < turn.tokens / 4
    assert "Handoff" in answer.notices[0]


@pytest.mark.parametrize(("fill", "settings"), [(0.75, {}), (0.89, {"on_handoff": "stop"})])
def test_a_window_that_the_next_turn_can_use_is_kept(launch, upstream, fill, settings):
    gateway = launch(idle_seconds=0.3, **settings)
    chat = Chat(gateway, tools=True)
    filled(chat, upstream, fill)
    eventually(lambda: len(gateway.rituals()) == (1 if fill < 0.85 else 2), "the idle rituals")
    assert (chat.say("Go on.").session, upstream.made_for("warm")) == (1, [])


def test_sending_ahead_gives_way_to_the_user(launch, upstream):
    chat = Chat(launch(idle_seconds=0.3), tools=True)
    upstream.queue(Reply(hold=threading.Event()), purpose="warm")
    filled(chat, upstream, 0.89)
    (warm,) = eventually(lambda: upstream.made_for("warm"), "the next window")
    assert chat.say("Go on.").session == 2
    eventually(warm.left.is_set, "the warm request to be cancelled")


def test_another_chats_idle_work_does_not_push_out_a_window_that_waits_for_its_tool(launch, upstream):
    gateway = launch(idle_seconds=1)
    older, latest = Chat(gateway, tools=True), Chat(gateway, tools=True)
    chatter(older)
    upstream.queue(reads())
    latest.add("Read it.")
    made = latest.send().calls[0]
    asked = len(upstream.made_for("capture"))
    threading.Event().wait(2)
    assert len(upstream.made_for("capture")) == asked
    latest.results({made.id: "pass"})
    latest.send()
    eventually(lambda: gateway.events("capture", older.id), "the older chat's capture")


def test_a_window_that_ends_with_a_finished_tool_loop_is_sent_ahead_as_the_next_message_will_render_it(
    launch, upstream
):
    gateway = launch(idle_seconds=0.3)
    chat = Chat(gateway, tools=True)
    step(chat, upstream, reads().calls[0], "pass")
    for _ in range(3):
        step(chat, upstream, reads().calls[0], filler(1500))
    step(chat, upstream, reads().calls[0], filler(int(0.885 * upstream.window) - upstream.turns[-1].tokens - 40))
    eventually(lambda: gateway.events("warm"), "the next window")
    chat.say("Go on.")
    (warm,) = upstream.made_for("warm")
    assert [message["role"] for message in warm.messages[-3:]] == ["tool", "assistant", "user"]
    assert warm.messages[:-1] == upstream.turns[-1].messages[:-1]
