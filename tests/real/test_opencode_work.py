"""A day's task in real OpenCode, and the next morning. The model is scripted, and its rituals give nothing."""

import json
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.real.programs import Workstation, note, writing
from tests.support.gateway import documents, eventually, free_port
from tests.support.models import NONSENSE
from tests.support.story import TODOS, meanwhile
from tests.support.upstream import Reply, call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]
CHECK = "echo 'assert 1999 == 2000, 1999 - 2000' > check.py; python3 check.py"
ORDERS, REPORT = "Find where totals are rounded.", "They are rounded in money.py, line 41."


def plan(*statuses):
    todos = [{"content": text, "status": s, "priority": "high"} for text, s in zip(TODOS, statuses, strict=True)]
    return call("todowrite", todos=todos)


def scripted(calls):
    left = list(calls)

    def answer(request):
        if request.purpose or not request.tools:
            return NONSENSE
        if request.last.endswith(ORDERS):
            return REPORT
        return Reply(calls=[left.pop(0)]) if left else "That is all for now."

    return answer


@contextmanager
def served(user, config):
    """`opencode run` asks no questions, so this is the server behind OpenCode's terminal interface."""
    port = free_port()
    command = ["opencode", "serve", "--hostname", "127.0.0.1", "--port", str(port)]
    environment = user.environment | {"OPENCODE_CONFIG_CONTENT": config}
    with (
        subprocess.Popen(command, cwd=user.project, env=environment, stdout=subprocess.PIPE) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as http,
    ):
        try:
            assert any(b"listening" in line for line in server.stdout)
            yield http
        finally:
            server.kill()


def test_a_task_crosses_three_handoffs_and_a_night(launch, project, upstream, tmp_path):
    upstream.window = 16384
    gateway, user = launch(), Workstation(tmp_path / "home", project, upstream.url, "opencode")
    model = {"limit": {"context": 16384, "output": 4096}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": gateway.url}, "models": {"m": model}}
    settings = {"model": "baton/m", "permission": {"*": "allow"}, "compaction": {"auto": False}}
    config = json.dumps({"enabled_providers": ["baton"], "provider": {"baton": provider}, **settings})
    options = [{"label": label, "description": label} for label in ("Semicolons", "Commas")]
    upstream.model = scripted(
        [
            plan("in_progress", "pending", "pending"),
            call("question", questions=[{"question": "Which separator?", "header": "CSV", "options": options}]),
            call("task", description="Find the rounding", prompt=ORDERS, subagent_type="general"),
            plan("completed", "in_progress", "pending"),
            call("bash", command=CHECK, description="Run the check"),
            *(writing("opencode", project / f"note{number}.txt", note(number, 700)) for number in range(24)),
        ]
    )
    with served(user, config) as http:
        chat = http.post("/session", json={}).json()["id"]
        task = {"parts": [{"type": "text", "text": "Build the order export."}]}
        working = meanwhile(lambda: http.post(f"/session/{chat}/message", json=task))
        [question] = eventually(lambda: http.get("/question").json(), "the question", 300)
        http.post(f"/question/{question['id']}/reply", json={"answers": [["Semicolons"]]}).raise_for_status()
        working.result(600).raise_for_status()

    held = (TODOS[1], TODOS[2], "python3 check.py", "AssertionError: -1", "Semicolons", REPORT)
    fresh = [turn for turn in upstream.turns if "left the window" in turn.system]
    assert len({turn.system for turn in fresh}) >= 3
    assert [text for turn in fresh for text in held if text not in turn.text] == []

    gateway.restart()
    night = len(upstream.turns)
    upstream.model = scripted([writing("opencode", project / "money.py", "cents = 100\n")])
    user.run("opencode", "run", typed="baton: continue", OPENCODE_CONFIG_CONTENT=config)
    user.run("opencode", "run", "--continue", typed="Go on.", OPENCODE_CONFIG_CONTENT=config)
    morning = next(turn for turn in upstream.turns[night:] if turn.tools)
    assert [text for text in held if text not in morning.system] == []
    [paper] = (text for name, text in documents(project, "WORKPAPER").items() if "/WP-" in name)
    assert "money.py" in paper and TODOS[2] in paper and "AssertionError" not in paper
    assert upstream.rejections == gateway.events("failure") == []
