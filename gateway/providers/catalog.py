"""Models' names: which provider a name means, and what to say when none has it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from checkpoint.model import ModelError
from checkpoint.values import suggestion
from gateway.config import Config, ModelEntry, Provider
from gateway.errors import refusal
from gateway.providers.host import Host
from gateway.providers.kinds import ANY_MODEL
from gateway.providers.target import Target

Hosts = Mapping[str, list[Host]]


def named(config: Config, model: str) -> ModelEntry | None:
    """The model that the configuration alone identifies."""
    if entry := config.by_name.get(model):
        return entry
    if config.any_model:
        return ModelEntry(model, next(iter(config.providers)), model)
    model_id, _, provider = model.rpartition("@")
    return _entry(config, model, provider, model_id) if model_id and provider in config.providers else None


def listed(config: Config, hosts: Hosts, model: str) -> ModelEntry | None:
    """The model of this name at the first provider that lists it."""
    for provider in _local_first(config):
        for host in hosts[provider.name]:
            if (listing := host.listing(model)) and listing is not host.catalog.get(ANY_MODEL):
                return _entry(config, model, provider.name, model)
    return None


def unlisted(config: Config, hosts: Hosts, model: str) -> ModelEntry:
    """A name that no provider lists goes to a sole provider that has no list, or takes any name. Else it is refused."""
    if len(config.providers) == 1:
        [(name, own)] = hosts.items()
        if all(not host.catalog or host.down or ANY_MODEL in host.catalog for host in own):
            return ModelEntry(model, name, model)
    doubts = [provider.blocked for provider in config.providers.values() if provider.blocked]
    for host in chain.from_iterable(hosts.values()):
        if advice := host.advice():
            doubts.append(advice)
    advice = _choices(model, list(entries(config, hosts)))
    message = (
        f'No provider has a model named "{model[:200]}".{advice} `baton models` lists them; models.toml adds more.'
    )
    raise refusal(404, "model_not_found", " ".join([message, *doubts]))


def unknown_window(target: Target) -> ModelError:
    name, host = target.entry.name[:200], target.serving()[0]
    fix = f'Start Baton with `--window TOKENS`, or set `window` under [models."{name}"] in models.toml.'
    if host.locked:
        return refusal(401, "invalid_provider_key", f"The window of {name} is unknown. {host.locked_out()}")
    if host.catalog and not host.listing(target.entry.id):
        advice = _choices(target.entry.id, [model for model in host.catalog if model != ANY_MODEL])
        message = f'The server at {host.url} lists no model named "{target.entry.id[:200]}".{advice}'
        return refusal(404, "model_not_found", f"{message} If it serves that name anyway, its window is needed. {fix}")
    return refusal(400, "unknown_window", f"The server at {host.url} doesn't tell the context window of {name}. {fix}")


def _choices(model: str, names: list[str]) -> str:
    listing = f" There are: {', '.join(names[:8])}{', …' if len(names) > 8 else '.'}" if names else ""
    return suggestion(model[:200], names) or listing


def entries(config: Config, hosts: Hosts) -> dict[str, ModelEntry]:
    """The configured names, then the listed ones. A name that is taken gets `@provider`."""
    found = {} if config.any_model else dict(config.by_name)
    for provider in _local_first(config):
        for model in dict.fromkeys(model for host in hosts[provider.name] for model in host.catalog):
            taken = found.get(model)
            if model != ANY_MODEL and not (taken and (taken.provider, taken.id) == (provider.name, model)):
                name = f"{model}@{provider.name}" if taken else model
                found[name] = _entry(config, name, provider.name, model)
    return found


def _entry(config: Config, name: str, provider: str, model_id: str) -> ModelEntry:
    """A model that is configured under another name keeps its window."""
    for entry in config.models.values():
        if (entry.provider, entry.id) == (provider, model_id):
            return replace(entry, name=name, aliases=())
    return ModelEntry(name, provider, model_id)


def _local_first(config: Config) -> list[Provider]:
    return sorted(config.providers.values(), key=lambda provider: not provider.local)
