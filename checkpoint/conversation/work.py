"""The working state: what the steps so far add up to. Pure; no model has a part in it."""

from dataclasses import dataclass, field, replace

from aams.secrets import redact
from aams.text.plain import one_line
from checkpoint.conversation.step import Outcome, Step, Todo
from checkpoint.storage.parts import part

_OUTPUT = 1500  # characters kept of a command's end
_TEXT = 8000  # of a report, a skill or a mode's announcement
_LINE = 600  # of a command or a todo
_MOST_TODOS = 100
_MOST_TRIED = 8
_MOST_UNTOLD = 3
_MOST_TEXTS = 5  # reports, and skills


@dataclass(frozen=True)
class Run:
    command: str
    output: str  # its end
    number: int  # of the message that has all of it; 0 if that is in another chat
    changed: tuple[str, ...] = ()  # the files that were changed between the same command's last failure and this one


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
    failure: Run | None = None  # the last one, until its command passes
    tried: list[Run] = field(default_factory=list)  # earlier failures of commands that have not passed since
    untold: list[Run] = field(default_factory=list)  # the last commands of a client that tells no exit status
    changed_since_failure: list[str] = field(default_factory=list)
    jobs: dict[str, str] = field(default_factory=dict)  # commands that outlast their call
    reports: list[Text] = field(default_factory=list)
    skills: list[Text] = field(default_factory=list)
    mode: Text | None = None
    planned: int = 0  # the message that last changed the todos
    progressed: int = 0  # the message that last changed them, or a file

    def take(self, step: Step, number: int) -> None:
        outcome = step.outcome
        if step.kind == "undo":
            self._forget(number)
        if outcome is None or outcome.refused:
            return
        if command := step.command or self.jobs.get(step.job):
            self._ran(redact(command)[:_LINE], step.job, outcome, number)
        if outcome.failed:
            return
        if changed := [redact(touch.path) for touch in step.files if touch.action != "read"]:
            self.changed_since_failure = list(dict.fromkeys([*self.changed_since_failure, *changed]))[-4:]
            self.progressed = number
        if step.kind == "plan":
            self.todos = _merged([] if step.whole_list else self.todos, step.todos)[-_MOST_TODOS:]
            self.planned = self.progressed = number
        elif step.kind in ("subagent", "skill", "mode"):
            self._keep(step.kind, Text(redact(step.subject), redact(outcome.text[: 2 * _TEXT])[:_TEXT], number))

    def _keep(self, kind: str, text: Text) -> None:
        if kind == "subagent":
            self.reports = [*self.reports, text][-_MOST_TEXTS:]
        elif kind == "skill":
            self.skills = [*(old for old in self.skills if old.subject != text.subject), text][-_MOST_TEXTS:]
        elif not text.subject:
            self.mode = None
        elif not (self.mode and self.mode.subject == text.subject and len(self.mode.text) > len(text.text)):
            self.mode = text  # a client's later reminders only point back at its first

    def _ran(self, command: str, job: str, outcome: Outcome, number: int) -> None:
        self.jobs.pop(job, None)
        if job and outcome.failed is None:
            self.jobs = dict([*self.jobs.items(), (job, command)][-_MOST_TRIED:])
            return
        run = Run(command, redact(outcome.text[-4 * _OUTPUT :]).rstrip()[-_OUTPUT:], number)
        again = self.failure is not None and _same(self.failure, run)
        self.untold = [old for old in self.untold if not _same(old, run)]
        # A client that told of this command's failure, and now says nothing, has seen it pass.
        if outcome.failed is None and not (again or any(_same(old, run) for old in self.tried)):
            self.untold = [*self.untold, run][-_MOST_UNTOLD:]
        elif outcome.failed:
            earlier = [*self.tried, self.failure] if self.failure else self.tried
            run = replace(run, changed=tuple(self.changed_since_failure) if again else ())
            self.tried = [
                old for old in earlier if not (_same(old, run) and old.output == run.output and not old.changed)
            ]
            self.tried, self.failure, self.changed_since_failure = self.tried[-_MOST_TRIED:], run, []
        else:
            self.tried = [old for old in self.tried if not _same(old, run)]
            self.failure = None if again else self.failure

    def _forget(self, since: int) -> None:
        """The steps from that message on will be told again, less those that were undone."""

        def before(number: int) -> bool:
            return number < since

        self.todos = self.todos if before(self.planned) else []
        self.failure = self.failure if self.failure and before(self.failure.number) else None
        self.mode = self.mode if self.mode and before(self.mode.number) else None
        self.tried, self.untold = ([run for run in runs if before(run.number)] for runs in (self.tried, self.untold))
        self.reports, self.skills = ([t for t in texts if before(t.number)] for texts in (self.reports, self.skills))


def _same(one: Run, other: Run) -> bool:
    return one.command.split() == other.command.split()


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
