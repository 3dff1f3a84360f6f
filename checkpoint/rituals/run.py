"""The rituals and the capture: side turns on a chat's own prompt, in which the model writes the documents."""

import time
from collections.abc import Sequence
from functools import partial

from aams.records import Decision
from checkpoint.model import Overflow, Purpose
from checkpoint.prompts import render
from checkpoint.rituals import floor
from checkpoint.rituals.forms import form_for
from checkpoint.rituals.scribe import Scribe
from checkpoint.search import decisions
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.tools.loop import Errand, Outcome, run_errand
from checkpoint.window import policy, tokens
from checkpoint.window.meter import fixed_tokens
from checkpoint.window.policy import Ritual
from checkpoint.window.shortening import head_and_tail
from checkpoint.window.view import message_of

MOST_ATTEMPTS = 3  # a ritual that keeps being interrupted, by a client's time-out say, gets the floor instead
UNSEEN_TOKENS = 200
IGNORED_TOOLS = 2  # after so many rituals without a tool call, a model is asked for text at once


async def run_rituals(session: Session, rituals: Sequence[Ritual], idle: bool = False, ask: bool = True) -> None:
    """Run them in order. Each is marked as done only when its documents are written."""
    project, chat = session.project, session.chat
    ask = ask and chat.in_memory and not session.marks.cramped
    for ritual in rituals:
        started, scribe, outcome = time.monotonic(), Scribe(project, chat), Outcome()
        fill = session.fill(session.view()) if chat.in_memory else chat.state.fill
        attempts = chat.session.attempts.get(ritual, 0) + (not idle)
        chat.update_session(attempts={**chat.session.attempts, ritual: attempts})
        await in_thread(lambda: project.store(chat))
        if ask and attempts <= MOST_ATTEMPTS:
            with project.guarded(chat, f"the {ritual.upper()} ritual"):
                outcome = await _ask(session, ritual, scribe, "handoff" in rituals)
            if outcome.failure:
                project.fail(chat, f"the {ritual.upper()} ritual", f"{outcome.failure}. Baton wrote the floor itself")
                ask = False  # don't make the user wait for the same failure again
        await in_thread(partial(_finish, session, ritual, scribe, outcome, started, fill=fill, idle=idle))


def _finish(
    session: Session, ritual: Ritual, scribe: Scribe, outcome: Outcome, started: float, **facts: object
) -> None:
    project, chat = session.project, session.chat
    with project.guarded(chat, "writing the documents"):
        _lay_floor(session, ritual, scribe)
    chat.update_session(rituals={**chat.session.rituals, ritual: outcome.level})
    if ritual == "handoff":
        chat.update_session(ended=chat.session.ended or "handoff")
    project.store(chat)
    project.event(chat, "ritual", ritual=ritual, **facts, **_report(session, scribe, outcome, started))
    _tell_curator(session)


def log_unlogged(session: Session) -> None:
    """After a restart: a crash may have come between marking a ritual as done and logging it."""
    project, chat = session.project, session.chat
    chat.restored = False
    if chat.session.rituals:
        logged = {e.get("ritual") for e in project.log.read(chat.id) if e.get("session") == chat.session.number}
        for ritual, level in chat.session.rituals.items():
            if ritual not in logged:
                project.event(chat, "ritual", ritual=ritual, level=level, fill=chat.state.fill, recovered=True)


async def capture(session: Session) -> None:
    """Pick up the decisions of the person's latest messages, and check the work against those in force."""
    project, chat = session.project, session.chat
    started, scribe = time.monotonic(), Scribe(project, chat)
    outcome = await _ask(session, "capture", scribe)

    def finish() -> None:
        if floor.current_workpaper(project, chat):
            floor.lay_floor(project, chat)
        project.store(chat)
        project.event(chat, "capture", failure=outcome.failure, **_report(session, scribe, outcome, started))
        _tell_curator(session)

    await in_thread(finish)


def _report(session: Session, scribe: Scribe, outcome: Outcome, started: float) -> dict[str, object]:
    return {
        "level": outcome.level,
        "seconds": round(time.monotonic() - started, 2),
        "rounds": outcome.rounds,
        "tokens": outcome.completion_tokens,
        "wrote": scribe.wrote,
        "refused": len(outcome.refused),
        "covered": session.chat.state.details.covered,
    }


def _tell_curator(session: Session) -> None:
    with session.project.guarded(session.chat, "queueing the curator"):
        session.project.memory.chat_moved(session.chat.id, session.model.name)


def _lay_floor(session: Session, ritual: Ritual, scribe: Scribe) -> None:
    project, chat = session.project, session.chat
    if "closed" in scribe.kinds:
        return
    name = floor.lay_floor(project, chat)
    if ritual != "soft":
        scribe.wrote += floor.promote_lasting(project, chat, name)
    if ritual == "hard" and "diary" not in scribe.kinds:
        project.documents.diary(name, "")
    if ritual == "handoff" and "resume" not in scribe.kinds and not chat.state.parent:
        project.documents.set_resume(name, render("resume_floor", chat=chat.id, number=chat.state.details.asked))


