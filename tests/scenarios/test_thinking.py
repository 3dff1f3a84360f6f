"""A thinking model behind LM Studio: side turns keep its one cache, and its thoughts have room."""

import json

import pytest

from checkpoint.turn import forward
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.lmstudio import LMStudio
from tests.support.models import NEXT_STEP, by_text, filler, nonsense
from tests.support.story import DECISION, RITUALS, chatter, in_order, long_task, reach_fill, reach_session
from tests.support.upstream import Reply, Upstream, call

EFFORTS = {
    "default": {},
    "xhigh": {"reasoning_effort": "xhigh"},
    "medium": {"reasoning_effort": "medium"},
    "low": {"chat_template_kwargs": {"reasoning_effort": "low"}},
    "off": {"reasoning_effort": "none"},
}


@pytest.fixture
def upstream():
    with LMStudio() as server:
        yield server


@pytest.fixture
def launch(launch):
    """No window is given: the gateway has to ask the server."""
    return lambda **settings: launch(window=None, **settings)


def assert_side_turns_extend_the_turn_before(upstream):
    before = None
    for reading in upstream.readings:
        if reading.request.purpose is None:
            before = reading
        else:
            assert reading.prompt.startswith(before.prompt), reading.request.purpose
            assert reading.cached >= before.request.tokens


def assert_every_ritual_wrote(gateway, sessions):
    rituals = gateway.events("ritual")[: 3 * sessions]
    assert [(event["session"], event["ritual"]) for event in rituals] == in_order(sessions)
    assert all(event["level"] != "floor" and event["wrote"] for event in rituals)


def captured(gateway, chat, text):
    before = len(gateway.events("capture"))
    answer = chat.say(text)
    eventually(lambda: len(gateway.events("capture")) > before, "the capture")
    return answer


@pytest.mark.parametrize("effort", EFFORTS)
def test_over_three_handoffs_in_a_tool_loop_the_cache_is_kept_and_every_ritual_writes(gateway, upstream, effort):
    files = long_task(upstream, 66)
    chat = Chat(gateway, tools=True, stream=True, max_tokens=32000, run=lambda call: next(files), **EFFORTS[effort])
    assert chat.say(f"{DECISION} Read all parts.").text == "All read."

    assert_every_ritual_wrote(gateway, 3)
    assert_side_turns_extend_the_turn_before(upstream)
    assert {event["level"] for event in gateway.events("ritual")} == {"tools"}
    assert all(request.reply.finish != "length" for request in upstream.requests)


@pytest.mark.parametrize("effort", ["default", "off"])
def test_the_same_holds_in_a_chat_without_tools_whose_forms_arrive_as_reasoning(gateway, upstream, effort):
    chat = Chat(gateway, **EFFORTS[effort])
    while not chat.answers or chat.answers[-1].session < 4:
        chat.say(f"We decided that table {len(chat.answers)} gets its own index. {filler(600, len(chat.answers))}")

    assert_every_ritual_wrote(gateway, 3)
    assert_side_turns_extend_the_turn_before(upstream)


def test_a_capture_keeps_the_cache_and_carries_fields_that_baton_does_not_know(launch, upstream):
    gateway = launch(idle_seconds=0.05)
    fields = {"reasoning_effort": "low", "documents": [{"title": "a"}], "temperature": 0.6}
    captured(gateway, Chat(gateway, tools=True, stop=["}"], tool_choice="auto", **fields), DECISION)

    assert_side_turns_extend_the_turn_before(upstream)
    body = upstream.made_for("capture")[0].body
    assert fields.items() <= body.items()
    assert "stop" not in body
    assert DECISION in gateway.written("WORKPAPER")


def test_a_model_that_thinks_little_keeps_the_usual_thresholds(gateway):
    reach_session(Chat(gateway, tools=True, reasoning_effort="low"), 2, 400)
    for event, threshold in zip(gateway.events("ritual"), (0.70, 0.85, 0.90), strict=True):
        assert threshold <= event["fill"] < threshold + 0.03


def test_the_need_for_room_is_known_after_a_restart(gateway, upstream):
    upstream.thinks = lambda request: 4000
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    gateway.restart()
    assert 0.5 < chat.say(filler(7400)).fill < 0.6
    assert [(event["ritual"], event["level"]) for event in gateway.events("ritual")] == [("soft", "tools")]
    assert all(request.reply.finish != "length" for request in upstream.requests)


def test_a_ritual_that_thinks_longer_than_the_turns_did_is_given_more_room(launch):
    def model(request):
        if request.purpose and request.body["max_tokens"] < 3500:
            return Reply(reasoning=filler(request.body["max_tokens"] - 8), finish="length")
        return Reply(by_text(request), reasoning=filler(3300) if request.purpose else "")

    with Upstream(model, 32768) as server:
        server.tells_window = True
        gateway = launch(upstream=server.url)
        chat = Chat(gateway)
        chat.say(DECISION)
        reach_session(chat, 2, 1000)

    assert_every_ritual_wrote(gateway, 1)
    assert [request.purpose for request in server.requests if request.reply.finish == "length"] == ["soft"]
    assert not server.rejections


