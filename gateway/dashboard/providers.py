"""Providers, keys and windows. They belong to the whole gateway, and their state lives on the event loop."""

from gateway.dashboard.visit import Redirect, Screen, Visit
from gateway.errors import refusal

MODELS = 50
PATIENCE_SECONDS = 5.0


async def providers(visit: Visit) -> Screen:
    _refuse_limited(visit)
    report = visit.hub.upstreams.report()
    return Screen("providers", {"report": report, "page": visit.page(report["models"], MODELS)})


async def check(visit: Visit) -> Redirect:
    """Opening the page contacts no server; this does."""
    _refuse_limited(visit)
    await visit.hub.upstreams.survey(PATIENCE_SECONDS)
    return Redirect(visit.url("providers", done="checked"))


def _refuse_limited(visit: Visit) -> None:
    if visit.limited:
        message = "This key is limited to some projects, and providers belong to all. Use a key without `projects`."
        raise refusal(403, "project_not_allowed", message)
