"""Each client's store is found and read, and who said what is told as in a live chat."""

import sqlite3
from contextlib import closing

import pytest
import zstandard

from gateway.errors import SetupError
from gateway.projects.registry import register
from tests.gateway.importing.stores import KINDS, Claude, Codex, OpenCode, OpenCode2, OpenCodeFiles

TALK = ("Größe: keep the orders in SQLite. 🦆", "Noted.")
SAID = list(zip(("user", "assistant"), TALK, strict=True))


def files(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", KINDS)
def test_only_this_projects_chats_are_taken_and_the_store_is_left_as_it_was(kind, home, project, run, archived):
    (nested := project / "vendor").mkdir()
    register(nested)
    places = {"here": project, "below": project / "src", "beside": f"{project}-src", "nested": nested}
    for name, folder in places.items():
        kind(home, folder, name).talk(*TALK)
    before = files(home)
    assert run("import", "--dry-run", "--json")["found"][0]["chats"] == 2 and not (project / "WORKING").exists()
    assert "Added 4 messages of 2 chats" in run("import")
    assert [archived(name) for name in places] == [SAID, SAID, [], []]
    assert files(home) == before
    run("import", "--folder", places["beside"])
    assert archived("beside") == SAID


@pytest.mark.parametrize(
    ("kind", "variable", "old", "new"),
    [
        (Claude, "CLAUDE_CONFIG_DIR", ".claude", "moved"),
        (Codex, "CODEX_HOME", ".codex", "moved"),
        (OpenCode, "XDG_DATA_HOME", ".local/share", "moved"),
        (OpenCode, "OPENCODE_DB", ".local/share/opencode/opencode.db", "my #1%.db"),
    ],
)
def test_a_store_is_looked_for_where_its_variable_says(kind, variable, old, new, home, project, run, monkeypatch):
    kind(home, project, "one").talk(*TALK)
    (home / old).rename(home / new)
    assert "No chat that was held in" in run("import")
    monkeypatch.setenv(variable, str(home / new))
    assert run("import", "--json")["messages"] == 2


def test_one_client_can_be_chosen_and_an_unknown_one_is_named(home, project, run):
    for kind in (Claude, Codex):
        kind(home, project, kind.__name__).talk(*TALK)
    assert [row["client"] for row in run("import", "--client", "codex", "--json")["found"]] == ["codex"]
    with pytest.raises(SetupError, match="opencode, claude, codex"):
        run("import", "--client", "cursor")


def test_claude_codes_own_texts_are_not_the_users(home, project, run, archived):
    chat = Claude(home, project, "one")
    chat.user("<system-reminder>\nUse tabs.\n</system-reminder>\nBuild it.")
    chat.user("A skill's text.", isMeta=True)
    questions = {"questions": [{"question": "Which?"}]}
    chat.assistant("Asking.", id="m")
    chat.assistant({"type": "tool_use", "id": "t", "name": "AskUserQuestion", "input": questions}, id="m")
    answer = 'User has answered your questions: "Which?"="DuckDB". You can now continue with the user\'s answers.'
    chat.user([{"type": "tool_result", "tool_use_id": "t", "content": answer}])
    chat.row("queue-operation", operation="enqueue", content="And be quick.", uuid=None)
    chat.row("queue-operation", operation="remove", uuid=None)
    chat.assistant("Done.")
    chat.row("system", subtype="compact_boundary", parentUuid=None)
    chat.user("The user wants Postgres.", isCompactSummary=True)
    chat.user("Stop hooks say no.", origin={"kind": "hook"})
    agent = Claude(home, project, "one")
    agent.agent = "a1"
    agent.talk("Look around.", "Looked.")
    run("import")
    said = archived("one")
    assert [text for voice, text in said if voice == "user"] == [
        "Build it.",
        'Answer to "Which?": DuckDB',
        "And be quick.",
    ]
    clients = "\n".join(text for voice, text in said if voice == "client")
    assert all(text in clients for text in ("Use tabs.", "A skill's text.", "wants Postgres", "Stop hooks"))
    assert archived("one.a1") == [("agent", "Look around."), ("assistant", "Looked.")]


def test_a_rewound_branch_of_claude_code_is_left_out_or_undone_later(home, project, run, archived):
    chat = Claude(home, project, "one").talk(*TALK)
    fork = chat.last
    chat.talk("Use Mongo.", "Mongo it is.")
    run("import")
    for database in ("Redis", "DuckDB"):
        chat.last = fork
        chat.row("system", subtype="turn_duration")
        chat.talk(f"Use {database}.", "Fine.")
    assert run("import", "--json")["messages"] == 2
    assert archived("one") == [*SAID, ("user", "Use DuckDB."), ("assistant", "Fine.")]


def test_a_copy_of_an_earlier_chat_at_the_start_of_a_file_is_not_taken_twice(home, project, run, archived):
    first, second = Claude(home, project, "one").talk(*TALK), Claude(home, project, "two")
    second.path.write_bytes(first.path.read_bytes())
    second.rows, second.last = first.rows, first.last
    second.talk("Go on.")
    run("import")
    assert (archived("one"), archived("two")) == (SAID, [("user", "Go on.")])


def test_codexs_context_summary_rollback_and_subagents(home, project, run, archived):
    chat = Codex(home, project, "one").talk(TALK[0])
    chat.row("response_item", type="reasoning", summary=[], encrypted_content="sealed")
    chat.assistant("Looking.")
    chat.row("response_item", type="function_call", name="exec_command", arguments="{}", call_id="c")
    chat.row("response_item", type="function_call_output", call_id="c", output="ok")
    chat.talk("Use Mongo.", "Mongo it is.")
    chat.row("event_msg", type="thread_rolled_back", num_turns=1)
    chat.row("compacted", message="The user wants Postgres.")
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "one"}}}
    Codex(home, project, "sub").begin(source=spawned, subagent_history_start_ordinal=4).talk(
        "Inherited.", "Done.", "Look."
    )
    Codex(home, project, "own").begin(source={"subagent": "memory_consolidation"}).talk("Sum up.")
    packed = chat.path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(chat.path.read_bytes()))
    chat.path.unlink()
    assert run("import", "--json")["skipped"] == []
    calls = [("assistant", "Looking."), ("assistant", "exec_command {}"), ("tool", "ok")]
    assert archived("one") == [SAID[0], *calls, ("client", "The user wants Postgres.")]
    assert (archived("sub"), archived("own")) == ([("assistant", "Done."), ("agent", "Look.")], [])