@pytest.mark.parametrize(
    ("thinks", "fix"), [(True, "reasoning effort"), (False, "larger instruct model")], ids=["endless", "nonsense"]
)
def test_rituals_that_give_nothing_cover_nothing_stay_cheap_and_are_told_once(launch, thinks, fix):
    def useless(request):
        if request.purpose and thinks:
            return Reply(reasoning=filler(request.body["max_tokens"] - 8), finish="length")
        return nonsense(request)

    with Upstream(useless, 16384) as server:
        server.tells_window = True
        gateway = launch(upstream=server.url)
        chat = Chat(gateway, tools=True)
        reach_session(chat, 3, 600)

    rituals = gateway.events("ritual")
    assert {(event["level"], event["covered"]) for event in rituals} == {("floor", 0)}
    (told,) = [line for answer in chat.answers for line in answer.notices if "only your own words" in line]
    assert fix in told
    assert rituals[-1]["fill"] >= 0.9
    assert rituals[-1]["rounds"] <= 2


def test_calls_that_end_the_reasoning_are_run_and_drafts_before_them_are_not(gateway, upstream):
    def written(text):
        arguments = {"doc": "workpaper", "topic": "t", "kind": "resume", "text": text}
        return f"<tool_call>\n{json.dumps({'name': 'baton_write', 'arguments': arguments})}\n</tool_call>"

    upstream.thinks = lambda request: 0
    upstream.queue(Reply(reasoning=f"Maybe {written('A draft.')} No, better:\n{written(NEXT_STEP)}"), purpose="handoff")
    chat = Chat(gateway, tools=True)
    chat.say("Hello")
    chat.say("baton: handoff")
    assert [event["text"] for event in gateway.events("document") if event["doc"] == "resume"][-1] == NEXT_STEP
    assert gateway.events("ritual")[-1]["level"] == "text"
    assert "A draft" not in json.dumps(gateway.events())


def test_a_turn_that_the_window_ends_in_mid_thought_is_answered_from_a_fresh_one(gateway, upstream, dialect, stream):
    upstream.thinks = lambda request: 7000 if "Think hard." in request.last and not request.purpose else 20
    limit = {"max_output_tokens" if dialect == "responses" else "max_tokens": 16000}
    chat = Chat(gateway, dialect, tools=True, stream=stream, **limit)
    chat.say(DECISION)
    reach_fill(chat, 0.6, 2400)
    upstream.queue("Never said.", Reply("Found it.", [call("read", filePath="a.py")]))
    chat.add("Think hard.")
    answer = chat.send()

    assert (answer.text, [made.name for made in answer.calls]) == ("Found it.", ["read"])
    assert gateway.rituals() == [(1, ritual) for ritual in RITUALS]
    assert DECISION in upstream.turns[-1].system
    upstream.thinks = lambda request: 20
    chat.results({answer.calls[0].id: "ok"})
    chat.send()
    # The client has joined the abandoned thoughts to the reply, and they would fill the fresh window.
    thoughts = [message.get("reasoning_content") or "" for message in upstream.turns[-1].messages]
    assert max(map(len, thoughts)) <= len(filler(7000))


@pytest.mark.parametrize(("fill", "tries"), [(0, 1), (0.5, 2)], ids=["fresh", "half full"])
def test_where_no_window_is_enough_for_its_thoughts_the_user_is_told(gateway, upstream, stream, fill, tries):
    upstream.thinks = lambda request: 10**6 if "Think hard." in request.last and not request.purpose else 0
    chat = Chat(gateway, stream=stream, max_tokens=32000)
    reach_fill(chat, fill, 2000 if fill else 10)
    told = chat.say("Think hard.").notices + chatter(chat).notices
    assert sum("Think hard." in turn.last for turn in upstream.turns) == tries
    assert any("reasoning effort" in line for line in told)


def test_thoughts_that_the_clients_own_limit_ends_pass_as_they_are(gateway, upstream):
    chat = Chat(gateway, max_tokens=500)
    chat.say(filler(4000))
    answer = chat.say("Think hard.")
    assert (answer.raw, answer.reply.choices[0].finish_reason, len(upstream.requests)) == ("", "length", 2)


@pytest.mark.parametrize("winds_back", [True, False])
def test_a_lost_cache_shows_in_the_time_to_the_first_token(launch, upstream, monkeypatch, winds_back):
    monkeypatch.setattr(forward, "monotonic", lambda: upstream.clock)
    upstream.winds_back = winds_back
    gateway = launch(idle_seconds=0.05)
    chat = Chat(gateway, tools=True, stream=True, system=filler(3000), reasoning_effort="low")
    for number in range(2):
        captured(gateway, chat, f"Step {number}.")
    told = [line for _ in range(2) for line in chatter(chat, 20).notices if "prompt cache" in line]
    assert len(told) == (0 if winds_back else 1)


def test_a_schema_is_no_longer_sent_where_it_costs_the_cache(launch):
    def model(request):
        cached = 0 if "response_format" in request.body else request.tokens - 50
        return Reply(by_text(request), extra={"timings": {"cache_n": cached}})

    with Upstream(model) as server:
        server.tells_window = True
        reach_session(Chat(launch(upstream=server.url), tools=True), 2)
    assert [request.purpose for request in server.requests if "response_format" in request.body] == ["soft"]
