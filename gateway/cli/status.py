"""`baton status`, `log` and `brief`: what the chats of a project are doing."""

import time
from typing import Annotated, Any

import typer

from gateway.cli.opening import ChatId, chosen_chat, opened
from gateway.cli.options import AsJson, ProjectFolder
from gateway.cli.terminal import emit_json, emit_json_line, local_time, say, table
from gateway.errors import SetupError


def register(app: typer.Typer) -> None:
    for command in (status, log, brief):
        app.command()(command)


def status(
    project: ProjectFolder = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many chats to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show the latest chats, with their state, fill and rituals. Those that need you come first.

    \b
    Examples:
      baton status
      baton status --json
    """
    from aams.records import Status
    from checkpoint.chat.state import load_session
    from gateway.launch.remote import running_gateway
    from gateway.projects.standing import latest

    with opened(project) as (found, source), running_gateway(found.tree, source) as gateway:
        states = [decision.status for decision in found.documents.decisions()]
        chats: list[dict[str, Any]] = []
        asked = gateway.get("/api/running") if gateway else None
        running = asked.json()["chats"] if asked and asked.is_success else {}
        for standing in latest(found, running, limit):
            chat = standing.chat
            session = load_session(found.db, chat.id, chat.session)
            facts = {name: value for name, value in vars(chat).items() if name not in ("details", "named")}
            facts |= {name: getattr(standing, name) for name in ("turns", "handoffs", "last_turn", "fill", "failures")}
            facts |= {name: getattr(standing, name) for name in ("state", "detail", "since", "needs_you")}
            error = standing.failed and standing.failed.cause
            chats.append(facts | {"rituals": session.phase.rituals if session else {}, "error": error})
        report = {
            "project": str(found.folder),
            "gateway": gateway and str(gateway.base_url).rstrip("/") + "/v1",
            "decisions": states.count(Status.IN_FORCE),
            "open_decisions": states.count(Status.OPEN),
            "workpapers": [paper.name for paper in found.documents.workpapers("open")],
            "chats": chats,
        }
    if as_json:
        return emit_json(report)
    say(f"Project:    {report['project']}")
    say(f"Gateway:    {report['gateway'] or 'not running; `baton run opencode` or `baton serve` starts it'}")
    say(f"Decisions:  {report['decisions']} in force, {report['open_decisions']} open\n")
    if not chats:
        return say("No chat yet.")
    rows = []
    for row in chats:
        state = "waiting for you" if row["state"] == "waiting" else row["state"]
        fill = f"{row['fill']:.0%} of {row['window']:,}" if row["session"] else "imported"
        rituals = " ".join(row["rituals"]).upper()
        rows.append((row["id"], state, local_time(row["last_turn"]), row["session"], fill, rituals, row["title"]))
    table(("chat", "state", "last turn", "session", "fill", "rituals", "task"), rows)
    for chat_row in (each for each in chats if each["detail"]):
        lead = "The last turn of {} failed" if chat_row["state"] == "failed" else "{}"
        say(f"\n{lead.format(chat_row['id'])}: {chat_row['detail']}")
    return None


def log(
    project: ProjectFolder = None,
    chat: Annotated[str | None, typer.Option("--chat", metavar="ID", help="Only this chat.")] = None,
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many past events to show.")] = 30,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing what happens, until Ctrl-C.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what happened: turns, rituals, decisions and handoffs. With --json, one event a line.

    \b
    Examples:
      baton log -n 100
      baton log -f
    """
    import heapq

    with opened(project) as (found, _):
        only = chosen_chat(found, chat).id if chat else None
    positions: dict[Any, int] = {}

    def show(events: list[dict[str, Any]]) -> None:
        for event in events:
            emit_json_line(event) if as_json else say(_line(event))

    numbered = enumerate(found.log.since(positions, only))
    past = heapq.nlargest(max(1, lines), numbered, key=lambda pair: (pair[1]["ts"], pair[0]))
    show([event for _, event in reversed(past[:lines])])
    if not past and not as_json:
        say("Nothing has happened yet.")
    try:
        while follow:
            time.sleep(0.3)
            show(sorted(found.log.since(positions, only), key=lambda event: event["ts"]))
    except KeyboardInterrupt:
        pass


_SHOWN = {
    "chat": ("client", "model"),
    "session": ("reason",),
    "ritual": ("ritual", "level", "wrote"),
    "capture": ("level", "wrote"),
    "decision": ("id", "text"),
    "replacement": ("id", "replaces"),
    "document": ("path",),
    "guard": ("id", "text"),
    "check": ("id", "kind", "what"),
    "stop": ("id", "does"),
    "loop": ("call",),
    "mended": ("tool", "how"),
    "answer": ("tool", "text"),
    "notes": ("level", "wrote"),
    "git": ("cause",),
    "undo": ("decisions",),
    "failure": ("what", "cause"),
    "error": ("status", "cause"),
    "attachment": ("message", "text"),
    "warm": ("failure",),
    "overflow": ("cause",),
    "notice": ("text",),
}


def _line(event: dict[str, Any]) -> str:
    from aams.text.plain import one_line, shorten

    values = [event.get(name) for name in _SHOWN.get(event["event"], ())]
    if event["event"] == "receipt":
        values = ["every decision is accounted for" if event.get("ok") else f"missing: {event.get('missing')}"]
    facts = [", ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values if value]
    fill = f"{event['fill']:4.0%}" if isinstance(event.get("fill"), int | float) else "    "
    where = f"{one_line(event['chat'])[:18]:18} {event.get('session', ''):>3} {fill}"
    return f"{local_time(event['ts'], True)}  {where}  {event['event']:10} {shorten(' · '.join(facts), 140)}".rstrip()


def brief(
    project: ProjectFolder = None,
    chat: ChatId = None,
    session: Annotated[int | None, typer.Option(min=1, help="Default: the current one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the brief that a session began with, exactly as the model got it.

    \b
    Examples:
      baton brief
      baton brief --session 2 --json
    """
    from checkpoint.chat.state import load_session

    with opened(project) as (found, _):
        state = chosen_chat(found, chat)
        if not state.session:
            raise SetupError(f"Chat {state.id} has had no turn through Baton, so it has no brief.")
        stored = load_session(found.db, state.id, session or state.session)
        if stored is None:
            raise SetupError(f"Chat {state.id} has no session {session}; its latest is {state.session}.")
        receipts = (e for e in found.log.read(state.id) if (e["event"], e["session"]) == ("receipt", stored.number))
        receipt = next(receipts, None)
    if as_json:
        return emit_json({"chat": state.id, "session": stored.number, "brief": stored.brief, "receipt": receipt})
    return say(
        stored.brief or f"Session {stored.number} of {state.id} began without a brief: there was nothing to carry."
    )