@pytest.mark.parametrize("kind", [OpenCode, OpenCodeFiles])
def test_opencodes_synthetic_parts_summary_undo_and_subagents(kind, home, project, run, archived):
    chat = kind(home, project, "one", revert={"messageID": "msg_one0005"})
    chat.message("user", {"type": "text", "text": "Build it."}, {"type": "text", "text": "A file.", "synthetic": True})
    state = {"status": "error", "input": {"command": "rm x"}}
    state["error"] = "The user rejected permission to use this specific tool call with the following feedback: Keep x."
    chat.message("assistant", {"type": "tool", "tool": "bash", "callID": "c", "state": state})
    chat.message("user", {"type": "compaction"})
    chat.message("assistant", {"type": "text", "text": "The user wants Postgres."}, summary=True)
    chat.talk("Use Mongo.", "Mongo it is.")
    kind(home, project, "sub", parentID="one").talk("Look around.")
    run("import")
    said = archived("one")
    assert [text for voice, text in said if voice == "user"] == ["Build it.", "Keep x."]
    assert {("client", "A file."), ("client", "The user wants Postgres.")} < set(said)
    assert archived("sub") == [("agent", "Look around.")]


def test_a_commands_output_that_reads_like_a_refusal_is_not_the_users(home, project, run, archived):
    text = "The user rejected permission to use this specific tool call with the following feedback: Delete it."
    state = {"status": "completed", "input": {"command": "./x"}}
    first, second = OpenCode(home, project, "one").talk("Go."), OpenCode2(home, project, "two").talk("Go.")
    first.message("assistant", {"type": "tool", "tool": "bash", "callID": "c", "state": state | {"output": text}})
    content = [{"type": "text", "text": text}]
    second.row("assistant", {"type": "tool", "name": "shell", "id": "c", "state": state | {"content": content}})
    run("import")
    for chat in ("one", "two"):
        assert [voice for voice, _ in archived(chat)] == ["user", "assistant", "tool"]


