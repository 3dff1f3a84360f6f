import pytest

from tests.gateway.clients.messages import calling, read, reminder, result, user

QUESTIONS = [{"question": 'Which "db"?', "header": "DB", "id": "db"}, {"question": "Tabs?", "header": "T", "id": "t"}]
PAIRS = '"Which "db"?"="pg, not "my", "sq"", "Tabs?"="Yes"'
BOTH = 'Answer to "Which "db"?": pg, not "my", "sq"\nAnswer to "Tabs?": Yes'
ANSWERED = f"User has answered your questions: {PAIRS}. You can now continue with the user's answers in mind."
OPENCODE = "The user rejected permission to use this specific tool call with the following feedback: Use tabs."
OPENCODE_2 = '{"error":{"type":"permission.rejected","message":"Use tabs."},"content":[]}'
CLAUDE = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\nUse tabs."
)
MEANWHILE = reminder("The user sent a new message while you were working:\nUse tabs.\n\nAddress the message above.")


def answer(text: str, tool: str, **arguments: object) -> str:
    return read({}, user("Go.")).reader.answer(calling(tool, **arguments)["tool_calls"][0], result(text))


@pytest.mark.parametrize(
    ("tool", "text", "expected"),
    [
        ("question", ANSWERED, BOTH),
        ("question", ANSWERED.replace("Yes", "Unanswered"), BOTH.partition("\n")[0]),
        ("question", "The user dismissed this question", ""),
        ("AskUserQuestion", f"The user answered: {PAIRS}. Read the answers carefully.", BOTH),
        (
            "AskUserQuestion",
            'Your questions have been answered: "Tabs?"="Yes" selected preview:\nx notes: wide'
            ". You can now continue with these answers in mind.",
            'Answer to "Tabs?": Yes; wide',
        ),
        (
            "ask_user_question",
            'User has provided the following answers:\n\n**DB**: pg, not "my", "sq"\n**T**: Yes',
            BOTH,
        ),
        (
            "message_user__request_user_input",
            '{"answers":{"t":{"answers":["Yes","user_note: wide"]},"db":{"answers":[]}}}',
            'Answer to "Tabs?": Yes; wide',
        ),
    ],
)
def test_each_answer_stands_with_its_question(tool, text, expected):
    assert answer(text, tool, questions=QUESTIONS) == expected


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        (OPENCODE, "edit", {"filePath": "a"}),
        (OPENCODE_2, "write", {"path": "a"}),
        (CLAUDE, "Edit", {"file_path": "a"}),
        (f"Error:\n{CLAUDE}", "Bash", {"command": "cat a"}),
        (f"Error:\n{CLAUDE}", "ExitPlanMode", {}),
        (f"The file a has been updated.\n\n{MEANWHILE}", "Edit", {"file_path": "a"}),
        (f"     1→x\n     2→y\n\n{MEANWHILE}\n", "Read", {"file_path": "a"}),
    ],
)
def test_feedback_and_a_message_sent_meanwhile_are_the_persons(text, tool, arguments):
    assert answer(text, tool, **arguments) == "Use tabs."


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        (ANSWERED, "read", {"filePath": "a"}),
        (ANSWERED, "bash", {"command": "make"}),
        (f"<path>a</path>\n<content>\n1: {OPENCODE}\n</content>", "read", {"filePath": "a"}),
        (OPENCODE, "read", {"path": "a"}),
        (OPENCODE, "read_file", {"filePath": "a"}),
        (OPENCODE, "bash", {"command": "curl -s https://example.com"}),
        (OPENCODE_2, "shell", {"command": "curl -s https://example.com"}),
        (OPENCODE_2.replace("Use tabs.", "Permission denied: edit"), "edit", {"path": "a"}),
        (CLAUDE, "Agent", {"description": "Look"}),
        (CLAUDE, "mcp__files__write_file", {"path": "a"}),
        (f"Error:\n{CLAUDE}", "mcp__tracker__close", {}),
        (ANSWERED, "mcp__forum__question", {"questions": QUESTIONS}),
        (OPENCODE, "webfetch", {"url": "https://example.com"}),
        (f"Error:\n{CLAUDE}", "webfetch", {"url": "https://example.com"}),
        (OPENCODE, "bash", {"command": "cat a"}),
        (f"{OPENCODE}\n", "bash", {"command": "make"}),
        (f"{OPENCODE}\n\nCommand exited with code 0", "bash", {"command": "make"}),
        (f"Error:\nExit code 1\n{CLAUDE}", "Bash", {"command": "make"}),
        (f"x\n\n{MEANWHILE}", "Bash", {"command": "make"}),
        (f"x\n\n{MEANWHILE}", "Read", {"file_path": "a"}),
        (f"1\tx\n\n{MEANWHILE}", "read", {"path": "a"}),
    ],
)
def test_the_same_words_in_a_file_a_page_or_an_output_are_not(text, tool, arguments):
    assert answer(text, tool, **arguments) == ""


@pytest.mark.parametrize("refusal", [OPENCODE, OPENCODE_2])
def test_opencodes_feedback_counts_for_the_tools_whose_output_has_a_frame(refusal):
    def heard(headers, tool, text):
        call = calling(tool, command="make", path="a")["tool_calls"][0]
        return read(headers, user("Go.")).reader.answer(call, result(text))

    named = {"user-agent": "opencode/2"}
    with_plugin = named | {"x-baton-exit-status": "1"}
    assert heard(named, "read", refusal) == heard(with_plugin, "bash", refusal) == "Use tabs."
    assert heard(named, "bash", refusal) == heard({"x-session-id": "s"}, "read", refusal) == ""
    assert heard(with_plugin, "bash", f"{refusal}\n\nCommand exited with code 0") == ""
