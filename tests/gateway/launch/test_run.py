import json
import os
import signal
import subprocess
import sys
import threading

import httpx
import psutil
import pytest

from aams.tree import Tree
from gateway.launch.lease import STOP, find_gateway, lease
from tests.support.gateway import baton, documents, environment, events, eventually
from tests.support.upstream import Reply, call

# Sends one message, prints what it was given, and stays until its input ends.
CLIENT = """
import json, os, signal, sys, urllib.request
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
def say():
    body = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": "Hello."}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"}))
say()
print(json.dumps({"arguments": sys.argv[1:], **os.environ}), flush=True)
sys.stdin.read()
say()
sys.exit(7)
"""


@pytest.fixture
def start(upstream, monkeypatch):
    """Starts `baton run`, which has to find the server and its window by itself."""
    upstream.tells_window = True
    monkeypatch.setenv("BATON_SERVERS", upstream.url)
    runs = []

    def start(folder, *arguments):
        command = [sys.executable, "-P", "-m", "gateway", "run", "--", sys.executable, "-c", CLIENT, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        own = environment(OPENAI_API_KEY="the user's own")
        runs.append(subprocess.Popen(command, cwd=folder, env=own, text=True, start_new_session=True, **pipes))
        return runs[-1]

    yield start
    for run in runs:
        with run:
            run.terminate()


def given(run):
    return json.loads(run.stdout.readline())


def finish(run):
    run.stdin.close()
    return run.wait(60)


def gateway_of(project):
    return psutil.Process(json.loads((project / "WORKING/LOGS/gateway.json").read_text())["pid"])


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_runs_share_their_projects_gateway_and_the_last_one_stops_it(start, project, tmp_path, upstream):
    other = tmp_path / "other"
    (other / "gateway").mkdir(parents=True)
    (other / "gateway" / "__init__.py").write_text("raise SystemExit('a package of the project')")
    first, second, elsewhere = start(project, "--model", "x"), start(project), start(other)
    one, two, three = given(first), given(second), given(elsewhere)
    assert one["OPENAI_BASE_URL"] == two["OPENAI_BASE_URL"] != three["OPENAI_BASE_URL"]
    assert (one["arguments"], one["BATON_WINDOW"]) == (["--model", "x"], str(upstream.window))
    assert one["OPENAI_API_KEY"] == "baton"
    gateways = [gateway_of(project), gateway_of(other)]
    starter, sharer = (first, second) if gateways[0].ppid() == first.pid else (second, first)
    assert [finish(run) for run in (starter, elsewhere, sharer)] == [7, 7, 7]
    eventually(lambda: all(map(has_ended, gateways)), "both gateways to end")
    assert (len(events(project, "turn")), len(events(other, "turn"))) == (4, 2)
    assert [path.name for path in project.iterdir()] == ["WORKING"]


def test_a_gateway_that_the_user_started_is_used_and_left_running(start, launch, project):
    gateway = launch(process=True)
    eventually((project / "WORKING/LOGS/gateway.json").exists)
    run = start(project)
    assert given(run)["OPENAI_BASE_URL"].startswith(gateway.root)
    assert finish(run) == 7
    assert httpx.get(f"{gateway.root}/healthz").is_success


@pytest.mark.parametrize("shared", [False, True])
def test_a_run_that_sent_no_request_is_told_so(launch, project, upstream, shared):
    if shared:
        launch(process=True)
        eventually((project / "WORKING/LOGS/gateway.json").exists)

    def run(client):
        options = ["--upstream", upstream.url, "--window", "8192"]
        return baton("run", *options, "--", sys.executable, "-c", client, cwd=project)

    talking, silent = run(CLIENT.replace("sys.stdin.read()", "")), run("raise SystemExit(3)")
    assert (talking.returncode, silent.returncode) == (7, 3)
    assert "No chat request" not in talking.stderr
    assert "No chat request came through Baton" in silent.stderr and "OPENAI_BASE_URL" in silent.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="process groups and signals")
def test_ctrl_c_is_the_clients_business_and_termination_ends_everything(start, project):
    run = start(project)
    url, gateway = given(run)["OPENAI_BASE_URL"], gateway_of(project)
    os.killpg(run.pid, signal.SIGINT)
    assert run.stdout.readline() == "interrupted\n"
    assert httpx.get(f"{url}/models").is_success
    run.terminate()
    assert run.wait(60) == 128 + signal.SIGTERM
    assert has_ended(gateway)