async def _ask(session: Session, purpose: Purpose, scribe: Scribe, ending: bool = False) -> Outcome:
    project, chat, model = session.project, session.chat, session.model
    outcome = Outcome()
    for share in (1.0, 0.75):  # an overflow corrects the window, and a shorter prefix may fit
        planned = await in_thread(partial(_plan, session, purpose, scribe, ending, share))
        if planned is None:
            break
        errand, covered = planned
        chat.side_turn_since_reply = True
        outcome = await run_errand(model, errand)
        if not isinstance(outcome.error, Overflow):
            if outcome.rounds:
                chat.state.details.covered = max(chat.state.details.covered, covered)
            break
        session.meter.overflowed(
            (errand.estimate or 0) + fixed_tokens(errand.offered or []), outcome.error.prompt_tokens
        )
    if outcome.called_tools:
        project.ignores_tools[model.name] = -2 * IGNORED_TOOLS  # it can; silence may mean that nothing was new
    elif outcome.called_tools is False and outcome.level == "text":
        project.ignores_tools[model.name] = project.ignores_tools.get(model.name, 0) + 1
    return outcome


def _plan(session: Session, purpose: Purpose, scribe: Scribe, ending: bool, share: float) -> tuple[Errand, int] | None:
    """The errand on the last prefix that leaves room for its answer, and the person's last message in it."""
    project, chat, model, view = session.project, session.chat, session.model, session.view()
    settings = project.settings()
    shown = _candidates(session, purpose)
    whitepapers = project.documents.whitepapers()[-6:] if purpose == "hard" else []
    values = {"decisions": [d for d in shown if d.id not in chat.session.brief], "whitepapers": whitepapers}
    by_tools = len(session.own_tools) > 1 and model.name not in project.toolless
    by_tools = by_tools and project.ignores_tools.get(model.name, 0) < IGNORED_TOOLS
    ask_tools = render(purpose, tools=True, **values) if by_tools else None
    # In a capture, a model that can call tools and calls none has nothing to record.
    trusted = by_tools and purpose == "capture" and project.ignores_tools.get(model.name, 0) < 0
    ask_text = None if trusted else render(purpose, tools=False, **values)
    answer = min(settings.ritual_tokens, max(256, model.window // 10))
    frame = view.tokens - sum(piece.tokens for piece in view.pieces)
    instruction = max(tokens.count(ask or "") for ask in (ask_tools, ask_text)) + 8
    budget = session.meter.most_estimate(int(share * model.window) - answer) - frame - instruction
    shapes = view.shapes()
    if ending and shapes and shapes[-1].role == "tool" and view.entries[-1].number > chat.state.details.sent:
        # The fresh window carries the pending calls, and the server would otherwise read their results twice.
        shapes = shapes[: policy.carry(shapes, 0).start]
    length = policy.last_prefix(shapes, budget)
    if purpose == "handoff" and (unseen := _unseen(session, length)):
        # These leave the window now, and no prefix has had room for them.
        length = policy.last_prefix(shapes, budget - UNSEEN_TOKENS - 30) or length
        unseen = _unseen(session, length)[-4:]
        said = render("unseen", words=[head_and_tail(words, UNSEEN_TOKENS // len(unseen), " … ") for words in unseen])
        ask_tools, ask_text = (ask and f"{said}\n\n{ask}" for ask in (ask_tools, ask_text))
    if not length:
        return None
    scribe.recall_budget = min(400, answer)
    errand = Errand(
        purpose=purpose,
        toolbox=scribe.toolbox,
        messages=view.messages(length),
        ask_tools=ask_tools,
        ask_text=ask_text,
        form=form_for(purpose, [decision.id for decision in shown]),
        offered=view.tools,
        extra=session.frame.extra,
        meter=session.meter,
        estimate=frame - view.parts["tools"] + sum(piece.tokens for piece in view.pieces[:length]),
        rounds=settings.ritual_rounds,
        text_rounds=min(2, settings.ritual_rounds),
        tokens=settings.ritual_tokens,
        seconds=settings.ritual_seconds,
    )
    return errand, max((entry.number for entry in view.entries[:length] if message_of(entry).words), default=0)


def _unseen(session: Session, length: int) -> list[str]:
    """The person's answered messages after the first `length` entries of the view."""
    details = session.chat.state.details
    later = (entry for entry in session.view().entries[length:] if details.covered < entry.number <= details.sent)
    return [words for entry in later if (words := message_of(entry).words)]


def _candidates(session: Session, purpose: Purpose) -> list[Decision]:
    """The newest decisions that the model may replace, promote or find violated, within a share of the window."""
    name = floor.current_workpaper(session.project, session.chat)
    current = decisions.current(session.project.documents)
    if purpose == "hard":
        current = [d for d in current if d.workpaper == name and not d.whitepapers]
    shown: list[Decision] = []
    budget = min(600, session.model.window // 25)
    for decision in reversed(current):
        # The brief already shows its decisions with their IDs, so the instruction doesn't spell those out again.
        budget -= 6 if decision.id in session.chat.session.brief else tokens.count(decision.text[:160]) + 8
        if budget < 0:
            break
        shown.append(decision)
    return shown[::-1]
