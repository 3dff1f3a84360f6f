"""Baton's tools are the model's to call, and their calls stay in the gateway."""

import json

import httpx
import pytest

from tests.support.chat import Chat
from tests.support.gateway import documents
from tests.support.story import DECISION, decides, fresh_starts, names_called
from tests.support.upstream import Reply, call, count

OURS = ["baton_decide", "baton_recall", "baton_write"]


def test_the_tool_list_is_small_and_constant(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say("One")
    chat.say("Two")
    first, second = (turn.body["tools"] for turn in upstream.turns)
    assert first == second
    assert upstream.turns[0].tools[:3] == ["read", "write", "bash"]
    assert sorted(upstream.turns[0].tools[3:]) == OURS
    assert count(json.dumps(first[3:])) < 750


def test_a_call_is_run_hidden_and_continued(gateway, upstream, dialect, stream):
    upstream.queue(decides(DECISION, "I will note that."), "It is noted.")
    answer = Chat(gateway, dialect, tools=True, stream=stream).say(DECISION)

    assert " ".join(answer.raw.split()) == "I will note that. It is noted."
    assert "baton_" not in answer.reply.model_dump_json(warnings=False)
    assert answer.prompt_tokens == upstream.turns[1].tokens
    assert upstream.turns[1].extends(upstream.turns[0])
    assert DECISION in gateway.written("WORKPAPER")


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_message_that_mixes_both_kinds_of_calls(gateway, upstream, dialect, stream, ours_first):
    calls = [*decides(DECISION).calls, call("read", filePath="a.py")]
    upstream.queue(Reply("Both.", calls if ours_first else calls[::-1], piece=5), "Done.")
    chat = Chat(gateway, dialect, tools=True, stream=stream)
    assert chat.say(DECISION).text == "Done."
    chat.say("Thanks")

    assert [(c.name, c.arguments) for c in chat.answers[0].calls] == [("read", {"filePath": "a.py"})]
    assert sorted(names_called(upstream.turns[1].messages)) == ["baton_decide", "read"]
    assert fresh_starts(upstream.turns) == []
    assert len(gateway.events("decision")) == 1


def test_hidden_exchanges_are_replayed_identically_after_a_restart(gateway, upstream, dialect):
    mixed = Reply(calls=[call("baton_recall", query="orders"), call("read", filePath="a.py")])
    upstream.queue(decides(DECISION, "One moment."), mixed, "Done.")
    chat = Chat(gateway, dialect, tools=True, stream=True)
    chat.say(DECISION)
    chat.say("And now?")
    gateway.restart()
    chat.say("Still there?")

    assert fresh_starts(upstream.turns) == []
    assert sorted(names_called(upstream.turns[-1].messages)) == ["baton_decide", "baton_recall", "read"]
    assert upstream.turns[-1].text.count("One moment.") == 1


def test_a_clients_tool_of_the_same_name_wins(gateway, upstream):
    upstream.queue(Reply(calls=[call("baton_write", path="x")]))
    chat = Chat(gateway, tools={"baton_write": ["path"]})
    chat.add("Go")
    assert [c.name for c in chat.send().calls] == ["baton_write"]
    assert sorted(upstream.turns[0].tools) == OURS
    assert upstream.turns[0].body["tools"][0]["function"]["parameters"]["required"] == ["path"]


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (call("baton_decide", "I would rather not"), "JSON"),
        (call("baton_decide", why="No reason."), "decision"),
        (call("baton_write", doc="../../escape", topic="x", text="y"), "workpaper"),
        (call("baton_decide", decision="Use Cassandra", why="Scale.", quote="Migrate it all to Cassandra"), "quote"),
    ],
    ids=["no JSON", "missing argument", "unknown document", "invented quote"],
)
def test_a_bad_call_goes_back_to_the_model_to_be_corrected(gateway, upstream, bad, named):
    upstream.queue(Reply(calls=[bad]), decides(DECISION), "Done.")
    assert Chat(gateway, tools=True, stream=True).say(DECISION).raw == "Done."
    assert named in upstream.turns[1].last
    assert [event["text"] for event in gateway.events("decision")] == [DECISION]
    assert "Cassandra" not in gateway.written()


def test_a_call_that_was_cut_off_is_never_run(gateway, upstream, stream):
    cut = call("baton_decide", f'{{"why": "Said.", "quote": "{DECISION}", "decision": "Keep the orders in SQ')
    upstream.queue(Reply(calls=[cut], finish="length"))
    body = {"model": "m", "messages": [{"role": "user", "content": DECISION}], "stream": stream}
    tools = [{"type": "function", "function": {"name": "read"}}]
    response = httpx.post(f"{gateway.url}/chat/completions", json=body | {"tools": tools})
    assert response.status_code == 200
    assert "baton_decide" not in response.text
    assert gateway.events("decision") == []


def test_a_model_that_never_stops_calling_is_stopped(launch, upstream, stream):
    upstream.model = lambda request: Reply(calls=[call("baton_recall", query=f"try {len(upstream.requests)}")])
    answer = Chat(launch(tool_rounds=3), tools=True, stream=stream).say("Hello")
    assert len(upstream.requests) <= 5
    assert answer.calls == []


def test_a_retry_does_not_double_a_decision(gateway, upstream):
    upstream.queue(decides(DECISION), "Done.", decides(DECISION), "Done again.")
    chat = Chat(gateway, tools=True)
    chat.add(DECISION)
    chat.send(keep=False)
    chat.send()
    chat.say("Go on")
    assert len({event["id"] for event in gateway.events("decision")}) == 1
    assert names_called(upstream.turns[-1].messages) == ["baton_decide"]
    assert len(documents(gateway.project, "WORKPAPER")) == 1


def test_done_closes_the_task_in_the_order_of_the_standard(gateway, upstream):
    done = call("baton_write", doc="workpaper", topic="Orders", text="The orders are stored.", kind="done")
    upstream.queue(decides(DECISION, lasting=True), Reply(calls=[done]), "Finished.")
    Chat(gateway, tools=True).say(DECISION)

    (name,) = documents(gateway.project, "WORKPAPER")
    assert name.startswith("WORKPAPER/closed/")
    assert DECISION in gateway.written("WHITEPAPER")
    assert name.rpartition("/")[2].removesuffix(".md") in gateway.written("MEMORY")
