"""What a user has set up in OpenCode's configuration: servers, their models, and the model to start with."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from urllib.parse import urlsplit

from aams.text.plain import decode
from checkpoint.model import Json
from gateway.codec import count, dig, object_in, string
from gateway.config.addresses import base_url, is_local
from gateway.config.tables import LM_STUDIO
from gateway.launch import jsonc

PROVIDER = "baton"
COMPATIBLE = "@ai-sdk/openai-compatible"
CONTENT = "OPENCODE_CONFIG_CONTENT"
_OPENAI = (COMPATIBLE, "@ai-sdk/openai")
_OPENAI_IN_2 = "@opencode/ai/providers/openai"  # how the names of OpenCode 2's own packages for these APIs begin
_FILES = ("opencode.json", "opencode.jsonc")  # the later one wins
_REFERENCE = re.compile(r"\{((?:env|file):[^}]+)\}")
_VARIABLE = re.compile(r"\{env:([^}]+)\}")


@dataclass(frozen=True)
class OpenCodeProvider:
    """A provider that speaks one of OpenAI's APIs."""

    name: str
    url: str | None  # None: OpenCode knows the address
    options: Json
    models: dict[str, Json]  # by OpenCode's name, each with its `id` at the server

    @property
    def key(self) -> str | None:
        """`env:NAME` or `file:PATH`."""
        found = _REFERENCE.fullmatch(str(self.options.get("apiKey")))
        return found[1] if found else None

    @property
    def has_literal_key(self) -> bool:
        return bool(self.options.get("apiKey")) and not self.key

    @property
    def is_local(self) -> bool:
        return self.url is not None and is_local(self.url)

    @property
    def windows(self) -> dict[str, int | None]:
        """The windows, by the model's name at the server."""
        return {model["id"]: count(dig(model, "limit", "context")) for model in self.models.values()}

    def is_at(self, url: str) -> bool:
        return self.url is not None and _spelt_alike(self.url) == _spelt_alike(url)


def config_file(project: Path) -> Path:
    return next((project / name for name in reversed(_FILES) if (project / name).exists()), project / _FILES[0])


def read(folder: Path, environment: Mapping[str, str]) -> Json:
    """The configuration that OpenCode has in `folder`. What can't be read is left for OpenCode to report."""
    layers = []
    for path in _paths(folder, environment):
        with suppress(OSError, ValueError):
            layers.append(object_in(jsonc.parse(decode(path.read_bytes()))))
    with suppress(ValueError):
        layers.append(object_in(jsonc.parse(environment.get(CONTENT, ""))))
    return reduce(_overlaid, map(_in_one_form, layers), {})


def servers_in(config: Json, environment: Mapping[str, str], port: int | None = None) -> list[OpenCodeProvider]:
    """OpenCode's providers, the default model's first. One on the gateway's `port` is Baton, whatever its name."""
    first, model = default_model(config)
    providers = object_in(config.get("provider"))
    servers = []
    for name, entry in _overlaid({first: {"models": {model: {}}}} if model else {}, providers).items():
        if not isinstance(entry, dict) or entry.get("npm", COMPATIBLE) not in _OPENAI:
            continue
        options = object_in(entry.get("options"))
        url = _url(options.get("baseURL", LM_STUDIO.hosts[0] if name == "lmstudio" else None), environment)
        models = {key: object_in(written) for key, written in object_in(entry.get("models")).items()}
        models = {key: written | {"id": str(written.get("id", key))} for key, written in models.items()}
        is_gateway = url and port and urlsplit(url).port == port and is_local(url)
        servers.append(OpenCodeProvider(PROVIDER if is_gateway else name, url, options, models))
    return servers


def default_model(config: Json) -> tuple[str, str]:
    """The provider's name and the model's."""
    written = config.get("model")
    if isinstance(written, dict):
        return string(written.get("providerID")), string(written.get("model"))
    provider, _, model = str(written).partition("/")
    return provider, model.partition("#")[0]  # in OpenCode 2, a variant may follow


def _in_one_form(layer: Json) -> Json:
    """Repeat OpenCode 2's `providers` under `provider`, in OpenCode 1's form, as far as Baton reads them."""
    providers = dict(object_in(layer.get("provider")))
    for name, written in object_in(layer.get("providers")).items():
        entry = _renamed(written, {"settings": "options", "models": "models"})
        models = object_in(entry.get("models"))
        kept = {"modelID": "id", "name": "name", "limit": "limit", "settings": "options"}
        entry["models"] = {key: _renamed(model, kept) for key, model in models.items()}
        if package := string(dig(written, "package")):
            entry["npm"] = COMPATIBLE if package.startswith(_OPENAI_IN_2) else package.removeprefix("aisdk:")
        providers[name] = entry
    return layer | {"provider": providers}


def _renamed(written: object, names: Mapping[str, str]) -> Json:
    """Only the fields in `names`, each under its new name."""
    return {names[name]: value for name, value in object_in(written).items() if name in names}


def _paths(folder: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    """From the weakest to the strongest. The user's folder is the same on every system."""
    own = Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    yield from (own / name for name in ("config.json", *_FILES))
    if named := environment.get("OPENCODE_CONFIG"):
        yield Path(named)
    upward = [folder, *folder.parents]
    top = next((n for n, each in enumerate(upward) if (each / ".git").exists()), len(upward))
    within = upward[: top + 1]
    extra = [Path(named)] if (named := environment.get("OPENCODE_CONFIG_DIR")) else []
    for each in (*reversed(within), *(each / ".opencode" for each in within), *extra):
        yield from (each / name for name in _FILES)


def _overlaid(below: Json, above: Json) -> Json:
    both = (key for key in above if isinstance(above[key], dict) and isinstance(below.get(key), dict))
    return below | above | {key: _overlaid(below[key], above[key]) for key in both}


def _url(written: object, environment: Mapping[str, str]) -> str | None:
    if isinstance(written, str):
        with suppress(ValueError):
            return base_url(_VARIABLE.sub(lambda found: environment.get(found[1], ""), written))
    return None


def _spelt_alike(url: str) -> str:
    return url.replace("//localhost", "//127.0.0.1", 1)
