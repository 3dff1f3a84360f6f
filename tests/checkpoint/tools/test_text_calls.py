from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkpoint.rituals.form import form_for
from checkpoint.tools.arguments import Arguments
from checkpoint.tools.text_calls import read_calls
from checkpoint.tools.toolbox import Toolbox, ToolCall


class Note(Arguments):
    name = "write"
    text: str
    times: int = 0
    kind: Literal["note"] = "note"


TOOLBOX = Toolbox({Note: lambda given: repr(given.model_dump(exclude_unset=True))})


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "write", "arguments": {"text": "a"}}</tool_call>',
        'Sure:\n```json\n[{"name": "write", "parameters": {"text": "a"}}]\n```',
        '[TOOL_CALLS]write[ARGS]{"text": "a"}',
        "<function=write>\n<parameter=text>\na\n</parameter>\n</function>",
        '<think>{"name": "write", "arguments": {"text": "b"}}</think>write({"text": "a"})',
        "{'calls': [{'name': 'write', 'arguments': {'text': 'a'},}]",
    ],
)
def test_text_shaped_like_a_call_is_one(text):
    calls, _ = read_calls(text, TOOLBOX, None, cut_off=False)
    assert [TOOLBOX.run(call).text for call in calls] == ["{'text': 'a'}"]


def test_an_item_that_was_cut_off_is_left_out():
    text = '{"decisions": [{"decision": "A", "why": "w", "quote": "q"}, {"decision": "B", "why": "w", "quote": "do'
    calls, _ = read_calls(text, TOOLBOX, form_for("soft", []), cut_off=True)
    assert [call.arguments["decision"] for call in calls] == ["A"]


def test_an_empty_form_is_an_answer_and_prose_is_none():
    assert read_calls('{"decisions": []}', TOOLBOX, form_for("soft", []), False) == ([], True)
    assert read_calls("I like {braces}.", TOOLBOX, form_for("soft", []), False) == ([], False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('{"text": ', "not valid JSON"),
        ("[]", "JSON object"),
        ("{}", "missing text"),
        ('{"text": "a", "kind": "x"}', "one of"),
    ],
)
def test_a_malformed_call_is_told_what_to_correct(arguments, cause):
    result = TOOLBOX.run(ToolCall("write", arguments))
    assert not result.ok and cause in result.text


FRAGMENTS = st.sampled_from(
    [*'{}[]",:\\ 1', '"decisions"', '"open"', '"name"', '"arguments"', "null", "<function=write>"]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(FRAGMENTS, max_size=30).map("".join), st.booleans())
def test_any_text_gives_calls_that_the_toolbox_can_answer(text, cut_off):
    calls, understood = read_calls(text, TOOLBOX, form_for("hard", ["D-1"]), cut_off)
    assert understood or not calls
    assert all(TOOLBOX.run(call).text for call in calls)
