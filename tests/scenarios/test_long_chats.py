"""Chats that outlive the window, in every dialect."""

import asyncio
from contextlib import closing

import pytest

from checkpoint.project import Project
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.models import NEXT_STEP, NONSENSE, by_text, filler, nonsense
from tests.support.story import (
    DECISION,
    assert_once_and_in_order,
    chatter,
    fresh_starts,
    in_order,
    long_task,
    meanwhile,
    reach_session,
    reads,
)
from tests.support.upstream import count


def test_ten_windows_with_retries_parallel_requests_a_restart_and_a_result_larger_than_the_window(gateway, upstream):
    huge = f"FIRST LINE\n{filler(2 * upstream.window)}\nLAST LINE"
    chat = Chat(gateway, tools=True, stream=True, run=lambda call: huge)
    chat.say(DECISION)
    said = step = 0
    while said < 10 * upstream.window:
        step += 1
        text = f"Step {step}. {filler(1400, step)}"
        said += count(text)
        chat.add(text)
        if step % 3 == 0:
            chat.send(keep=False)
        if step % 4 == 0:
            twins = [meanwhile(chat.send, False) for _ in range(3)]
            assert {twin.result(60).text for twin in twins} == {"Noted."}
        if step == 21:
            gateway.restart()
        if step == 33:
            upstream.queue(reads("dump.log"))
        answer = chat.finish()
        assert answer.text == "Noted."
        assert answer.fill < 1

    assert 10 < answer.session < 30
    assert_once_and_in_order(gateway.rituals(), answer.session)
    # If the huge result comes on a session's first turn, all of that session is carried, and the model isn't asked.
    unasked = [event for event in gateway.events("ritual") if event["level"] != "tools"]
    assert len(unasked) <= 3
    assert all(event["fill"] > 2 and event["rounds"] == 0 for event in unasked)
    assert gateway.events("failure") == []
    assert DECISION in upstream.turns[-1].system
    assert [event["text"] for event in gateway.events("decision")] == [DECISION]
    assert any("FIRST LINE" in turn.last and "LAST LINE" in turn.last for turn in upstream.turns)


def test_with_a_model_that_answers_nonsense_turn_three_is_still_in_the_prompt_at_the_end(gateway, upstream):
    upstream.model = nonsense
    chat = Chat(gateway, "messages", tools=True)
    for text in ("Hello.", "Let us write an importer.", "The staging port is 48213, never use another."):
        chat.say(text)
    while sum(count(item["content"]) for item in chat.history if item.get("role") == "user") < 10 * upstream.window:
        answer = chatter(chat, 2200)

    assert "The staging port is 48213, never use another." in upstream.turns[-1].text
    assert_once_and_in_order(gateway.rituals(), answer.session)
    assert {event["level"] for event in gateway.events("ritual")} == {"floor"}
    assert "48213" in gateway.written("WORKPAPER")
    assert NONSENSE not in gateway.written() + upstream.turns[-1].text


def test_one_request_runs_a_tool_loop_across_handoffs(gateway, upstream, dialect, stream):
    files = long_task(upstream, 30)
    chat = Chat(gateway, dialect, tools=True, stream=stream, run=lambda call: next(files))
    answer = chat.say("Read every part, then tell me which one is the longest.")

    assert answer.text == "All read."
    assert answer.session >= 3
    assert_once_and_in_order(gateway.rituals(), answer.session)
    assert len(fresh_starts(upstream.turns)) == answer.session - 1
    for step, turn in enumerate(upstream.turns[1:]):
        assert turn.messages[-1]["role"] == "tool"
        assert turn.last.startswith(f"# part_{step}\n")
        assert "which one is the longest" in turn.text.removeprefix(turn.system)
    assert "src/part_0.py" in gateway.written("WORKPAPER")


def test_a_chat_without_tools_does_its_rituals_in_json(gateway, upstream, dialect):
    upstream.model = by_text
    chat = Chat(gateway, dialect, stream=True)
    chat.say(DECISION)
    reach_session(chat, 3, 600)

    assert gateway.rituals() == in_order(2)
    assert {event["level"] for event in gateway.events("ritual")} == {"text"}
    assert not any(request.tools for request in upstream.requests)
    assert DECISION in upstream.turns[-1].system
    assert NEXT_STEP in upstream.turns[-1].system
    assert len(fresh_starts(upstream.turns)) == 2


def test_a_notice_reaches_the_user_once_and_never_the_model(gateway, upstream, dialect, stream):
    chat = Chat(gateway, dialect, stream=stream)
    (notice,) = reach_session(chat, 2, 900).notices
    assert chatter(chat, 20).notices == []
    assert not any(notice in request.text for request in upstream.requests)
    assert upstream.turns[-1].messages[-2]["content"] == "Noted."


@pytest.mark.parametrize(("first", "second"), [("chat", "responses"), ("responses", "messages"), ("messages", "chat")])
def test_a_task_begun_in_one_dialect_goes_on_in_another(gateway, upstream, first, second):
    chat = Chat(gateway, first, tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)

    assert Chat(gateway, second, tools=True).say("Carry on.").session == 1
    assert DECISION in upstream.turns[-1].system
    assert NEXT_STEP in upstream.turns[-1].system


def arriving_whole(gateway):
    chat = Chat(gateway)
    for step in range(40):
        chat.add(f"Part {step}. {filler(1500, step)}")
        chat.history.append({"role": "assistant", "content": f"The checksum of part {step} is qx{step}z."})
    return chat


def archived(gateway, chat):
    with closing(Project("p", gateway.project)) as project:
        return len(project.archive.transcript(chat.id))


def test_a_long_chat_that_arrives_whole_is_archived_behind_its_answer(launch, upstream):
    upstream.window = 200_000
    gateway = launch()
    chat = arriving_whole(gateway)
    answer = chat.say("Go on.")
    assert answer.fill == pytest.approx(upstream.turns[-1].tokens / upstream.window, rel=0.15)
    eventually(lambda: archived(gateway, chat) == 82, "the archive")


def test_what_a_crash_kept_from_the_archive_is_taken_from_the_next_request(launch, upstream, monkeypatch):
    upstream.window = 200_000
    gateway = launch()
    chat = arriving_whole(gateway)
    with monkeypatch.context() as crash:
        crash.setattr("checkpoint.turn.idle.archive_backlog", lambda session: asyncio.sleep(0))
        crash.setattr("checkpoint.rituals.floor.settle", lambda project: None)
        chat.say("Go on.")
        gateway.restart()
    assert archived(gateway, chat) == 0
    chat.say("And on.")
    eventually(lambda: archived(gateway, chat) == 84, "the archive")
