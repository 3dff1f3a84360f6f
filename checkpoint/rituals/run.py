"""The rituals and the capture: side turns on a chat's own prompt, in which the model writes the documents."""

import time
from dataclasses import dataclass, replace
from functools import partial

from checkpoint.addons.observing import observe
from checkpoint.addons.working_state import WorkingState
from checkpoint.chat.chat import Chat
from checkpoint.habits import RitualHabits
from checkpoint.model import Overflow, Purpose
from checkpoint.project import Project
from checkpoint.rituals import floor, task
from checkpoint.rituals.form import as_notes
from checkpoint.rituals.plan import plan
from checkpoint.rituals.recorder import Recorder
from checkpoint.rituals.replacing import settle_claims
from checkpoint.session import Session
from checkpoint.storage.parts import part
from checkpoint.threads import in_thread
from checkpoint.tools.loop import SideTurnResult, run_side_turn
from checkpoint.window import life
from checkpoint.window.life import Ritual
from checkpoint.window.meter import fixed_tokens


@part("read")
@dataclass
class _Coverage:
    covered: int = 0  # the person's newest message that a capture or a ritual has read
    captured: int = 0  # and the newest that a capture has tried to
    noted: int = 0  # the newest message when the model was last asked for notes


async def run_rituals(session: Session, fill: float, idle: bool = False) -> list[Ritual]:
    """Run those that are due at `fill`, in order. Each counts as done only when its documents are written."""
    project, chat = session.project, session.chat
    if chat.unobserved:  # the documents and the next brief need the working state
        await in_thread(lambda: observe(session.project, chat))
    can_ask, ran = chat.in_memory and not session.marks.cramped, []
    while ritual := (move := session.next_step(fill)).ritual:
        started, recorder, outcome = time.monotonic(), Recorder(project, chat), SideTurnResult()
        facts = {"fill": session.fill(session.view()) if chat.in_memory else chat.state.fill, "idle": idle}
        if not idle:  # idle work is meant to be interrupted
            chat.update_session(phase=life.attempted(chat.phase, ritual))
        await in_thread(lambda: project.store(chat))
        if can_ask and move.ask:
            with project.guarded(chat, f"the {ritual.upper()} ritual"):
                outcome = await _hold(session, ritual, recorder, ending=fill >= session.marks.handoff)
            if outcome.failure:
                project.fail(chat, f"the {ritual.upper()} ritual", f"{outcome.failure}. Baton wrote the floor itself")
                can_ask = False  # don't make the user wait for the same failure again
            elif outcome.rounds:
                _watch_floors(session, outcome)
        follows = life.served(move.follows, ritual, outcome.level)
        await in_thread(
            partial(_finish, session, ritual, follows, recorder, facts | _report(recorder, outcome, started))
        )
        ran.append(ritual)
    return ran


async def _hold(session: Session, ritual: Ritual, recorder: Recorder, ending: bool) -> SideTurnResult:
    """HANDOFF asks for decisions only if the person has said something since HARD, and then for the notes."""
    if ritual != "handoff":
        return await _ask(session, ritual, recorder, ending)
    chat, outcome = session.chat, SideTurnResult()
    if chat.seen.asked > chat.part(_Coverage).covered and not session.habits.keeps_failing:
        outcome = await _ask(session, ritual, recorder, ending)
    if outcome.failure:
        return outcome
    notes = await _ask(session, ritual, recorder, ending, for_notes=True, after=outcome)
    chat.part(_Coverage).noted = chat.seen.numbered
    return replace(notes, level=outcome.level if notes.level != "tools" and outcome.level != "floor" else notes.level)


def has_new_work(project: Project, chat: Chat) -> bool:
    """Whether there are steps that the model was not yet asked to write notes on."""
    is_new = WorkingState(project, chat).work.stepped > chat.part(_Coverage).noted
    is_closed = bool(chat.state.workpaper) and not task.current_workpaper(project, chat)
    return is_new and chat.in_memory and not (chat.state.parent or chat.phase.ended or is_closed)


async def write_notes(session: Session) -> bool:
    """Ask for a quiet chat's notes while the server's cache still holds it. Returns whether any were kept."""
    project, chat = session.project, session.chat
    if not has_new_work(project, chat) or session.marks.cramped or session.habits.keeps_failing:
        return False
    started, recorder = time.monotonic(), Recorder(project, chat)
    outcome = await _ask(session, "capture", recorder, for_notes=True)
    chat.part(_Coverage).noted = chat.seen.numbered
    await in_thread(lambda: _finish_aside(session, "notes", recorder, outcome, started))
    return "resume" in recorder.kinds and bool(task.current_workpaper(project, chat))


def _finish(
    session: Session, ritual: Ritual, follows: life.Phase, recorder: Recorder, facts: dict[str, object]
) -> None:
    project, chat = session.project, session.chat
    with project.guarded(chat, "writing the documents"):
        with project.tree.deferred():
            recorder.wrote += floor.under_ritual(project, chat, ritual, recorder.kinds)
        _come_to_rest(project, chat, idle=bool(facts["idle"]))
    chat.update_session(phase=follows)
    session.habits.save(session.model.name, chat.part(RitualHabits))
    project.store(chat)
    project.event(chat, "ritual", ritual=ritual, **facts)
    _tell_curator(session)


