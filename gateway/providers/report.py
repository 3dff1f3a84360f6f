"""Models, hosts and providers as they are shown: in /v1/models, the dashboard, the metrics and `baton models`."""

from checkpoint.model import Json
from gateway.config import Provider
from gateway.providers.host import Host
from gateway.providers.keys import KeyRing
from gateway.providers.target import Target


def as_listed(name: str, target: Target) -> Json:
    """A model's entry in /v1/models: the server's own, with the window that Baton meters against."""
    listing = target.serving()[0].listing(target.entry.id)
    entry = {"object": "model", "created": 0, "owned_by": target.provider.name, **(listing.entry if listing else {})}
    loaded = listing.loaded if listing else None
    return {**entry, "id": name, "provider": target.provider.name, "context_length": target.window, "loaded": loaded}


def describe_model(target: Target) -> Json:
    listing = target.serving()[0].listing(target.entry.id)
    if target.provider.blocked or all(host.down for host in target.hosts):
        state = "blocked" if target.provider.blocked else "down"
    elif listing is None:
        state = "not listed"
    else:
        state = {True: "loaded", False: "not loaded", None: "listed"}[listing.loaded]
    return {
        "name": target.entry.name,
        "provider": target.provider.name,
        "id": target.entry.id,
        "aliases": list(target.entry.aliases),
        "fallbacks": list(target.entry.fallbacks),
        "state": state,
        "configured": target.configured,
        "loaded": target.loaded_window,
        "maximum": listing and listing.maximum,
        "window": target.window,
    }


def _describe_host(host: Host) -> Json:
    asked = host.down or (host.surveyed and not host.provider.blocked)
    up = not host.down if asked else None
    return {"url": host.url, "up": up, "error": host.down, "advice": host.advice(), "busy": host.activity.busy}


def describe_provider(provider: Provider, hosts: list[Host], keys: KeyRing) -> Json:
    return {
        "name": provider.name,
        "kind": hosts[0].kind.name,
        "local": provider.local,
        "blocked": provider.blocked,
        "hosts": [_describe_host(host) for host in hosts],
        "keys": [keys.describe(key) for key in provider.keys],
    }
