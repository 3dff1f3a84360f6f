"""When rituals run, what they see, and what happens when they go wrong."""

import json
import threading

import pytest

from tests.support.chat import Chat
from tests.support.gateway import documents, eventually
from tests.support.models import DIARY, NEXT_STEP, WHITEPAPER, filler, nonsense
from tests.support.story import (
    DECISION,
    RITUALS,
    chatter,
    decides,
    fresh_starts,
    in_order,
    long_task,
    reach_fill,
    reach_session,
    talk_until,
)
from tests.support.upstream import Reply, call, failure


@pytest.mark.parametrize(
    ("settings", "thresholds"),
    [({}, (0.70, 0.85, 0.90)), ({"soft": 0.4, "hard": 0.5, "handoff": 0.6}, (0.4, 0.5, 0.6))],
    ids=["default", "configured"],
)
def test_each_ritual_runs_on_the_turn_that_crosses_its_threshold(launch, upstream, settings, thresholds):
    upstream.window = 16384
    gateway = launch(**settings)
    chat = Chat(gateway, tools=True)
    chat.say(filler(int((thresholds[0] - 0.15) * upstream.window)))
    reach_session(chat, 2, 200)

    assert gateway.rituals() == in_order(1)
    for event, threshold in zip(gateway.events("ritual"), thresholds, strict=True):
        assert threshold <= event["fill"] < threshold + 0.03
    assert max(turn.tokens for turn in upstream.turns) < (thresholds[2] + 0.005) * upstream.window
    assert list(dict.fromkeys(request.purpose for request in upstream.made_for(*RITUALS))) == list(RITUALS)


def test_answer_reserve_brings_the_handoff_forward(launch, upstream):
    reach_session(Chat(launch(answer_reserve=3000)), 2)
    assert max(turn.tokens for turn in upstream.turns) <= upstream.window - 3000


def test_the_rituals_leave_the_task_documented(gateway, upstream):
    upstream.queue(Reply(calls=[call("write", filePath="src/orders.py", content="pass")]))
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_session(chat, 2)

    (workpaper,) = documents(gateway.project, "WORKPAPER").values()
    assert all(text in workpaper for text in (DECISION, NEXT_STEP, "src/orders.py"))
    assert WHITEPAPER in gateway.written("WHITEPAPER")
    assert "WH-001" in documents(gateway.project)["WHITEPAPER/INDEX.md"]
    assert DIARY in gateway.written("DIARY")
    assert "WP-" in documents(gateway.project)["MEMORY/ltm-index.md"]
    assert all({"ts", "chat", "session", "event"} <= set(event) for event in gateway.events())
    (history,) = (path.read_text(encoding="utf-8") for path in gateway.project.glob(f"WORKING/LOGS/**/*{chat.id}*.md"))
    assert all(word in history.lower() for word in (*RITUALS, "session 2", DECISION.lower()))
    assert [path.name for path in gateway.project.iterdir()] == ["WORKING"]


def test_a_ritual_runs_on_the_warm_prefix_and_never_joins_the_view(gateway, upstream):
    files = long_task(upstream, 9)
    Chat(gateway, tools=True, run=lambda call: next(files)).say("Read all parts.")

    soft = upstream.made_for("soft")[0]
    at = upstream.requests.index(soft)
    before, after = upstream.requests[at - 1], next(r for r in upstream.requests[at:] if r.purpose is None)
    assert soft.extends(before)
    assert soft.messages[-1]["role"] == "tool"
    assert soft.last.startswith(after.last)
    assert len(soft.last) > len(after.last)
    assert after.extends(before)
    assert len(after.messages) == len(before.messages) + 2


@pytest.mark.parametrize("windows", [0.6, 3])
def test_one_message_that_jumps_every_threshold(gateway, upstream, windows):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_fill(chat, 0.4)
    answer = chat.say(f"Here is the log.\n{filler(int(windows * upstream.window))}\nWhat went wrong?")

    assert (answer.session, gateway.rituals()) == (2, in_order(1))
    assert DECISION in upstream.turns[-1].system
    assert upstream.turns[-1].last.startswith("Here is the log.")
    assert "What went wrong?" in upstream.turns[-1].last


