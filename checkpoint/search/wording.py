"""How archived sentences and decisions read as lines of a prompt."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from aams.records import LONGEST_PASSAGE, Decision, Passage, Source, Status, Voice
from checkpoint.archive.store import QUOTED
from checkpoint.archive.terms import terms
from checkpoint.search.excerpts import Excerpt, flat, stitched
from checkpoint.search.ledger import Ledger
from checkpoint.window import tokens

_WORDING, _REASON, _OPTION = 120, 40, 30  # tokens at most
VOICES = {
    Voice.USER: "user",
    Voice.ASSISTANT: "assistant",
    Voice.TOOL: "tool output",
    Voice.AGENT: "parent agent",
    Voice.CLIENT: "client program",
}

Entry = Excerpt | Decision


@dataclass
class Wording:
    ledger: Ledger
    chat: str | None
    cited: bool = False  # other chats go by their IDs
    chat_names: Mapping[str, str] = field(default_factory=dict)  # or by these
    reasons: bool = False  # show why each decision was made
    beside: str = ""  # the new message that the lines are attached to
    asked: frozenset[str] = frozenset()  # the terms that were searched for

    def lines(self, entries: list[Entry]) -> list[str]:
        """One line per message, oldest first, each with the decisions that rest on it."""
        messages: dict[int, list[Excerpt]] = {}
        for sentence in (entry for entry in entries if isinstance(entry, Excerpt)):
            messages.setdefault(sentence.hit.order, []).append(sentence)
        dated: list[tuple[tuple[str, int], str]] = []
        loose = {entry.id: entry for entry in entries if isinstance(entry, Decision)}
        latest = ""
        for order, parts in sorted(messages.items()):
            hit, text = parts[0].hit, stitched(parts)
            assert hit.source and hit.voice
            resting = {decision.id: decision for part in parts for decision in self.ledger.resting_on(part)}
            notes = [self.note(loose.pop(key), text) for key in resting if key in loose and not loose[key].edited]
            # The person's line breaks can matter. Indented, they still can't pass for a line of their own.
            text = "\n  ".join(filter(str.strip, text.splitlines())) if hit.voice is Voice.USER else flat(text)
            latest = max(latest, hit.when)
            label = self._label(hit.voice, hit.source)
            # A number is for reading the rest of a message. Over a brief's many whole ones, it only costs tokens.
            if not (self.cited or self.beside or notes or sum(p.end - p.start for p in parts) < hit.length):
                label = label.partition(" #")[0]
            dated.append(((latest, order), " ".join([f"- {label}: {text}", *notes])))
        dated += [((one.when, 0), self.alone(one)) for one in loose.values() if not one.edited]
        # A person's edit in the file has no time, and wins.
        edits = [self.alone(one) for one in loose.values() if one.edited]
        return [line for _, line in sorted(dated, key=lambda pair: pair[0])] + edits

    def _label(self, voice: Voice, source: Source | None) -> str:
        if source is None:
            return f"{VOICES[voice]}, in the documents"
        chat = source.chat.removesuffix(QUOTED)
        if source.chat == self.chat:
            return f"{VOICES[voice]} #{source.number}"
        if self.cited:
            return f"{VOICES[voice]} {flat(chat)}#{source.number}"
        return f"{VOICES[voice]}, {self.chat_names.get(chat, 'other chat')}"

    def alone(self, decision: Decision) -> str:
        """A decision with its passage as the documents have it."""
        passage = Passage(decision.text, Voice.USER, None) if decision.edited else decision.passage
        quote = clipped(passage.text, LONGEST_PASSAGE)
        label = self._label(passage.voice, passage.source)
        return " ".join(filter(None, (f"- {label}:", quote, self.note(decision, quote))))

    def note(self, decision: Decision, quote: str) -> str:
        if decision.status is Status.SUPERSEDED:
            return f"[{decision.id} no longer holds: replaced by {decision.superseded_by}]"
        note = f"{'open question' if decision.status is Status.OPEN else 'decision'} {decision.id}"
        if decision.passage.proposal and not decision.edited:
            return f"[{note}{self._exchange(decision)}{self._standing(decision)}]"
        if not quote or self._adds(decision, quote):
            reading = ", the model's reading" * bool(decision.passage.source and not decision.edited)
            note += f"{reading}: {clipped(decision.text, _WORDING)}"
        note += self._standing(decision)
        if decision.rejected:
            note += f"; rejected: {', '.join(clipped(option, _OPTION) for option in decision.rejected[:6])}"
        if self.reasons and decision.why and flat(decision.why).casefold() not in flat(quote).casefold():
            note += f"; why: {clipped(decision.why, _REASON)}"
        return f"[{note}]"

    def _adds(self, decision: Decision, quote: str) -> bool:
        """A small model reads the person's sentence best. A wording that differs in a word or two can only mislead."""
        wording = set(terms(decision.text))
        added = wording.difference(terms(quote))
        # Found by the person's own words, a decision is answered by them, however the model put it.
        is_wanted = not self.beside or bool(added & self.asked)
        return is_wanted and len(added) > (0 if decision.status is Status.OPEN else len(wording) / 2)

    def _exchange(self, decision: Decision) -> str:
        """The reply may be a no. So nothing of the model's is shown, and what a yes would overturn still is."""
        note = f': this reply to the assistant\'s "{flat(decision.passage.proposal)}"'
        old = self.ledger.by_id.get(decision.replaces or "")
        if old and old.is_users and not old.is_question and old.superseded_by == decision.id:
            note += f"; unless the reply agrees, the user's earlier {old.cited} holds"
        return note

    def _standing(self, decision: Decision) -> str:
        if decision.conflicts:
            return f"; CONFLICT with {', '.join(decision.conflicts)}, not settled: ask the user if they can't both hold"
        over = self.ledger.by_id.get(decision.restored_over or "")
        is_needed = over and over.status is Status.IN_FORCE
        return f"; restored by the user, so it overrides {decision.restored_over}" if is_needed else ""


def clipped(text: str, limit: int) -> str:
    """On one line, and within about `limit` tokens."""
    text = flat(text)
    start = tokens.head(text, limit)
    return text if start == text else f"{start.rpartition(' ')[0] or start}…"
