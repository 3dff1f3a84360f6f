"""Which chat a request belongs to, and what the client's own side requests and compaction do to it."""

from tests.support.chat import Chat
from tests.support.gateway import documents
from tests.support.models import NEXT_STEP, filler
from tests.support.story import (
    DECISION,
    assert_once_and_in_order,
    chatter,
    compact,
    decides,
    fresh_starts,
    in_order,
    opencode,
    reach_fill,
    reach_session,
)
from tests.support.upstream import Reply, call, count


def test_our_header_comes_before_the_clients_own(gateway):
    assert Chat(gateway, id="ours", headers={"x-session-id": "theirs"}).say("Hello").chat == "ours"
    assert Chat(gateway, id=None, headers={"x-session-id": "theirs"}).say("Hello").chat == "theirs"


def test_a_chat_without_an_id_is_recognised_across_handoffs_and_a_restart(gateway, upstream, dialect):
    chat = Chat(gateway, dialect, id=None, tools=True, stream=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    gateway.restart()
    reach_session(chat, 3, 900)

    assert len({answer.chat for answer in chat.answers}) == 1
    assert gateway.rituals() == in_order(2)
    assert len(fresh_starts(upstream.turns)) == 2


def test_two_chats_without_ids_and_with_the_same_opening_are_told_apart(gateway, upstream):
    busy, quiet = Chat(gateway, id=None), Chat(gateway, id=None)
    for chat in (busy, quiet):
        chat.say("Hello")
    for _ in range(12):
        long, short = chatter(busy, 900), chatter(quiet, 10)

    assert len({answer.chat for answer in quiet.answers[1:]}) == len({answer.chat for answer in busy.answers[1:]}) == 1
    assert long.chat != short.chat
    assert (long.session, short.session) == (2, 1)
    assert len(upstream.turns[-1].messages) == len(quiet.history)


def test_a_title_request_under_the_same_id_does_not_disturb_the_chat(gateway, upstream):
    def title():
        side = opencode(gateway, tools=False, system="You are a title generator.")
        assert side.say("Generate a title for this conversation:\nOrders").raw == "Noted."
        assert upstream.requests[-1].messages == [{"role": "system", "content": side.system}, side.history[0]]

    title()
    chat = opencode(gateway)
    before = reach_fill(chat, 0.72)
    title()
    after = chatter(chat, 10)

    assert 0 < after.fill - before.fill < 0.01
    assert gateway.rituals() == [(1, "soft")]
    assert fresh_starts([turn for turn in upstream.turns if turn.tools]) == []
    assert "Generate a title" not in gateway.written()


def test_an_unknown_clients_side_request_under_the_same_id_does_not_cost_the_chat_its_state(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    Chat(gateway, id=chat.id, system="Suggest three tags.").say("Tags for: orders")

    assert chatter(chat, 10).session == 2
    assert gateway.rituals() == in_order(1)
    assert DECISION in upstream.turns[-1].system


def test_a_subagent_has_its_own_count_writes_to_its_parents_workpaper_and_is_not_the_person(gateway, upstream):
    order = "We decided to parse dates with the standard library."
    upstream.queue(decides(DECISION), "Noted.", decides(order), Reply(calls=[call("write", filePath="dates.py")]))
    parent = opencode(gateway)
    before = parent.say(DECISION)
    child = opencode(gateway, "ses_2", parent="ses_1")
    child.say(order)
    reach_session(child, 2, 900)
    after = parent.say("Thanks")

    assert (after.session, gateway.rituals("ses_1")) == (1, [])
    assert after.fill - before.fill < 0.05
    (workpaper,) = documents(gateway.project, "WORKPAPER").values()
    assert all(text in workpaper for text in (DECISION, order, "dates.py"))
    assert [(e["text"], e["voice"]) for e in gateway.events("decision")] == [(DECISION, "user"), (order, "agent")]


def test_compaction_runs_the_owed_rituals_and_is_answered_from_the_brief(gateway, upstream):
    chat = opencode(gateway)
    chat.say(DECISION)
    reach_fill(chat, 0.73)
    chat.say("The last thing I said was about pelicans.")
    turns = len(upstream.turns)
    summary = compact(gateway, chat)

    assert gateway.rituals() == in_order(1)
    assert len(upstream.turns) == turns
    assert not any("<conversation>" in request.text for request in upstream.requests)
    assert all(text in summary for text in (DECISION, NEXT_STEP, "pelicans"))

    answer = chat.say("Continue if you have next steps, or stop.")
    assert answer.session == 2
    assert answer.fill < 0.45
    assert DECISION in upstream.turns[-1].system
    assert_once_and_in_order(gateway.rituals(), 2)
    reach_session(chat, 3, 900)
    assert not any(text in gateway.written() for text in ("What did we do so far?", "Continue if you have"))
    assert len(gateway.events("decision")) == 1


def test_a_notice_in_a_flattened_chat_is_never_recalled(gateway, upstream):
    chat = opencode(gateway)
    chat.say(DECISION)
    reach_session(chat, 2, 1500)
    assert "[baton] Handoff" in chat.history[-1]["content"]
    compact(gateway, chat)
    upstream.queue(Reply(calls=[call("baton_recall", query="Handoff: session 2 starts")]), "Found.")
    chat.say("Look it up.")
    assert "[baton]" not in upstream.turns[-1].text


def test_compaction_of_a_chat_many_windows_long_gets_an_answer_that_fits(gateway, upstream):
    chat = opencode(gateway)
    chat.say(DECISION)
    reach_session(chat, 4, 1500)
    for _ in range(2):
        summary = compact(gateway, chat)
        assert DECISION in summary
        assert count(summary) < upstream.window / 3
        answer = chat.say("Continue if you have next steps, or stop.")
        assert_once_and_in_order(gateway.rituals(), answer.session)
    assert answer.session == 6


def test_a_client_that_swaps_its_history_for_a_summary_of_its_own_keeps_the_decisions(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_fill(chat, 0.5)
    chat.history = [{"role": "user", "content": "Summary: we talked about a parser."}, *chat.history[-1:]]
    chat.say("Go on.")

    assert DECISION in upstream.turns[-1].system
    assert DECISION in gateway.written("WORKPAPER")


def test_a_client_that_prunes_old_tool_output_stays_in_its_session(gateway, upstream):
    upstream.queue(Reply(calls=[call("read", filePath="a.py")]), decides(DECISION))
    chat = opencode(gateway, run=lambda call: filler(1500))
    chat.say(DECISION)
    reach_fill(chat, 0.72)
    next(m for m in chat.history if m["role"] == "tool")["content"] = "[Old tool result content cleared]"

    assert chatter(chat, 10).session == 1
    assert gateway.rituals() == [(1, "soft")]
    assert gateway.events("undo") == []


def test_a_fork_under_a_new_id_fits_the_window_and_leaves_its_origin_alone(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    reach_session(chat, 3, 900)
    before = upstream.turns[-1]
    assert chat.fork().say("Try it another way.").text == "Noted."
    assert DECISION in upstream.turns[-1].system

    assert chatter(chat, 10).session == 3
    assert upstream.turns[-1].extends(before)
    assert len(gateway.events("decision")) == 1


def test_an_undo_into_an_earlier_session(gateway, upstream):
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    chat.say("The mascot is a pelican.")
    chat.say("The mascot's name is Gwendolyn.")
    reach_session(chat, 2, 900)
    chat.undo(len(chat.answers) - 2)
    answer = chat.say("What is the mascot?")

    assert "pelican" in upstream.turns[-1].text
    assert "Gwendolyn" not in upstream.turns[-1].text
    assert_once_and_in_order(gateway.rituals(), answer.session)


def test_a_new_chat_after_a_restart_is_stored(gateway):
    gateway.restart()
    assert Chat(gateway).say("Hello").raw == "Noted."
    assert gateway.events("failure") == []