def test_a_first_message_larger_than_the_window_is_cut_and_the_rest_can_be_read(gateway, upstream):
    paste = f"{filler(9000, 1)}\nThe checksum of batch Zeppelin is 77d1e0.\n{filler(9000, 2)}"
    upstream.queue(Reply(calls=[call("baton_recall", query="checksum of batch Zeppelin")]), "Found it.")
    assert Chat(gateway, tools=True).say(paste).text == "Found it."
    assert "77d1e0" not in upstream.turns[0].text
    assert "baton_recall" in upstream.turns[0].last
    assert "77d1e0" in upstream.turns[1].last


def test_an_edit_that_lowers_the_fill_does_not_fire_a_ritual_again(gateway):
    chat = Chat(gateway, tools=True)
    reach_fill(chat, 0.72)
    chat.undo(4)
    assert chatter(chat, 10).fill < 0.7
    reach_fill(chat, 0.75)
    assert gateway.rituals() == [(1, "soft")]


def test_an_answer_that_the_window_cut_short_makes_the_handoff_due(gateway, upstream):
    chat = Chat(gateway, max_tokens=8192)
    reach_fill(chat, 0.5)
    upstream.queue(lambda request: Reply("", reasoning=filler(request.body["max_tokens"]), finish="length"))
    chat.say("Think hard.")
    assert chat.say("Go on.").session == 2
    assert gateway.rituals() == in_order(1)


def test_an_answer_that_the_clients_own_limit_cut_short_does_not(gateway, upstream):
    upstream.queue(Reply(filler(50), finish="length"))
    chat = Chat(gateway, max_tokens=50)
    chat.say("Tell me everything.")
    assert chat.say("Go on.").session == 1


def test_a_clients_tool_called_in_a_ritual_is_neither_run_nor_forwarded(gateway, upstream):
    upstream.queue(Reply(calls=[call("write", filePath="stray.txt", content="x")]), purpose="soft")
    chat = Chat(gateway, tools=True)
    reach_fill(chat, 0.72)
    assert gateway.rituals() == [(1, "soft")]
    assert not any(answer.calls for answer in chat.answers)
    assert "stray.txt" not in gateway.written()


def test_a_call_written_as_text_counts_as_the_text_level(gateway, upstream):
    upstream.model = nonsense
    written = json.dumps({"name": "baton_decide", "arguments": {"decision": "SQLite", "why": "x", "quote": DECISION}})
    upstream.queue(f"<tool_call>\n{written}\n</tool_call>", purpose="soft")
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_fill(chat, 0.72)
    assert gateway.events("ritual")[0]["level"] == "text"
    assert [(event["text"], event["quote"]) for event in gateway.events("decision")] == [("SQLite", DECISION)]


@pytest.mark.parametrize(
    "reply", [failure(403, "Not now."), Reply(drop=True), Reply(hold=threading.Event())], ids=["error", "drop", "hang"]
)
def test_a_failing_ritual_does_not_break_the_chat(launch, upstream, reply):
    upstream.model = lambda request: reply if request.purpose else "Noted."
    gateway = launch(ritual_seconds=0.5)
    chat = Chat(gateway, tools=True)
    chat.say("The staging port is 48213.")
    assert reach_session(chat, 2, 900).text == "Noted."

    assert [(event["ritual"], event["level"]) for event in gateway.events("ritual")] == [(r, "floor") for r in RITUALS]
    assert gateway.events("failure")
    assert "48213" in upstream.turns[-1].system


def test_a_ritual_is_bounded_in_rounds_and_tokens(launch, upstream):
    upstream.model = lambda r: decides(f"Invented {len(upstream.requests)}") if r.purpose else "Noted."
    gateway = launch(ritual_rounds=2, ritual_tokens=300)
    reach_fill(Chat(gateway, tools=True), 0.72)
    assert 2 <= len(upstream.made_for("soft")) <= 4
    assert all(request.body["max_tokens"] <= 300 for request in upstream.made_for("soft"))
    assert "Invented" not in gateway.written()


