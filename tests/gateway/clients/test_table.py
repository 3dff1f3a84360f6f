import pytest

from checkpoint.conversation.step import Todo
from tests.gateway.clients.messages import assistant, calling, finished, read, result, system, touches, user, words

CRUSH = system("You are Crush, a test.")
GOOSE = system("You are a general-purpose AI agent called goose.")
PI = system("You are an expert coding assistant operating inside pi, a test.")
COPILOT = system("You are an expert AI programming assistant, working with a user in the VS Code editor.")
KILO = system("You are Kilo Code, a test.")
NOTE = "<info-msg>\nIt is noon.\n</info-msg>"
IN_TERMINAL = "Command executed in terminal within working directory '/a'. {}Exit code: {}\nOutput:\nhi"


@pytest.mark.parametrize(
    ("prompt", "tool", "text", "failed"),
    [
        (CRUSH, "bash", "hi\n\nExit code 1\n\n<cwd>/a</cwd>", True),
        (CRUSH, "bash", "hi\nCommand was aborted before completion\n\n<cwd>/a</cwd>", True),
        (CRUSH, "bash", "hi\n\n<cwd>/a</cwd>", False),
        (CRUSH, "bash", "hi", None),
        (GOOSE, "shell", "hi\n\nCommand exited with code 1", True),
        (GOOSE, "shell", "hi", False),
        (PI, "bash", "hi\n\nCommand exited with code 1", True),
        (PI, "bash", "hi", False),
        (KILO, "execute_command", IN_TERMINAL.format("", 0), False),
        (KILO, "execute_command", IN_TERMINAL.format("Command execution was not successful.\n", 2), True),
        (COPILOT, "run_in_terminal", "hi", None),
    ],
)
def test_a_command_has_passed_only_if_its_client_says_so(prompt, tool, text, failed):
    [step] = finished(read({"x-session-id": "s"}, prompt, calling(tool, command="make"), result(text)))
    assert (step.outcome.text, step.outcome.failed) == ("hi", failed)


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        (CRUSH, "<system_reminder>No list.</system_reminder>\nUse tabs."),
        (CRUSH, "Use tabs.\n<system_info>The files below have been attached by the user</system_info>\n<file>"),
        (GOOSE, f"{NOTE}\nUse tabs."),
        (
            COPILOT,
            "<attachments>\nNo.\n</attachments>\n<context>\nThe current date is May 1.\n</context>\n"
            "<userRequest>\nUse tabs.\n</userRequest>",
        ),
        (KILO, "<task>\nUse tabs.\n</task>\n<environment_details>\nx\n</environment_details>"),
    ],
)
def test_what_a_client_adds_is_cut_out(prompt, text):
    assert words(read({}, prompt, user(text))) == ["Use tabs."]


@pytest.mark.parametrize(
    "prompt", [CRUSH, GOOSE, PI, COPILOT, KILO, system("You are Cline."), system("Act as an expert code analyst.")]
)
@pytest.mark.parametrize("text", ["Output from the build is wrong.", "<new_form>\nUse tabs.\n</new_form>"])
def test_text_in_an_unknown_form_stays_the_persons(prompt, text):
    assert words(read({}, prompt, user(text), tools=False)) == [text]


def test_titles_and_summaries_are_no_turns():
    assert read({}, system("You will generate a short title based on the first message"), user("a")).kind == "side"
    asking = user("Provide a detailed summary of our conversation above.")
    summary = read({"user-agent": "Charm-Crush/1"}, user("Go."), assistant("Done."), asking)
    assert (summary.kind, summary.trailer) == ("compaction", [asking])
    title = read({"user-agent": "Kilo-Code/7"}, system("You are a title generator."), user("a"), tools=False)
    assert (title.kind, title.reader.name) == ("side", "kilo")


def test_gooses_moving_note_is_no_part_of_the_history():
    chat = [user("Go."), calling("shell"), result(), calling("shell"), result()]
    assert read({}, GOOSE, *chat[:3], user(NOTE), *chat[3:]).history == chat


@pytest.mark.parametrize(
    "call",
    [calling("todo__todo_write", content="- [x] A"), calling("todos", todos=[{"content": "A", "status": "done"}])],
)
def test_the_todo_lists_of_goose_and_crush(call):
    assert finished(read({}, call, result()))[0].todos == (Todo("A", "done"),)


def test_copilots_edits_name_their_files_and_may_fail():
    edits = calling("multi_replace_string_in_file", replacements=[{"filePath": "/a"}, {"filePath": "/b"}])
    turn = read({}, COPILOT, edits, result("String replacement failed: no match"))
    assert touches(turn) == ["edited /a", "edited /b"]
    assert finished(turn)[0].outcome.failed
