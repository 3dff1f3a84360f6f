"""OpenCode's configuration: Baton's entry in it, and the servers and windows that a user has set up there."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from checkpoint.model import Json
from gateway.codec import object_in
from gateway.config.addresses import base_url, is_local
from gateway.launch.target import out_of_reach, output_limit

PROVIDER = "baton"
PLUGIN = Path(__file__).with_name("opencode-plugin.js")
PROJECT_PLUGIN = ".opencode/baton.js"
_COMPATIBLE = "@ai-sdk/openai-compatible"
_REFERENCE = re.compile(r"\{((?:env|file):[^}]+)\}")


@dataclass(frozen=True)
class Server:
    """A provider in `opencode.json`."""

    name: str
    url: str | None  # None: OpenCode knows the address
    key: str | None  # `env:NAME` or `file:PATH`
    has_literal_key: bool
    windows: dict[str, int]  # by the model's name at the server


def provider(url: str, windows: Mapping[str, int], key: str | None = None) -> Json:
    # OpenCode shows the fill against `context`, and compacts by `input`. Other providers keep their compaction.
    models = {
        name: {"limit": {"context": window, "input": out_of_reach(window), "output": output_limit(window)}}
        for name, window in windows.items()
    }
    options = {"baseURL": url} | ({"apiKey": key} if key else {})
    return {"npm": _COMPATIBLE, "name": "Baton", "options": options, "models": models}


def config_file(project: Path) -> Path:
    """Where both exist, OpenCode lets the `.jsonc` win."""
    commented = project / "opencode.jsonc"
    return commented if commented.exists() else project / "opencode.json"


def servers_in(config: Json, port: int) -> Iterator[Server]:
    """The providers that speak chat completions. One on the gateway's `port` is Baton, whatever the user calls it."""
    for name, entry in object_in(config.get("provider")).items():
        if not isinstance(entry, dict) or entry.get("npm", _COMPATIBLE) not in (_COMPATIBLE, "@ai-sdk/openai"):
            continue
        options = object_in(entry.get("options"))
        key = _REFERENCE.fullmatch(str(options.get("apiKey")))
        literal = bool(options.get("apiKey")) and not key
        url = _url(options.get("baseURL"))
        is_gateway = url and urlsplit(url).port == port and is_local(url)
        yield Server(PROVIDER if is_gateway else name, url, key[1] if key else None, literal, dict(_windows(entry)))


def _url(written: object) -> str | None:
    try:
        return base_url(written)
    except ValueError:
        return None


def _windows(entry: Json) -> Iterator[tuple[str, int]]:
    for name, written in object_in(entry.get("models")).items():
        model = object_in(written)
        window = object_in(model.get("limit")).get("context")
        if type(window) is int and window > 0:
            yield str(model.get("id", name)), window
