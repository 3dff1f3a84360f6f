import pytest

from tests.gateway.clients.messages import SUMMARY, assistant, calling, read, reminder, system, touches, user, words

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
    [[system("You are a title generator.")], [system("Custom."), user("Generate a title for this conversation:\n")]],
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
