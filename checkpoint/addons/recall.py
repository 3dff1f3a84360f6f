"""Small models don't think of searching, so what bears on the person's message is attached to it."""

from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.search.recall import attachment
from checkpoint.window.view import message_of

LONGEST_ATTACHMENT = 600  # tokens


class Recall(Addon):
    name = "recall"

    def annotate(self, turn: Outgoing) -> Note | None:
        project, chat, request = self.project, self.chat, turn.request
        if request is None or request.dress.attachment or not project.settings().recall:
            return None
        budget = min(LONGEST_ATTACHMENT, max(260, turn.share // 4), turn.room)
        attached = (entry.dress.attachment for entry in turn.view.entries if entry.dress.attachment)
        shown, whole = "\n".join([chat.session.brief, *attached]), turn.view.whole | {request.number}
        words = message_of(request).words
        with project.archive.snapshot():
            found = attachment(project.archive, project.documents, chat.id, words, whole, shown, budget)
        return Note(request, found) if found else None
