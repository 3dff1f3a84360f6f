import json
from pathlib import Path

import pytest

from bench.retention import chats, cost, delivery, report, use
from bench.retention.__main__ import main
from bench.retention.chats import assistant, tool_call, user
from bench.retention.facts import KINDS, MOST, Fact, invent, is_right
from bench.retention.model import RealModel
from bench.retention.prefix_cache import PrefixCache
from tests.support.models import filler
from tests.support.upstream import Request, Upstream, failure, fault_in


def coding_chat(exchanges: int) -> list[dict]:
    chat = []
    for number in range(exchanges):
        call = tool_call(f"call{number}", "read", path=f"part{number}.py")
        output = "\n".join(filler(12, (number, line)) for line in range(20))
        chat += [user(f"Explain part {number}."), {"role": "assistant", "content": None, "tool_calls": [call]}]
        chat += [{"role": "tool", "tool_call_id": call["id"], "content": output}, assistant(filler(300, number))]
    return chat


@pytest.fixture
def chat_file(tmp_path: Path) -> Path:
    path = tmp_path / "chat.jsonl"
    path.write_text("\n".join(map(json.dumps, coding_chat(24))))
    return path


def test_facts_depend_on_the_seed_alone_and_share_no_subject_or_value():
    counts = dict.fromkeys(KINDS, MOST // len(KINDS))
    facts = invent(counts, 1)
    assert facts == invent(counts, 1) != invent(counts, 2)
    values = [value for fact in facts for value in (fact.value, fact.wrong) if value]
    assert len(set(values)) == len(values)
    assert len({fact.subject for fact in facts}) == MOST
    assert all(fact.value in fact.statement and fact.value not in fact.question for fact in facts)


@pytest.mark.parametrize(
    ("answer", "right"),
    [("48213", True), ("It is 48,213.", True), ("148213", False), ("11111, then 48213", False), ("", False)],
)
def test_only_the_first_planted_value_of_an_answer_counts(answer: str, right: bool):
    fact = Fact("replaced", "port", "48213", "", "", wrong="11111")
    assert is_right(answer, fact, [fact]) is right


def test_planting_keeps_the_chat_valid_and_states_each_value_once_after_the_one_it_replaces():
    source, facts = coding_chat(10), invent(dict.fromkeys(KINDS, 3), 1)
    chat = chats.plant(source, facts, 1, chats.tool_output(source), [100])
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
    assert arms["floor"]["handoffs"] >= 2
    assert report.tally(arms["floor"]["probes"], "in_prompt") == (10, 10)
    assert report.tally(arms["truncation"]["probes"], "in_prompt")[0] < 7


def test_arms_are_scored_and_a_second_run_asks_the_model_nothing(chat_file: Path, tmp_path: Path, capsys):
    _, facts = use.planted(chats.load(chat_file), 4096, 10, 2)
    arms = ["oracle", "truncation", "summary", "reminder", "baton"]

    def reader(request: Request) -> str:
        """Finds any value that is in its prompt, and writes useless notes."""
        asked = [fact for fact in facts if fact.question in request.last and fact.value in request.text]
        return asked[0].value if asked else "No idea."

    with Upstream(reader) as server:
        command = [str(chat_file), "--only", "use", "--url", server.url, "--model", "m", "--probes", "10"]
        command += ["--seed", "2", "--out", str(tmp_path)]
        assert main([*command, "--arms", *arms]) == 0
        asked = len(server.requests)
        assert main([*command, "--arms", "summary", "oracle"]) == 0
        assert len(server.requests) == asked
    results = json.loads((tmp_path / "results.json").read_text())["use"]
    right = {name: report.tally(arm["probes"], "right")[0] for name, arm in results.items()}
    assert list(right) == arms
    assert right["oracle"] == right["baton"] == 10
    assert all(right[name] < 10 for name in ("truncation", "summary", "reminder"))
    assert "| Oracle | 10 of 10 (72-100 %) |" in capsys.readouterr().out


def test_cost_counts_summaries_rituals_and_captures():
    result = cost.measure(coding_chat(6), 4096, fixed_tokens=300)
    assert result["summary"]["parts"]["summary"] > cost.SUMMARY_TOKENS
    assert result["baton"]["parts"].keys() == {"turn", "soft", "hard", "handoff"}
    assert result["baton_idle"]["parts"]["capture"] > 0


def test_a_failing_server_stops_the_run_instead_of_scoring_as_the_floor(chat_file: Path, tmp_path: Path):
    chat, facts = use.planted(chats.load(chat_file), 4096, 2, 2)
    with Upstream(lambda request: failure(500)) as server, pytest.raises(chats.CannotMeasure, match="answered 500"):
        use.measure("baton", chat, facts, RealModel(server.url, "m", tmp_path), 4096, 24)


@pytest.mark.parametrize("content", [None, "not JSON", "[1]", '{"role": "user", "content": "Hello"}'])
def test_a_bad_chat_file_is_named(content: str | None, tmp_path: Path, capsys):
    path = tmp_path / "chat.jsonl"
    if content:
        path.write_text(content)
    assert main([str(path), "--out", str(tmp_path)]) == 1
    assert str(path) in capsys.readouterr().err
