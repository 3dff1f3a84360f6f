import pytest

from checkpoint.conversation.request import text_of
from tests.gateway.clients.messages import SUMMARY, assistant, calling, read, reminder, result, system, user, words

HEADERS = {"user-agent": "claude-cli/2.1.358 (external, cli)", "x-claude-code-session-id": "s1"}
PROMPT = system("A prompt.")
RULES = reminder("Codebase and user instructions follow.\nWorking directory: /elsewhere")
ENVIRONMENT = "# Environment\n - Primary working directory: /srv/app"
SKILLS = "The following skills exist:\n\n- review"
OPENING = [user(RULES, "Use tabs."), system(f"{ENVIRONMENT}\n\nPlan mode is on.\n\n{SKILLS}")]
INSTRUCTION = "CRITICAL: Respond with TEXT ONLY. Sum up."


def test_fixed_context_joins_the_preamble_and_passing_states_stay_in_the_history():
    turn = read(HEADERS, PROMPT, *OPENING)
    assert (turn.chat, turn.parent, turn.folder) == ("s1", None, "/srv/app")
    assert list(map(text_of, turn.preamble)) == ["A prompt.", RULES, ENVIRONMENT, SKILLS]
    assert turn.history == [user("Use tabs."), system("Plan mode is on.")]


def test_each_turn_extends_the_one_before():
    first = read(HEADERS, PROMPT, *OPENING)
    later = [calling("Read", file_path="/a"), result(), system("Today's date is tomorrow.")]
    second = read(HEADERS, PROMPT, *OPENING, *later)
    assert (second.preamble, second.history) == (first.preamble, first.history + later)


def test_the_context_is_found_after_the_messages_that_a_compaction_kept():
    summary = f"This session is being continued from a previous conversation.\n{SUMMARY}"
    turn = read(HEADERS, PROMPT, user(summary, "And spaces."), assistant("Yes."), user("Go."), system(ENVIRONMENT))
    assert (turn.folder, words(turn)) == ("/srv/app", ["And spaces.", "Go."])


@pytest.mark.parametrize("ending", [[user("Go."), user(INSTRUCTION)], [user("Go.", INSTRUCTION, "Use the tags.")]])
def test_a_compaction_is_the_chat_without_the_instruction(ending):
    turn = read(HEADERS, PROMPT, *OPENING, assistant("Yes."), user("Go."))
    compaction = read(HEADERS, PROMPT, *OPENING, assistant("Yes."), *ending)
    assert (compaction.kind, compaction.history) == ("compaction", turn.history)


def test_the_summary_stands_in_one_element():
    summary = read(HEADERS, PROMPT, *OPENING).reader.summary("Use <details><summary>x</summary> here.")
    assert summary.startswith("<summary>")
    assert summary.index("</summary>") > summary.index("here.")


def test_titles_suggestions_and_announced_errands_are_side_requests():
    assert read(HEADERS, system("Name this."), user("Use tabs."), tools=False).kind == "side"
    assert read(HEADERS, PROMPT, *OPENING, assistant("Yes."), user("[SUGGESTION MODE: x]")).kind == "side"
    assert read(HEADERS | {"x-claude-code-request-class": "auxiliary"}, PROMPT, *OPENING).kind == "side"
    assert read(HEADERS, PROMPT, *OPENING, tools=False).kind == "turn"


def test_agents_that_share_a_session_id_are_chats_of_their_own():
    child = read(HEADERS | {"x-claude-code-agent-id": "a"}, PROMPT, *OPENING)
    headers = HEADERS | {"x-claude-code-agent-id": "b", "x-claude-code-parent-agent-id": "a"}
    grandchild = read(headers, PROMPT, *OPENING)
    assert (child.chat, child.parent, grandchild.chat, grandchild.parent) == ("s1.a", "s1", "s1.b", "s1.a")


def test_the_chat_id_is_also_read_from_the_metadata():
    assert read({"user-agent": "claude-cli/2"}, PROMPT, *OPENING, user='{"session_id":"s2"}').chat == "s2"


def test_of_a_slash_command_only_the_arguments_are_the_persons():
    command = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
    custom = user(command + "<command-args>the parser</command-args>", "The command's own text.")
    built_in = user("<command-name>/cost</command-name>", "<local-command-stdout>x</local-command-stdout>", "Go on.")
    stopped = user("[Request interrupted by user]")
    assert words(read(HEADERS, PROMPT, custom, built_in, stopped)) == ["the parser", "Go on.", ""]


def test_a_message_sent_during_a_turn_is_the_persons_without_its_frame():
    framed = "The user sent a new message while you were working:\nUse tabs.\n\nAlways.\n\nSee to the above."
    assert words(read(HEADERS, PROMPT, user(framed))) == ["Use tabs.\n\nAlways."]
