"""What Baton's tools do: the model proposes an entry, and code checks it and writes it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rapidfuzz import fuzz, process

from aams.records import Decision, Draft, Status
from checkpoint.addons.guard import Guard
from checkpoint.addons.memory_news import MemoryNews
from checkpoint.chat.chat import Chat
from checkpoint.project import Project
from checkpoint.rituals import floor, task
from checkpoint.rituals.succession import Succession
from checkpoint.search import decisions
from checkpoint.search.corrections import with_corrections
from checkpoint.search.evidence import Evidence, find_evidence, find_passage
from checkpoint.search.recall import recall
from checkpoint.tools.arguments import Arguments, ToolError
from checkpoint.tools.own import Decide, Recall, Write
from checkpoint.tools.toolbox import Toolbox

_ID = re.compile(r"\b[A-Za-z]-[0-9A-Za-z]{3,}")


class Scribe:
    """The tools, bound to one chat. Call them under the chat's lock, with the chat stored."""

    decision: type[Decide] = Decide

    def __init__(self, project: Project, chat: Chat, recall_budget: int = 400) -> None:
        self.project, self.chat, self.documents = project, chat, project.documents
        self.recall_budget = recall_budget
        self.wrote: list[str] = []  # what was written, in a few words each
        self.kinds: set[str] = set()
        self.succession = Succession(project, chat)

    @property
    def toolbox(self) -> Toolbox:
        runs: dict[type[Arguments], Callable[[Any], str]] = {
            self.decision: self.decide,
            Write: self.write,
            Recall: self.recall,
        }
        taken = self.chat.frame.tool_names if self.chat.frame else set()
        return Toolbox({tool: run for tool, run in runs.items() if tool.name not in taken})

    def evidence(self, given: Decide) -> Evidence:
        found = find_evidence(self.project.archive, self.chat.id, given.quote, given.decision)
        if found is None:
            raise ToolError(
                "the quote is not in this chat. Copy the words that decided it exactly as they were written"
            )
        return found

    def decide(self, given: Decide) -> str:
        found = self.evidence(given)
        draft = Draft(given.decision, given.why, found.passage, tuple(given.rejected), lasting=given.lasting)
        remark = ""
        if old := next(iter(self._named(given.replaces, or_worded=True)), None) if given.replaces else None:
            draft, remark = self.succession.weigh(draft, old, is_inferred=found.reply is not None)
        elif given.replaces:  # a wrong reference costs the link, never the decision
            remark = " It replaces nothing: there is no such decision."
        return f"Recorded as {self.record(draft).id}.{remark}"

    def write(self, given: Write) -> str:
        doc, kind, topic, text = given.doc, given.kind, given.topic, given.text
        if kind == "conflict":
            return self._guard(given.decision or given.replaces or topic, text)
        if doc == "memory":
            passage = find_passage(self.project.archive, self.chat.id, given.quote or text, text)
            entry = self.project.memory.remember(topic, text, passage, given.replaces or None)
            if given.replaces:
                MemoryNews(self.project, self.chat).tell()
            return self._written("memory", self.project.tree.memory, text, entry)
        if kind in ("done", "resume") and self.chat.state.parent:
            kind = "note"  # the task is its parent's, and goes on
        name = task.workpaper(self.project, self.chat, topic, text if kind != "resume" else "")
        if kind == "done":
            return self.close(name, text)
        if doc == "whitepaper":
            return self._state(given)
        if doc == "diary":
            self.documents.diary(name, text)
            return self._written("diary", self.project.tree.diary, text)
        archive, quote = self.project.archive, given.quote or text
        if kind == "open" and (asked := find_evidence(archive, self.chat.id, quote, text, question=True)):
            return f"Recorded as {self.record(Draft(text, '', asked.passage, open=True)).id}."
        if kind == "resume":
            floor.note_next_step(self.project, self.chat, name, text)
            return self._written("resume", self._path(name), text)
        note = self.documents.note(name, f"Open: {text}" if kind == "open" else text, given.replaces or None)
        return self._written("workpaper", self._path(name), text, note.id)

    def recall(self, given: Recall) -> str:
        remembered = "\n".join(self.project.memory.search(given.query, 3))[: self.recall_budget]
        budget = self.recall_budget - len(remembered) // 3
        found = recall(self.project.archive, self.documents, self.chat.id, given.query, budget)
        return with_corrections(self.documents, f"{found}\n{remembered}".strip())

    def record(self, draft: Draft) -> Decision:
        known = len(self.documents.decisions())
        twin = self.succession.twin(draft, fresh=self.wrote)
        draft = draft if twin else self.succession.adopting(draft)
        with self.succession.told(draft):
            if twin:
                entry = self.documents.amend(twin.id, draft)
            else:
                entry = self.documents.decide(task.workpaper(self.project, self.chat, about=draft.text), draft)
        self.succession.close_questions(entry)
        if len(self.documents.decisions()) > known:
            self.wrote.append(entry.id)
            self.project.event(
                self.chat,
                "decision",
                id=entry.id,
                text=entry.text,
                why=entry.why,
                quote=entry.passage.text,
                proposal=entry.passage.proposal,
                voice=entry.passage.voice,
                source=str(entry.passage.source),
                replaces=entry.replaces,
                open=draft.open,
            )
        return entry

    def close(self, name: str, result: str) -> str:
        if name == task.current_workpaper(self.project, self.chat):
            floor.lay_floor(self.project, self.chat)
        self.wrote += floor.promote_lasting(self.project, self.chat, name)
        closed = self.documents.close(name, result)
        self._written("closed", closed.path, result)
        return f"The task is closed: {self.project.shown(closed.path)}."

    def _state(self, given: Write) -> str:
        """A whitepaper entry that names decisions promotes them, so that `baton check` can follow them by ID."""
        named = self._named(f"{given.decision} {given.topic} {given.text}")
        if given.decision and not named:
            named = self._named(given.decision, or_worded=True)
        for decision in named:
            if decision.status is not Status.IN_FORCE:
                raise ToolError(f"{decision.id} is {decision.status}, and a whitepaper states only what is in force")
            self.documents.mark_lasting(decision.id)
            paper = self.documents.promote(decision.id, given.topic)
        if named:
            return self._written("whitepaper", paper.path, given.text, paper.id)
        if given.decision:
            raise ToolError(f"there is no decision {given.decision}")
        paper, note = self.documents.state(given.topic, given.text, given.replaces or None)
        return self._written("whitepaper", paper.path, given.text, note.id)

    def _guard(self, reference: str, how: str) -> str:
        named = [d for d in self._named(reference, or_worded=True) if d.status is Status.IN_FORCE]
        if not named:
            raise ToolError("decision must be the ID of a decision in force")
        Guard(self.project, self.chat).report(named[0], how)
        return "The next turn will be told."

    def _named(self, text: str, or_worded: bool = False) -> list[Decision]:
        """The decisions whose IDs stand in `text`; or else the one whose wording it repeats."""
        found = [
            decision for mention in dict.fromkeys(_ID.findall(text)) if (decision := self.documents.decision(mention))
        ]
        if found or not or_worded:
            return found
        current = decisions.current(self.documents)
        best = process.extractOne(text, [d.text for d in current], scorer=fuzz.ratio, score_cutoff=92)
        return [current[best[2]]] if best else []

    def _path(self, name: str) -> Path:
        paper = self.documents.workpaper(name)
        return paper.path if paper else self.project.tree.workpapers

    def _written(self, doc: str, path: Path, text: str, entry: str = "") -> str:
        self.kinds.add(doc)
        self.wrote.append(f"{doc} {entry}".strip())
        self.project.event(self.chat, "document", doc=doc, path=self.project.shown(path), text=text)
        return f"Written as {entry}." if entry else "Written."
