"""Keeps what the agent was doing, for a fresh window and for the workpaper."""

from collections.abc import Iterator, Sequence
from functools import partial

from aams.records import Item, Source
from aams.text.plain import one_line, shorten
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import SHORTEST, Rank, Section, cut_to, first_that_fit, quoted, size
from checkpoint.conversation.step import Step, Todo
from checkpoint.conversation.work import OUTPUT_KEPT, CommandRun, Text, Work

_BOXES = {"open": "[ ]", "active": "[ ] (in progress)", "done": "[x]"}
_OUTCOMES = {True: "failed", False: "passed", None: "exit status unknown"}
_FAILURE_TOKENS = 400
_LATEST_TOKENS = 300  # together


class WorkingState(Addon):
    name = "keeping the working state"

    @property
    def work(self) -> Work:
        return self.chat.part(Work)

    def observe(self, step: Step, number: int) -> None:
        self.work.take(step, number)

    def brief(self) -> Sequence[Section]:
        work = self.work
        latest = [run for run in work.latest if not (work.failure and run.number == work.failure.number)]
        running = [f"- {_command(command)} (handle {job})" for job, command in work.jobs.items()]
        deeds = [self._briefly(run) for run in reversed(work.deeds) if run not in latest and not self._is_shown(run)]
        tried = [self._briefly(run) for run in reversed(work.tried) if run not in latest and not self._is_shown(run)]
        return [
            Section("The plan that the user approved", Rank.NEEDED, partial(self._texts, [work.approval])),
            Section("The todo list, as it last stood", Rank.NEEDED, self._todos),
            Section("The last command that failed; it was not run again", Rank.NEEDED, self._failure),
            Section("The client's mode, still on", Rank.NEEDED, partial(self._texts, [work.mode])),
            Section("Commands that were still running when last seen", Rank.NEEDED, partial(first_that_fit, running)),
            Section("Subfolders' instructions, from the client", Rank.NEEDED, partial(self._texts, work.instructions)),
            Section("The latest commands, newest first", Rank.RECORD, partial(self._latest, latest)),
            Section("Earlier commands with effects beyond files", Rank.RECORD, partial(first_that_fit, deeds)),
            Section("Skills that were loaded", Rank.RECORD, partial(self._texts, work.skills)),
            Section("Subagents' reports", Rank.RECORD, partial(self._texts, work.reports)),
            Section("Tried before, and failed; newest first", Rank.REST, partial(first_that_fit, tried)),
        ]

    def items(self) -> Iterator[Item]:
        """The working state as the workpaper lists it.

        A command's output stays in the archive, behind the item's source.
        """
        work = self.work

        def source(number: int) -> Source | None:
            return Source(self.chat.id, number) if number else None

        yield from (Item(todo.status, todo.text) for todo in work.todos if todo.status in ("open", "active", "done"))
        yield from (Item("failing", run.command, source(run.number)) for run in filter(None, [work.failure]))
        yield from (Item("tried", _attempt(run), source(run.number)) for run in work.tried)
        yield from (Item("ran", run.command, source(run.number)) for run in work.latest[-1:] if run.failed is None)
        yield from (Item("running", command) for command in work.jobs.values())
        yield from (Item("did", run.command, source(run.number)) for run in work.deeds)
        yield from (Item("plan", one.text, source(one.number)) for one in filter(None, [work.approval]))
        yield from (Item("report", f"{one.subject}: {one.text}", source(one.number)) for one in work.reports)
        yield from (Item("skill", one.subject, source(one.number)) for one in work.skills)
        yield from (Item("mode", one.subject) for one in filter(None, [work.mode]))

    def inherit(self, items: Sequence[Item]) -> None:
        """Take up the state of a task that this chat joins, as far as it has none of its own yet."""
        work = self.work
        todos = [Todo(item.text, item.kind) for item in items if item.kind in ("open", "active", "done")]
        work.todos = work.todos if work.planned else todos
        for item in reversed(items):
            said = self.project.archive.read(item.source) if item.source else []
            text = said[-1].text if said else ""
            if item.kind == "failing" and not work.failure:
                work.failure = CommandRun(item.text, text[-OUTPUT_KEPT:], 0)
            elif item.kind in ("failing", "tried"):
                work.tried.insert(0, CommandRun(item.text, text[-300:], 0))
            elif item.kind == "ran" and not work.latest:
                work.latest.append(CommandRun(item.text, text[-OUTPUT_KEPT:], 0, failed=None))
            elif item.kind == "did":
                work.deeds.insert(0, CommandRun(item.text, text[-300:], 0, failed=False))
            elif item.kind == "plan" and not work.approval:
                work.approval = Text("The plan", text if item.text[:40] in one_line(text) else item.text, 0)
            elif item.kind == "report":
                subject, _, start = item.text.partition(": ")
                work.reports.insert(0, Text(subject, text[:4000] or start, 0))

    def _todos(self, budget: int) -> list[str]:
        """In their order. If that is too long, those that are done go first."""
        todos = self.work.todos
        lines = [f"- {_BOXES[todo.status or 'open']} {todo.text}" for todo in todos]
        if size(lines) > budget:
            lines = [line for line, todo in zip(lines, todos, strict=True) if todo.status != "done"]
            lines += [f"({done} more are done.)" for done in [len(todos) - len(lines)] if done]
        return first_that_fit(lines, budget)

    def _failure(self, budget: int) -> list[str]:
        return self._run(self.work.failure, min(budget, _FAILURE_TOKENS)) if self.work.failure else []

    def _latest(self, runs: Sequence[CommandRun], budget: int) -> list[str]:
        """The newest gets half of the room, the next half of the rest. Of one that passed, the last line will do."""
        lines, budget = [], min(budget, _LATEST_TOKENS)
        for run in reversed(runs):
            block = self._run(run, budget // 2) if run.failed is not False and budget > 4 * SHORTEST else []
            block = block or [self._briefly(run)]
            if not self._is_shown(run) and size(block) <= budget:
                lines += block
                budget -= size(block)
        return lines

    def _run(self, run: CommandRun, budget: int) -> list[str]:
        """With the end of its output."""
        if self._is_shown(run):
            return []
        command = run.command if run.failed else shorten(one_line(run.command), 200)
        lines = cut_to(f"- {self._named(run, command)} → {self._outcome(run)}", budget * 2 // 3)
        left = budget - size(lines) - 1
        return [*lines, quoted(run.output, left, end=True)] if lines and left > 8 else lines

    def _briefly(self, run: CommandRun) -> str:
        last_line = shorten(one_line(run.output.rpartition("\n")[2]), 120) or "no output"
        return f"- {self._named(run, shorten(one_line(run.command), 140))} → {self._outcome(run)}: {last_line}"

    def _named(self, run: CommandRun, command: str) -> str:
        is_in_tail = self.in_view.get(run.called) and run.number in self.in_view
        return (
            f"The call that #{run.number} answers" if is_in_tail else f"$ {command}".replace("\n", "\n  ")
        ) + _after(run)

    def _outcome(self, run: CommandRun) -> str:
        if not run.number:
            return f"{_OUTCOMES[run.failed]}, in an earlier chat"
        age = sum(entry.number > run.number for entry in self.chat.live)
        return f"{_OUTCOMES[run.failed]}, {age} messages ago (#{run.number})"

    def _is_shown(self, run: CommandRun) -> bool:
        """The tail has the call and its result."""
        return bool(self.in_view.get(run.number)) and bool(self.in_view.get(run.called or run.number))

    def _texts(self, texts: Sequence[Text | None], budget: int) -> list[str]:
        """The newest gets half of the room, the next half of the rest."""
        shown, lines = [text for text in reversed(texts) if text and not self.in_view.get(text.number)], []
        for text in shown:
            title = f"{one_line(text.subject)}{f' (#{text.number})' if text.number else ''}:"
            room = (budget if text is shown[-1] else budget // 2) - size([title]) - 1
            block = [title, quoted(text.text, room)] if room >= SHORTEST else [title]
            if size(block) <= budget:
                lines += block
                budget -= size(block)
        return lines


def _command(command: str) -> str:
    return f"$ {shorten(one_line(command), 200)}"


def _attempt(run: CommandRun) -> str:
    return run.command + _after(run)


def _after(run: CommandRun) -> str:
    names = [path.replace("\\", "/").rpartition("/")[2] for path in run.changed]
    return f" (again, after changes to {', '.join(names)})" if names else ""
