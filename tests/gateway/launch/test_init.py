import asyncio
import json
import tomllib
from pathlib import Path

import pytest

from gateway.errors import SetupError
from gateway.launch import jsonc
from gateway.launch.init import plan
from gateway.launch.servers import candidates
from gateway.launch.target import Choices
from gateway.projects import registry
from tests.gateway.providers.servers import Server, lm_studio
from tests.support.gateway import baton

EXISTING = """{
  // my own server
  "model": "studio/big",
  "provider": {
    "studio": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "ADDRESS", "apiKey": "not-for-git"},
      "models": {"small": {"limit": {"context": 8192}}, "big": {"limit": {"context": 65536}}}, /* both loaded */
    },
    "anthropic": {"models": {"other": {"limit": {"context": 200000}}}},
  },
}
"""


def init(project, servers=(), **options):
    """Apply the plan, and check that a second one would change nothing."""
    choices = Choices(project, **options)
    planned = plan(choices, servers or candidates(), 7090)
    planned.apply()
    assert plan(choices, servers or candidates(), 7090).is_empty
    return planned


def models(project):
    return tomllib.loads((project / "models.toml").read_text())


def limits(path: Path):
    entries = jsonc.parse(path.read_text(encoding="utf-8-sig"))["provider"]["baton"]["models"]
    return {name: entry["limit"]["context"] for name, entry in entries.items()}


def test_an_empty_folder_gets_the_server_that_is_found(project, upstream):
    upstream.tells_window = True
    init(project, [upstream.url])
    assert models(project) == {
        "providers": {"local": {"base_url": upstream.url}},
        "models": {"m": {"provider": "local"}},
    }
    assert limits(project / "opencode.json") == {"m": upstream.window}
    [plugin] = jsonc.parse((project / "opencode.json").read_text())["plugin"]
    assert {path.name for path in (project / plugin).iterdir()} == {"index.js", "tui.js", "gateway.js"}
    assert (project / "WORKING" / "WORKPAPER").is_dir()
    assert project in registry.registered().values()
    assert not (project / "AGENTS.md").exists()
    upstream.close()
    assert plan(Choices(project), candidates(), 7090).is_empty


def test_an_existing_configuration_gives_its_windows_and_keeps_its_comments_and_line_ends(project, upstream):
    path = project / "opencode.jsonc"
    path.write_bytes(EXISTING.replace("ADDRESS", upstream.url).replace("\n", "\r\n").encode("utf-8-sig"))
    planned = init(project)
    assert models(project)["providers"] == {"studio": {"base_url": upstream.url}}
    windows = {name: entry["window"] for name, entry in models(project)["models"].items()}
    assert windows == limits(path) == {"small": 8192, "big": 65536}
    after = path.read_bytes()
    assert all(kept in after for kept in (b"// my own server", b"/* both loaded */", b'"model": "baton/big"'))
    assert after.startswith(b"\xef\xbb\xbf")
    assert after.count(b"\n") == after.count(b"\r\n")
    assert "not copied" in planned.notes[0]
    assert not (project / "opencode.json").exists()


def test_a_models_settings_come_along_from_the_users_own_folder_without_its_headers(project, upstream, tmp_path):
    settings = {"id": "m@q4_k_m", "options": {"top_k": 20}, "variants": {"low": {}}, "modalities": {"input": ["image"]}}
    model = settings | {"limit": {"context": 8192, "output": 700}, "headers": {"x-key": "not-for-git"}}
    providers = {
        "studio": {"options": {"baseURL": upstream.url, "timeout": False}, "models": {"fast": model}},
        "cloud": {"options": {"baseURL": "https://models.invalid/v1"}, "models": {"big": {"limit": {"context": 9000}}}},
    }
    own = tmp_path / "config" / "opencode" / "opencode.json"
    own.parent.mkdir(parents=True)
    own.write_text(json.dumps({"model": "studio/fast", "provider": providers}))
    init(project)
    config = json.loads((project / "opencode.json").read_text())
    written = config["provider"]["baton"]
    assert (config["model"], written["models"]["fast"].pop("limit")["output"]) == ("baton/fast", 700)
    assert written["models"]["fast"] == settings
    assert (written["options"]["timeout"], written["options"]["replaces"]) == (False, ["studio"])
    assert models(project)["models"] == {"m@q4_k_m": {"provider": "studio", "window": 8192}}


def test_the_maximum_of_a_model_that_is_not_loaded_is_written_nowhere(project):
    async def with_lm_studio():
        server = await Server(lm_studio(None)).start()
        try:
            return await asyncio.to_thread(init, project, upstream=server.url)
        finally:
            await server.stop()

    planned = asyncio.run(with_lm_studio())
    assert json.loads((project / "opencode.json").read_text())["provider"]["baton"]["models"] == {"m": {}}
    assert models(project)["models"] == {"m": {"provider": "local"}}
    assert "isn't loaded (m)" in planned.notes[0]


