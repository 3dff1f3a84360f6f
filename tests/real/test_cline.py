"""Real Cline through the real gateway. The model is scripted, and its rituals give nothing."""

import pytest

from tests.real.programs import CACHE, TASK, Workstation, install, note
from tests.support.models import NONSENSE
from tests.support.upstream import Reply, call

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]
PACKAGE = "@cline/cli-linux-x64"
CHECK = "echo 'assert 1999 == 2000, 1999 - 2000' > check.py; python3 check.py"


@pytest.fixture
def cline():
    program = CACHE / "cline" / "node_modules" / PACKAGE / "bin" / "cline"
    if not program.exists():
        install("npm", "install", "--prefix", CACHE / "cline", "--ignore-scripts", f"{PACKAGE}@3.0.76")
    return program


@pytest.mark.parametrize("options", [[], ["--act", "--auto-approve", "true"]], ids=["unattended", "act"])
def test_cline_crosses_a_handoff_with_its_task_and_its_failure(cline, launch, project, upstream, tmp_path, options):
    notes = {project / f"note{number}.txt": note(number, 700) for number in range(24)}
    calls = [call("run_commands", commands=["echo fine", CHECK])]
    calls += [call("editor", path=str(path), new_text=text) for path, text in notes.items()]

    def model(request):
        if request.purpose or not request.tools:
            return NONSENSE
        if calls:
            return Reply(calls=[calls.pop(0)])
        if "submit_and_exit" in request.tools:
            return Reply(calls=[call("submit_and_exit", summary="All the notes are written.", verified=True)])
        return "All the notes are written."

    upstream.window, upstream.model = 16384, model
    gateway, user = launch(), Workstation(tmp_path / "home", project, upstream.url)
    # Otherwise Cline starts a daemon on a fixed port, which outlives the run.
    user.environment["CLINE_SESSION_BACKEND_MODE"] = "local"
    user.run(cline, "auth", "-p", "openai-compatible", "-k", "none", "-m", "m", "-b", gateway.url)
    user.run(cline, *options, "--timeout", "200", TASK)

    assert {path: path.read_text() for path in notes} == notes
    assert [event["client"] for event in gateway.events("chat")] == ["cline"]
    assert upstream.rejections == gateway.events("failure") == gateway.events("undo") == []
    fresh = upstream.turns[-1]
    assert gateway.events("handoff")
    assert "echo fine" not in str(fresh.messages), "The call itself has left the window."
    assert all(line in fresh.text for line in TASK.splitlines())
    assert "python3 check.py" in fresh.system
    assert "AssertionError: -1" in fresh.system
    assert "[SYSTEM]" not in fresh.system
