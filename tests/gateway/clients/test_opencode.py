import json

import pytest

from checkpoint.conversation.notices import as_summary, summarised_chat
from checkpoint.conversation.step import Outcome
from tests.gateway.clients.messages import (
    SUMMARY,
    assistant,
    calling,
    finished,
    read,
    reminder,
    result,
    system,
    touches,
    user,
    words,
)

NAMED = {"user-agent": "opencode/1.19.5", "x-opencode-session-id": "ses_1"}
PROMPT = system("A prompt.\n<env>\n  Working directory: /srv/app\n</env>")
FLATTENED = user("Here is the conversation so far:\n\n<conversation>\n[User]: Use tabs.\n</conversation>")


@pytest.fixture(params=[NAMED, {"x-session-id": "ses_1"}], ids=["named", "look-alike"])
def headers(request):
    return request.param


def test_a_turn_has_its_chat_folder_and_files(headers):
    turn = read(headers, PROMPT, user("Fix it."), calling("edit", filePath="/srv/app/a.py"))
    assert (turn.kind, turn.chat, turn.folder) == ("turn", "ses_1", "/srv/app")
    assert touches(turn) == ["edited /srv/app/a.py"]
    assert turn.reader.name == ("opencode" if headers is NAMED else "unknown")


def test_a_subagent_names_its_parent(headers):
    assert read(headers | {"x-parent-session-id": "ses_0"}, PROMPT, user("Look around.")).parent == "ses_0"


@pytest.mark.parametrize(
    "opening",
    [
        [system("You are a title generator.")],
        [system("You name conversations so that")],
        [system("Custom."), user("Generate a title for this conversation:\n")],
    ],
)
def test_the_title_request_is_a_side_request(headers, opening):
    assert read(headers, *opening, user("Fix it."), tools=False).kind == "side"


@pytest.mark.parametrize(
    "messages", [[system("You are a context summarization agent."), user("Custom.")], [system("Custom."), FLATTENED]]
)
def test_a_compaction_has_no_history(headers, messages):
    compaction = read(headers, *messages, tools=False)
    assert (compaction.kind, compaction.history, compaction.trailer) == ("compaction", [], messages[1:])


def test_a_chat_without_tools_or_one_that_quotes_a_compaction_is_a_turn(headers):
    assert read(headers, PROMPT, user("Generate a title for my essay."), tools=False).kind == "turn"
    assert read(headers, PROMPT, FLATTENED).kind == "turn"


def test_what_opencode_writes_around_a_summary_is_not_the_persons(headers):
    after = [user("What did we do so far?"), assistant(SUMMARY), user("Continue if you have next steps, or stop.")]
    own = "What did we do so far? Be brief."
    assert words(read(headers, PROMPT, *after, user(own))) == ["", "", own]


def test_attached_files_and_reminders_are_not_the_persons(headers):
    attached = ['Called the Read tool with the following input: {"filePath":"/a"}', "We decided nothing."]
    assert words(read(headers, PROMPT, user(*attached, "Use tabs.", reminder("Plan mode")))) == ["Use tabs."]


def test_the_last_step_warning_is_sent_once(headers):
    turn = read(headers, PROMPT, user("Go."), assistant("CRITICAL - MAXIMUM STEPS REACHED\n\nStop."))
    assert (len(turn.history), len(turn.trailer)) == (1, 1)


def error(kind: str) -> str:
    return json.dumps({"error": {"type": kind, "message": "No."}, "content": []}, separators=(",", ":"))


@pytest.mark.parametrize(
    ("tool", "text", "outcome"),
    [
        ("shell", "hi", Outcome("hi", False)),
        ("shell", "hi\n\nExited with code 3", Outcome("hi", True)),
        ("edit", error("tool.execution"), Outcome("No.", True)),
        ("read", error("tool.execution"), Outcome("No.", True)),
        ("shell", error("permission.rejected"), Outcome("No.", refused=True)),
        ("write", error("aborted"), Outcome("No.", refused=True)),
    ],
)
def test_version_2_tells_how_each_call_ended(tool, text, outcome):
    [step] = finished(read(NAMED, PROMPT, user("Go."), calling(tool, command="make", path="a.py"), result(text)))
    assert step.outcome == outcome
    assert step.command == "make" or step.files[0].path == "/srv/app/a.py"


def test_a_background_command_ends_in_a_message_that_is_not_the_persons():
    started = result("Command moved to the background (shell ID: sh_1).")
    ended = user('<shell id="sh_1" state="completed" command="make">\nhi\n\nExited with code 2\n</shell>')
    turn = read(NAMED, PROMPT, calling("shell", command="make"), started, ended)
    assert [(step.job, step.outcome.failed) for step in finished(turn)] == [("sh_1", None), ("sh_1", True)]
    assert words(turn) == [""]


@pytest.mark.parametrize(
    "opening", ["You MUST summarize the conversation above into", "Update the existing checkpoint in the conversation"]
)
@pytest.mark.parametrize("retry", [[], [user("The previous response did not fill in the required summary template.")]])
def test_version_2_asks_for_a_summary_after_the_chat_or_after_its_flattened_text(opening, retry):
    chat, asking = [user("Fix it."), assistant("Done.")], [user(opening), *retry]
    whole = read(NAMED, PROMPT, *chat, *asking)
    assert (whole.kind, whole.history, whole.trailer) == ("compaction", chat, asking)
    flattened = read(NAMED, PROMPT, user("[User]: Fix it."), *asking, tools=False)
    assert (flattened.kind, flattened.history) == ("compaction", [])


def test_a_summary_has_a_heading_that_version_2_accepts():
    summary = read(NAMED, PROMPT, user("Go.")).reader.summary(as_summary("c1", "Half done."))
    assert "## Objective" in summary.splitlines()
    assert summarised_chat(summary) == "c1"


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ('Fix it.\n\n<file name="a.txt">\nNo.\n</file>', "Fix it."),
        ("Fix it.\n\nAttached file: a.txt\n\nNo.", "Fix it."),
        ('<skill_content name="tidy">\nNo.\n</skill_content>\nFix it.', "Fix it."),
        ("<system-update>\nNo.\n</system-update>", ""),
        ("<conversation-checkpoint>\nNo.\n</conversation-checkpoint>", ""),
        ("The following shell command was executed by the user:\n\nCommand:\nls", ""),
        ("Instructions from: /srv/app/sub/AGENTS.md\nNo.", ""),
        ("Attached file: see below. Fix it.", "Attached file: see below. Fix it."),
        ("Instructions from: my boss. Fix it.", "Instructions from: my boss. Fix it."),
    ],
)
def test_what_version_2_adds_is_not_the_persons(text, typed):
    assert words(read(NAMED, PROMPT, user(text))) == [typed]
