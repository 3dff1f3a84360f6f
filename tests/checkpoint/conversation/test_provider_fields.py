from functools import reduce

from checkpoint.conversation.provider_fields import fields_of, merged, with_prose


def after(*deltas):
    return reduce(merged, map(fields_of, deltas), {})


def detail(kind="reasoning.text", **more):
    return {"reasoning_details": [{"type": kind, "format": "f1", "index": 0, **more}]}


def test_text_is_joined_and_a_repeated_label_is_kept_once():
    delta = {"role": "assistant", "content": "x", "reasoning": "ha", "mood": "calm", "channel": "final", "gone": None}
    assert after(delta, delta, {"trace": {"a": "1"}}, {"trace": {"a": "2", "b": 3}}) == {
        "reasoning": "haha",
        "mood": "calm",
        "trace": {"a": "12", "b": 3},
    }


def test_the_pieces_of_a_signed_block_become_one():
    pieces = detail(text="Let ", signature=""), detail(text="me."), detail(signature="S")
    assert after(*pieces) == detail(text="Let me.", signature="S")


def test_blocks_that_share_an_index_stay_apart():
    blocks = [
        detail(text="One.", signature="S"),
        detail(text="Two."),
        detail("reasoning.encrypted", data="A"),
        detail("reasoning.encrypted", data="B"),
    ]
    assert after(*blocks)["reasoning_details"] == [block["reasoning_details"][0] for block in blocks]


def test_a_change_to_the_words_spares_what_is_signed():
    assert with_prose({"text": "a", "thought_signature": "a", "data": "a"}, str.upper) == {
        "text": "A",
        "thought_signature": "a",
        "data": "a",
    }
