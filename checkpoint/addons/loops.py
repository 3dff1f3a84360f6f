"""The same call with the same result, or a short cycle of them: the model is told, and later the turn ends."""

from contextlib import suppress
from dataclasses import dataclass, field

import orjson

from aams.secrets import redact
from aams.text.plain import one_line, shorten
from checkpoint.addons.addon import Addon, Answer, Note, Outgoing
from checkpoint.conversation.message import digest
from checkpoint.conversation.step import Step
from checkpoint.prompts import render
from checkpoint.storage.parts import part

NOTED, ENDED = 3, 6  # the repeats at which the model is told, and at which the turn ends
_LONGEST_CYCLE = 4  # calls


@part("loops")
@dataclass
class Repeats:
    calls: list[tuple[int, int]] = field(default_factory=list)  # hashes of each call and its result
    asked: int = 0  # the person's message that they follow
    told: bool = False

    def add(self, step: Step) -> None:
        assert step.outcome
        self.calls = [*self.calls, (_identity(step), digest(step.outcome.text))][-ENDED * _LONGEST_CYCLE :]
        self.told = self.told and self.cycle()[1] >= NOTED

    def cycle(self) -> tuple[int, int]:
        """The length of the cycle that the calls end with, and how often it has come in a row."""
        best = 1, 1
        for length in range(1, _LONGEST_CYCLE + 1):
            last, times = self.calls[-length:], 1
            while last and self.calls[-(times + 1) * length : -times * length] == last:
                times += 1
            best = (length, times) if times > best[1] else best
        return best

    def ends_with(self, step: Step) -> bool:
        """Whether `step` would begin the cycle's last allowed round."""
        length, times = self.cycle()
        return times >= ENDED - 1 and self.calls[-length][0] == _identity(step)


class Loops(Addon):
    name = "watching for loops"

    @property
    def _repeats(self) -> Repeats:
        repeats = self.chat.part(Repeats)
        if repeats.asked != self.chat.seen.asked:
            repeats.asked, repeats.calls = self.chat.seen.asked, []
        return repeats

    def observe(self, step: Step, number: int) -> None:
        is_waiting = bool(step.job) and step.outcome is not None and step.outcome.failed is None
        if step.kind == "undo" or is_waiting:
            self._repeats.calls = []
        elif step.outcome and step.call and number > self.chat.seen.asked:
            self._repeats.add(step)

    def annotate(self, turn: Outgoing) -> Note | None:
        repeats = self._repeats
        length, times = repeats.cycle()
        if times < NOTED or repeats.told:
            return None
        note = turn.last_word(render("loop", length=length, times=times))
        repeats.told = note is not None
        return note

    def before_call(self, step: Step) -> Answer | None:
        repeats = self._repeats
        if not (step.call and repeats.ends_with(step)):
            return None
        (length, times), name = repeats.cycle(), step.call["function"]["name"]
        what = shorten(one_line(redact(step.command or " ".join([name, *(one.path for one in step.files)]))), 120)
        self.project.event(self.chat, "loop", call=what, length=length, times=times)
        cycle = f"a cycle of {length} calls that begins with " if length > 1 else ""
        ending = f"Baton ended this turn: the model is in a loop. It has repeated {cycle}`{what}` {times} times"
        self.project.notify(self.project.chats.root(self.chat), "A loop was ended. Any message of yours goes on.")
        return Answer(render("loop", length=length, times=times), f"{ending}, with the same result. Give it a hint.")


def _identity(step: Step) -> int:
    """A model describes the same command anew each time, and may order the arguments otherwise."""
    function = step.call["function"]
    arguments = step.command or function.get("arguments")
    with suppress(orjson.JSONDecodeError):
        if not step.command:
            arguments = orjson.dumps(orjson.loads(str(arguments)), option=orjson.OPT_SORT_KEYS).decode()
    return digest(function.get("name"), arguments)
