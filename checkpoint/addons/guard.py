"""The guard: when a side turn finds that the work goes against a decision, the model and the user are told."""

from dataclasses import dataclass, field

from aams.records import Decision
from aams.secrets import redact
from aams.text.plain import shorten
from checkpoint.addons.addon import Addon, Note, Outgoing
from checkpoint.prompts import render
from checkpoint.storage.parts import part


@part("guard")
@dataclass
class _Pending:
    warnings: list[str] = field(default_factory=list)


class Guard(Addon):
    name = "the guard"

    def report(self, decision: Decision, how: str) -> None:
        warnings = self.chat.part(_Pending).warnings
        if not any(decision.id in earlier for earlier in warnings):
            warnings.append(render("guard", decision=decision, how=redact(how)[:300]))
            self.project.event(self.chat, "guard", id=decision.id, text=how)
            self.project.notify(
                self.chat,
                f"The work may go against {decision.id}: {decision.cited.rstrip('.')}. "
                f"The model's note: {shorten(how, 200).rstrip('.')}. It has been told to keep to the decision.",
            )

    def annotate(self, turn: Outgoing) -> Note | None:
        warnings = self.chat.part(_Pending).warnings
        note = turn.last_word("\n".join(warnings)) if warnings else None
        if note:
            warnings.clear()
        return note
