"""The plugin inside the real OpenCode, which runs as a server so that its toasts can be read."""

import json
import subprocess
from contextlib import suppress

import httpx
import pytest

from gateway.launch import opencode
from tests.real.programs import DECISION, TASK, Workstation, note, working, writing
from tests.support.gateway import events, eventually, free_port
from tests.support.upstream import Upstream

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]


@pytest.fixture
def other_provider():
    with Upstream(window=200_000) as server:
        yield server


@pytest.fixture
def served(tmp_path, project, upstream, other_provider, launch):
    """OpenCode's API, in a project that `baton init` has set up."""
    upstream.window, upstream.tells_window = 16384, True
    user, port = Workstation(tmp_path / "home", project, upstream.url, "opencode"), free_port()
    user.run(*user.baton, "init", "--yes", "--upstream", upstream.url, "--port", launch().port)
    config = {"provider": {"other": opencode.provider(other_provider.url, {"m": other_provider.window})}}
    environment = user.environment | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    with (
        subprocess.Popen(["opencode", "serve", "--port", str(port)], cwd=project, env=environment) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as http,
    ):

        def answers():
            with suppress(httpx.TransportError):
                return http.get("/global/health", timeout=5).is_success

        try:
            eventually(answers, "OpenCode to listen", 120)
            yield http
        finally:
            server.kill()


def test_a_handoff_is_a_toast_and_another_providers_summary_is_given_the_brief(
    served, project, upstream, other_provider
):
    upstream.model = working([writing("opencode", project / f"{n}.txt", note(n, 2000)) for n in range(5)])
    chat = served.post("/session", json={}).json()["id"]
    with served.stream("GET", "/event", timeout=60) as stream:
        served.post(f"/session/{chat}/message", json={"parts": [{"type": "text", "text": TASK}]}).raise_for_status()
        published = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        toast = next(event["properties"] for event in published if event["type"] == "tui.toast.show")
    assert toast["message"] == events(project, "notice")[0]["text"]

    served.post(f"/session/{chat}/summarize", json={"providerID": "other", "modelID": "m"}).raise_for_status()
    assert DECISION in other_provider.turns[-1].last.partition("Keep these records in the summary")[2]
