import json

from tests.support.gateway import baton


def test_models_shows_configured_against_loaded_and_sync_keeps_the_file_as_it_was_saved(project, upstream):
    upstream.tells_window, upstream.windows = True, {"org/new": 4096}
    file = project / "models.toml"
    before = f'# Größe\r\n[providers.p]\r\nbase_url = "{upstream.url}"\r\n[models.m]\r\nwindow = 32k # hoped\r\n'
    file.write_bytes(before.encode("utf-16"))
    shown = baton("models", cwd=project)
    assert shown.stdout.split("\n")[1].split() == ["m", "p", "listed", "32,768", "8,192", "8,192"]
    assert "configured with 32,768 tokens and loaded with 8,192" in shown.stderr
    assert baton("models", "sync", cwd=project).returncode == 0
    assert file.read_bytes().decode("utf-16").startswith(before.replace("32k", "8192"))
    after = json.loads(baton("models", "--json", cwd=project).stdout)
    assert {model["name"]: model["configured"] for model in after} == {"m": 8192, "org/new": 4096}


def test_a_server_that_is_down_is_named_and_its_models_are_kept(project, upstream):
    upstream.close()
    before = f'[providers.p]\nbase_url = "{upstream.url}"\n[models.m]\nwindow = 999\n'
    (project / "models.toml").write_text(before)
    result = baton("models", "sync", cwd=project)
    assert (result.returncode, (project / "models.toml").read_text()) == (1, before)
    assert f"{upstream.url} can't be reached" in result.stderr
