"""Finding the model server on this machine, and choosing among its models."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from checkpoint.model import Json
from checkpoint.values import suggestion
from gateway.config import ConfigSource
from gateway.config.addresses import base_url
from gateway.config.source import UPSTREAM_KEY
from gateway.config.tables import LM_STUDIO
from gateway.errors import SetupError
from gateway.providers.kinds import read_catalog

SERVERS = "BATON_SERVERS"
# LM Studio, Ollama, llama.cpp (its newer builds, then its older ones) and vLLM.
_USUAL = tuple(f"http://127.0.0.1:{port}/v1" for port in (1234, 11434, 9931, 8080, 8000))
_PROBE_SECONDS = 3.0


def candidates() -> list[str]:
    """The addresses at which to look for a server: those in `BATON_SERVERS`, or else the usual ones."""
    listed = os.environ.get(SERVERS, "").replace(",", " ").split()
    try:
        return [base_url(url) for url in listed or _USUAL]
    except ValueError as error:
        raise SetupError(f"Each address in {SERVERS} {error}.") from None


def names_providers(source: ConfigSource) -> bool:
    return list(source.as_written().providers.values()) != [LM_STUDIO]


def find_server(urls: Sequence[str]) -> str:
    """The first of these addresses at which a server lists a model."""
    with ThreadPoolExecutor() as pool, httpx.Client(trust_env=False, timeout=_PROBE_SECONDS) as http:
        findings = dict(zip(urls, pool.map(lambda url: _obstacle(http, url), urls), strict=True))
    for url, obstacle in findings.items():
        if obstacle is None:
            return url
    tried = "; ".join(f"{url} {obstacle}" for url, obstacle in findings.items())
    raise SetupError(
        f"No model server was found: {tried}. Start LM Studio, Ollama, llama-server or vLLM with a model, "
        "or name the server with `--upstream URL`."
    )


def _obstacle(http: httpx.Client, url: str) -> str | None:
    try:
        reply = http.get(f"{url}/models")
        if reply.status_code in (401, 403):
            return f"wants a key (name it with `--upstream`, and set {UPSTREAM_KEY})"
        return None if read_catalog(reply.json()) else "lists no model"
    except httpx.HTTPError:
        return "doesn't answer"
    except ValueError:
        return "is no model server"


def chat_windows(listed: Iterable[Json]) -> dict[str, int | None]:
    """The windows in Baton's own /v1/models, loaded models first. Servers list embedding models there unmarked."""
    ordered = sorted(listed, key=lambda entry: entry.get("loaded") is False)
    return {entry["id"]: entry.get("context_length") for entry in ordered if "embed" not in entry["id"].lower()}


def choose_model(windows: dict[str, int | None], wanted: str | None) -> str:
    """The model that the user named, or else the first whose window is known."""
    if not windows:
        raise SetupError(
            "The model server lists no model. Start it and load one, or name one with `--model` and `--window`. "
            "`baton doctor` says more."
        )
    model = wanted or next((name for name, window in windows.items() if window), next(iter(windows)))
    if model not in windows:
        advice = suggestion(model, list(windows)) or f" There are: {', '.join(list(windows)[:8])}."
        raise SetupError(f'No model is named "{model}".{advice}')
    if not windows[model]:
        raise SetupError(
            f"The model server doesn't tell the context window of {model}. "
            f'Add `--window TOKENS`, or set `window` under [models."{model}"] in models.toml.'
        )
    return model
