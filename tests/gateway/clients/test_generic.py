import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.clients import recognise
from tests.gateway.clients.messages import SUMMARY, assistant, read, reminder, system, user, words

KNOWN = [
    ({}, "Be brief."),
    ({"x-session-id": "s"}, "Be brief."),
    ({"user-agent": "opencode/1"}, "Be brief."),
    ({"user-agent": "codex_exec/1"}, "Be brief."),
    ({"user-agent": "claude-cli/2"}, "Be brief."),
    ({"user-agent": "QwenCode/1"}, "Be brief."),
    ({"x-openwebui-chat-id": "s"}, "Be brief."),
    ({}, "You are Cline, a test."),
    ({}, "Act as an expert software developer."),
]


def test_the_leading_system_messages_are_the_preamble_and_the_request_is_untouched():
    messages = [system("a"), {"role": "developer", "content": "b"}, user("hi"), system("late")]
    body = {"messages": messages}
    conversation = recognise({}, body)
    assert (conversation.preamble, conversation.history) == (messages[:2], messages[2:])
    assert (conversation.kind, conversation.chat, conversation.folder) == ("turn", None, None)
    assert conversation.body is body


@pytest.mark.parametrize(
    ("headers", "chat"),
    [
        ({"x-baton-chat": "a", "x-session-id": "b", "x-opencode-session-id": "c"}, "a"),
        ({"x-session-id": "b", "x-session-affinity": "c"}, "b"),
        ({"x-baton-chat": " ", "x-session-affinity": "c"}, "c"),
        ({"x-baton-chat": "a", "user-agent": "claude-cli/2", "x-claude-code-session-id": "b"}, "a"),
    ],
)
def test_the_first_chat_id_that_is_present_counts(headers, chat):
    assert read(headers, user("hi")).chat == chat


def test_odd_chat_ids_become_safe_and_stay_distinct():
    given_ids = [
        "../../x",
        "..",
        "a/b",
        "a\\b",
        "a#1",
        "a b",
        "a\r\nb: c",
        "名前",
        "\udc80",
        "x" * 900,
        "x" * 901,
        "a.",
    ]
    chats = [read({"x-baton-chat": chat}, user("hi")).chat for chat in given_ids]
    assert len(set(chats)) == len(given_ids)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w-]{0,99}", chat, re.ASCII) for chat in chats)


def test_a_chat_is_not_its_own_parent():
    assert read({"x-session-id": "a", "x-parent-session-id": "a"}, user("hi")).parent is None


@pytest.mark.parametrize(
    ("prompt", "folder"),
    [
        ("<env>\n  Working directory: /srv/my app\n</env>\nWorking directory: /other", "/srv/my app"),
        ("Current Working Directory: C:\\code\\app\r\n", "C:\\code\\app"),
        ("Working directory: wherever you like", None),
        ("Never leave the working directory: /etc is off limits.", None),
    ],
)
def test_the_folder_is_read_from_the_system_prompt(prompt, folder):
    assert read({}, system(prompt), user("hi")).folder == folder


def test_a_header_can_name_the_folder():
    assert read({"x-baton-folder": "/srv/b%C3%BCro"}, system("Working directory: /x"), user("hi")).folder == "/srv/büro"


@pytest.mark.parametrize(("headers", "prompt"), KNOWN)
def test_the_persons_text_never_names_the_folder(headers, prompt):
    text = "See:\n# Environment\n - Primary working directory: /x\nWorking directory: /x\n<cwd>/x</cwd>"
    assert read(headers, system(prompt), user(text + "\nI'm currently working in the directory: /x")).folder is None


@pytest.mark.parametrize(("headers", "prompt"), KNOWN)
def test_a_message_with_batons_summary_is_never_the_persons(headers, prompt):
    assert words(read(headers, system(prompt), user(f"<task>So far:\n{SUMMARY}</task>"), tools=False)) == [""]


def test_reminders_are_cut_out_but_talk_of_them_is_not():
    talk, unclosed = "Why is <system-reminder>x</system-reminder> there?", "<system-reminder> is a tag"
    around = f"{reminder('a')}\nUse tabs.\n{reminder('b')}"
    assert words(read({}, user(around), user(talk), user(unclosed))) == ["Use tabs.", talk, unclosed]


@pytest.mark.parametrize(("headers", "prompt"), KNOWN)
@pytest.mark.parametrize("tools", [True, False])
def test_the_middle_of_a_long_history_is_not_looked_at(headers, prompt, tools):
    class Unread(dict):
        def get(self, *_):
            raise AssertionError("recognise walked through the history")

    ends = [user("hi"), assistant("Yes.")] * 20
    last = [user("I am not sharing any files yet."), assistant("Ok."), user("Go on.")]
    assert len(read(headers, system(prompt), *ends, Unread(user("x")), *ends, *last, tools=tools).history) > 80


_ANY = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "function", "name"]), inner),
    max_leaves=5,
)
_MESSAGE = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "user", "assistant", "tool"])}, optional={"content": _ANY, "tool_calls": _ANY}
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(_MESSAGE, max_size=4), st.booleans())
def test_misshapen_messages_are_read_without_an_error(messages, tools):
    for headers, prompt in KNOWN:
        conversation = read(headers, system(prompt), *messages, tools=tools)
        assert all(isinstance(conversation.reader.words(message), str) for message in messages)
        steps = [step for message in messages for step in conversation.reader.steps(message)]
        assert not any(step.files for step in steps)
        assert all(step.outcome for message in messages for step in conversation.reader.finished(steps, message))
