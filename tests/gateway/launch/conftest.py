import pytest

from tests.support.gateway import free_port


@pytest.fixture(autouse=True)
def no_usual_servers(monkeypatch, tmp_path):
    """The usual ports and OpenCode's own folder belong to whoever runs the tests."""
    monkeypatch.setenv("BATON_SERVERS", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
