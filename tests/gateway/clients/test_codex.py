import json

import pytest

from tests.gateway.clients.messages import SUMMARY, assistant, calling, read, result, system, touches, user, words

HEADERS = {"user-agent": "codex_exec/0.177.3", "session-id": "root", "thread-id": "t1"}
PROMPT = system("A prompt.")
CONTEXT = user(
    "# AGENTS.md instructions for /srv\n\n<cwd>/elsewhere</cwd>",
    "<environment_context>\n  <cwd>/srv/r&amp;d</cwd>\n</environment_context>",
)


def about(**metadata: str) -> dict[str, str]:
    return HEADERS | {"x-codex-turn-metadata": json.dumps(metadata)}


def test_the_environment_is_preamble_and_paths_lie_under_its_folder():
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch\nEOF"
    turn = read(HEADERS, PROMPT, CONTEXT, user("Add a.py."), calling("exec_command", cmd=patch), result())
    assert (turn.chat, turn.folder, turn.preamble) == ("t1", "/srv/r&d", [PROMPT, CONTEXT])
    assert (words(turn), touches(turn)) == (["Add a.py."], ["created /srv/r&d/a.py"])


def test_the_context_is_found_where_a_compaction_puts_it():
    summary = user(f"Another language model started to solve this problem.\n{SUMMARY}")
    turn = read(HEADERS, PROMPT, user("First."), summary, system("Rules."), CONTEXT, user("Next."))
    assert (turn.folder, turn.preamble) == ("/srv/r&d", [PROMPT, system("Rules."), CONTEXT])
    assert words(turn) == ["First.", "", "Next."]


@pytest.mark.parametrize(
    ("headers", "instruction"),
    [(about(request_kind="compaction"), "Custom."), (HEADERS, "You are performing a CONTEXT CHECKPOINT COMPACTION.")],
)
def test_a_compaction_is_the_chat_without_the_instruction(headers, instruction):
    chat = [user("Go."), assistant("Done.")]
    compaction = read(headers, PROMPT, CONTEXT, *chat, user(instruction), tools=False)
    assert (compaction.kind, compaction.history) == ("compaction", chat)


@pytest.mark.parametrize(
    "headers",
    [about(request_kind="prewarm"), about(thread_source="thread_title"), HEADERS | {"x-openai-subagent": "guardian"}],
)
def test_its_own_errands_are_side_requests(headers):
    assert read(headers, PROMPT, CONTEXT, user("Go.")).kind == "side"


def test_a_subagent_has_its_own_thread_and_names_its_parent():
    turn = read(HEADERS | {"x-codex-parent-thread-id": "root"}, PROMPT, user("Look."))
    assert (turn.chat, turn.parent) == ("t1", "root")


def test_its_notes_in_user_messages_are_not_the_persons():
    notes = [user("<turn_aborted>\nx\n</turn_aborted>"), user("<agent_message>x</agent_message>"), CONTEXT]
    assert words(read(HEADERS, PROMPT, user("Go."), assistant("Yes."), *notes)) == ["Go.", "", "", ""]