WORKER = """
import httpx, os
messages = [{"role": "user", "content": "Find the bug."}]
tools = [{"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}]
for _ in range(2):
    body = {"model": "m", "messages": messages, "tools": tools}
    reply = httpx.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).json()["choices"][0]["message"]
    calls = reply.get("tool_calls", [])
    messages += [reply, *({"role": "tool", "tool_call_id": call["id"], "content": "1 failed"} for call in calls)]
"""
NOTES = "The totals are rounded twice, in money.py and again in export.py. Next, take out the second rounding."


@pytest.mark.skipif(sys.platform == "win32", reason="process groups and signals")
@pytest.mark.parametrize("skipped", [False, True])
def test_the_notes_are_written_when_a_run_ends_unless_ctrl_c_skips_them(project, upstream, skipped):
    upstream.model = lambda request: Reply(NOTES, hold=threading.Event() if skipped else None)
    upstream.queue(Reply(calls=[call("bash", command="pytest")]), "It fails.")
    options = ["--upstream", upstream.url, "--window", "8192", "--", sys.executable, "-c", WORKER]
    command = [sys.executable, "-m", "gateway", "run", *options]
    with subprocess.Popen(command, cwd=project, env=environment(), text=True, stderr=subprocess.PIPE) as run:
        assert any("Ctrl-C skips" in line for line in run.stderr)
        if skipped:
            eventually(lambda: upstream.made_for("capture"), "the request for the notes")
            run.send_signal(signal.SIGINT)
        assert ("Skipped" if skipped else "in the workpaper") in run.stderr.read()
    assert run.returncode == 0
    assert any(NOTES in text for text in documents(project).values()) != skipped


@pytest.mark.parametrize(
    ("arguments", "fix"), [(["no-such-client"], "on the PATH"), ([sys.executable], "No model server was found")]
)
def test_what_keeps_a_run_from_starting_is_named(project, arguments, fix):
    done = baton("run", *arguments, cwd=project)
    assert done.returncode == 2
    assert fix in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("note", "used"),
    [
        ('{"url": "http://127.0.0.1:9", "pid": 99}', True),
        ('{"url": "http://192.0.2.1:9", "pid": 99}', False),
        ('{"url": "http://gateway.invalid", "pid": 99}', False),
        ('{"url": "http://127.0.0.1:9", "pid": -1}', False),
        ('{"url": 1}', False),
        ("{", False),
    ],
)
def test_only_an_address_on_this_machine_is_taken_from_the_projects_file(project, note, used):
    tree = Tree(project)
    tree.hide_logs()
    (tree.logs / "gateway.json").write_text(note)
    health = {"status": "ok", "projects": {"app": str(tree.project)}}
    with httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json=health))) as http:
        assert (find_gateway(tree, http) is not None) == used


def test_the_last_run_ends_cleanly_where_its_gateway_has_just_died(project, monkeypatch):
    tree = Tree(project)
    note, owned = tree.logs / "gateway.json", tree.logs / "runs" / "gateway.pid"
    owned.parent.mkdir(parents=True)
    owned.write_text("99")
    note.write_text('{"url": "http://127.0.0.1:9", "pid": 99}')
    monkeypatch.setattr("gateway.launch.lease.STOP_SECONDS", 0.1)
    health = {"status": "ok", "projects": {"app": str(tree.project)}}
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json=health))
    with httpx.Client(transport=transport) as http, lease(tree, http, list) as held:
        assert not held.started
    assert ((tree.logs / STOP).exists(), owned.exists()) == (False, False)


def test_a_gateway_that_a_run_started_shuts_down_in_order(start, project):
    run = start(project)
    given(run)
    assert finish(run) == 7
    assert not (project / "WORKING/LOGS/gateway.json").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only there can another process's limits be read.")
def test_a_gateway_gets_more_open_files_than_macos_starts_it_with(launch):
    gateway = launch(process=True, wrapper=["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh"])
    assert psutil.Process(gateway.child.pid).rlimit(psutil.RLIMIT_NOFILE)[0] > 256