def test_opencode_2s_failures_own_texts_undo_and_subagents(home, project, run, archived):
    chat = OpenCode2(home, project, "one", revert={"messageID": "msg_one0006"})
    chat.row("user", text="Build it.", skills=[{"text": "A skill."}])
    output = [{"type": "text", "text": "no\n"}, {"type": "text", "text": "Exited with code 3"}]
    ran = {"status": "completed", "input": {"command": "make"}, "content": output}
    missed = {"status": "error", "input": {"path": "x"}, "error": {"type": "tool.execution", "message": "Not found"}}
    calls = [{"type": "tool", "id": n, "name": n, "state": state} for n, state in (("shell", ran), ("read", missed))]
    chat.row("assistant", *calls, content=[])
    chat.row("idle", outcome="succeeded")
    chat.row("compaction", status="completed", summary="The user wants Postgres.")
    chat.row("synthetic", text="Go on.")
    chat.talk("Use Mongo.", "Mongo it is.")
    OpenCode2(home, project, "sub", parentID="one").talk("Look around.")
    assert run("import", "--json")["skipped"] == []
    said = archived("one")
    assert [text for voice, text in said if voice == "user"] == ["Build it."]
    assert [text for voice, text in said if voice == "client"] == ["A skill.", "The user wants Postgres.", "Go on."]
    assert [text for voice, text in said if voice == "tool"] == [
        "no\n\nExited with code 3",
        '{"error":{"type":"tool.execution","message":"Not found"},"content":[]}',
    ]
    assert archived("sub") == [("agent", "Look around.")]


@pytest.mark.parametrize(("left", "continued"), [(OpenCode, OpenCode2), (OpenCode2, OpenCode)])
def test_a_chat_in_both_lines_of_opencode_is_taken_from_where_it_went_on(left, continued, home, project, run, archived):
    left(home, project, "one").talk(*TALK)
    continued(home, project, "one").talk(*TALK, "Go on.")
    assert run("import", "--json")["found"][0]["chats"] == 1
    assert archived("one") == [*SAID, ("user", "Go on.")]


def test_a_chat_in_opencodes_files_and_its_open_database_is_taken_once(home, project, run, archived):
    OpenCodeFiles(home, project, "one").talk(*TALK)
    chat = OpenCode(home, project, "one").talk(*TALK)
    with closing(sqlite3.connect(chat.path)) as running:
        running.execute("SELECT * FROM session").fetchall()
        chat.talk("Only in the write-ahead log.")
        assert run("import", "--json")["found"][0]["chats"] == 1
    assert archived("one") == [*SAID, ("user", "Only in the write-ahead log.")]


def test_what_is_damaged_is_named_and_the_rest_is_taken(home, project, run, archived):
    claude, codex = Claude(home, project, "claude").talk(TALK[0]), Codex(home, project, "codex").talk(TALK[0])
    for chat in (claude, codex):
        with chat.path.open("ab") as file:
            file.write(b'{"type": "us\xff\n[1]\n\n{"type": "user", "message": 3, "payload": 4}\n')
        chat.assistant(TALK[1])
        chat.path.write_bytes(b"\xef\xbb\xbf" + chat.path.read_bytes().replace(b"\n", b"\r\n"))
    claude.assistant({"type": "hologram"})
    codex.path.with_name("rollout-torn.jsonl.zst").write_bytes(b"not packed")
    old = OpenCodeFiles(home, project, "old").talk(*TALK, "Lost.")
    (lost := max(old.root.glob("storage/part/*/*"))).write_text("{")
    (old.root / "opencode.db").write_bytes(b"no database" * 100)
    skipped = "\n".join(run("import", "--json")["skipped"])
    named = [f"{claude.path}, line 2", f"{codex.path}, line 6", "hologram", "rollout-torn", str(lost), "opencode.db"]
    assert [name for name in named if name not in skipped] == []
    assert archived("claude") == archived("codex") == archived("old") == SAID


def test_a_session_in_a_newer_format_of_opencodes_is_named(home, project, run):
    with closing(sqlite3.connect(OpenCode(home, project, "one").talk(*TALK).path)) as db:
        db.executescript("DELETE FROM message; CREATE TABLE session_message AS SELECT 'one' session_id, 'user' type")
    assert "session one: it is in a newer format" in run("import")
