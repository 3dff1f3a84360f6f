"""The list of chats, one chat's course, and one session's brief and receipt."""

import re
from datetime import UTC, datetime, timedelta

from aams.records import Status
from checkpoint.chat.state import ChatState, load_chat, load_session
from gateway.dashboard.chart import spans, thresholds
from gateway.dashboard.references import document_key
from gateway.dashboard.visit import Screen, Visit
from gateway.errors import refusal
from gateway.projects.standing import latest, standing, totals
from gateway.projects.timeline import PARTS, listed, sessions_in, timeline

CHATS = 25
SESSIONS = 10
EVENTS = 50
NAMED_IN_RECEIPT = 100
FAILURES = 5
LIVE = timedelta(minutes=5)
_WORKING_STATE = re.compile(r"^## (?:The todo list|The last command|Tried before|Files)", re.MULTILINE)  # in a brief


def overview(visit: Visit) -> Screen:
    project = visit.project
    since = (datetime.now(UTC) - LIVE).isoformat(timespec="milliseconds")
    counts = totals(project, since)
    page = visit.page(range(counts.chats), CHATS)
    settings = project.settings()
    rows = [(each, thresholds(settings, each.chat.window)) for each in latest(project, CHATS, page.offset)]
    values = {
        "page": page,
        "rows": rows,
        "since": since,
        "totals": counts,
        "in_force": sum(decision.status is Status.IN_FORCE for decision in project.documents.decisions()),
        "problems": project.problems(),
    }
    return Screen("chats", values)


def chat(visit: Visit) -> Screen:
    project, state = visit.project, find_chat(visit, visit.text("id"))
    sessions = timeline(project.log, state.id)
    page = visit.page(sessions[::-1], SESSIONS)
    paper = project.documents.workpaper(state.workpaper) if state.workpaper else None
    last = next((session.turns[-1] for session in reversed(sessions) if session.turns), None)
    decided = [d for d in project.documents.decisions() if d.passage.source and d.passage.source.chat == state.id]
    failures = [failure for session in sessions for failure in session.failures]
    current = load_session(project.db, state.id, state.session)
    values = {
        "chat": state,
        "standing": standing(project, state),
        "failures": failures[: -FAILURES - 1 : -1],
        "working_state": _working_state(current.brief) if current else "",
        "page": page,
        "spans": spans(page.items[::-1]),
        "thresholds": thresholds(project.settings(), state.window),
        "last": last,
        "parts": PARTS,
        "paper": paper,
        "paper_key": paper and document_key(project.tree.relative(paper.path)),
        "decisions": [decision for decision in reversed(decided) if decision.status is Status.IN_FORCE],
    }
    return Screen("chat", values)


def session(visit: Visit) -> Screen:
    project, state, number = visit.project, find_chat(visit, visit.text("chat")), visit.number("n")
    stored = load_session(project.db, state.id, number)
    if stored is None:
        raise refusal(404, "unknown_session", f"This chat has no session {number}. Its latest is {state.session}.")
    events = [event for event in project.log.read(state.id) if event.get("session") == number]
    receipt = next((event for event in events if event["event"] == "receipt"), None)
    ids = {key: listed(receipt or {}, key) for key in ("missing", "left_out", "carried")}
    logged = next(iter(sessions_in(events)), None)
    values = {
        "chat": state,
        "standing": standing(project, state),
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
    return Screen("session", values)


def _working_state(brief: str) -> str:
    """The end of a brief. Quoted words come before it, and each line of a tool's output in it is marked."""
    found = _WORKING_STATE.search(brief)
    return brief[found.start() :].partition("\n\nLeft out:")[0] if found else ""


def find_chat(visit: Visit, chat_id: str) -> ChatState:
    state = load_chat(visit.project.db, chat_id)
    if state is None:
        message = "This project has no such chat. It may have been pruned, or held on another machine."
        raise refusal(404, "unknown_chat", message)
    return state
