"""What Baton adds to OpenCode's configuration.

Chats, agents and commands name a model by its provider. So the user's providers keep their names and settings, and
those whose server Baton stands before get the gateway's address.
"""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from checkpoint.model import Json
from gateway.codec import count, dig, object_in
from gateway.launch.child import command_line
from gateway.launch.opencode_config import COMPATIBLE, PROVIDER, OpenCodeProvider, default_model
from gateway.launch.target import out_of_reach, output_limit

PLUGIN = Path(__file__).with_name("opencode-plugin")  # OpenCode 2 loads only folders
PROJECT_PLUGIN = ".opencode/baton"
OLD_PLUGIN = ".opencode/baton.js"  # what earlier versions of `baton init` wrote; only OpenCode 1 loads it
STANDALONE = "--standalone"
_NOT_COPIED = ("baseURL", "apiKey", "headers", "provider")  # another server's address, or what may hold its key


def provider(
    url: str, windows: Mapping[str, int | None], key: str | None = None, servers: Sequence[OpenCodeProvider] = ()
) -> Json:
    """Baton's own provider. Its models have the settings that they have at `servers`."""
    options: Json = {}
    models: Json = {name: {} for name in windows}
    for server in reversed(servers):
        options |= _copied(server.options)
        for name, model in server.models.items():
            if model["id"] in windows:
                models[name] = models.get(name, {}) | _copied(model)
    for name, model in models.items():
        if window := windows[model.get("id", name)]:
            output = count(dig(model, "limit", "output")) or output_limit(window)
            # OpenCode shows the fill against `context`, and compacts by `input`. Other providers keep their compaction.
            model["limit"] = {"context": window, "input": out_of_reach(window), "output": output}
        if model.get("id") == name:
            del model["id"]
    return {"npm": COMPATIBLE, "name": "Baton", "options": options | _address(url, key), "models": models}


def rerouted(server: OpenCodeProvider, url: str, windows: Mapping[str, int], key: str) -> Json:
    """What changes in one of the user's providers. A model without a limit is never compacted."""
    models = {}
    for name, model in server.models.items():
        limit = object_in(model.get("limit"))
        if context := count(limit.get("context")):
            large = out_of_reach(max(context, windows.get(model["id"], 0)))
            # OpenCode 2's own form may leave `output` out. In this one, the whole provider would then be ignored.
            models[name] = {"limit": {"output": output_limit(context)} | limit | {"input": large}}
    return {"options": _address(url, key), "models": models}


def fronted(
    servers: Sequence[OpenCodeProvider], hosts: Sequence[str], served: Mapping[str, object]
) -> list[OpenCodeProvider]:
    """The servers at the gateway's upstream `hosts`, or else the local ones with a model that it serves."""
    others = [server for server in servers if server.name != PROVIDER]
    same = [server for server in others if any(map(server.is_at, hosts))]
    return same or [server for server in others if server.is_local and server.windows.keys() & served.keys()]


def present_model(config: Json, servers: Sequence[OpenCodeProvider]) -> str | None:
    """The name at its server of the model that OpenCode starts with, if that is one of these servers'."""
    name, model = default_model(config)
    return next((each.models[model]["id"] for each in servers if each.name == name and model in each.models), None)


def named(model: str, config: Json, servers: Sequence[OpenCodeProvider]) -> tuple[str, str]:
    """The provider and the name under which the user has set `model` up, or else Baton's."""
    if present_model(config, servers) == model:
        return default_model(config)
    entries = ((server.name, name) for server in servers for name, each in server.models.items() if each["id"] == model)
    return next(entries, (PROVIDER, model))


def enabling(config: Json) -> Json:
    """A list of providers replaces that of a weaker file, so it is repeated."""
    enabled = config.get("enabled_providers")
    return {"enabled_providers": list(dict.fromkeys([*enabled, PROVIDER]))} if isinstance(enabled, list) else {}


def uses_service(command: Sequence[str], environment: Mapping[str, str]) -> bool:
    """Whether the command is one of OpenCode 2's that talk to its background service, unless they get `--standalone`.

    The command's help says so. OpenCode 1 and some commands of OpenCode 2 refuse that option.
    """
    if not command:
        return False
    asking = command_line(command[0], ["--help", *command[1:]])
    try:
        shown = subprocess.run(asking, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return any(line.split()[:1] == [STANDALONE.encode()] for line in shown.stdout.splitlines())


def _copied(settings: Json) -> Json:
    return {name: value for name, value in settings.items() if name not in _NOT_COPIED}


def _address(url: str, key: str | None) -> Json:
    return {"baseURL": url} | ({"apiKey": key} if key else {})
