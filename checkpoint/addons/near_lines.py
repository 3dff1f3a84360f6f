"""An edit that keeps failing is shown the file's nearest lines, if the chat has them as they are now."""

from dataclasses import dataclass

from rapidfuzz import fuzz

from aams.secrets import redact
from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.conversation.step import Step
from checkpoint.prompts import render
from checkpoint.storage.parts import part
from checkpoint.window import tokens

_AROUND = 3  # lines
_LONGEST = 400  # tokens
_COMPARED = 300  # characters of the text that the edit looks for


@part("failed_edits")
@dataclass
class _Failures:
    path: str = ""
    count: int = 0  # of the edits of that file that have failed in a row
    number: int = 0  # the message of the last


class NearLines(Addon):
    name = "showing a failed edit's lines"

    def observe(self, step: Step, number: int) -> None:
        if step.replaced and step.files and step.outcome and not step.outcome.refused:
            state, path = self.chat.part(_Failures), step.files[0].path
            state.count = (state.count + 1 if path == state.path else 1) if step.outcome.failed else 0
            state.path, state.number = path, number

    def annotate(self, turn: Outgoing) -> Note | None:
        state = self.chat.part(_Failures)
        if state.count not in (2, 3) or state.number not in (entry.number for entry in turn.unsent):
            return None
        reads: list[str] = []
        wanted = ""
        for _, step in self.steps(self.chat.live):
            actions = {touch.action for touch in step.files if touch.path == state.path}
            if not (actions and step.outcome) or step.outcome.refused or step.outcome.stub:
                continue
            if step.outcome.failed:
                wanted = step.replaced[0] if step.replaced else wanted
            else:
                reads = [*reads, step.outcome.text] if actions == {"read"} else []
        found = [(fuzz.partial_ratio_alignment(wanted[:_COMPARED], text), text) for text in reversed(reads)]
        places = [(place.score, place.dest_start, text) for place, text in found if place and place.score]
        if not places:
            return None
        _, start, text = max(places, key=lambda place: place[0])
        first = text.count("\n", 0, start)
        lines = text.split("\n")[max(0, first - _AROUND) : first + wanted.count("\n") + _AROUND + 1]
        return turn.last_word(
            render("near_lines", path=state.path, text=tokens.head(redact("\n".join(lines)), _LONGEST))
        )
