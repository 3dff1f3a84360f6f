import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.providers.repair import StreamRepair, repair_completion
from tests.gateway.providers.servers import chunk, completion

NAMES = ["read", "read_file", "baton_decide"]
BODY = {"tools": [{"type": "function", "function": {"name": name}} for name in NAMES]}


def part(name=None, arguments=None, **fields):
    function = {key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None}
    return {"function": function, **fields}


def assemble(parts, finish="stop"):
    repair = StreamRepair(BODY)
    sent = [*(chunk({"tool_calls": [p]}) for p in parts), chunk(finish=finish)]
    choices = [one["choices"][0] for one in (*(out for each in sent for out in repair.mend(each)), *repair.close(""))]
    (calls,) = [choice["delta"]["tool_calls"] for choice in choices if "tool_calls" in choice["delta"]]
    assert [(call["index"], call["type"]) for call in calls] == [(index, "function") for index in range(len(calls))]
    assert len({call["id"] for call in calls if call["id"]}) == len(calls)
    return calls, choices[-1]["finish_reason"]


def plain(calls):
    return [(call["function"]["name"], call["function"]["arguments"]) for call in calls]


A, B = '{"a": 1}', '{"b": 2}'
FAULTS = {
    "no index": [part("read", A[:3], id="1"), part(None, A[3:]), part("baton_decide", B, id="2")],
    "one index for all": [part("read", A, index=0, id="1"), part("baton_decide", B, index=0, id="2")],
    "one index, empty IDs": [part("read", A, index=0, id=""), part("baton_decide", B, index=0, id="")],
    "one ID for all": [part("read", A, index=0, id="x"), part("baton_decide", B, index=1, id="x")],
    "indexes from 1": [part("read", A, index=1, id="1"), part("baton_decide", B, index=2, id="2")],
    "a split name": [
        part("read", A, index=0),
        part("baton_", "", index=1),
        part("decide", index=1),
        part(None, B, index=1),
    ],
    "a repeated name": [part("read", A[:3], index=0), part("read", A[3:], index=0), part("baton_decide", B, index=1)],
    "a growing name": [part("re", index=0), part("read", A, index=0), part("baton_decide", B, index=1)],
    "a new ID in each delta": [
        part("read", A[:3], index=0, id="1"),
        part(None, A[3:], index=0, id="2"),
        part("baton_decide", B, index=1),
    ],
    "interleaved": [
        part("read", A[:3], index=0),
        part("baton_decide", B[:3], index=1),
        part(None, A[3:], index=0),
        part(None, B[3:], index=1),
    ],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_deltas_become_two_regular_calls(fault):
    calls, finish = assemble(FAULTS[fault])
    assert (plain(calls), finish) == ([("read", A), ("baton_decide", B)], "tool_calls")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.text('}{"a ', max_size=6), st.integers(1, 12)), min_size=1, max_size=4
    ),
    st.sampled_from(["true", "zero", "none"]),
    st.sampled_from(["first", "each", "empty"]),
)
def test_calls_survive_any_mix_of_faults(wanted, indexes, ids):
    parts, expected = [], []
    for number, (name, value, size) in enumerate(wanted):
        arguments = json.dumps({"v": value})
        own = [part(name[i : i + size]) for i in range(0, len(name), size)]
        own += [part(None, arguments[i : i + size]) for i in range(0, len(arguments), size)]
        for position, each in enumerate(own):
            each |= {} if indexes == "none" else {"index": number if indexes == "true" else 0}
            each |= {"id": f"id{number}" if ids == "each" or (ids == "first" and position == 0) else ""}
        parts += own
        expected.append((name, arguments))
    assert plain(assemble(parts)[0]) == expected


def test_a_call_that_was_cut_off_keeps_its_reason():
    assert assemble([part("read", '{"a', index=0)], "length")[1] == "length"


def test_a_call_without_arguments_and_its_unknown_fields_arrive():
    [call], _ = assemble([part("read", index=0, id="x", extra_content={"signature": "s"})])
    assert (call["id"], call["function"]["name"], call["extra_content"]) == ("x", "read", {"signature": "s"})


@pytest.mark.parametrize("none", [[], None])
def test_an_empty_list_of_calls_is_no_call(none):
    piece, reply = chunk({"content": None, "tool_calls": none}, "stop"), completion(tool_calls=none)
    StreamRepair(BODY).mend(piece)
    repair_completion(reply)
    assert (piece, reply) == (chunk({"content": None}, "stop"), completion())


def test_a_whole_reply_is_repaired_likewise():
    reply = completion(None, tool_calls=[part("read", {"a": 1}, id=""), part("read", B)])
    repair_completion(reply)
    choice = reply["choices"][0]
    calls = choice["message"]["tool_calls"]
    assert (plain(calls), choice["finish_reason"]) == ([("read", '{"a":1}'), ("read", B)], "tool_calls")
    assert all(len(call["id"]) == 9 and call["id"].isalnum() for call in calls)


def test_each_choice_counts_its_own_calls():
    both = {"choices": [{"index": n, "delta": {"tool_calls": [part("baton_decide", A)]}} for n in (0, 1)]}
    repair = StreamRepair(BODY)
    repair.mend(both)
    choices = [each["choices"][0] for each in repair.close("stop")[:2]]
    assert [(choice["index"], choice["delta"]["tool_calls"][0]["index"]) for choice in choices] == [(0, 0), (1, 0)]


def test_a_call_that_goes_on_after_a_finish_reason_is_still_whole():
    repair = StreamRepair(BODY)
    for piece in (part("read", A[:3], index=0), part(None, A[3:], index=0)):
        assert repair.mend(chunk({"tool_calls": [piece]}, "stop")) == []
    assert plain(repair.close("stop")[0]["choices"][0]["delta"]["tool_calls"]) == [("read", A)]
