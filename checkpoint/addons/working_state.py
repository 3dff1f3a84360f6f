"""Keeps what the agent was doing, for a fresh window and for the workpaper."""

from collections.abc import Iterator, Sequence
from functools import partial

from aams.records import Item, Source
from aams.text.plain import one_line, shorten
from checkpoint.addons.addon import Addon
from checkpoint.brief import Draft, Section, Shares
from checkpoint.brief.quoting import quoted
from checkpoint.conversation.step import Step, Todo
from checkpoint.conversation.work import Run, Text, Work

_BOXES = {"open": "[ ]", "active": "[ ] (in progress)", "done": "[x]"}
_FAILURE_TOKENS = 300
_UNTOLD_TOKENS = 150


class WorkingState(Addon):
    name = "keeping the working state"

    @property
    def work(self) -> Work:
        return self.chat.part(Work)

    def observe(self, step: Step, number: int) -> None:
        self.work.take(step, number)

    def brief(self) -> Sequence[Section]:
        work = self.work
        rows = (
            (work.todos, Section(11, Shares(0.6), self._todos)),
            (work.failure, Section(12, Shares(0.3), self._failure)),
            (work.mode, Section(13, Shares(0.15), partial(_texts, "The client's mode, still on", [work.mode]))),
            (work.untold, Section(21, Shares(0.15), self._untold)),
            (work.skills, Section(64, Shares(0.2), partial(_texts, "Skills that were loaded", work.skills))),
            (work.reports, Section(65, Shares(0.2), partial(_texts, "Subagents' reports", work.reports))),
            (work.tried, Section(66, Shares(0.08), self._tried)),
        )
        return [section for content, section in rows if content]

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

    def _todos(self, draft: Draft, share: float) -> None:
        """In their order. If that is too long, those that are done go first."""
        todos = self.work.todos
        lines = [f"- {_BOXES[todo.status or 'open']} {todo.text}" for todo in todos]
        if not draft.fits(lines, share / 4):
            lines = [line for line, todo in zip(lines, todos, strict=True) if todo.status != "done"]
            lines += [f"({done} more are done.)" for done in [len(todos) - len(lines)] if done]
        draft.add("The todo list, as it last stood", lines, share)

    def _failure(self, draft: Draft, share: float) -> None:
        assert self.work.failure
        heading = "The last command that failed; it has not passed since"
        draft.add(heading, _run(draft, self.work.failure, min(_FAILURE_TOKENS, draft.tokens(share) // 2)), share)

    def _untold(self, draft: Draft, share: float) -> None:
        size = min(_UNTOLD_TOKENS, draft.tokens(share) // 4)
        for run in reversed(self.work.untold):
            draft.add("The last commands, newest first", _run(draft, run, size), share / 2)

    def _tried(self, draft: Draft, share: float) -> None:
        lines = [f"- {shorten(one_line(_attempt(run)), 200)} → {_last_line(run)}" for run in self.work.tried[::-1]]
        draft.add("Tried before, and failed; newest first", lines, share)


def _run(draft: Draft, run: Run, size: int) -> list[str]:
    lines = [f"$ {run.command}".replace("\n", "\n  ") + _after(run) + (f" (#{run.number})" if run.number else "")]
    return lines + ([quoted(run.output, size, end=True)] if run.number not in draft.at.in_view else [])


def _texts(heading: str, texts: Sequence[Text | None], draft: Draft, share: float) -> None:
    """The newest gets half of the room, the next half of the rest."""
    left, shown = draft.tokens(share) - 20, [text for text in reversed(texts) if text]
    for text in shown:
        size = (left if text is shown[-1] else left // 2) - 30
        lines = [f"{one_line(text.subject)}{f' (#{text.number})' if text.number else ''}:"]
        lines += [quoted(text.text, size)] if text.number not in draft.at.in_view and size > 10 else []
        left -= draft.add(heading, lines, share)


def _attempt(run: Run) -> str:
    return run.command + _after(run)


def _after(run: Run) -> str:
    names = [path.replace("\\", "/").rpartition("/")[2] for path in run.changed]
    return f" (again, after changes to {', '.join(names)})" if names else ""


def _last_line(run: Run) -> str:
    return shorten(one_line(run.output.rpartition("\n")[2]), 160) or "no output"
