"""Each client's fixed forms, as a request without that client's headers carries them."""

import json

import pytest

from checkpoint.conversation.step import Outcome, Todo
from tests.gateway.clients.messages import assistant, calling, finished, read, reminder, result, system, user, words

OPENCODE = {"user-agent": "opencode/1.19.5"}
CLAUDE = {"user-agent": "claude-cli/2"}
CODEX_HEAD = "Chunk ID: 2a0c37\nWall time: 0.1 seconds\nProcess {}\nOriginal token count: 1\nOutput:\nhi"
QWEN = (
    "Command: make\nDirectory: (root)\nOutput: hi\nError: (none)\nExit Code: {}\nSignal: (none)\nProcess Group PGID: 7"
)
CLAUDE_REFUSAL = "Error:\nThe user doesn't want to proceed with this tool use. The tool use was rejected. STOP."


def done(*messages, headers=None):
    return finished(read(headers or {}, user("Go."), *messages))


@pytest.mark.parametrize(
    ("tool", "text", "failed"),
    [
        ("Bash", "Error:\nExit code 3\nhi", True),
        ("Bash", "Exit code 3\nhi", True),
        ("Bash", "hi", None),
        ("bash", f"hi\n\n{reminder('Keep a list.')}", None),
        ("shell", "hi\n\nExited with code 3", True),
        ("shell", "hi\nTimed out before completion", True),
        ("bash", "hi\n\nCommand exited with code 2", True),
        ("bash", "hi\n\nCommand exited with code 0", False),
        ("bash", "hi\n\nCommand aborted", True),
        ("bash", "hi\n\n<shell_metadata>\nshell tool terminated command after 5 ms\n</shell_metadata>", True),
        ("bash", "<returncode>1</returncode>\n<output>\nhi</output>", True),
        ("bash", '{\n  "returncode": 0,\n  "output": "hi"\n}', False),
        ("exec_command", CODEX_HEAD.format("exited with code 3"), True),
        ("exec_command", CODEX_HEAD.format("exited with code 0"), False),
        ("shell_command", "Exit code: 1\nWall time: 0 seconds\nOutput:\nhi", True),
        ("shell", '{"output": "hi", "metadata": {"exit_code": 1}}', True),
        ("run_shell_command", QWEN.format(1), True),
        ("run_shell_command", QWEN.format(0), False),
        (
            "execute_command",
            "[execute_command for 'make'] Result:\nCommand failed with exit code 2.\nOutput:\nhi",
            True,
        ),
        ("terminal", "hi", None),
    ],
)
def test_a_commands_end_is_read_from_the_frame_around_its_output(tool, text, failed):
    [step] = done(calling(tool, command="make"), result(text))
    assert (step.kind, step.command, step.outcome) == ("command", "make", Outcome("hi", failed))


def test_a_status_in_the_middle_of_the_output_is_only_output():
    text = "log:\nExit code 1\n\nCommand exited with code 1\nall passed"
    assert done(calling("Bash", command="make"), result(text), headers=CLAUDE)[0].outcome == Outcome(text, False)


def test_opencode_without_the_plugin_does_not_tell():
    assert done(calling("bash", command="make"), result("hi\n"), headers=OPENCODE)[0].outcome.failed is None


def test_a_command_that_outlasts_its_call_is_joined_to_its_end_by_the_job():
    started, polled = done(
        *(calling("exec_command", cmd="make"), result(CODEX_HEAD.format("running with session ID 18"))),
        *(calling("write_stdin", session_id=18), result(CODEX_HEAD.format("exited with code 2"))),
    )
    assert (started.job, started.outcome.failed, polled.job, polled.outcome.failed) == ("18", None, "18", True)
    notification = "<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>\n</task-notification>"
    launch = result("Command running in background with ID: b1. Output is being written to: /tmp/b1")
    started, told = done(calling("Bash", command="make"), launch, system(notification))
    assert (started.job, started.outcome.failed, told.job, told.outcome.failed) == ("b1", None, "b1", True)


@pytest.mark.parametrize(
    ("text", "failed", "refused"),
    [
        ("A result in no known form.", None, False),
        ("Could not find oldString in the file. It must match exactly.", True, False),
        ("Error:\n<tool_use_error>File has not been read yet.</tool_use_error>", True, False),
        ("The user rejected permission to use this specific tool call.", False, True),
        (CLAUDE_REFUSAL, False, True),
        ("[Operation Cancelled] Reason: User did not allow tool call", False, True),
    ],
)
def test_an_edit_is_applied_fails_or_is_refused(text, failed, refused):
    [step] = done(calling("edit", filePath="a"), result(text))
    assert (step.kind, step.outcome.failed, step.outcome.refused) == ("files", failed, refused)


LIST = [{"content": "A", "status": "completed"}, {"content": "B", "status": "in_progress"}]
TODOS = (Todo("A", "done"), Todo("B", "active"))


@pytest.mark.parametrize(
    ("tool", "arguments", "todos"),
    [
        ("todowrite", {"todos": LIST}, TODOS),
        ("TodoWrite", {"todos": json.dumps(LIST)}, TODOS),
        ("TodoWrite", {"todos": []}, ()),
        ("todo_write", {"todos": [{"id": "7", "content": "A", "status": "cancelled"}]}, (Todo("A", "dropped", "7"),)),
        ("update_plan", {"plan": [{"step": "A", "status": "pending"}]}, (Todo("A", "open"),)),
        ("update_todo_list", {"todos": "[x] A\n[-] B"}, TODOS),
    ],
)
def test_a_whole_todo_list_in_each_form(tool, arguments, todos):
    [step] = done(calling(tool, **arguments), result())
    assert (step.kind, step.todos, step.whole_list) == ("plan", todos, True)


