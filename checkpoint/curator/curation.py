"""One run of the curator. It works in batches that fit the window, on a plan that is applied once, at the end."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby

from filelock import FileLock, Timeout

from aams.memory.entry import MemoryRecord
from aams.records import DocumentError
from checkpoint.curator import material, tools
from checkpoint.curator.actions import Actions, entry_line
from checkpoint.curator.material import ImportedNote, Remark
from checkpoint.entries.book import Entries
from checkpoint.entries.memory import Memory
from checkpoint.entries.runs import Run
from checkpoint.model import Model, ModelError
from checkpoint.prompts import render
from checkpoint.screened import Screened
from checkpoint.threads import in_thread
from checkpoint.tools.confirm import confirm
from checkpoint.tools.loop import SideTurn, run_side_turn

_FIXED = 1500  # tokens of the goal and the tools
_LEAST_ROOM = 1500  # beside them, for the `tools` level to be worth trying
_BATCH = 12  # messages or notes; a model that makes one call a round has to get through them
_PAGE = 40  # entries
_CHATS = 12  # in which evidence is looked for


class NoAnswer(Exception):
    """The model answered, but with nothing that could be used."""


class Busy(DocumentError):
    """Another run is under way."""


@dataclass
class Report:
    runs: list[Run] = field(default_factory=list)
    read: int = 0  # messages or notes
    reviewed: int = 0  # entries
    level: str = "tools"
    unfinished: bool = False  # there is more for a later run
    failure: str = ""
    error: ModelError | None = None  # the failure, if it was the server's


class Curation:
    def __init__(self, entries: Entries, model: Model, progress: Callable[[str], None] = lambda _: None) -> None:
        self._entries, self._model, self._progress = entries, Screened(model, entries.memory.tree), progress
        self._memory = memory = entries.memory
        self._room = max(min(model.window, 32_000) - _FIXED, model.window // 2)
        self._chats: list[str] = []
        text = memory.settings.level == "text" or model.window - _FIXED < _LEAST_ROOM
        self.report = Report(level="text" if text else "tools")

    async def run(self, notes: Sequence[ImportedNote] | None = None, dry_run: bool = False) -> Report:
        """Curate the chats, or import `notes`. If it is cancelled or fails, the batches that it finished are kept."""
        memory, report = self._memory, self.report
        title = "curator" if notes is None else f"import of {', '.join(dict.fromkeys(note.file for note in notes))}"
        with _alone(memory):
            marks = await in_thread(self._begin)
            try:
                async with asyncio.timeout(memory.settings.run_seconds):
                    await self._read(await in_thread(lambda: self._unread(notes, marks)))
                    await self._review(material.unreviewed(self._plan, marks))
            except TimeoutError:
                report.unfinished = True
            except ModelError as error:
                report.failure, report.error = str(error), error
            except NoAnswer:
                report.failure = f"{self._model.name} gave no usable answer. Set another as `model` under [memory]"
            finally:
                plan = self._plan
                report.runs = plan.runs(title) if dry_run else await in_thread(lambda: memory.commit(plan, title))
        return report

    def _begin(self) -> dict[str, int]:
        # A run that can't see every entry would add them again, and couldn't write its result.
        if broken := self._memory.store.load().broken:
            raise DocumentError(next(iter(broken.values())))
        self._plan = self._memory.plan()
        return self._memory.journal.marks()

    def _unread(self, notes: Sequence[ImportedNote] | None, marks: dict[str, int]) -> Sequence[Remark | ImportedNote]:
        if notes is not None:
            return material.unread_notes(notes, self._plan.entries.values(), marks)
        remarks = material.unread_remarks(self._memory.archive, marks)
        self._chats = list(dict.fromkeys(remark.source.chat for remark in reversed(remarks) if not remark.imported))
        return remarks

    async def _read(self, items: Sequence[Remark | ImportedNote]) -> None:
        size = self._room // 5
        kinds = (material.batches(alike, lambda item: item.shown, size, _BATCH) for _, alike in groupby(items, _doubt))
        for batch in chain.from_iterable(kinds):
            self._plan.doubt = _doubt(batch[0])
            job = "notes" if isinstance(batch[0], ImportedNote) else "chats"
            done = self.report.read
            noun = "notes" if job == "notes" else "messages"
            self._progress(f"Reading {noun} {done + 1} to {done + len(batch)} of {len(items)}")
            await self._ask(job, [item.shown for item in batch], [item.text for item in batch], batch)
            for item in batch:
                item.mark(self._plan)
                self.report.read += 1
        self._plan.doubt = ""

    async def _review(self, entries: Sequence[MemoryRecord]) -> None:
        if len(self._plan.shown()) == 1 and not any(entry.unsorted or entry.seen > 1 for entry in entries):
            return material.mark_reviewed(self._plan, entries)  # there is nothing to compare it with
        for page in material.batches(entries, entry_line, self._room // 5, _PAGE):
            done = self.report.reviewed
            self._progress(f"Looking over entries {done + 1} to {done + len(page)} of {len(entries)}")
            shown = self._plan.shown()
            current = [shown[entry.id] for entry in page if entry.id in shown]
            lines, texts = list(map(entry_line, current)), [entry.text for entry in current]
            if current:
                await self._ask("entries", lines, texts, [])
            for entry in page:
                material.mark_reviewed(self._plan, [entry])
                self.report.reviewed += 1
        return None

    async def _ask(self, job: str, lines: list[str], texts: list[str], read: Sequence[Remark | ImportedNote]) -> None:
        """Give the model the goal and the tools, or else the form. Nothing of an attempt that fails is kept."""
        settings, plan, by_tools = self._memory.settings, self._plan.copy(), self.report.level == "tools"
        here = [remark.source.chat for remark in reversed(read) if isinstance(remark, Remark)]
        chats = list(dict.fromkeys(here + self._chats))[:_CHATS]
        actions = Actions(self._entries, plan, chats, read, self._room // 6)
        known = await in_thread(lambda: self._known(texts, lines))
        ask = render("curator_batch", job=job, lines=lines, known=known, total=len(plan.shown()), tools=by_tools)
        side_turn = SideTurn(
            "curate",
            actions.toolbox,
            [{"role": "system", "content": render("curator_goal", tools=by_tools)}],
            ask_tools=ask if by_tools else None,
            ask_text=None if by_tools else ask,
            form=tools.form_for(job),
            rounds=settings.rounds,
            tokens=2048,
            seconds=settings.run_seconds,
            finished=lambda: actions.finished,
        )
        outcome = await run_side_turn(self._model, side_turn)
        if outcome.failure:
            raise outcome.error or TimeoutError
        if by_tools and not (outcome.accepted and (actions.finished or outcome.rounds < settings.rounds)):
            if settings.level == "tools":
                raise NoAnswer
            self._progress("The model can't drive the tools, so it fills in a form")
            self.report.level = "text"
            return await self._ask(job, lines, texts, read)
        if outcome.level == "floor" and not outcome.refused:
            raise NoAnswer
        while plan.claims:
            claim = plan.claims.pop(0)
            plan.settle(claim, await confirm(self._model, "curate", claim.relation, claim.old.words, claim.new.words))
        self._plan = plan
        return None

    def _known(self, texts: Sequence[str], lines: Sequence[str]) -> list[str]:
        """The entries to show beside a batch: each text's closest, then its next closest, as far as there is room."""
        found = [material.candidates(self._entries, self._plan, text, _PAGE) for text in texts]
        ranked = (entries[place] for place in range(_PAGE) for entries in found if place < len(entries))
        wanted = (line for line in dict.fromkeys(map(entry_line, ranked)) if line not in lines)
        return next(material.batches(wanted, str, self._room // 4, 2 * _PAGE), [])


def _doubt(item: Remark | ImportedNote) -> str:
    return "it comes from an imported chat" if isinstance(item, Remark) and item.imported else ""


def has_work(memory: Memory, notes: Sequence[ImportedNote] | None = None) -> bool:
    plan, marks = memory.plan(), memory.journal.marks()
    if notes is not None:
        return bool(material.unread_notes(notes, plan.entries.values(), marks))
    return bool(material.unreviewed(plan, marks) or material.unread_remarks(memory.archive, marks))


@contextmanager
def _alone(memory: Memory) -> Iterator[None]:
    """Two runs would read the same messages. The system frees this lock when its process is killed."""
    tree = memory.tree
    tree.hide_logs()
    lock = FileLock(tree.confine(tree.logs / "curator.lock"), thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise Busy("The curator is already running on this project. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()
