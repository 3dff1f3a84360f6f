"""Transcripts: this history is known, that one comes in, and this is what happened in between."""

from checkpoint.conversation.entry import Slot
from checkpoint.conversation.history import kinship, reconcile
from checkpoint.conversation.message import parse_history
from checkpoint.conversation.request import Reader


def raws(script):
    """`u:text`, `a:text`, `c:id` for a call and `t:id:text` for its result."""
    messages = []
    for item in script.split():
        kind, text, *rest = item.split(":")
        call = {"id": text, "type": "function", "function": {"name": "read", "arguments": "{}"}}
        messages.append(
            {
                "u": {"role": "user", "content": text},
                "a": {"role": "assistant", "content": text},
                "c": {"role": "assistant", "content": None, "tool_calls": [call]},
                "t": {"role": "tool", "tool_call_id": text, "content": "".join(rest)},
            }[kind]
        )
    return messages


def history(script):
    return parse_history(raws(script), Reader(), [])


def known(script):
    return [Slot(number, m.key, m.chain, message=m) for number, m in enumerate(history(script), 1)]


def happened(before, after, undone=(), compacted=False):
    change = reconcile(known(before), {entry.chain: entry for entry in undone}, history(after), compacted)
    kept = [entry and entry.number for entry in change.entries]
    return kept, [entry.number for entry in change.undone], [entry.number for entry in change.gone]


def test_a_longer_history_only_adds():
    assert happened("u:1 a:1", "u:1 a:1 u:2") == ([1, 2, None], [], [])


def test_a_retry_takes_back_only_the_last_reply():
    assert happened("u:1 a:1 u:2 a:2", "u:1 a:1 u:2") == ([1, 2, 3], [4], [])


def test_an_edit_undoes_all_that_followed():
    assert happened("u:1 a:1 u:2 a:2 u:3 a:3", "u:1 a:1 u:other") == ([1, 2, None], [3, 4, 5, 6], [])


def test_an_edit_that_repeats_a_later_message_is_still_an_edit():
    assert happened("u:1 a:1 u:2 a:2 u:go a:3", "u:1 a:1 u:go") == ([1, 2, None], [3, 4, 5, 6], [])


def test_returning_to_an_undone_branch_brings_its_entries_back():
    branch = known("u:1 a:1 u:2 a:2")[2:]
    branch[0].number, branch[1].number = 7, 8
    assert happened("u:1 a:1 u:other", "u:1 a:1 u:2 a:2 u:3", branch) == ([1, 2, 7, 8, None], [3], [])


def test_pruned_tool_output_is_the_same_message():
    assert happened("u:1 c:x t:x:long a:1", "u:1 c:x t:x:cleared a:1 u:2") == ([1, 2, 3, 4, None], [], [])


def test_a_reply_that_the_client_reworded_keeps_its_place():
    assert happened("u:1 a:thought-and-answer", "u:1 a:answer u:2") == ([1, 2, None], [], [])


def test_a_client_that_cuts_out_the_middle_undoes_nothing():
    assert happened("u:1 a:1 u:2 a:2 u:3 a:3", "u:1 a:1 u:3 a:3 u:4") == ([1, 2, 5, 6, None], [], [3, 4])


def test_a_summary_in_place_of_the_history_undoes_nothing():
    assert happened("u:1 a:1 u:2 a:2", "u:what a:summary u:go") == ([None] * 3, [], [1, 2, 3, 4])


def test_after_a_compaction_even_a_lone_message_undoes_nothing():
    assert happened("u:1 a:1", "u:summary", compacted=True) == ([None], [], [1, 2])


def test_a_message_edited_in_place_is_the_only_one_undone():
    assert happened("u:1 a:1 u:redis a:2 u:3 a:3", "u:1 a:1 u:kafka a:2 u:3 a:3 u:4")[1:] == ([3], [])


def test_a_long_chat_is_not_taken_over_by_one_that_shares_its_first_exchange():
    assert kinship(known("u:hi a:1 u:2 a:2 u:3 a:3 u:4 a:4"), {}, history("u:hi a:1 u:other"))[0] == 0


def test_the_same_opening_alone_is_another_chat():
    chat = known("u:hi a:1")
    assert kinship(chat, {}, history("u:hi"))[0] == 0
    assert kinship(chat, {}, history("u:hi a:1 u:2")) > kinship(chat, {}, history("u:hi a:other u:2"))


def test_only_what_differs_is_parsed_again():
    first = history("u:1 c:x t:x:long a:1")
    second = parse_history(raws("u:1 c:x t:x:cleared a:1 u:2"), Reader(), first)
    assert [new is old for new, old in zip(second, first, strict=False)] == [True, True, False, True]


def test_notices_are_no_part_of_a_reply():
    noticed = [{"role": "assistant", "content": "[baton] Handoff.\n\nSee [baton] docs.\n\n[baton] A failure."}]
    assert parse_history(noticed, Reader(), [])[0].text == "See [baton] docs."
