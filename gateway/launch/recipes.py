"""How each client is pointed at the gateway for one run: by environment, arguments and temporary files alone."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aams.text.plain import decode
from checkpoint.model import Json
from gateway.launch import jsonc, opencode, opencode_config
from gateway.launch.opencode_config import CONTENT, PROVIDER
from gateway.launch.target import LaunchTarget, out_of_reach, output_limit

_QWEN_DEFAULTS = {
    "win32": "C:/ProgramData/qwen-code/system-defaults.json",
    "darwin": "/Library/Application Support/QwenCode/system-defaults.json",
}.get(sys.platform, "/etc/qwen-code/system-defaults.json")


@dataclass(frozen=True)
class Setup:
    environment: Mapping[str, str | None]  # None removes a variable
    arguments: list[str] = field(default_factory=list)  # before the user's own


@dataclass(frozen=True)
class Surroundings:
    environment: Mapping[str, str]
    project: Path
    scratch: Path  # removed when the client ends
    command: Sequence[str] = ()  # the program's path, and the user's arguments


@dataclass(frozen=True)
class ClientDefaults:
    """What the user's own set-up of a client says. `baton run` follows it where nothing else is chosen."""

    servers: list[str] = field(default_factory=list)  # on this machine
    model: str | None = None


def set_up(program: str, target: LaunchTarget, around: Surroundings) -> Setup:
    return RECIPES.get(_name(program), _any_command)(target, around)


def habits(program: str, project: Path, environment: Mapping[str, str]) -> ClientDefaults:
    if _name(program) != "opencode":
        return ClientDefaults()
    config = opencode_config.read(project, environment)
    servers = opencode_config.servers_in(config, environment)
    urls = [server.url for server in servers if server.url and server.is_local and server.name != PROVIDER]
    return ClientDefaults(urls, opencode.present_model(config, servers))


def why_bypassed(program: str) -> str:
    """The likely cause and its fix, for a client that sent the gateway nothing."""
    if _name(program) == "opencode":
        return (
            "the chat used another provider, or a server that was running already (`--server`, `attach`). "
            'Choose a model under "baton", and let OpenCode start its own server.'
        )
    if _name(program) in RECIPES:
        return "an argument or a setting of its own names another provider, model or address. Take that out."
    return (
        "it doesn't read OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or a setting of its own wins. "
        "Start `baton serve`, and put the address that it prints into the program's settings."
    )


def _name(program: str) -> str:
    return Path(program).stem.lower()


def _any_command(target: LaunchTarget, around: Surroundings) -> Setup:
    """The variables that OpenAI's and Anthropic's SDKs read."""
    anthropic = {"ANTHROPIC_BASE_URL": target.root, "ANTHROPIC_API_KEY": target.key, "ANTHROPIC_AUTH_TOKEN": None}
    own = {"BATON_URL": target.url, "BATON_MODEL": target.model, "BATON_WINDOW": str(target.window)}
    return Setup(_openai(target) | anthropic | own)


def _openai(target: LaunchTarget) -> dict[str, str]:
    addresses = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), target.url)
    return addresses | {"OPENAI_API_KEY": target.key, "OPENAI_MODEL": target.model}


def _opencode(target: LaunchTarget, around: Surroundings) -> Setup:
    config = opencode_config.read(around.project, around.environment)
    known = opencode_config.servers_in(config, around.environment)
    servers, key = opencode.fronted(known, target.hosts, target.windows), "{env:BATON_API_KEY}"
    providers = {server.name: opencode.rerouted(server, target.url, target.windows, key) for server in servers}
    own = [server for server in known if server.name == PROVIDER]
    providers[PROVIDER] = opencode.provider(target.url, target.windows, key, own + servers)
    chosen = opencode.named(target.model, config, own + servers)
    model = config["model"] if chosen == opencode_config.default_model(config) else "/".join(chosen)
    wanted: Json = {"provider": providers, "model": model, **opencode.enabling(config)}
    uses_service = opencode.uses_service(around.command, around.environment)
    loads_old_plugin = not uses_service and f"./{opencode.OLD_PLUGIN}" in config.get("plugin", ())
    if not (loads_old_plugin or (around.project / opencode.PROJECT_PLUGIN).exists()):
        wanted["plugin"] = [opencode.PLUGIN.as_uri()]
    environment = {CONTENT: _merged(around.environment.get(CONTENT), wanted, CONTENT), "BATON_API_KEY": target.key}
    # The service keeps the environment that it started with: one without Baton, or with the address of an earlier run.
    options = {word.partition("=")[0] for word in around.command}
    if uses_service and options.isdisjoint((opencode.STANDALONE, "--server")):
        return Setup(environment, [opencode.STANDALONE])
    return Setup(environment)


