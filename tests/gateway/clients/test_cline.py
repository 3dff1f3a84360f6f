import json

import pytest

from checkpoint.conversation.step import Outcome, Todo
from tests.gateway.clients.messages import assistant, calling, finished, read, result, system, touches, user, words

PROMPT = system("You are Cline, in a test.\nCurrent Working Directory: /srv/app")
DETAILS = "<environment_details>\nx\n</environment_details>"


def test_in_a_result_only_tagged_text_is_the_persons_and_xml_calls_are_touches():
    turn = read(
        {},
        PROMPT,
        user("<task>\nUse tabs.\n</task>", DETAILS),
        assistant("<read_file>\n<path>a.xml</path>\n</read_file>"),
        user("[read_file for 'a.xml'] Result:", "<task>From a file.</task>", DETAILS),
        assistant("<execute_command>\n<command>rm a.xml</command>\n</execute_command>"),
        user(
            "[execute_command] Result:", "The user denied this operation.\n<feedback>\nKeep it.\n</feedback>", DETAILS
        ),
        tools=False,
    )
    assert words(turn) == ["Use tabs.", "", "Keep it."]
    assert touches(turn) == ["read /srv/app/a.xml", "deleted /srv/app/a.xml"]


def test_a_command_its_end_the_task_list_and_the_mode_are_steps():
    progress = "<task_progress>\n- [x] Read\n- [ ] Fix\n</task_progress>"
    output = "Command failed with exit code 2.\nOutput:\n<feedback>From a program.</feedback>"
    details = "<environment_details>\n# Current Mode\nPLAN MODE\nGather facts.\n</environment_details>"
    turn = read(
        {},
        PROMPT,
        assistant(f"<execute_command>\n<command>make</command>\n{progress}\n</execute_command>"),
        user("[execute_command for 'make'] Result:", output, details),
        tools=False,
    )
    command, plan, mode = finished(turn)
    assert (command.command, command.outcome) == ("make", Outcome("<feedback>From a program.</feedback>", failed=True))
    assert (plan.todos, mode.subject) == ((Todo("Read", "done"), Todo("Fix", "open")), "plan")
    assert words(turn) == [""]


def test_a_native_call_carries_the_list_and_the_answer_too():
    asked = calling("ask_followup_question", question="Tabs?", task_progress="- [ ] Ask")
    answered = result("[ask_followup_question for 'Tabs?'] Result:\n<answer>\nYes.\n</answer>")
    turn = read({}, PROMPT, asked, answered, user(DETAILS))
    assert [step.kind for step in finished(turn)] == ["question", "plan"]
    assert turn.reader.answer(asked["tool_calls"][0], answered) == 'Answer to "Tabs?": Yes.'


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("Use tabs.", "Use tabs."),
        ('<user_input mode="act"><mode_notice>Switched.</mode_notice>\nUse tabs.</user_input>', "Use tabs."),
        ('Use tabs.\n<file_content path="a">\nNo.\n</file_content>', "Use tabs."),
        ("<new_wrapper>Use tabs.</new_wrapper>", "<new_wrapper>Use tabs.</new_wrapper>"),
        ("[TASK RESUMPTION] Interrupted.\n<user_message>\nUse tabs.\n</user_message>", "Use tabs."),
        ("[SYSTEM] This run is not complete.", ""),
        ("[read_file for 'a'] Result:\nThe user denied this operation.\n<feedback>\nNo.\n</feedback>", ""),
        ("[new_tool for 'a'] Result:\n<feedback>\nNo.\n</feedback>", ""),
    ],
)
def test_text_is_the_persons_unless_it_is_in_a_form_of_clines(text, typed):
    assert words(read({}, PROMPT, user(text))) == [typed]


def test_a_file_in_a_second_result_is_not_the_persons():
    results = user("[write_to_file for 'a'] Result:", "Saved.", "[read_file for 'b'] Result:", "<answer>No.</answer>")
    assert words(read({}, PROMPT, results)) == [""]


def test_each_command_of_a_call_has_its_own_outcome():
    told = [{"result": "no", "error": "Exited", "success": False}, {"result": "ok", "success": True}]
    call = calling("run_commands", commands=["make", {"command": "ls", "args": ["a b"]}])

    def ended(text):
        return [(step.command, step.outcome.failed) for step in finished(read({}, PROMPT, call, result(text)))]

    assert ended(json.dumps(told)) == [("make", True), ("ls 'a b'", False)]
    assert ended(json.dumps(told)[:20]) == [("make", None), ("ls 'a b'", None)]


@pytest.mark.parametrize(
    ("told", "outcome"),
    [
        ({"result": "Edited.", "success": True}, Outcome("Edited.")),
        ({"result": "", "error": "Not found.", "success": False}, Outcome("Not found.", True)),
        ({"error": "NOT a tool or system failure."}, Outcome("NOT a tool or system failure.", refused=True)),
    ],
)
def test_an_edit_passes_fails_or_is_refused(told, outcome):
    prompt = system("You are Cline.\n4. Working Directory: /srv/app")
    turn = read({}, prompt, calling("editor", path="a"), result(json.dumps(told)), calling("read_files", files=["b"]))
    assert [step.outcome for step in finished(turn)] == [outcome]
    assert touches(turn) == ["edited /srv/app/a", "read /srv/app/b"]


def test_a_bare_answer_is_the_persons_and_an_error_is_not():
    reader, [call] = read({}, PROMPT, user("Go.")).reader, calling("ask_question", question="Tabs?")["tool_calls"]
    assert reader.answer(call, result("Yes.")) == 'Answer to "Tabs?": Yes.'
    assert reader.answer(call, result('{"error":"The user did not answer."}')) == ""


def test_each_message_names_its_mode():
    turn = read({}, PROMPT, *(user(f'<user_input mode="{name}">Go.</user_input>') for name in ("plan", "act")))
    assert [(step.kind, step.subject) for step in finished(turn)] == [("mode", "plan"), ("mode", "")]
