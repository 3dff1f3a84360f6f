import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint.settings import Settings
from checkpoint.window import policy, tokens
from checkpoint.window.meter import Meter, message_tokens
from checkpoint.window.policy import Marks, Shape
from checkpoint.window.shortening import shortened
from tests.support.models import filler

MARKS = Marks.of(Settings(), 10_000, 1_000)
REQUEST, REPLY = Shape("user", 10, request=True), Shape("assistant", 10)
CALL, RESULT = Shape("assistant", 10, calls=True), Shape("tool", 100)


def test_an_answer_reserve_brings_the_thresholds_forward():
    marks = Marks.of(Settings(answer_reserve=2_800), 10_000, 0)
    assert (marks.soft, marks.hard, marks.handoff) == (5_600, 6_800, 7_200)
    assert Marks.of(Settings(answer_reserve=500), 10_000, 1_000) == MARKS


def test_little_room_names_a_window_that_has_enough():
    marks = Marks.of(Settings(), 8_192, 7_000)
    assert marks.cramped
    assert not Marks.of(Settings(), marks.window_that_works, 7_000).cramped


def test_a_ritual_never_sees_a_call_without_all_its_results():
    shapes = [REQUEST, CALL, RESULT, RESULT, REPLY]
    assert [policy.last_prefix(shapes, budget) for budget in (5, 150, 220, 999)] == [0, 1, 4, 5]


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.integers(1, 5_000), min_size=1, max_size=10), st.integers(800, 20_000))
def test_a_cap_makes_the_messages_fit_and_is_none_if_they_do(sizes, allowance):
    size = policy.cap(sizes, allowance)
    assert (size is None) == (sum(sizes) <= allowance)
    assert sum(min(each, size or each) for each in sizes) <= allowance


def test_a_cut_shows_both_ends_and_the_way_to_the_rest():
    message = {"role": "tool", "tool_call_id": "x", "content": "FIRST " + "middle " * 5_000 + "LAST"}
    cut = shortened(message, 200, 12, can_recall=True)
    assert cut["content"].startswith("FIRST") and cut["content"].endswith("LAST")
    assert 'baton_recall("#12")' in cut["content"]
    assert message_tokens(cut) <= 210


def test_the_meter_learns_a_tokenizer_that_counts_more():
    meter = Meter()
    for estimate in (1_000, 1_500, 2_200):
        meter.learn(estimate, 40 + round(1.3 * estimate))
    assert abs(meter.predict(4_000) - 5_240) < 10
    assert meter.at_most(meter.most_estimate(5_000)) <= 5_000 < meter.at_most(meter.most_estimate(5_000) + 1)


def test_a_fresh_windows_answer_leaves_room_for_text_that_counts_more():
    meter = Meter(slope=1.08, anchor=(11_773, 12_167), base=(11_773, 12_167))
    assert meter.longest_answer(12_612, 16_384) + 13_642 <= 16_384


def test_the_meter_ignores_a_report_that_no_tokenizer_could_give():
    meter = Meter()
    meter.learn(5_000, 10)
    assert meter.predict(5_000) == 5_000


@pytest.mark.parametrize(
    ("reports", "truncated"),
    [
        ([(2_000, 2_100), (9_000, 4_000)], True),
        ([(3_800, 3_900), (4_000, 4_096), (4_400, 4_096)], True),
        ([(3_800, 3_900), (4_200, 3_700), (4_550, 4_050), (5_000, 3_800)], True),
        ([(12_000, 4_096)], True),
        ([(550, 678), (3_500, 1_700)], False),
        ([(6_000, 6_000), (6_200, 4_500), (6_600, 4_900)], False),
        ([(7_000, 7_000), (7_500, 500)], False),
    ],
    ids=["jump", "plateau", "oldest dropped", "first", "a paste of numbers", "one fall", "only the uncached part"],
)
def test_reports_that_stop_growing_show_truncation(reports, truncated):
    meter = Meter()
    for estimate, reported in reports[:-1]:
        assert not meter.truncated(estimate, reported)
        meter.learn(estimate, reported)
    assert meter.truncated(*reports[-1]) == truncated


def test_a_huge_text_is_sized_by_samples_from_all_of_it():
    prose, digits = filler(60_000), "0123456789" * 20_000
    exact = sum(
        tokens.count(part[at : at + 100_000]) for part in (prose, digits) for at in range(0, len(part), 100_000)
    )
    assert tokens.count(prose + digits) == pytest.approx(exact, rel=0.03)