def log_unlogged(session: Session) -> None:
    """Log the rituals that a crash left marked as done but not logged."""
    project, chat = session.project, session.chat
    if chat.phase.rituals:
        logged = {e.get("ritual") for e in project.log.read(chat.id) if e.get("session") == chat.session.number}
        for ritual, level in chat.phase.rituals.items():
            if ritual not in logged:
                project.event(chat, "ritual", ritual=ritual, level=level, fill=chat.state.fill, recovered=True)


async def capture(session: Session) -> None:
    """Pick up the decisions of the person's unread messages, and check the work against those in force."""
    project, chat = session.project, session.chat
    read = chat.part(_Coverage)
    if chat.state.parent or chat.seen.asked <= max(read.covered, read.captured):
        return
    started, recorder = time.monotonic(), Recorder(project, chat)
    outcome = await _ask(session, "capture", recorder)
    read.captured = chat.seen.asked if outcome.rounds else read.captured
    await in_thread(lambda: _finish_aside(session, "capture", recorder, outcome, started))


def _finish_aside(session: Session, event: str, recorder: Recorder, outcome: SideTurnResult, started: float) -> None:
    project, chat = session.project, session.chat
    if task.current_workpaper(project, chat):
        with project.tree.deferred():
            floor.write_floor(project, chat)
        _come_to_rest(project, chat, idle=True)
    session.habits.save(session.model.name, chat.part(RitualHabits))
    project.store(chat)
    project.event(chat, event, failure=outcome.failure, **_report(recorder, outcome, started))
    _tell_curator(session)


def _come_to_rest(project: Project, chat: Chat, idle: bool) -> None:
    """What is written in idle time dirties no clean tree."""
    if project.tree.files.waiting() and (not idle or project.tree.files.has_other_changes()):
        project.rest(chat)


def _report(recorder: Recorder, outcome: SideTurnResult, started: float) -> dict[str, object]:
    return {
        "level": outcome.level,
        "seconds": round(time.monotonic() - started, 2),
        "rounds": outcome.rounds,
        "tokens": outcome.completion_tokens,
        "thinking": outcome.thinking,
        "cached": outcome.cached,
        "wrote": recorder.wrote,  # the floor adds to this list
        "refused": len(outcome.refused),
        "covered": recorder.chat.part(_Coverage).covered,
    }


def _tell_curator(session: Session) -> None:
    with session.project.guarded(session.chat, "queueing the curator"):
        session.project.memory.jobs.add(session.chat.id, session.model.name)


async def _ask(
    session: Session,
    purpose: Purpose,
    recorder: Recorder,
    ending: bool = False,
    for_notes: bool = False,
    after: SideTurnResult | None = None,
) -> SideTurnResult:
    """A second try follows where the first has corrected the window, or shown that the model thinks for longer."""
    outcome, read, habits, share = after or SideTurnResult(), session.chat.part(_Coverage), session.habits, 1.0
    for _ in range(2):
        planned = await in_thread(partial(plan, session, purpose, recorder, read.covered, ending, share, for_notes))
        if planned is None:
            break
        side_turn, covered = planned
        session.gauge.side_turn_since_reply = True
        outcome = await run_side_turn(session.model, side_turn, after=outcome)
        _note_thinking(session, purpose, outcome)
        is_read = outcome.level != "floor" or (
            outcome.prose and side_turn.ask_text is None and not habits.keeps_failing
        )
        if is_read and not (for_notes or _is_prose_alone(outcome)):
            read.covered = max(read.covered, covered)
        if isinstance(outcome.error, Overflow):
            estimate, share = (side_turn.estimate or 0) + fixed_tokens(side_turn.offered or []), 0.75
            session.meter.overflowed(estimate, outcome.error.prompt_tokens)
        elif not outcome.starved or outcome.level != "floor" or habits.keeps_failing or purpose == "capture":
            break
    if not (for_notes or _is_prose_alone(outcome)):
        habits.learn(outcome.called_tools, outcome.wrote_calls, outcome.level)
    habits.schema_in_prompt |= outcome.schema_in_prompt
    await settle_claims(session, recorder, purpose)
    return outcome


def _is_prose_alone(outcome: SideTurnResult) -> bool:
    """Then the question about decisions has had no answer."""
    return [call for call, _ in outcome.accepted] == [as_notes(outcome.prose)]


def _note_thinking(session: Session, purpose: Purpose, outcome: SideTurnResult) -> None:
    if purpose == "capture":
        session.thinking.in_turn(outcome.thinking)
    elif outcome.rounds:
        # Of thinking that was cut off, only the beginning has been seen.
        session.thinking.in_ritual(outcome.thinking * (2 if outcome.starved else 1), session.habits)


def _watch_floors(session: Session, outcome: SideTurnResult) -> None:
    habits, name = session.habits, session.model.name
    habits.fruitless = habits.fruitless + 1 if outcome.level == "floor" else 0
    if not habits.keeps_failing:
        return
    cause = (
        f"{name} is still thinking when its room is used up. Lower the reasoning effort, load the model with a larger "
        'window, or set ritual_thinking = "off" for it in models.toml'
        if outcome.starved
        else f"{name} gives nothing usable. A larger instruct model would, and `baton doctor` tries one out"
    )
    notice = f"The rituals record only your own words and the working state: {cause}."
    session.project.notify(session.chat, notice, once=True)
