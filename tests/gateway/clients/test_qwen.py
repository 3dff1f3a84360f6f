import pytest

from tests.gateway.clients.messages import SUMMARY, assistant, read, reminder, system, user, words

HEADERS = {"user-agent": "QwenCode/0.24.4 (linux; x64)"}
PROMPT = system("A prompt.")
STARTUP = reminder("This is the Qwen Code.\nI'm currently working in the directory: /srv/app\nFiles: a")
CHAT = [user(STARTUP, "Use tabs."), assistant("Yes.")]
SUBAGENT = system("Look.\n\nYou operate in non-interactive mode.")


def test_the_startup_context_joins_the_preamble():
    attached = ["\n--- Content from referenced files ---", "\nContent from a:\n", "We decided nothing."]
    turn = read(HEADERS, PROMPT, user(STARTUP, reminder("The date."), "Use tabs.", *attached))
    assert (turn.chat, turn.folder, turn.preamble) == (None, "/srv/app", [PROMPT, system(STARTUP)])
    assert words(turn) == ["Use tabs."]


@pytest.mark.parametrize(
    ("instruction", "tools"),
    [
        ("You are the component that summarizes a conversation.", True),
        ("First, reason in your <analysis> block.", False),
    ],
)
def test_both_forms_of_compaction_are_the_chat_without_the_instruction(instruction, tools):
    compaction = read(HEADERS, PROMPT, *CHAT, user(instruction), tools=tools)
    assert (compaction.kind, compaction.history) == ("compaction", read(HEADERS, PROMPT, *CHAT).history)
    assert compaction.reader.summary("x") == "<state_snapshot>\nx\n</state_snapshot>"


def test_the_summary_and_the_files_that_follow_it_are_not_the_persons():
    summary = user(STARTUP, f"{SUMMARY}\n\nResume the prior task using the summary above.")
    assert words(read(HEADERS, PROMPT, summary, assistant("Ok."), user("Recently accessed file (x)", "y"))) == ["", ""]


def test_its_memory_agent_and_requests_without_tools_are_side_requests():
    assert read(HEADERS, system("You are now acting as the managed memory agent."), *CHAT, user("Go.")).kind == "side"
    assert read(HEADERS, PROMPT, user("Name this."), tools=False).kind == "side"


def test_a_subagents_task_never_passes_for_the_persons_words():
    assert words(read(HEADERS, SUBAGENT, user(STARTUP, "Use spaces."))) == [""]
    one, two = (read(HEADERS | {"x-session-id": "s"}, SUBAGENT, user(STARTUP, task)) for task in ("A.", "B."))
    assert (one.parent, two.parent) == ("s", "s")
    assert len({"s", one.chat, two.chat}) == 3
