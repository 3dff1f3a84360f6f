"""The generated shapes that the rules were improved on. The held-out ones are the benchmark's alone."""

import pytest

from bench.secrets import shapes
from bench.secrets.outcome import judge, tracked
from bench.secrets.tuning import TUNING


def test_nearly_all_secrets_stay_out_of_git():
    assert judge(shapes.secrets(TUNING, seed=1, each=1)).rate_wrong() <= 0.01


def test_no_harmless_text_is_changed():
    assert judge(shapes.harmless(TUNING, seed=1)).wrong == []


@pytest.mark.parametrize("value", ["sunshine", "482913", "correct-horse-battery-staple", "hunter2"])
def test_a_plain_password_is_withheld_where_a_sentence_sets_it(value):
    assert tracked(f"Set the db password to {value}.") == "Set the db password to [withheld]."