def _codex(target: LaunchTarget, around: Surroundings) -> Setup:
    settings = {
        "model_provider": "baton",
        "model_providers.baton.name": "Baton",
        "model_providers.baton.base_url": target.url,
        "model_providers.baton.wire_api": "responses",
        "model_providers.baton.env_key": "BATON_API_KEY",
        "model": target.model,
        "model_context_window": out_of_reach(target.window),  # its compaction can't be set above 90 % of this
        "web_search": "disabled",  # runs on OpenAI's servers
    }
    options = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())
    return Setup({"BATON_API_KEY": target.key}, [word for option in options for word in ("-c", option)])


def _claude(target: LaunchTarget, around: Surroundings) -> Setup:
    tiers = (f"ANTHROPIC_DEFAULT_{tier}_MODEL" for tier in ("OPUS", "SONNET", "HAIKU"))
    other_routes = (f"CLAUDE_CODE_USE_{cloud}" for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"))
    environment = {
        **dict.fromkeys(("ANTHROPIC_API_KEY", *other_routes)),
        **dict.fromkeys(("ANTHROPIC_MODEL", *tiers), target.model),
        "ANTHROPIC_BASE_URL": target.root,
        "ANTHROPIC_AUTH_TOKEN": target.key,
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(out_of_reach(target.window)),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(output_limit(target.window)),
    }
    # The `env` of the user's settings.json would win over the environment, and `--settings` wins over that.
    settings = around.scratch / "claude-settings.json"
    settings.write_text(json.dumps({"env": {name: value or "" for name, value in environment.items()}}), "utf-8")
    return Setup(environment, ["--settings", str(settings)])


def _qwen(target: LaunchTarget, around: Surroundings) -> Setup:
    name = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
    present = Path(around.environment.get(name) or _QWEN_DEFAULTS)
    wanted = {
        "model": {"generationConfig": {"contextWindowSize": out_of_reach(target.window)}},
        # Its memory agent sends the whole chat again after every turn, which costs a local server its prompt cache.
        "memory": {"enableManagedAutoMemory": False},
    }
    defaults = around.scratch / "qwen-defaults.json"
    text = decode(present.read_bytes()) if present.is_file() else None
    defaults.write_text(_merged(text, wanted, str(present)), encoding="utf-8")
    arguments = ["--auth-type", "openai", "--model", target.model, "--openai-base-url", target.url]
    return Setup(_openai(target) | {name: str(defaults)}, arguments)


def _aider(target: LaunchTarget, around: Surroundings) -> Setup:
    # No input limit: aider would measure the whole chat against it, and ask before every message.
    models = {
        f"openai/{name}": {"litellm_provider": "openai", "mode": "chat", "max_output_tokens": output_limit(window)}
        for name, window in target.windows.items()
    }
    metadata = around.scratch / "aider-models.json"
    metadata.write_text(json.dumps(models), encoding="utf-8")
    options = {
        "--model": f"openai/{target.model}",
        "--openai-api-base": target.url,
        "--model-metadata-file": str(metadata),
        "--max-chat-history-tokens": str(10**9),  # it counts its own copy of the chat, which no handoff shortens
    }
    return Setup(_openai(target), [word for option in options.items() for word in option])


def _merged(text: str | None, wanted: Json, source: str) -> str:
    return jsonc.merge(jsonc.checked(text or "{}", source), wanted)


RECIPES: dict[str, Callable[[LaunchTarget, Surroundings], Setup]] = {
    "opencode": _opencode,
    "codex": _codex,
    "claude": _claude,
    "qwen": _qwen,
    "aider": _aider,
}
INSTALL = {
    "opencode": "npm install -g @opencode/cli",
    "codex": "npm install -g @openai/codex",
    "claude": "npm install -g @anthropic-ai/claude-code",
    "qwen": "npm install -g @qwen-code/qwen-code",
    "aider": "uv tool install --python 3.12 aider-chat",
}
