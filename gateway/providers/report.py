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
    verdicts = [host.health.verdict for host in target.hosts]
    troubles = [seen.state for seen in verdicts if seen and not seen.fine]
    if target.provider.blocked:
        state = "blocked"
    elif len(troubles) == len(verdicts):
        state = troubles[0]
    elif target.provider.keys and all(target.keys.of(key).now() in ("dead", "parked") for key in target.provider.keys):
        state = "no working key"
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
    health = host.health
    seen = None if host.provider.blocked else health.verdict
    return {
        "url": host.url,
        "up": seen and seen.fine,
        "state": seen and seen.state,
        "error": (host.down or seen.what) if seen and not seen.fine else None,
        "advice": host.advice(),
        "busy": host.activity.busy,
        "last_listing": health.listing and health.listing.describe(),
        "last_chat": health.chat and health.chat.describe(),
    }


def describe_provider(provider: Provider, hosts: list[Host], keys: KeyRing) -> Json:
    return {
        "name": provider.name,
        "kind": hosts[0].kind.name,
        "local": provider.local,
        "blocked": provider.blocked,
        "hosts": [_describe_host(host) for host in hosts],
        "keys": [keys.describe(key) for key in provider.keys],
    }
