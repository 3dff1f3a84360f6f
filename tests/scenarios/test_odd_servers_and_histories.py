"""Cases in which a server's figures, or a client's history, could mislead the gateway."""

import openai
import pytest

from tests.support.chat import Chat
from tests.support.models import filler
from tests.support.story import DECISION, decides, fresh_starts, in_order, reach_fill, reads
from tests.support.upstream import Reply, call


def test_a_long_request_is_not_carried_whole_into_every_window(gateway, upstream):
    upstream.queue(*(reads(f"src/part_{step}.py") for step in range(16)), "Done.")
    answer = Chat(gateway, tools=True, run=lambda call: filler(200, call.arguments)).say(filler(5200))
    assert answer.session == 2
    assert upstream.turns[fresh_starts(upstream.turns)[0]].tokens < 0.6 * upstream.window


def test_tools_are_offered_even_if_an_unknown_title_request_came_first(gateway, upstream):
    Chat(gateway, id="one", system="Name this chat.").say("A name for: fix the parser")
    Chat(gateway, id="one", tools=True).say("Fix the parser.")
    assert "baton_decide" in upstream.turns[-1].tools


def test_a_call_that_the_client_put_in_place_of_the_reply_reaches_the_file_protocol(gateway):
    chat = Chat(gateway, tools=True)
    chat.say("Write the file.")
    made = call("write", filePath="src/zebra.py", content="pass")
    chat.history[-1] = {"role": "assistant", "content": None, "tool_calls": [made]}
    chat.results({made["id"]: "ok"})
    chat.send()
    assert "src/zebra.py" in gateway.written("WORKPAPER")


def test_a_message_edited_in_place_withdraws_its_decision(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say("Hello.")
    upstream.queue(decides("We decided to queue jobs in Redis."))
    chat.say("We decided to queue jobs in Redis.")
    chat.say("Fine.")
    chat.history[2] = {"role": "user", "content": "We decided to queue jobs in Kafka."}
    assert chat.say("Go on.").session == 1
    Chat(gateway).say("Where were we?")
    assert "Redis" not in upstream.turns[-1].text


def test_a_fixed_prompt_larger_than_the_window_is_refused_without_rituals(gateway, upstream):
    with pytest.raises(openai.BadRequestError, match="Load the model with 16,384"):
        Chat(gateway, system=filler(9000)).say("Hello.")
    assert (gateway.rituals(), upstream.requests) == ([], [])


def test_a_summary_in_place_of_a_few_large_messages_is_a_compaction(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    chat.say(filler(4500))
    chat.history.clear()
    assert chat.say("Summary: we worked on the orders.").session == 2
    assert gateway.rituals() == in_order(1)
    assert DECISION in upstream.turns[-1].system


def test_a_title_request_that_repeats_the_first_exchange_leaves_the_chat_alone(gateway):
    chat = Chat(gateway, tools=True)
    reach_fill(chat, 0.3)
    title = Chat(gateway, id=chat.id, system="Name this chat.")
    title.history = chat.history[:2]
    title.say("Title?")
    assert (chat.say("Go on.").session, gateway.rituals(), gateway.events("undo")) == (1, [], [])


def test_very_many_results_at_once_still_fit(gateway, upstream):
    upstream.queue(Reply(calls=[call("read", filePath=f"{number}.py") for number in range(60)]), "Done.")
    assert Chat(gateway, tools=True, run=lambda call: filler(300, call.arguments)).say("Read all.").text == "Done."
