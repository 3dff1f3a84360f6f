from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint.settings import Settings
from checkpoint.window import life
from checkpoint.window.life import FULL, RITUALS, Phase, next_step
from checkpoint.window.policy import Marks

MARKS = Marks.of(Settings(), 10_000, 1_000)


def due(marks, tokens, done, ending=False):
    phase, rituals = Phase(dict.fromkeys(done, "tools")), []
    while (move := next_step(phase, FULL if ending else tokens, marks)).ritual:
        phase, rituals = move.follows, [*rituals, move.ritual]
    return rituals


def test_rituals_are_due_at_their_thresholds_and_in_order():
    assert [due(MARKS, tokens, ()) for tokens in (6_999, 7_000, 8_500, 30_000)] == [
        [],
        ["soft"],
        ["soft", "hard"],
        ["soft", "hard", "handoff"],
    ]


def test_a_ritual_that_is_done_is_not_due_again():
    assert due(MARKS, 9_500, {"soft", "hard"}) == ["handoff"]
    assert due(MARKS, 10, {"soft"}, ending=True) == ["hard", "handoff"]


EVENTS = st.one_of(
    st.tuples(st.just("turn"), st.integers(0, 12_000) | st.just(FULL), st.integers(0, 5)),
    st.tuples(st.sampled_from(["undo", "compaction"]), st.none(), st.none()),
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(EVENTS, max_size=30))
def test_no_path_runs_a_ritual_twice_skips_one_or_hands_off_without_the_floor(events):
    """A turn comes at any fill, rising or falling, and is interrupted in a ritual once its patience is used up."""
    phase, laid, asked = life.UNOPENED, None, []  # `laid` are the floors of the session that is open
    for event, fill, patience in events:
        if event != "turn":
            phase = life.cut_off(phase, event)
            continue
        while (move := next_step(phase, fill, MARKS)).ritual or move.open:
            if move.open:
                assert laid == (None if move.open == "start" else list(RITUALS))
                phase, laid, asked, fill = move.follows, [], [], 0
                continue
            assert move.ritual == RITUALS[len(laid)]
            assert phase.ended or fill >= getattr(MARKS, move.ritual)
            asked += [move.ritual] * move.ask
            assert asked.count(move.ritual) <= life.MOST_ATTEMPTS and not (move.ask and phase.ended == "undo")
            if (patience := patience - 1) < 0:
                phase = life.attempted(phase, move.ritual)
                break
            phase, laid = move.follows, [*laid, move.ritual]
            assert list(phase.rituals) == laid
        else:
            assert not phase.ended and move.follows == phase
            assert all(ritual in laid for ritual in RITUALS if fill >= getattr(MARKS, ritual))