def test_a_retry_joins_the_ritual_that_its_first_attempt_began(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_fill(chat, 0.62)
    release = threading.Event()
    upstream.queue(Reply('{"decisions": []}', hold=release), purpose="soft")
    chat.add(filler(800))
    for _ in range(5):
        with chat.abandoned():
            (ritual,) = eventually(lambda: upstream.made_for("soft"))
    release.set()
    assert chat.send().text == "Noted."
    assert upstream.made_for("soft") == [ritual] and not ritual.left.is_set()
    assert [event["level"] for event in gateway.events("ritual")] == ["text"]


def test_a_ritual_whose_client_left_is_still_done_once(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_fill(chat, 0.62)
    release = threading.Event()
    upstream.queue(Reply(hold=release), purpose="soft")
    chat.add(filler(800))
    with chat.abandoned():
        eventually(lambda: upstream.made_for("soft"))
    release.set()
    chat.send()
    assert gateway.rituals() == [(1, "soft")]


def test_stop_mode_answers_with_the_resume_point_and_a_new_chat_goes_on(launch, upstream, stream):
    gateway = launch(on_handoff="stop")
    chat = Chat(gateway, tools=True, stream=stream)
    chat.say(DECISION)
    answer = talk_until(chat, lambda answer: answer.text != "Noted.")

    assert NEXT_STEP in answer.raw
    assert "new chat" in answer.raw
    assert len(upstream.turns) == len(chat.answers) - 1
    assert NEXT_STEP in chat.say("Are you there?").raw
    assert gateway.rituals() == in_order(1)
    assert Chat(gateway, tools=True).say("Carry on.").text == "Noted."
    assert DECISION in upstream.turns[-1].system
    assert NEXT_STEP in upstream.turns[-1].system


@pytest.mark.parametrize(
    ("settings", "fields"), [({"notices": False}, {}), ({}, {"response_format": {"type": "json_object"}})], ids=str
)
def test_no_notice_goes_where_it_is_not_wanted(launch, settings, fields):
    assert reach_session(Chat(launch(**settings), **fields), 2, 900).raw == "Noted."


def test_with_little_room_code_alone_keeps_the_chat_going_and_names_a_window_once(gateway, upstream):
    chat = Chat(gateway, tools=True, system=filler(5800))
    chat.say("The staging port is 48213.")
    for _ in range(25):
        assert chatter(chat, 200).text == "Noted."

    assert upstream.requests == upstream.turns
    assert all(turn.tools == ["read", "write", "bash"] for turn in upstream.turns)
    assert len([line for answer in chat.answers for line in answer.notices if "window of" in line]) == 1
    assert "48213" in gateway.written("WORKPAPER")


def test_a_fresh_session_leaves_half_of_the_room_free(gateway, upstream):
    chat = Chat(gateway, tools=True, system=filler(2000))
    chat.say("Hello")
    fixed = upstream.turns[0].tokens
    for number in range(60):
        chat.say(f"We decided that table {number} gets its own index. {filler(150, number)}")

    starts = fresh_starts(upstream.turns)
    assert len(starts) >= 2
    for at in starts:
        assert upstream.turns[at].tokens - fixed <= (0.9 * upstream.window - fixed) / 2


def test_a_german_chat_is_documented_in_german(gateway, upstream):
    sentence = "Wir haben entschieden, dass Größenangaben immer in Metern gespeichert werden."
    chat = Chat(gateway, tools=True)
    chat.say(f"Baue bitte die Flächenübersicht.\n{sentence}")
    reach_session(chat, 2)

    assert sentence in gateway.written("WORKPAPER")
    assert sentence in gateway.written("WHITEPAPER")
    assert sentence in upstream.turns[-1].system
    assert all(name.isascii() for name in documents(gateway.project))
    assert "language" in upstream.made_for("soft")[0].last
