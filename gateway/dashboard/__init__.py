"""The dashboard: pages rendered by the gateway, at `/` for the default project and under `/p/<name>/` for each."""

from fastapi import APIRouter

from gateway.dashboard import added, chats, correcting, documents, entry, memory, providers, search, transcript
from gateway.dashboard.endpoint import Handler, endpoint, on_disk, static_file, with_error_page
from gateway.dashboard.visit import Redirect, Visit
from gateway.errors import refusal

_ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/", on_disk(chats.overview)),
    ("GET", "/chat", on_disk(chats.chat)),
    ("GET", "/session", on_disk(chats.session)),
    ("GET", "/transcript", on_disk(transcript.transcript)),
    ("GET", "/message", on_disk(transcript.message)),
    ("GET", "/added", on_disk(added.added)),
    ("GET", "/entry", on_disk(entry.entry)),
    ("POST", "/entry/correct", on_disk(correcting.correct)),
    ("POST", "/entry/restore", on_disk(correcting.restore)),
    ("POST", "/entry/retire", on_disk(correcting.retire)),
    ("POST", "/entry/approve", on_disk(correcting.approve)),
    ("GET", "/documents", on_disk(documents.listing)),
    ("GET", "/document", on_disk(documents.document)),
    ("GET", "/search", on_disk(search.search)),
    ("GET", "/memory", on_disk(memory.memory)),
    ("POST", "/memory/approve", on_disk(memory.approve)),
    ("POST", "/memory/reject", on_disk(memory.reject)),
    ("POST", "/memory/undo", on_disk(memory.undo)),
    ("POST", "/memory/retire", on_disk(correcting.retire_picked)),
    ("POST", "/memory/restore", on_disk(correcting.restore_picked)),
    ("GET", "/providers", providers.providers),
    ("POST", "/providers/check", providers.check),
]


def add_routes(router: APIRouter) -> None:
    for method, path, handler in _ROUTES:
        for prefix in ("", "/p/{project}"):
            router.add_route(prefix + path, endpoint(handler), [method])
            if method == "POST":
                router.add_route(prefix + path, endpoint(_only_for_forms), ["GET"])
    router.add_route("/static/{name}", static_file, ["GET"])
    router.default = with_error_page(router.default)


async def _only_for_forms(visit: Visit) -> Redirect:
    """After a refused change, the form's own address is left in the browser's address bar."""
    raise refusal(405, "method_not_allowed", "This address only takes a form. Nothing was changed.")
