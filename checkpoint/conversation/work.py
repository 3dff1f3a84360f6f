"""The working state: what the steps so far add up to. Pure; no model has a part in it."""

from dataclasses import dataclass, field, replace

from aams.secrets import redact
from aams.text.plain import one_line
from checkpoint.conversation.step import Outcome, Step, Todo
from checkpoint.storage.parts import part

OUTPUT_KEPT = 1500  # characters kept of a command's end
_TEXT = 12_000  # of a report, a skill, a plan or instructions
_LINE = 600  # of a command or a todo
_MOST_TODOS = 100
_MOST_TRIED = 8
_MOST_LATEST = 5
_MOST_DEEDS = 12
_MOST_TEXTS = 5  # of each kind


@dataclass(frozen=True)
class CommandRun:
    command: str
    output: str  # its end
    number: int  # of the message that has all of it; 0 if that is in another chat
    changed: tuple[str, ...] = ()  # the files that were changed between the same command's last failure and this one
    failed: bool | None = True  # None where the client doesn't tell, or a pipe hid it
    programs: tuple[str, ...] = ()
    called: int = 0  # the message that has the call


@dataclass(frozen=True)
class Text:
    subject: str
    text: str
    number: int


@part("work")
@dataclass
class Work:
    """Every text in it is redacted, since it is stored."""

    todos: list[Todo] = field(default_factory=list)
    failure: CommandRun | None = None  # the last one, until a later run overtakes it
    tried: list[CommandRun] = field(default_factory=list)  # earlier failures that none has overtaken
    latest: list[CommandRun] = field(default_factory=list)  # the last commands, whatever came of them
    deeds: list[CommandRun] = field(default_factory=list)  # commands that had effects beyond files
    changed_since_failure: list[str] = field(default_factory=list)
    jobs: dict[str, str] = field(default_factory=dict)  # commands that outlast their call
    reports: list[Text] = field(default_factory=list)
    skills: list[Text] = field(default_factory=list)
    instructions: list[Text] = field(default_factory=list)  # of subfolders
    approval: Text | None = None  # the plan that the person approved
    mode: Text | None = None
    planned: int = 0  # the message that last changed the todos
    called: int = 0  # the newest message with a call
    stepped: int = 0  # and with a call's result

    def take(self, step: Step, number: int) -> None:
        outcome = step.outcome
        if step.kind == "undo":
            self._forget(number)
        if outcome is None:
            self.called = number
        if outcome is None or outcome.refused:
            return
        self.stepped = number if step.call else self.stepped
        if command := step.command or self.jobs.get(step.job):
            self._ran(redact(command)[:_LINE], step, outcome, number)
        if outcome.failed:
            return
        if changed := [redact(touch.path) for touch in step.files if touch.action != "read"]:
            self.changed_since_failure = list(dict.fromkeys([*self.changed_since_failure, *changed]))[-4:]
        if step.kind == "plan":
            self.todos = _merged([] if step.whole_list else self.todos, step.todos)[-_MOST_TODOS:]
            self.planned = number
        elif step.kind in ("subagent", "skill", "mode", "instructions", "approval"):
            self._keep(step.kind, Text(redact(step.subject), redact(outcome.text[: 2 * _TEXT])[:_TEXT], number))

    def _keep(self, kind: str, text: Text) -> None:
        if kind == "subagent":
            self.reports = [*self.reports, text][-_MOST_TEXTS:]
        elif kind == "skill":
            self.skills = _renewed(self.skills, text)
        elif kind == "instructions":
            self.instructions = _renewed(self.instructions, text)
        elif kind == "approval":
            self.approval = text
        elif not text.subject:
            self.mode = None
        elif not (self.mode and self.mode.subject == text.subject and len(self.mode.text) > len(text.text)):
            self.mode = text  # a client's later reminders only point back at its first

    def _ran(self, command: str, step: Step, outcome: Outcome, number: int) -> None:
        self.jobs.pop(step.job, None)
        if step.job and outcome.failed is None:
            self.jobs = dict([*self.jobs.items(), (step.job, command)][-_MOST_TRIED:])
            return
        output = redact(outcome.text[-4 * OUTPUT_KEPT :]).rstrip()[-OUTPUT_KEPT:]
        called = self.called if step.command and step.call else 0
        run = CommandRun(command, output, number, (), outcome.failed, tuple(map(redact, step.programs)), called)
        self.latest = [*(old for old in self.latest if not _overtakes(run, old)), run][-_MOST_LATEST:]
        if step.acts and not run.failed:
            self.deeds = [*(old for old in self.deeds if old.command != command), run][-_MOST_DEEDS:]
        again = self.failure is not None and _overtakes(run, self.failure)
        if run.failed:
            # An attempt stays on record if something was changed for it, or if it failed in another way.
            earlier = [*self.tried, self.failure] if self.failure else self.tried
            kept = [old for old in earlier if not _overtakes(run, old) or old.output != output or old.changed]
            self.failure = replace(run, changed=tuple(self.changed_since_failure) if again else ())
            self.tried, self.changed_since_failure = kept[-_MOST_TRIED:], []
        else:
            self.tried = [old for old in self.tried if not _overtakes(run, old)]
            self.failure = None if again else self.failure

    def _forget(self, since: int) -> None:
        """The steps from that message on will be told again, less those that were undone."""
        self.todos = self.todos if self.planned < since else []
        self.failure = self.failure if self.failure and self.failure.number < since else None
        self.mode = self.mode if self.mode and self.mode.number < since else None
        self.approval = self.approval if self.approval and self.approval.number < since else None
        for runs in (self.tried, self.latest, self.deeds):
            runs[:] = [run for run in runs if run.number < since]
        for texts in (self.reports, self.skills, self.instructions):
            texts[:] = [text for text in texts if text.number < since]


def _overtakes(new: CommandRun, old: CommandRun) -> bool:
    """Whether `new` runs the same as `old`, or more: `pytest tests | tail` overtakes `pytest -x tests/a.py`."""
    if new.command.split() == old.command.split():
        return True
    for last in old.programs[-1:]:
        for program in new.programs:
            start = program.rstrip("/")
            if last.startswith(start) and last[len(start) : len(start) + 1] in ("", " ", "/", ".", ":"):
                return True
    return False


def _renewed(texts: list[Text], new: Text) -> list[Text]:
    return [*(old for old in texts if old.subject != new.subject), new][-_MOST_TEXTS:]


def _merged(todos: list[Todo], changes: tuple[Todo, ...]) -> list[Todo]:
    merged = list(todos)
    for change in changes:
        text = one_line(redact(change.text))[:_LINE]
        place = next((at for at, old in enumerate(merged) if change.key and old.key == change.key), None)
        if place is not None:
            merged[place] = Todo(text or merged[place].text, change.status or merged[place].status, change.key)
        elif text:
            merged.append(Todo(text, change.status or "open", change.key))
    return [todo for todo in merged if todo.status != "dropped"]
