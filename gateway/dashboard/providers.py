"""Providers, keys and windows. They belong to the whole gateway, and their state lives on the event loop."""

from gateway.config import Key
from gateway.dashboard.visit import PageResponse, Redirect, Visit
from gateway.errors import refusal

MODELS = 50
PATIENCE_SECONDS = 12.0  # for a server that hangs: a survey that is under way, and then a fresh one


async def providers(visit: Visit) -> PageResponse:
    _refuse_limited(visit)
    report = visit.hub.upstreams.report()
    return PageResponse("providers", {"report": report, "page": visit.page(report["models"], MODELS)})


async def check(visit: Visit) -> Redirect:
    """Opening the page contacts no server; this does. A key that the form names is put back in use first."""
    _refuse_limited(visit)
    keys = _named_keys(visit)
    await visit.hub.upstreams.keys.revive(keys)
    await visit.hub.upstreams.survey(PATIENCE_SECONDS)
    is_refused = any(visit.hub.upstreams.keys.of(key).now() != "ready" for key in keys)
    return Redirect(visit.url("providers", done="refused" if is_refused else "revived" if keys else "checked"))


def _named_keys(visit: Visit) -> list[Key]:
    """By its place on the page, so that the page holds nothing that is derived from a key."""
    if "key" not in visit.form:
        return []
    for row, provider in enumerate(visit.hub.source.current().providers.values()):
        for position, key in enumerate(provider.keys):
            if visit.form["key"] == f"{row}.{position}":
                return [key]
    raise refusal(404, "unknown_key", "That key is no longer in the configuration. Open the Providers page again.")


def _refuse_limited(visit: Visit) -> None:
    if visit.limited:
        message = "This key is limited to some projects, and providers belong to all. Use a key without `projects`."
        raise refusal(403, "project_not_allowed", message)
