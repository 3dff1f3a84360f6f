"""The real client programs through the real gateway. The model is scripted, and its server is strict."""

import json
import re

import pytest

from tests.real.programs import DECISION, TASK, Workstation, install, note, working, writing
from tests.support.gateway import REPO, documents, events
from tests.support.models import by_tools
from tests.support.upstream import Reply, call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

# The arguments with which each reads one task from its input, and may edit files without asking.
UNATTENDED = {
    "opencode": ["run"],
    "codex": ["exec", "--skip-git-repo-check"],
    "claude": ["--print", "--allowedTools", "Write"],
    "qwen": ["--approval-mode", "auto-edit"],
}


@pytest.fixture
def workstation(tmp_path, project, upstream):
    def sit_down(*programs: str, window: int) -> Workstation:
        upstream.window, upstream.tells_window = window, True
        made = Workstation(tmp_path / "home", project, upstream.url, *programs)
        made.environment["BATON_SERVERS"] = upstream.url
        return made

    return sit_down


def script_notes(name, project, upstream, count, tokens) -> dict[str, str]:
    notes = {f"note{number}.txt": note(number, tokens) for number in range(count)}
    upstream.model = working([writing(name, project / file, text) for file, text in notes.items()])
    return notes


def assert_task_is_done_and_documented(name, project, upstream, notes):
    assert upstream.rejections == []
    assert events(project, "failure") == events(project, "undo") == []
    assert {file: (project / file).read_text() for file in notes} == notes
    assert [event["client"] for event in events(project, "chat")] == [name]
    [workpaper] = documents(project, "WORKPAPER").values()
    assert all(said in workpaper for said in (DECISION, *notes))
    assert not re.search("system-reminder|environment_context|What did we do|Continue if you|baton-summary", workpaper)
    last = upstream.turns[-1]
    assert DECISION in last.text
    assert last.tokens < upstream.window < sum(len(text) // 5 for text in notes.values()) + upstream.turns[1].tokens


def opencode_config(gateway, limit, **more) -> str:
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": gateway.url}, "models": {"m": limit}}
    return json.dumps({"enabled_providers": ["baton"], "model": "baton/m", "provider": {"baton": provider}, **more})


@pytest.mark.parametrize(("window", "level"), [(8192, "floor"), (12288, "tools"), (16384, "tools")])
def test_opencode_with_its_compaction_off_passes_handoffs(workstation, launch, project, upstream, window, level):
    user = workstation("opencode", window=window)
    notes = script_notes("opencode", project, upstream, count=24, tokens=700)
    limit = {"limit": {"context": window, "output": window // 4}}
    config = opencode_config(launch(), limit, compaction={"auto": False})
    user.run("opencode", "run", typed=TASK, OPENCODE_CONFIG_CONTENT=config)
    assert_task_is_done_and_documented("opencode", project, upstream, notes)
    assert len(events(project, "handoff")) >= 2
    assert {event["level"] for event in events(project, "ritual")} == {level}
    assert not events(project, "compaction")


def test_opencode_with_its_compaction_on_gets_its_summaries_from_the_brief(workstation, launch, project, upstream):
    user = workstation("opencode", window=16384)
    notes = script_notes("opencode", project, upstream, count=24, tokens=700)
    config = opencode_config(launch(), {"limit": {"context": 16384, "output": 4096}})
    user.run("opencode", "run", typed=TASK, OPENCODE_CONFIG_CONTENT=config)
    assert_task_is_done_and_documented("opencode", project, upstream, notes)
    assert len(events(project, "compaction")) >= 2
    assert not any("<conversation>" in request.text for request in upstream.requests)


def test_opencode_after_init_leaves_its_compaction_on_and_still_passes_handoffs(workstation, launch, project, upstream):
    user = workstation("opencode", window=16384)
    notes = script_notes("opencode", project, upstream, count=24, tokens=700)
    user.run(*user.baton, "init", "--yes", "--port", launch().port)
    user.run("opencode", "run", typed=TASK)
    assert_task_is_done_and_documented("opencode", project, upstream, notes)
    assert len(events(project, "handoff")) >= 2
    assert not events(project, "compaction")


def test_the_installed_wheel_takes_opencode_from_an_empty_folder_to_a_handoff(workstation, project, upstream, tmp_path):
    install("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", REPO)
    install("uv", "venv", tmp_path / "tool")
    install("uv", "pip", "install", "--python", tmp_path / "tool", *(tmp_path / "dist").glob("*.whl"))
    user = workstation("opencode", window=16384)
    notes = script_notes("opencode", project, upstream, count=14, tokens=700)
    user.run(tmp_path / "tool" / "bin" / "baton", "run", "opencode", "run", typed=TASK, PYTHONPATH="")
    assert_task_is_done_and_documented("opencode", project, upstream, notes)
    assert events(project, "handoff")
    assert {path.name for path in project.iterdir()} == {"WORKING", *notes}
    assert not (project / "WORKING/LOGS/gateway.json").exists()


@pytest.mark.parametrize("name", ["codex", "claude", "qwen"])
def test_a_client_edits_files_across_a_handoff_and_keeps_its_context(workstation, project, upstream, name):
    user = workstation(name, window=32768)
    (project / {"codex": "AGENTS.md", "claude": "CLAUDE.md", "qwen": "QWEN.md"}[name]).write_text("Indent by tabs.")
    notes = script_notes(name, project, upstream, count=14, tokens=2000)
    user.run(*user.baton, "run", "--", name, *UNATTENDED[name], typed=TASK)
    assert_task_is_done_and_documented(name, project, upstream, notes)
    assert events(project, "handoff")
    assert not events(project, "compaction")
    assert "Indent by tabs." in upstream.turns[-1].text


@pytest.mark.parametrize(
    ("name", "command"), [("claude", ["--continue", "--print"]), ("qwen", ["--continue", "--prompt"])]
)
def test_a_compaction_on_request_is_answered_by_baton_and_the_chat_goes_on(
    workstation, project, upstream, name, command
):
    user = workstation(name, window=65536)
    script_notes(name, project, upstream, count=4, tokens=4000)
    user.run(*user.baton, "run", "--", name, *UNATTENDED[name], typed=TASK)
    turns = len(upstream.turns)
    user.run(*user.baton, "run", "--", name, *command, {"claude": "/compact", "qwen": "/compress"}[name])
    assert (len(events(project, "compaction")), len(upstream.turns)) == (1, turns)
    user.run(*user.baton, "run", "--", name, *command, "What is left?")
    assert DECISION in upstream.turns[-1].text
    assert upstream.turns[-1].tokens < upstream.turns[turns - 1].tokens
    assert (len(events(project, "chat")), events(project, "undo"), upstream.rejections) == (1, [], [])


def test_claudes_own_settings_do_not_lead_past_the_gateway(workstation, project, upstream):
    user = workstation("claude", window=32768)
    (project / ".claude").mkdir()
    elsewhere = {"ANTHROPIC_BASE_URL": f"{upstream.url}/elsewhere", "ANTHROPIC_MODEL": "other"}
    (project / ".claude" / "settings.json").write_text(json.dumps({"env": elsewhere}))
    assert "Noted." in user.run(*user.baton, "run", "claude", "--print", typed="Hello.")
    assert [event["model"] for event in events(project, "turn")] == ["m"]


def test_codexs_own_compaction_is_answered_by_baton(workstation, project, upstream):
    user = workstation("codex", window=32768)
    notes = script_notes("codex", project, upstream, count=14, tokens=2000)
    early = ["-c", "model_auto_compact_token_limit=22000"]
    user.run(*user.baton, "run", "--", "codex", *early, *UNATTENDED["codex"], typed=TASK)
    assert_task_is_done_and_documented("codex", project, upstream, notes)
    assert events(project, "compaction")
    assert not any("CHECKPOINT COMPACTION" in request.text for request in upstream.requests)


def test_aider_edits_in_plain_text_across_a_handoff(workstation, project, upstream):
    user = workstation("aider", window=8192)
    (project / "count.txt").write_text("step 0\n")
    steps = iter(range(10))

    def edit(request):
        if request.purpose:
            return by_tools(request)
        step = next(steps)
        block = f"<<<<<<< SEARCH\nstep {step}\n=======\nstep {step + 1}\n>>>>>>> REPLACE"
        return f"{note(step, 700)}\ncount.txt\n```\n{block}\n```\n"

    upstream.model = edit
    typed = "".join(f"{line}\n" for line in [DECISION, *(f"Take step {step}." for step in range(2, 11))])
    options = ["--no-git", "--no-pretty", "--no-fancy-input", "--edit-format", "diff", "count.txt"]
    output = user.run(*user.baton, "run", "--", "aider", *options, typed=typed)
    assert (project / "count.txt").read_text() == "step 10\n"
    assert "Proxy" not in output
    assert upstream.rejections == events(project, "undo") == events(project, "failure") == []
    assert [event["client"] for event in events(project, "chat")] == ["aider"]
    assert events(project, "handoff")
    [workpaper] = documents(project, "WORKPAPER").values()
    assert all(said in workpaper for said in (DECISION, "count.txt"))
    assert all(said in upstream.turns[-1].text for said in (DECISION, "count.txt\n```\nstep 9\n```"))


def test_a_decision_made_in_opencode_is_in_the_first_prompt_of_a_new_codex_chat(workstation, project, upstream):
    user = workstation("opencode", "codex", window=32768)
    decide = call("baton_decide", decision="Dates are ISO 8601.", why="They sort.", quote=DECISION)
    upstream.model = working([decide])
    user.run(*user.baton, "run", "opencode", "run", typed=TASK)
    upstream.requests.clear()
    upstream.model = lambda request: Reply("Hello.")
    user.run(*user.baton, "run", "--", "codex", *UNATTENDED["codex"], typed="Say hello.")
    [decision] = events(project, "decision")
    assert all(said in upstream.turns[0].system for said in (decision["id"], DECISION))
    assert {event["client"] for event in events(project, "chat")} == {"opencode", "codex"}
