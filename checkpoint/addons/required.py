"""Reminds the model, once, of a command that has to pass after a change: before a commit, or as it finishes."""

from dataclasses import dataclass, field

from aams.secrets import redact
from checkpoint.addons.addon import Addon, Answer
from checkpoint.conversation.step import Step
from checkpoint.entries import checks
from checkpoint.entries.wording import line
from checkpoint.prompts import render
from checkpoint.storage.parts import part

_KEPT = 64  # commands
_WORDS = 12  # of each


@part("required")
@dataclass
class _SinceChange:
    """A subagent's steps count for its parent."""

    changed: bool = False
    passed: list[list[str]] = field(default_factory=list)
    reminded: list[str] = field(default_factory=list)


class Required(Addon):
    name = "checking the required commands"

    def observe(self, step: Step, number: int) -> None:
        outcome = step.outcome
        if outcome is None or outcome.refused or not (step.files or step.commands):
            return
        state = self.project.chats.root(self.chat).part(_SinceChange)
        paths = [*(touch.path for touch in step.files if touch.action != "read"), *step.changes]
        documents = self.project.shown(self.project.tree.root) + "/"
        inside = [path for path in map(self.within_project, paths) if path and not path.startswith(documents)]
        if inside and (step.command or not outcome.failed):
            state.changed, state.passed, state.reminded = True, [], []
        # Of a client that tells no exit status, a run is all that can be seen.
        if not (outcome.failed or step.hides_status or step.job):
            state.passed = [*state.passed, *(list(map(redact, words[:_WORDS])) for words in step.commands)][-_KEPT:]

    def before_call(self, step: Step) -> Answer | None:
        commit = next((at for at, words in enumerate(step.commands) if words[:2] == ("git", "commit")), None)
        state = self.project.chats.root(self.chat).part(_SinceChange)
        if not state.changed or (commit is None and (step.kind != "end" or self.chat.state.parent)):
            return None
        for entry, check in checks.holding(self.project.entries):
            has_run = any(checks.runs(check, words) for words in [*state.passed, *step.commands[:commit]])
            if check.kind == "requires" and not has_run and check.what not in state.reminded:
                state.reminded.append(check.what)
                self.project.event(self.chat, "stop", id=entry.id, does=f"comes before `{check.what}`", ended=False)
                notice = f"Reminded the model that `{check.what}` has to pass. `baton: retire {entry.id}` lifts that."
                self.project.notify(self.chat, notice)
                rule = line(self.project.entries, entry)
                return Answer(render("required", command=check.what, rule=rule, is_call=commit is not None))
        return None
