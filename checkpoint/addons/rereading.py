"""Says so when a whole session did nothing but repeat the calls of the ones before it."""

from dataclasses import dataclass, field

from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.conversation.message import digest
from checkpoint.conversation.step import Step
from checkpoint.prompts import render
from checkpoint.storage.parts import part

_KEPT = 64


@part("rereading")
@dataclass
class _Calls:
    calls: list[int] = field(default_factory=list)  # hashes of those of earlier sessions
    recent_calls: list[int] = field(default_factory=list)
    recent_session: int = 0
    asked_before: int = 0  # the person's newest message when that session began


class Rereading(Addon):
    name = "watching for rereading"

    def observe(self, step: Step, number: int) -> None:
        if step.outcome and step.call:
            state = self.chat.part(_Calls)
            state.recent_calls = [*state.recent_calls, digest(step.call.get("function"))][-_KEPT:]

    def annotate(self, turn: Outgoing) -> Note | None:
        chat, state = self.chat, self.chat.part(_Calls)
        if state.recent_session == chat.session.number:
            return None
        repeated = state.recent_calls and set(state.recent_calls) <= set(state.calls)
        stuck = repeated and chat.session.reason == "handoff" and chat.seen.asked == state.asked_before
        state.calls, state.recent_calls = [*state.calls, *state.recent_calls][-_KEPT:], []
        state.recent_session, state.asked_before = chat.session.number, chat.seen.asked
        if not stuck:
            return None
        self.project.notify(
            chat,
            "Handoffs repeat while the model only rereads the same things. "
            "Give it a smaller step, or load it with a larger window.",
        )
        return turn.last_word(render("rereading"))
