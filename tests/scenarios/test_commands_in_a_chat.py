"""A message that is just `baton: ...` is answered by the gateway."""

from tests.support.chat import Chat
from tests.support.gateway import documents
from tests.support.story import DECISION, in_order, reach_fill


def test_status_gives_the_fill_without_asking_the_model(gateway, upstream, dialect, stream):
    chat = Chat(gateway, dialect, stream=stream)
    reach_fill(chat, 0.1)
    asked = len(upstream.requests)
    answer = chat.say("Baton: status")
    assert f"{answer.fill:.0%} full" in answer.text and answer.fill > 0.1
    assert len(upstream.requests) == asked


def test_remember_handoff_why_and_close(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    assert "Remembered as D-" in chat.say("baton: remember the staging port is 48213").text
    chat.say("baton: handoff")
    assert (chat.say("Go on.").session, gateway.rituals()) == (2, in_order(1))
    assert "48213" in upstream.turns[-1].system
    assert 'said: "the staging port is 48213"' in chat.say("baton: why staging port").text
    chat.say("baton: close")
    assert [name.split("/")[1] for name in documents(gateway.project, "WORKPAPER")] == ["closed"]


def test_a_message_that_says_more_goes_to_the_model(gateway):
    assert Chat(gateway).say("baton: status bar is broken, fix it").text == "Noted."
    assert Chat(gateway).say("baton: close the file handle when the loop ends").text == "Noted."
