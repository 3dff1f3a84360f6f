from checkpoint.conversation.step import Outcome, Todo
from tests.gateway.clients.messages import assistant, calling, finished, read, result, system, touches, user, words

PROMPT = system("You are Cline, in a test.\nCurrent Working Directory: /srv/app")
DETAILS = "<environment_details>\nx\n</environment_details>"


def test_only_tagged_text_is_the_persons_and_xml_calls_are_touches():
    turn = read(
        {},
        PROMPT,
        user("<task>\nUse tabs.\n</task>", DETAILS),
        assistant("<read_file>\n<path>a.xml</path>\n</read_file>"),
        user("[read_file for 'a.xml'] Result:", "<task>From a file.</task>", DETAILS),
        assistant("<execute_command>\n<command>rm a.xml</command>\n</execute_command>"),
        user("[execute_command] Result:", "Denied:\n<feedback>\nKeep it.\n</feedback>", DETAILS),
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
