"""The tools in a side turn. There the model is asked about a chat that it may have been asked about before."""

from functools import cached_property

from rapidfuzz import fuzz

from aams.records import Decision, Draft, Passage, Status, Voice
from checkpoint.conversation.commands import command_in
from checkpoint.rituals.forms import Choice
from checkpoint.rituals.scribe import Scribe
from checkpoint.search.alignment import share
from checkpoint.search.bearing import exchange
from checkpoint.search.evidence import Evidence, find_evidence
from checkpoint.tools.arguments import ToolError
from checkpoint.tools.own import Decide, Write

_BORNE_OUT = 0.3  # the share of a value that has to stand in its passage


class SideScribe(Scribe):
    decision = Choice

    def evidence(self, given: Decide) -> Evidence:
        """A small model pairs a true quote with a value from elsewhere: a hint in a tool's output, or its own idea."""
        if not (isinstance(given, Choice) and given.value):
            return super().evidence(given)
        # The subject is the model's own word, and often that of a neighbouring message.
        for claim in (given.decision, given.value):
            found = super().evidence(given.model_copy(update={"decision": claim}))
            if found.passage.voice is not Voice.TOOL and share(given.value, exchange(found.passage)) >= _BORNE_OUT:
                return found
        raise ToolError("nobody chose that in the quoted words. Give the value in their words, or leave it out")

    def decide(self, given: Decide) -> str:
        """The form offers IDs to pick from, and a small model picks one: a question closes only by words about it."""
        old = self.documents.decision(given.replaces)
        if old and old.status is Status.OPEN and isinstance(given, Choice) and given.value:
            passage = self.evidence(given).passage
            if not self.succession.addresses(passage, given.decision, old):
                given = given.model_copy(update={"replaces": ""})
        return super().decide(given)

    def write(self, given: Write) -> str:
        """Without a quote, an open question is the model's own note. With a false one it is an invention."""
        archive, quote = self.project.archive, given.quote if given.kind == "open" else ""
        if quote and not find_evidence(archive, self.chat.id, quote, given.text, question=True):
            raise ToolError("nobody said that in this chat. Copy the sentence that left it undecided, or leave it out")
        return super().write(given)

    def record(self, draft: Draft) -> Decision:
        """What rests on the same words as an earlier entry is that entry again, however it is worded now."""
        if (command := command_in(draft.passage.text)) and command[0] != "remember":
            raise ToolError("that is a command to Baton, and decides nothing")
        alike = [
            earlier
            for earlier in self._earlier
            if (earlier.status is Status.OPEN or not draft.open)  # the words that left it open don't decide it
            and earlier.status is not Status.UNDONE
            and _within(earlier.passage, draft.passage)
        ]
        if alike:
            closest = max(alike, key=lambda earlier: fuzz.token_set_ratio(earlier.text, draft.text))
            if draft.lasting and closest.status is Status.IN_FORCE:
                self.documents.mark_lasting(closest.id)
            return closest
        return super().record(draft)

    @cached_property
    def _earlier(self) -> list[Decision]:
        """Without this side turn's own: one sentence can decide two things."""
        return list(self.documents.decisions())


def _within(old: Passage, new: Passage) -> bool:
    """Whether `new` holds no words that `old` lacks."""
    return old.source == new.source and " ".join(new.text.split()) in " ".join(old.text.split())
