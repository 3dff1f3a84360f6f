"""`status`, `log`, `brief`, `decisions`, `why`, the rituals on demand and `prune`, on a project with a real chat."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from gateway.cli import build
from gateway.errors import SetupError
from tests.support.chat import Chat
from tests.support.gateway import documents, environment
from tests.support.story import DECISION, decides, in_order, reach_session

REPLACEMENT = "We decided to keep the orders in DuckDB."


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project)
    app = build()

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


def test_the_commands_show_a_chats_story(gateway, upstream, run):
    upstream.queue(decides(DECISION))
    chat = Chat(gateway, tools=True)
    chat.say(f"\x1b[2J{DECISION}")
    (old,) = run("decisions", "--json")
    upstream.queue(decides(REPLACEMENT, replaces=old["id"]))
    chat.say(REPLACEMENT)
    answer = reach_session(chat, 2, 900)

    (listed,) = run("status", "--json")["chats"]
    assert (listed["id"], listed["session"], listed["fill"]) == (chat.id, 2, answer.fill)
    assert f"{answer.fill:.0%} of 8,192" in run("status") and "\x1b" not in run("status") + run("log", "-n", "99")
    assert [entry["text"] for entry in run("decisions", "--json")] == [REPLACEMENT]
    assert "superseded" in run("decisions", "--all")
    assert f"Replaced: {old['id']} {DECISION}" in run("why", "duckdb")
    assert f'The user said: "{REPLACEMENT}"' in run("why", "duckdb")
    assert "No decision" in run("why", "kubernetes", code=1)
    brief = run("brief", "--json")
    assert upstream.turns[-1].system.endswith(brief["brief"]) and brief["receipt"]["ok"]
    assert run("log", "-n", "99").count(" ritual ") == 3
    with pytest.raises(SetupError, match="its latest is 2"):
        run("brief", "--session", "3")


def test_log_follows_what_happens(gateway, project):
    chat = Chat(gateway)
    chat.say("Hello")
    command = [sys.executable, "-m", "gateway", "log", "-f", "-n", "1", "--json"]
    with subprocess.Popen(command, cwd=project, env=environment(), stdout=subprocess.PIPE) as following:
        try:
            first = json.loads(following.stdout.readline())
            chat.say("Hello again")
            second = json.loads(following.stdout.readline())
        finally:
            following.kill()
    assert [(event["event"], event["said"]) for event in (first, second)] == [("turn", 1), ("turn", 3)]


def test_the_rituals_run_on_demand_in_the_gateway(launch, run):
    gateway = launch(process=True)
    chat = Chat(gateway, tools=True)
    chat.say(DECISION)
    assert "SOFT (tools), HARD (tools)" in run("checkpoint")
    assert "HANDOFF (tools)" in run("handoff", "--chat", chat.id)
    assert (chat.say("Go on.").session, gateway.rituals()) == (2, in_order(1))
    assert "closed/" in run("close", "It", "works.", "--json")["result"]


def test_without_a_gateway_a_checkpoint_lays_the_floor(gateway, project, run):
    Chat(gateway).say("The staging port is 48213.")
    gateway.stop()
    assert "SOFT (floor)" in run("checkpoint")
    assert "48213" in gateway.written("WORKPAPER")


def test_prune_removes_an_old_chat_and_keeps_the_documents(gateway, upstream, project, run):
    upstream.queue(decides(DECISION), "The pelican is called Gwendolyn.")
    Chat(gateway, tools=True).say(DECISION)
    gateway.stop()
    before = documents(project)

    assert run("prune", "--days", "1", "--json")["chats"] == []
    assert (
        len(run("prune", "--days", "0", "--dry-run", "--json")["chats"]) == len(run("status", "--json")["chats"]) == 1
    )
    run("prune", "--days", "0")
    assert run("status", "--json")["chats"] == []
    assert not any(b"Gwendolyn" in path.read_bytes() for path in project.rglob("*") if path.is_file())
    assert documents(project) == before


def test_a_folder_that_is_no_project_is_left_as_it_is(project, run):
    with pytest.raises(SetupError, match="baton init"):
        run("status")
    assert not list(project.iterdir())


def test_doctor_names_the_level_and_a_window_that_is_too_small(upstream, project, run):
    found = {f["subject"]: f for f in run("doctor", "--upstream", upstream.url, "--window", "8192", "--json")}
    assert "`tools` level" in found["rituals"]["text"] and found["rituals"]["state"] == "ok"
    assert "85% of the window" in found["room"]["text"] and "16384" in found["room"]["fix"]
    assert not list(project.iterdir())


def test_doctor_says_how_to_reach_a_server_that_is_down(upstream, run):
    upstream.close()
    assert "Fix: Start the model server" in run("doctor", "--upstream", upstream.url, code=1)
