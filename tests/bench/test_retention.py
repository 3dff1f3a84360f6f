import json
from pathlib import Path

import pytest

from bench.retention import delivery, planting
from bench.retention.__main__ import main
from bench.retention.facts import KINDS, MOST, Fact, invent
from bench.stage import chats, report
from bench.stage.chats import assistant, tool_call, user
from bench.stage.model import RealModel
from bench.stage.prefix_cache import PrefixCache
from tests.support.models import filler
from tests.support.upstream import Upstream, failure, fault_in


def coding_chat(exchanges: int) -> list[dict]:
    chat = []
    for number in range(exchanges):
        call = tool_call(f"call{number}", "read", path=f"part{number}.py")
        output = "\n".join(filler(12, (number, line)) for line in range(20))
        chat += [user(f"Explain part {number}."), {"role": "assistant", "content": None, "tool_calls": [call]}]
        chat += [{"role": "tool", "tool_call_id": call["id"], "content": output}, assistant(filler(300, number))]
    return chat


def test_facts_depend_on_the_seed_alone_and_share_no_subject_or_value():
    counts = dict.fromkeys(KINDS, MOST // len(KINDS))
    facts = invent(counts, 1)
    assert facts == invent(counts, 1) != invent(counts, 2)
    values = [value for fact in facts for value in (fact.value, fact.wrong) if value]
    assert len(set(values)) == len(values)
    assert len({fact.subject for fact in facts}) == MOST
    assert all(fact.value in fact.statement and fact.value not in fact.question for fact in facts)


def test_planting_keeps_the_chat_valid_and_states_each_value_once_after_the_one_it_replaces():
    source, facts = coding_chat(10), invent(dict.fromkeys(KINDS, 3), 1)
    chat = planting.plant(source, facts, 1, planting.tool_output(source), [100])
    text = json.dumps(chat)
    assert fault_in(chat) is None
    assert [message for message in chat if message in source] == source
    assert all(text.count(fact.value) == 1 for fact in facts)
    assert all(text.index(fact.wrong) < text.index(fact.value) for fact in facts if fact.earlier)


def test_an_old_value_without_its_successor_is_noticed():
    fact = Fact("replaced", "port", "48213", "", "", wrong="11111")
    assert delivery.shown_alone("port 11111", [fact]) == [fact]
    assert delivery.shown_alone("port 11111, now 48213", [fact]) == []


def test_the_cache_serves_a_longer_chat_and_is_lost_with_the_system_message():
    cache, reply = PrefixCache(), assistant(filler(50))
    opening = [{"role": "system", "content": "A"}, user(filler(500))]
    prompt, uncached, _ = cache.process({"messages": opening}, reply)
    assert uncached == prompt
    assert cache.process({"messages": [*opening, reply, user("On.")]}, reply)[1] < 15
    assert cache.process({"messages": [{"role": "system", "content": "B"}, opening[1]]}, reply)[1] > prompt - 5


def test_intervals_are_wilsons():
    assert report.interval(8, 10) == pytest.approx((0.490, 0.943), abs=0.001)
    assert report.interval(0, 40) == pytest.approx((0, 0.088), abs=0.001)


def test_baton_delivers_what_truncation_loses():
    counts = {"user": 6, "replaced": 2, "tool": 2}
    arms = delivery.measure(coding_chat(12), 1, window=4096, counts=counts, fixed_tokens=300)["arms"]
    assert arms["baton"]["handoffs"] >= 2
    assert delivery.tally(arms["baton"]["probes"], "in_prompt") == (10, 10)
    assert delivery.tally(arms["truncation"]["probes"], "in_prompt")[0] < 7


def test_a_real_models_replies_are_kept_and_its_failure_stops_the_run(tmp_path: Path):
    with Upstream(lambda request: failure(500) if "fail" in request.last else "Fine.") as server:
        model = RealModel(server.url, "m", tmp_path)
        assert model.complete({"messages": [user("Hi.")]}) == model.complete({"messages": [user("Hi.")]})
        assert len(server.requests) == 1
        with pytest.raises(chats.CannotMeasure, match="answered 500"):
            model.complete({"messages": [user("Now fail.")]})


@pytest.mark.parametrize("content", [None, "not JSON", "[1]", '{"role": "user", "content": "Hello"}'])
def test_a_bad_chat_file_is_named(content: str | None, tmp_path: Path, capsys):
    path = tmp_path / "chat.jsonl"
    if content:
        path.write_text(content)
    assert main([str(path)]) == 1
    assert str(path) in capsys.readouterr().err
