"""The last touch to a view before it goes upstream: what the add-ons want the model to know."""

from checkpoint.addons import Addons, Outgoing
from checkpoint.session import Session
from checkpoint.turn.handoff import too_large
from checkpoint.window.view import View


def annotate(session: Session) -> View:
    """Notes go only onto messages that have not been sent yet, so that the view still extends the last one."""
    chat, view = session.chat, session.view()
    unsent = [entry for entry in view.entries[-64:] if entry.number > session.gauge.sent]
    room = session.meter.in_estimates(session.room_for_answer(view)) // 3
    for entry, text in Addons(session.project, chat).annotate(Outgoing(view, unsent, room, session.share())):
        chat.adjust(entry, attachment=f"{entry.adjustments.attachment}\n\n{text}".strip())
        session.project.event_later(chat, "attachment", message=entry.number, text=text)
    session.gauge.sent = max(session.gauge.sent, chat.live[-1].number)
    if not session.fits(view := session.view()):
        raise too_large(session, view)
    chat.state.fill, chat.state.window = session.fill(view), session.model.window
    return view
