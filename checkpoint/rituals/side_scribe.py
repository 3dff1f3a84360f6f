"""The tools in a side turn. There the model is asked about a chat that it may have been asked about before."""

from functools import cached_property

from rapidfuzz import fuzz

from aams.records import Decision, Draft, Passage, Status
from checkpoint.conversation.commands import command_in
from checkpoint.rituals.scribe import Scribe
from checkpoint.tools.arguments import ToolError


class SideScribe(Scribe):
    def record(self, draft: Draft) -> Decision:
        """What rests on the same words as an earlier entry is that entry again, however it is worded now."""
        if (command := command_in(draft.passage.text)) and command[0] != "remember":
            raise ToolError("that is a command to Baton, and decides nothing")
        alike = [
            earlier
            for earlier in self._earlier
            if (earlier.status is Status.OPEN) == draft.open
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
