"""A running window keeps the words that a person has since corrected, so the model is told, once in each session."""

from dataclasses import dataclass, field

from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.archive.terms import terms
from checkpoint.conversation.message import digest
from checkpoint.search.corrections import corrections
from checkpoint.search.wording import clipped
from checkpoint.storage.parts import part
from checkpoint.window.view import message_of, transcribed


@part("corrections")
@dataclass
class _Told:
    corrections_told: list[int] = field(default_factory=list)
    corrections_session: int = 0


class Corrections(Addon):
    name = "telling the corrections"

    def annotate(self, turn: Outgoing) -> Note | None:
        told, session = self.chat.part(_Told), self.chat.session
        fresh = told.corrections_session != session.number
        known = {digest(one.remark): one for one in corrections(self.project.documents)}
        new = [one for key, one in known.items() if fresh or key not in told.corrections_told]
        # A fresh brief has its corrections in it, and what the person says now outranks them.
        entries = [entry for entry in turn.view.entries if entry is not turn.request] if new else []
        texts = [text for entry in entries for text in (*transcribed(message_of(entry).clean), entry.dress.attachment)]
        lines = [
            line for text in (*texts, "" if fresh or not new else session.brief) for line in text[:20_000].split("\n")
        ]
        held = [set(terms(line)) for line in lines]
        shown = [one for one in new if any(one.decision.id in line for line in lines) or any(map(one.shows_in, held))]
        text = "\n".join(
            f'[Baton] On "{clipped(one.decision.passage.text or one.decision.id, 60)}": {one.remark}'
            for one in shown[-8:]
        )
        note = turn.last_word(text) if shown else None
        if note or not shown:
            told.corrections_told, told.corrections_session = list(known), session.number
        return note
