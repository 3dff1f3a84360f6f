"""Opening a session: its brief, and the cuts that make it fit."""

from collections.abc import Mapping

from aams.records import Voice
from aams.secrets import redact
from checkpoint.addons import Addons
from checkpoint.brief.build import Brief, BriefInputs, build_brief
from checkpoint.brief.in_force import unasked
from checkpoint.brief.receipt import check_receipt
from checkpoint.prompts import render
from checkpoint.rituals import task
from checkpoint.session import Session
from checkpoint.storage.tables import now
from checkpoint.tools.own import Recall
from checkpoint.turn.tail import carry_over
from checkpoint.window import policy, tokens
from checkpoint.window.life import Move, SessionState
from checkpoint.window.view import View, message_of

FRESH = 0.42  # of the room below HANDOFF: the most that the brief and the carried messages take together
LONGEST_BRIEF = 12_000  # tokens; a very large window gains nothing from a longer one


def open_session(session: Session, move: Move) -> None:
    """Start the next session from the records. The first starts with the client's whole history."""
    project, chat = session.project, session.chat
    assert move.open
    session.gauge.start_session()
    offers_tools = bool(session.frame.tools) and not session.marks.cramped
    number = chat.session.number + 1
    chat.begin(SessionState(chat.id, number, now(), move.open, offers_tools=offers_tools, phase=move.follows))
    budget = session.share()
    if number > 1:
        budget = min(budget, int(FRESH * session.room()) - carry_over(session))
    brief = None
    with project.guarded(chat, "building the brief"):
        brief = brief_for(session, budget, session.view().shown)
    chat.update_session(brief=brief.text if brief else _words_alone(session, budget))
    chat.part(task.Offer).name = brief.offered if brief else ""
    if number > 1:
        _trim(session)
    view = session.view()
    project.event_later(chat, "session", reason=move.open, fill=session.fill(view), brief_tokens=view.parts["brief"])
    if brief and number > 1:
        with project.guarded(chat, "checking the brief"):
            wanted = unasked(project.entries, task.current_workpaper(project, chat), [chat.id])
            project.event(chat, "receipt", **check_receipt(brief, wanted, view.text()))


def build_brief_anew(session: Session) -> None:
    """Build the brief again, for a session that has sent nothing upstream yet."""
    session.chat.update_session(brief=brief_for(session, session.share(), session.view().shown).text)


def brief_for(session: Session, budget: int, in_view: Mapping[int, bool]) -> Brief:
    project, chat = session.project, session.chat
    budget = min(budget - 8, LONGEST_BRIEF)
    request = next((message.words for message in reversed(chat.history) if message.words), "")
    situation = BriefInputs(
        chat=chat.id,
        session=chat.session.number,
        workpaper=task.current_workpaper(project, chat),
        in_view={number for number, is_whole in in_view.items() if is_whole},
        budget=budget,
        can_recall=Recall.offer() in session.own_tools,
        request=request,
        memory_budget=int(session.model.window * project.memory.settings.share),
        unstored=chat.unstored if sum(in_view.values()) < len(chat.live) else (),
        parent=chat.state.parent,
        notes=chat.part(task.WorkpaperProgress).own_notes,
    )
    return build_brief(project.entries, situation, Addons(project, chat, in_view).sections())


def cut_if_too_large(session: Session) -> View:
    """Tool results that a fresh window would have to cut as well are cut now, if that spares the handoff."""
    chat, view, marks = session.chat, session.view(), session.marks
    pending = list(zip(view.entries, view.pieces, strict=True))[policy.pending(view.shapes()) :]
    new = [(e, piece) for e, piece in pending if message_of(e).role == "tool" and e.number > session.gauge.sent]
    size, share = sum(piece.tokens for _, piece in new), session.share()
    request = next((shape.tokens for shape in reversed(view.shapes()) if shape.request), 0)
    # All that a fresh window would hold beside them, at the least.
    fresh = view.tokens - view.parts["history"] + min(request, share) + share // 3
    fits_there = session.meter.predict(fresh + sum(piece.tokens for _, piece in pending) + session.extra) < marks.hard
    fits_here = session.meter.predict(view.tokens - size + share + session.extra) < marks.hard
    if new and fits_here and not fits_there and session.project.store(chat):
        most = policy.cap([piece.tokens for _, piece in new], share) or share
        for entry, piece in new:
            if piece.tokens > most:
                chat.adjust(entry, cut=most)
    return session.view()


def _trim(session: Session) -> None:
    """Cut what a fresh window can't hold: tool results up to HARD, the person's own words up to HANDOFF."""
    chat, meter, marks, view, share = session.chat, session.meter, session.marks, session.view(), session.share()
    answered = any(message_of(entry).role == "tool" for entry in view.entries[-1:])
    for entry, piece in zip(view.entries, view.pieces, strict=True):
        # A long request that has been read once mustn't fill every later window too.
        if answered and message_of(entry).is_request and piece.tokens > share:
            chat.adjust(entry, cut=max(policy.SMALLEST_CUT, share))
    view = session.view()
    history = view.parts["history"]
    others = sum(shape.tokens for shape in view.shapes() if not shape.request)
    limit = marks.hard if 2 * others > history else marks.handoff
    if session.predict(view) < limit and session.fits(view):
        return
    free = meter.in_estimates(marks.window - meter.at_most(view.tokens + session.extra - history))
    size = policy.cap([piece.tokens for piece in view.pieces], min(max(share, free // 3), free * 3 // 4))
    for entry, piece in zip(view.entries, view.pieces, strict=True):
        if size is not None and piece.tokens > size:
            chat.adjust(entry, cut=size)


def _words_alone(session: Session, budget: int) -> str:
    """The brief of last resort, from the history that the client has just sent: short messages first."""
    chat = session.chat
    left = [message_of(entry).words for entry in chat.live if entry.number <= chat.session.after]
    kept, budget = set(), budget - 40
    for words in sorted(set(filter(None, left)), key=len):
        budget -= tokens.count(words) + 3
        if budget < 0:
            break
        kept.add(words)
    shown = [redact(words) for words in left if words in kept]
    return render("words_alone", words=shown) if shown and chat.speaker is Voice.USER else ""
