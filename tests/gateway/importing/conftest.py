import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from checkpoint.project import Project
from gateway.cli import build


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The clients' stores are this test's own."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "OPENCODE_DB"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def run(project):
    app = build()

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(app, [*arguments, "--project", str(project)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


@pytest.fixture
def archived(project):
    def read(chat):
        with closing(Project("project", project)) as opened:
            return [(said.voice, said.text) for said in opened.archive.transcript(chat)]

    return read