def test_a_created_task_gets_its_key_from_the_result():
    steps = done(
        *(calling("TaskCreate", subject="A", description="x"), result("Task #4 created successfully: A")),
        *(calling("TaskUpdate", taskId="4", subject="B"), result()),
        *(calling("TaskUpdate", taskId="4", status="deleted"), result()),
    )
    assert [step.todos for step in steps] == [
        (Todo("A", "open", "4"),),
        (Todo("B", None, "4"),),
        (Todo("", "dropped", "4"),),
    ]
    assert not any(step.whole_list for step in steps)


def test_a_list_that_is_unreadable_or_turned_down_is_no_plan():
    invalid = result("The todowrite tool was called with invalid arguments: SchemaError")
    steps = done(calling("todowrite", todos=3), result(), calling("todowrite", todos=LIST), invalid)
    assert [(step.kind, step.todos) for step in steps] == [("other", ())] * 2


def test_a_skills_text_is_its_result_or_the_message_after_that():
    text = "Base directory for this skill: /home/a/skills/tidy\n\nSort imports."
    turn = read({}, user("Go."), calling("Skill", skill="kit:tidy"), result("Launching skill: kit:tidy"), user(text))
    assert [(step.kind, step.subject, step.outcome.text) for step in finished(turn)] == [("skill", "kit:tidy", text)]
    assert words(turn) == ["Go.", ""]
    [step] = done(calling("skill", name="tidy"), result('<skill_content name="tidy">x</skill_content>'))
    assert (step.kind, step.subject) == ("skill", "tidy")


NOTIFICATION = (
    "<task-notification>\n<task-id>a7</task-id>\n<status>completed</status>\n"
    '<summary>Agent "Look" finished</summary>\n<result>One.\n\nTwo.</result>\n</task-notification>'
)
LAUNCHED = result("Async agent launched successfully.\nagentId: a7")
OPENCODE_REPORT = '<task id="ses_1" state="completed">\n{}<task_result>\nOne.\n\nTwo.\n</task_result>\n</task>'


@pytest.mark.parametrize(
    "later",
    [
        [result(OPENCODE_REPORT.format(""))],
        [result('<subagent sessionID="ses_1" state="completed">\nOne.\n\nTwo.\n</subagent>')],
        [
            result("The subagent is working in the background (sessionID: ses_1)."),
            user('<subagent sessionID="ses_1" state="completed" description="Look">\nOne.\n\nTwo.\n</subagent>'),
        ],
        [result("One.\n\nTwo.\nagentId: a7 (for resuming)")],
        [result("[Subagent hand-back] The report follows:\n  One.\n  \n  Two.\nagentId: a7\n<usage>1</usage>")],
        [LAUNCHED, assistant("Waiting."), user(NOTIFICATION)],
        [LAUNCHED, system(f"[SYSTEM NOTIFICATION - NOT USER INPUT]\nAn event.\n\n{NOTIFICATION}")],
        [LAUNCHED, calling("Grep"), result(f"a.py\n\n{reminder(NOTIFICATION)}")],
        [
            result('<task id="ses_1" state="running">\n<task_result>\nStarted.\n</task_result>\n</task>'),
            user(OPENCODE_REPORT.format("<summary>Background task completed: Look</summary>\n")),
        ],
        [
            result('{"agent_id":"Look","nickname":"B"}'),
            user('<subagent_notification>\n{"agent_path":"Look","status":{"completed":"One.\\n\\nTwo."}}\n</sub>'),
        ],
        [
            LAUNCHED,
            calling("v1__wait_agent"),
            result('{"status":{"Look":{"completed":"One.\\n\\nTwo."},"b":"running"}}'),
        ],
    ],
)
def test_a_subagents_report_comes_once_and_without_its_frame(later):
    turn = read(CLAUDE, user("Go."), calling("Task", description="Look", prompt="Look at it."), *later)
    reports = [(step.subject, step.outcome) for step in finished(turn) if step.kind == "subagent"]
    assert reports == [("Look", Outcome("One.\n\nTwo."))]
    assert "".join(words(turn)) == "Go."


@pytest.mark.parametrize(
    ("messages", "modes"),
    [
        ([user("Plan it.", reminder("Plan mode is active. Make no edits."))], ["plan"]),
        ([user("Plan it.", reminder("# Plan Mode - System Reminder\nRead only."))], ["plan"]),
        ([system("Today is Monday.\n\nPlan mode is active. Make no edits.")], ["plan"]),
        ([system("<collaboration_mode># Plan Mode (Conversational)\nAsk.</collaboration_mode>")], ["plan"]),
        ([system("<collaboration_mode># Collaboration Mode: Default\nWork.</collaboration_mode>")], [""]),
        ([user("Do it.", reminder("Your operational mode has changed from plan to build."))], [""]),
        ([user(reminder("## Exited Plan Mode\n\nYou can now make edits."), "Do it.")], [""]),
        ([calling("EnterPlanMode"), result("Entered plan mode.")], ["plan"]),
        ([calling("ExitPlanMode"), result("User has approved your plan.")], [""]),
        ([calling("ExitPlanMode"), result(CLAUDE_REFUSAL)], []),
        ([calling("exit_plan_mode"), result("Plan execution was not approved. Remaining in plan mode.")], []),
        ([user("Plan mode is active. Why?")], []),
        ([calling("Bash", command="cat a"), result(f"x\n{reminder('Plan mode is active.')}")], []),
    ],
)
def test_a_mode_is_announced_and_ended_by_the_client_alone(messages, modes):
    announced = [step for step in done(*messages) if step.kind == "mode"]
    assert [step.subject for step in announced] == modes
    assert all(step.outcome.text for step in announced)
