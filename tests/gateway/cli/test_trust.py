from gateway.config import ConfigSource
from tests.support.gateway import baton


def test_trust_says_what_it_grants_and_can_be_taken_back(project):
    (project / "models.toml").write_text(
        '[providers.c]\nbase_url = "https://cloud.test"\nkeys = ["env:K", "sk-SECRET"]'
    )
    said = baton("trust", cwd=project).stdout
    assert "https://cloud.test/v1, with env:K" in said
    assert "SECRET" not in said
    assert ConfigSource(folder=project).current().providers["c"].blocked is None
    baton("trust", "--revoke", cwd=project)
    assert "baton trust" in ConfigSource(folder=project).current().providers["c"].blocked
