import pytest


@pytest.fixture(autouse=True)
def changes_apply_at_once(monkeypatch):
    monkeypatch.setattr("gateway.config.source.CHECK_SECONDS", -1)
