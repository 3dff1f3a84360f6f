"""The list of chats, one chat's course, and one session's brief and receipt."""

from datetime import UTC, datetime, timedelta

from aams.records import Status
from checkpoint.addons.file_trail import Trail
from checkpoint.chat.state import load_chat, load_session
from checkpoint.conversation.work import Work
from checkpoint.storage.tables import ChatState
from gateway.dashboard.chart import spans, thresholds
from gateway.dashboard.references import document_key
from gateway.dashboard.visit import PageResponse, Visit
from gateway.errors import refusal
from gateway.projects.standing import latest, standing, subagents, totals, unstored
from gateway.projects.timeline import PARTS, listed, sessions_in, timeline

CHATS = 25
SESSIONS = 10
EVENTS = 50
NAMED_IN_RECEIPT = 100
FAILURES = 5
LIVE = timedelta(minutes=5)
FILES = 12


def overview(visit: Visit) -> PageResponse:
    project = visit.project
    since = (datetime.now(UTC) - LIVE).isoformat(timespec="milliseconds")
    counts = totals(project, since)
    page = visit.page(range(counts.chats), CHATS)
    settings = project.settings()
    rows = [
        (each, thresholds(settings, each.chat.window)) for each in latest(project, visit.running, CHATS, page.offset)
    ]
    values = {
        "page": page,
        "rows": rows,
        "since": since,
        "totals": counts,
        "in_force": sum(decision.status is Status.IN_FORCE for decision in project.documents.decisions()),
        "problems": project.problems(),
    }
    return PageResponse("chats", values)


def chat(visit: Visit) -> PageResponse:
    project, state = visit.project, find_chat(visit, visit.text("id"))
    sessions = timeline(project.log, state.id)
    page = visit.page(sessions[::-1], SESSIONS)
    papers = (served.project.documents.workpaper(state.workpaper or "") for served in visit.hub.checkouts(project))
    paper = next(filter(None, papers), None)
    last = next((session.turns[-1] for session in reversed(sessions) if session.turns), None)
    decided = [d for d in project.documents.decisions() if d.passage.source and d.passage.source.chat == state.id]
    failures = [failure for session in sessions for failure in session.failures]
    work, trail = state.details.of(Work), state.details.of(Trail)
    changed = [(path, action) for path, action in reversed(trail.files.items()) if action != "read"]
    stops = [event for event in project.log.read(state.id) if event["event"] in ("check", "stop", "loop")]
    values = {
        **about(visit, state),
        "failures": failures[: -FAILURES - 1 : -1],
        "work": work,
        "changed": changed[:FILES],
        "more_changed": max(0, len(changed) - FILES),
        "stops": stops[: -FAILURES - 1 : -1],
        "subagents": [standing(project, one, visit.running) for one in subagents(project, state.id)],
        "page": page,
        "spans": spans(page.items[::-1]),
        "thresholds": thresholds(project.settings(), state.window),
        "last": last,
        "parts": PARTS,
        "paper": paper,
        "paper_key": paper
        and project.documents.workpaper(paper.name)
        and document_key(project.tree.relative(paper.path)),
        "decisions": [decision for decision in reversed(decided) if decision.status is Status.IN_FORCE],
    }
    return PageResponse("chat", values)


def session(visit: Visit) -> PageResponse:
    project, state, number = visit.project, find_chat(visit, visit.text("chat")), visit.number("n")
    stored = load_session(project.db, state.id, number)
    if stored is None:
        raise refusal(404, "unknown_session", f"This chat has no session {number}. Its latest is {state.session}.")
    events = [event for event in project.log.read(state.id) if event.get("session") == number]
    receipt = next((event for event in events if event["event"] == "receipt"), None)
    ids = {key: listed(receipt or {}, key) for key in ("missing", "left_out", "carried")}
    logged = next(iter(sessions_in(events)), None)
    values = {
        **about(visit, state),
        "session": stored,
        "logged": logged,
        "last": logged.turns[-1] if logged and logged.turns else None,
        "parts": PARTS,
        "receipt": receipt,
        "counts": {key: len(found) for key, found in ids.items()},
        "named": {
            key: [(each, project.documents.decision(each)) for each in found[:NAMED_IN_RECEIPT]]
            for key, found in ids.items()
        },
        "page": visit.page([event for event in events if event["event"] not in ("turn", "receipt", "chat")], EVENTS),
    }
    return PageResponse("session", values)


def about(visit: Visit, state: ChatState) -> dict[str, object]:
    """What the head of each of a chat's pages shows."""
    return {"chat": state, "standing": standing(visit.project, state, visit.running)}


def find_chat(visit: Visit, chat_id: str) -> ChatState:
    state = load_chat(visit.project.db, chat_id)
    if state is None and chat_id in visit.running:
        return unstored(chat_id, visit.running)
    if state is None:
        message = "This project has no such chat. It may have been pruned, or held on another machine."
        raise refusal(404, "unknown_chat", message)
    return state
