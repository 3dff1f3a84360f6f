from hypothesis import given, settings
from hypothesis import strategies as st

from aams.records import Touch
from checkpoint.window.carry import MASKED, Budget, Candidate, carry

REQUEST, REPLY = Candidate("user", 10, request=True), Candidate("assistant", 10)
CALL, RESULT = Candidate("assistant", 10, calls=True), Candidate("tool", 100)
NOTHING, ROOMY = Budget(0, 0, 0), Budget(2000, 1000, 100)


def read(path, tokens=300):
    return [CALL, Candidate("tool", tokens, files=(Touch(path, "read"),), call=hash(path))]


def change(path, action="edited", tokens=200):
    return [Candidate("assistant", tokens, calls=True, files=(Touch(path, action),)), Candidate("tool", 5)]


def whole(parts, budget=ROOMY):
    return [at for at, cut in sorted(carry(parts, budget).cuts.items()) if cut is None and parts[at].tokens > 100]


def test_a_handoff_in_a_tool_loop_keeps_the_request_and_the_pending_calls():
    parts = [REQUEST, CALL, RESULT, CALL, RESULT, CALL, RESULT, RESULT]
    assert carry(parts, NOTHING).cuts == dict.fromkeys([0, 5, 6, 7])
    assert carry(parts, Budget(30, 0, 30)).cuts == dict.fromkeys([0, 3, 5, 6, 7]) | {4: MASKED}


def test_with_no_room_the_window_starts_with_the_request():
    assert carry([REQUEST, REPLY, REQUEST, REPLY, REQUEST], NOTHING).cuts == {4: None}


def test_the_last_answer_comes_whole_where_it_fits_and_else_cut():
    parts = [REQUEST, Candidate("assistant", 1500), REQUEST, CALL, RESULT]
    assert carry(parts, ROOMY).cuts[1] is None
    assert carry(parts, Budget(1000, 0, 0)).cuts[1] == 750


def test_a_request_that_was_answered_is_not_kept_as_if_it_were_open():
    parts = [REQUEST, *[CALL, RESULT] * 20, REPLY, Candidate("user", 10), *[CALL, RESULT] * 20]
    assert min(carry(parts, ROOMY).cuts) == 41


def test_a_file_comes_with_its_later_edits_or_not_at_all():
    later = [CALL, RESULT] * 20
    assert whole([REQUEST, *read("a"), *change("a"), *later]) == [2, 3]
    assert whole([REQUEST, *read("a"), *change("a", tokens=5000), *later]) == []
    assert whole([REQUEST, *read("a"), *change("a", "written"), *later]) == [3]
    assert whole([REQUEST, *read("a"), Candidate("assistant", 10, calls=True, unseen=("a",)), RESULT, *later]) == []
    assert whole([REQUEST, *read("a"), *read("b"), *read("a"), *later]) == [4, 6]


def test_only_the_latest_image_stays():
    shown = Candidate("user", 810, request=True, image=True)
    assert whole([shown, REPLY, shown, REPLY, REQUEST, CALL, RESULT]) == [2]


SIZES = st.integers(5, 3000)
EXCHANGES = st.one_of(
    st.builds(
        lambda reply, words: [Candidate("assistant", reply), Candidate("user", words, request=True)], SIZES, SIZES
    ),
    st.builds(read, st.sampled_from("ab"), SIZES),
    st.builds(change, st.sampled_from("ab"), st.sampled_from(["edited", "written"]), SIZES),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(EXCHANGES, min_size=1, max_size=20), st.integers(400, 5000))
def test_what_is_carried_stays_in_its_budget_and_keeps_each_call_with_its_result(exchanges, total):
    parts = [REQUEST, *(part for exchange in exchanges for part in exchange)]
    kept = carry(parts, Budget(total, total // 2, total // 5))
    assert kept.tokens <= total and kept.cuts[len(parts) - 1] is None
    assert all((at in kept.cuts) == (at + 1 in kept.cuts) for at, part in enumerate(parts) if part.calls)