def test_what_models_toml_says_stays_and_wins(project, upstream):
    written = (
        f'# mine\n[providers.box]\nbase_url = "{upstream.url}"\n[models.big]\nwindow = 32k\n[models.small] # too\n'
    )
    (project / "models.toml").write_text(written)
    (project / "opencode.json").write_text(EXISTING.replace("ADDRESS", upstream.url))
    init(project)
    assert (project / "models.toml").read_text() == written + "window = 8192\n"
    assert limits(project / "opencode.json") == {"big": 32768, "small": 8192}


def test_a_window_that_cannot_be_placed_in_models_toml_is_left_to_the_user(project, upstream):
    written = f'[providers.box]\nbase_url = "{upstream.url}"\n[models]\nbig.window = 32768\nsmall.provider = "box"\n'
    (project / "models.toml").write_text(written)
    (project / "opencode.json").write_text(EXISTING.replace("ADDRESS", upstream.url))
    assert "Add window = 8192 to the entry for small in models.toml." in init(project).notes
    assert (project / "models.toml").read_text() == written


def test_a_provider_that_already_points_at_the_gateway_gives_its_window_but_is_no_upstream(project, upstream):
    existing = EXISTING.replace("ADDRESS", "http://localhost:7090/v1").replace('"small"', '"m"')
    (project / "opencode.json").write_text(existing)
    init(project, [upstream.url])
    assert models(project)["providers"] == {"local": {"base_url": upstream.url}}
    assert models(project)["models"] == {"m": {"provider": "local", "window": 8192}}


def test_a_remote_server_is_taken_over_with_its_key_variable_and_needs_trust(project):
    existing = EXISTING.replace("ADDRESS", "https://models.invalid/v1").replace("not-for-git", "{env:MY_KEY}")
    (project / "opencode.json").write_text(existing)
    assert "baton trust" in init(project).notes[-1]
    assert models(project)["providers"]["studio"]["keys"] == ["env:MY_KEY"]


def test_a_window_that_nobody_knows_is_asked_for_and_then_kept(project, upstream):
    with pytest.raises(SetupError, match="--window"):
        init(project, upstream=upstream.url)
    assert not list(project.iterdir())
    init(project, upstream=upstream.url, window="16k")
    assert models(project)["models"]["m"]["window"] == 16384


def test_a_file_that_is_edited_while_the_plan_is_shown_is_left_alone(project, upstream):
    planned = plan(Choices(project, upstream.url, "16k"), [], 7090)
    (project / "opencode.json").write_text("{}")
    with pytest.raises(SetupError, match="changed meanwhile"):
        planned.apply()
    assert (project / "opencode.json").read_text() == "{}"


def test_a_link_out_of_the_project_is_not_written_through(project, upstream, tmp_path):
    (tmp_path / "outside").mkdir()
    (project / ".opencode").symlink_to(tmp_path / "outside")
    with pytest.raises(SetupError, match="leads out of the project"):
        init(project, upstream=upstream.url, window="16k")


def test_agents_md_is_added_on_request_and_never_replaced(project, upstream):
    choices = Choices(project, upstream.url, "16k")
    (project / "CLAUDE.md").touch()
    planned = plan(choices, [], 7090, agents_md=True)
    planned.apply()
    assert "WORKING/WHITEPAPER/" in (project / "AGENTS.md").read_text()
    assert "CLAUDE.md" in planned.notes[0]
    (project / "AGENTS.md").write_text("Mine.")
    assert plan(choices, [], 7090, agents_md=True).is_empty


def test_the_command_shows_the_change_and_writes_only_when_told_to(project, upstream):
    options = ("--upstream", upstream.url, "--window", "16k")
    shown = baton("init", "--dry-run", *options, cwd=project)
    assert f'+base_url = "{upstream.url}"' in shown.stdout
    assert not list(project.iterdir())
    assert baton("init", "--yes", *options, cwd=project).returncode == 0
    assert limits(project / "opencode.json") == {"m": 16384}


def test_a_provider_in_opencode_2s_form_is_taken_over_and_stays_the_default(project, upstream):
    model = {"modelID": "m", "limit": {"context": 8192}, "variants": [{"id": "deep", "body": {"top_k": 20}}]}
    studio = {"package": "aisdk:@ai-sdk/openai-compatible", "settings": {"baseURL": upstream.url}}
    path = project / "opencode.json"
    path.write_text(
        json.dumps({"model": "studio/big#deep", "providers": {"studio": studio | {"models": {"big": model}}}})
    )
    init(project)
    assert models(project) == {
        "providers": {"studio": {"base_url": upstream.url}},
        "models": {"m": {"provider": "studio", "window": 8192}},
    }
    config = json.loads(path.read_text())
    assert (config["model"], config["provider"]["baton"]["options"]["replaces"]) == ("studio/big#deep", ["studio"])


def test_the_plugins_folder_takes_the_place_of_the_single_file(project, upstream):
    (project / "opencode.json").write_text('{"plugin": ["./.opencode/baton.js", "mine"]}')
    init(project, upstream=upstream.url, window="8192")
    assert json.loads((project / "opencode.json").read_text())["plugin"] == ["./.opencode/baton", "mine"]
