import json
import sys
import tomllib
from pathlib import Path

import pytest

from gateway.launch.opencode import PROJECT_PLUGIN
from gateway.launch.recipes import RECIPES, ClientDefaults, Surroundings, habits, set_up
from gateway.launch.target import LaunchTarget

TARGET = LaunchTarget("http://127.0.0.1:9/p/app", {'odd "name"': 32768, "small": 8192}, 'odd "name"', "the-key")


@pytest.fixture
def recipe(project, tmp_path):
    own = {"XDG_CONFIG_HOME": str(tmp_path / "config")}
    return lambda program, **given: set_up(program, TARGET, Surroundings(own | given, project, tmp_path))


@pytest.mark.parametrize("program", [*RECIPES, "python"])
def test_the_key_goes_by_the_environment_and_the_project_stays_as_it_is(recipe, project, program):
    setup = recipe(program)
    assert "the-key" in setup.environment.values()
    assert "the-key" not in " ".join(setup.arguments)
    assert not list(project.iterdir())


def test_opencode_gets_every_window_and_keeps_what_the_user_passed(recipe):
    setup = recipe("/bin/opencode.cmd", OPENCODE_CONFIG_CONTENT='{"theme": "x", "plugin": ["mine"]}')
    config = json.loads(setup.environment["OPENCODE_CONFIG_CONTENT"])
    limits = {name: model["limit"]["context"] for name, model in config["provider"]["baton"]["models"].items()}
    assert (limits, config["theme"]) == (TARGET.windows, "x")
    assert config["provider"]["baton"]["models"]["small"]["limit"]["input"] > 2 * 8192
    assert [name.rpartition("/")[2] for name in config["plugin"]] == ["mine", "opencode-plugin"]


def test_opencodes_own_provider_is_rerouted_under_its_name_and_others_are_left_alone(recipe, project, tmp_path):
    model = {"id": TARGET.model, "limit": {"context": 9000, "output": 700}, "options": {"top_k": 20}}
    providers = {
        "studio": {"options": {"baseURL": "{env:STUDIO}"}, "models": {"fast": model}},
        "cloud": {"options": {"baseURL": "https://models.invalid/v1"}, "models": {"small": {}}},
    }
    own = tmp_path / "config" / "opencode" / "opencode.jsonc"
    own.parent.mkdir(parents=True)
    own.write_text(json.dumps({"provider": providers, "enabled_providers": ["studio"]}), encoding="utf-16")
    (project / "opencode.json").write_text('{"model": "studio/fast", "small_model": "cloud/small"}')
    environment = {"STUDIO": "http://localhost:8/v1", "XDG_CONFIG_HOME": str(tmp_path / "config")}
    config = json.loads(recipe("opencode", **environment).environment["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["enabled_providers"]) == ("studio/fast", ["studio", "baton"])
    assert "small_model" not in config
    assert {name: each["options"]["baseURL"] for name, each in config["provider"].items()} == {
        "studio": TARGET.url,
        "baton": TARGET.url,
    }
    limit = config["provider"]["studio"]["models"]["fast"]["limit"]
    assert (limit["context"], limit["output"], limit["input"] > 2 * TARGET.window) == (9000, 700, True)
    assert habits("opencode", project, environment) == ClientDefaults(["http://localhost:8/v1"], TARGET.model)


def test_a_project_with_the_plugin_does_not_get_it_twice(recipe, project):
    (project / PROJECT_PLUGIN).mkdir(parents=True)
    assert "plugin" not in json.loads(recipe("opencode").environment["OPENCODE_CONFIG_CONTENT"])


@pytest.mark.parametrize("default", ["studio/fast#deep", {"providerID": "studio", "model": "fast"}])
def test_a_provider_in_opencode_2s_form_is_found_and_rerouted(recipe, project, tmp_path, default):
    models = {"fast": {"modelID": TARGET.model, "limit": {"context": 9000}}}
    entry = {"settings": {"baseURL": "http://localhost:8/v1"}, "models": models}
    providers = {
        "studio": entry | {"package": "@opencode/ai/providers/openai-compatible"},
        "other": entry | {"package": "@opencode/ai/providers/anthropic"},
    }
    outranked = {"studio": {"options": {"baseURL": "http://localhost:7/v1"}}}
    (project / "opencode.json").write_text(
        json.dumps({"model": default, "providers": providers, "provider": outranked})
    )
    found = habits("opencode", project, {"XDG_CONFIG_HOME": str(tmp_path / "config")})
    assert found == ClientDefaults(["http://localhost:8/v1"], TARGET.model)
    config = json.loads(recipe("opencode").environment["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], list(config["provider"])) == (default, ["studio", "baton"])
    assert config["provider"]["studio"]["options"]["baseURL"] == TARGET.url
    assert config["provider"]["studio"]["models"]["fast"]["limit"].keys() == {"context", "input", "output"}


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.parametrize(
    ("arguments", "added"),
    [
        ([], ["--standalone"]),
        (["run", "Go."], ["--standalone"]),
        (["service", "stop"], []),
        (["run", "--standalone"], []),
        (["--server=http://127.0.0.1:9"], []),
    ],
)
def test_opencode_gets_a_server_of_its_own_where_its_help_offers_one(project, tmp_path, arguments, added):
    program = tmp_path / "opencode"
    program.write_text(
        '#!/bin/sh\necho "  --print-logs  needs --standalone"\n[ "$2" = service ] || echo "  --standalone"'
    )
    program.chmod(0o755)
    around = Surroundings({"XDG_CONFIG_HOME": str(tmp_path / "config")}, project, tmp_path, [str(program), *arguments])
    assert set_up("opencode", TARGET, around).arguments == added


def test_codex_gets_toml_and_would_compact_only_beyond_the_window(recipe):
    settings = tomllib.loads("\n".join(recipe("codex").arguments[1::2]))
    assert (settings["model"], settings["model_providers"]["baton"]["base_url"]) == (TARGET.model, TARGET.url)
    assert settings["model_context_window"] * 0.9 > TARGET.window


def test_claude_loses_the_users_own_key_and_other_routes(recipe):
    environment = recipe("claude").environment
    assert environment["ANTHROPIC_API_KEY"] is environment["CLAUDE_CODE_USE_BEDROCK"] is None
    assert environment["ANTHROPIC_BASE_URL"] == TARGET.root


def test_qwen_keeps_the_machines_own_defaults(recipe, tmp_path):
    name, present = "QWEN_CODE_SYSTEM_DEFAULTS_PATH", tmp_path / "present.json"
    present.write_text('{"ui": {"theme": "x"}}')
    defaults = json.loads(Path(recipe("qwen", **{name: str(present)}).environment[name]).read_text())
    assert defaults["ui"] == {"theme": "x"}
    assert defaults["model"]["generationConfig"]["contextWindowSize"] > TARGET.window + 33000
