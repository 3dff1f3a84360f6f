"""Keeps what the agent was doing, for a fresh window and for the workpaper."""

from collections.abc import Iterator, Sequence
from functools import partial

from aams.records import Item, Source
from aams.secrets import redact
from aams.text.plain import one_line, shorten
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import SHORTEST, Rank, Section, cut_to, first_that_fit, quoted, size
from checkpoint.conversation.step import Step, Todo
from checkpoint.conversation.work import Run, Text, Work

_BOXES = {"open": "[ ]", "active": "[ ] (in progress)", "done": "[x]"}
_FAILURE_TOKENS = 400
_UNTOLD_TOKENS = 200  # each
_REPLY_TOKENS = 200


class WorkingState(Addon):
    name = "keeping the working state"

    @property
    def work(self) -> Work:
        return self.chat.part(Work)

    def observe(self, step: Step, number: int) -> None:
        self.work.take(step, number)

    def brief(self) -> Sequence[Section]:
        work = self.work
        tried = [f"- {shorten(one_line(_attempt(run)), 200)} → {_last_line(run)}" for run in reversed(work.tried)]
        return [
            Section("The todo list, as it last stood", Rank.NEEDED, self._todos),
            Section("The last command that failed; it has not passed since", Rank.NEEDED, self._failure),
            Section("The client's mode, still on", Rank.NEEDED, partial(self._texts, [work.mode])),
            Section("The last commands, newest first", Rank.RECORD, self._untold),
            Section("Skills that were loaded", Rank.RECORD, partial(self._texts, work.skills)),
            Section("Subagents' reports", Rank.RECORD, partial(self._texts, work.reports)),
            Section("Tried before, and failed; newest first", Rank.REST, partial(first_that_fit, tried)),
            Section("The assistant's last reply", Rank.REST, self._last_reply),
        ]

    def items(self) -> Iterator[Item]:
        """For the workpaper. A command's output stays in the archive, behind the item's source."""
        work = self.work

        def source(number: int) -> Source | None:
            return Source(self.chat.id, number) if number else None

        yield from (Item(todo.status, todo.text) for todo in work.todos if todo.status in ("open", "active", "done"))
        yield from (Item("failing", run.command, source(run.number)) for run in filter(None, [work.failure]))
        yield from (Item("tried", _attempt(run), source(run.number)) for run in work.tried)
        yield from (Item("ran", run.command, source(run.number)) for run in work.untold)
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
                work.failure = Run(item.text, text[-1500:], 0)
            elif item.kind in ("failing", "tried"):
                work.tried.insert(0, Run(item.text, text[-300:], 0))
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

    def _untold(self, budget: int) -> list[str]:
        runs = self.work.untold
        return [line for run in reversed(runs) for line in self._run(run, min(budget // len(runs), _UNTOLD_TOKENS))]

    def _run(self, run: Run, budget: int) -> list[str]:
        command = f"$ {run.command}".replace("\n", "\n  ") + _after(run) + (f" (#{run.number})" if run.number else "")
        lines = cut_to(command, budget * 2 // 3)
        left = budget - size(lines) - 1
        return [*lines, quoted(run.output, left, end=True)] if lines and left > 8 and not self._in_view(run) else lines

    def _texts(self, texts: Sequence[Text | None], budget: int) -> list[str]:
        """The newest gets half of the room, the next half of the rest."""
        shown, lines = [text for text in reversed(texts) if text], []
        for text in shown:
            title = f"{one_line(text.subject)}{f' (#{text.number})' if text.number else ''}:"
            room = (budget if text is shown[-1] else budget // 2) - size([title]) - 1
            block = [title, quoted(text.text, room)] if room >= SHORTEST and not self._in_view(text) else [title]
            if size(block) <= budget:
                lines += block
                budget -= size(block)
        return lines

    def _last_reply(self, budget: int) -> list[str]:
        """For a summary, which has no tail. Only the newest: an older one may have been taken back since."""
        for entry in reversed(self.chat.live):
            if (message := entry.message) and message.role == "assistant" and message.text and not message.is_batons:
                is_gone = entry.number not in self.in_view and budget >= SHORTEST
                return [quoted(redact(message.text[:8000]), min(budget - 1, _REPLY_TOKENS))] if is_gone else []
        return []

    def _in_view(self, what: Run | Text) -> bool:
        return what.number in self.in_view


def _attempt(run: Run) -> str:
    return run.command + _after(run)


def _after(run: Run) -> str:
    names = [path.replace("\\", "/").rpartition("/")[2] for path in run.changed]
    return f" (again, after changes to {', '.join(names)})" if names else ""


def _last_line(run: Run) -> str:
    return shorten(one_line(run.output.rpartition("\n")[2]), 160) or "no output"
