"""What Baton's tools do: the model proposes an entry, and code checks it and writes it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from aams.documents import Documents
from aams.records import Decision, Draft, Passage, Source, Status, Voice
from checkpoint.addons.guard import Guard
from checkpoint.chat.chat import Chat
from checkpoint.conversation.commands import command_in
from checkpoint.entries import checks, life
from checkpoint.entries.recall import recall
from checkpoint.entries.record import ID, Entry, fingerprint_of
from checkpoint.project import Project
from checkpoint.rituals import floor, task
from checkpoint.rituals.notes import take_notes
from checkpoint.search.evidence import find_passage, share, with_reply
from checkpoint.tools.arguments import Arguments, ToolError
from checkpoint.tools.own import Decide, Recall, Write
from checkpoint.tools.toolbox import Toolbox

_SHORTEST_ECHO = 24  # characters; fewer may stand in the instruction by chance


class Recorder:
    """The tools, bound to one chat. Call them under the chat's lock, with the chat stored."""

    def __init__(self, project: Project, chat: Chat, recall_budget: int = 400) -> None:
        self.project, self.chat, self.documents, self.entries = project, chat, project.documents, project.entries
        self.recall_budget = recall_budget
        self.instruction = ""  # of a side turn, which a weak model hands back as something to record
        self.read_until = chat.seen.numbered  # the last message that the model has seen
        self.wrote: list[str] = []  # what was written, in a few words each
        self.kinds: set[str] = set()
        self.claims: list[tuple[Entry, Entry]] = []  # each an entry, and the one that the model says replaces it

    @property
    def toolbox(self) -> Toolbox:
        runs: dict[type[Arguments], Callable[[Any], str]] = {
            Decide: self.decide,
            Write: self.write,
            Recall: self.recall,
        }
        taken = self.chat.frame.tool_names if self.chat.frame else set()
        return Toolbox({tool: run for tool, run in runs.items() if tool.name not in taken})

    def decide(self, given: Decide) -> str:
        self._check(given.decision)
        if (passage := self._find(given.quote, given.decision)) is None:
            raise ToolError("the quote is not in this chat. Copy the words that decided it exactly")
        is_chosen = passage.voice is not Voice.TOOL and share(given.value, f"{passage.proposal} {passage.text}")
        if given.value and not is_chosen:
            raise ToolError("nobody chose that value in the quoted sentence")
        accepted = with_reply(self.project.archive, passage)
        entry = self.record(Draft(given.decision, given.why, accepted, tuple(given.rejected), given.lasting))
        proposed = self.entries.holding(passage)
        if accepted != passage and proposed and proposed.stands and not proposed.is_users:
            life.supersede(self.entries, proposed, entry)  # the same sentence, now with the user's reply
        if added := checks.add(self.entries, entry, checks.given_in(given)):
            self.project.announce(self.chat, entry, added)
        return f"Recorded as {entry.id}.{self._claim(entry, accepted, given.replaces)}"

    def write(self, given: Write) -> str:
        doc, kind, topic, text = given.doc, given.kind, given.topic, given.text
        if kind == "conflict":
            return self._guard(f"{given.decision} {given.replaces} {topic}", text)
        if doc == "whitepaper":
            return self._state(given)
        self._check(text)
        if doc == "memory":
            return self._remember(given)
        if given.prose:
            return self._notes(text, is_prose=True)
        # A diary line's topic is a day's work, not the task.
        name = task.workpaper(self.project, self.chat, topic if doc == "workpaper" or not self._has_task else "")
        # A sub-agent's task is its parent's. A side turn doesn't ask to end one, and small models mark any entry done.
        if kind == "done" and not (self.chat.state.parent or self.instruction):
            return self.close(name, text)
        if doc == "diary":
            self.documents.diary(name, text)
            return self._written("diary", self.project.tree.diary, text)
        if kind == "open" and (asked := self._find(given.quote or text, text)):
            return f"Recorded as {self.record(Draft(text, '', replace(asked, proposal=''), open=True)).id}."
        if kind == "open" and given.quote:
            raise ToolError("nobody said that in this chat. Copy the sentence that left it undecided, or leave it out")
        if kind == "resume":
            return self._notes(text, is_prose=False)
        note = self.documents.note(name, f"Open: {text}" if kind == "open" else text, given.replaces or None)
        return self._written("workpaper", self._path(name), text, note.id)

    def recall(self, given: Recall) -> str:
        chat = self.chat
        asked = Source(chat.id, chat.seen.asked) if chat.seen.asked > chat.session.after else None
        return recall(self.entries, chat.id, given.query, self.recall_budget, asked)

    def record(self, draft: Draft) -> Entry:
        """A sentence that is on record already stays that one entry, however it is worded now."""
        if known := self.entries.holding(draft.passage):
            if draft.lasting and known.task and known.status is Status.IN_FORCE:
                self.documents.mark_lasting(known.id)
            return known
        new = self.documents.decide(task.workpaper(self.project, self.chat), draft)
        self.wrote.append(new.id)
        self.project.event(
            self.chat,
            "decision",
            id=new.id,
            text=new.text,
            why=new.why,
            quote=new.passage.text,
            proposal=new.passage.proposal,
            voice=new.passage.voice,
            source=str(new.passage.source),
            open=draft.open,
        )
        return self.entries.named(new.id)

    def close(self, name: str, result: str) -> str:
        if name == task.current_workpaper(self.project, self.chat):
            floor.write_floor(self.project, self.chat)
        self.wrote += floor.promote_lasting(self.project, self.chat, name)
        left = _still_open(self.documents, name)
        closed = self.documents.close(name, result)
        self._written("closed", closed.path, result)
        return "\n".join([f"The task is closed: {self.project.shown(closed.path)}.", *left])

    @property
    def _has_task(self) -> bool:
        return task.current_workpaper(self.project, self.chat) is not None

    def _notes(self, text: str, is_prose: bool) -> str:
        with self.project.tree.deferred(bool(self.instruction)):  # a side turn comes to rest at its end
            name = take_notes(self.project, self.chat, text, is_prose, self.read_until)
        return self._written("resume", self._path(name or ""), text)

    def _find(self, quote: str, wording: str) -> Passage | None:
        passage = find_passage(self.project.archive, self.chat.id, quote, wording)
        if passage is None or command_in(passage.text):
            return None
        if self.entries.holding(passage):
            return passage
        # Of several quoted sentences, those at either end may be entries already.
        text = passage.text
        for known in self.entries.resting_on(passage.source):
            if known.passage.voice is passage.voice and known.status is not Status.UNDONE:
                text = text.removeprefix(known.passage.text).removesuffix(known.passage.text).strip()
        return replace(passage, text=text, partial=True) if text and text != passage.text else passage

    def _check(self, text: str) -> None:
        if not any(character.isalnum() for character in ID.sub("", text)):
            raise ToolError("an ID alone says nothing. Say it in a sentence, or leave it out")
        if len(text) >= _SHORTEST_ECHO and text.casefold().strip('."') in self.instruction.casefold():
            raise ToolError("these are Baton's words. Record only what the chat itself says")

    def _claim(self, new: Entry, passage: Passage, key: str) -> str:
        """The model says that `new` replaces an entry. Until it has confirmed that, they are a conflict."""
        if not key:
            return ""
        old = next(filter(None, map(self.entries.get, ID.findall(key))), None)
        if old is None:  # a wrong reference costs the link, never the entry
            return " It replaces nothing: there is no such entry."
        old = self.entries.successor(old) or old
        if old.id == new.id or not new.stands or old.id in new.conflicts or old.fingerprint == fingerprint_of(passage):
            return ""
        if reason := life.refusal(self.entries, old, replace(new, passage=passage)):
            return f" {old.id} stays as it is: {reason}."
        if old.status is not Status.OPEN:
            life.dispute(self.entries, old, new)
        self.claims.append((old, new))
        return ""

    def _remember(self, given: Write) -> str:
        passage = self._find(given.quote or given.text, given.text)
        known = self.entries.holding(passage) if passage else None
        if passage and known and known.task:
            entry = self.record(Draft(given.text, "", passage, lasting=True))
        else:
            entry = self.entries.named(self.project.memory.remember(given.topic, given.text, passage).id)
        written = self._written("memory", self.project.tree.memory, given.text, entry.id)
        return written + self._claim(entry, passage or entry.passage, given.replaces)

    def _state(self, given: Write) -> str:
        """A statement that rests on a decision is stored under its ID, so that it ends when the decision does."""
        named = self._named(f"{given.decision} {given.topic} {given.text}")
        statement = ID.sub("", given.text).replace("()", "").replace("[]", "").strip(" :,-–—")
        if not (named or given.decision):
            passage = find_passage(self.project.archive, self.chat.id, given.text, given.text)
            resting = self.entries.holding(passage) if passage else None
            named = self._named(resting.id) if resting and resting.status is Status.IN_FORCE else []
        for decision in named:
            if decision.status is not Status.IN_FORCE:
                raise ToolError(f"{decision.id} is {decision.status}, and a whitepaper states only what is in force")
        for decision in named:
            self.documents.mark_lasting(decision.id)
            is_stated = decision is named[0] and any(character.isalnum() for character in statement)
            topic = ID.sub("", given.topic).strip(" :")
            paper = self.documents.promote(decision.id, "" if topic == given.doc else topic, statement * is_stated)
        if named:
            return self._written("whitepaper", paper.path, given.text, paper.id)
        if given.decision:
            raise ToolError(f"there is no decision {given.decision}")
        self._check(given.text)
        task.workpaper(self.project, self.chat, "" if self._has_task else given.topic)
        paper, note = self.documents.state(given.topic, given.text, given.replaces or None)
        return self._written("whitepaper", paper.path, given.text, note.id)

    def _guard(self, reference: str, how: str) -> str:
        named = [decision for decision in self._named(reference) if decision.status is Status.IN_FORCE]
        if not named:
            raise ToolError("topic must be the ID of a decision in force")
        Guard(self.project, self.chat).report(named[0], how)
        return "The next turn will be told."

    def _named(self, text: str) -> list[Decision]:
        return list(filter(None, map(self.documents.decision, dict.fromkeys(ID.findall(text)))))

    def _path(self, name: str) -> Path:
        paper = self.documents.workpaper(name)
        return paper.path if paper else self.project.tree.workpapers

    def _written(self, doc: str, path: Path, text: str, entry: str = "") -> str:
        self.kinds.add(doc)
        self.wrote.append(f"{doc} {entry}".strip())
        self.project.event(self.chat, "document", doc=doc, path=self.project.shown(path), text=text)
        return f"Written as {entry}." if entry else "Written."


def _still_open(documents: Documents, name: str) -> list[str]:
    """What a task leaves behind."""
    paper = documents.workpaper(name)
    labels = {"open": "todo", "active": "todo", "failing": "failing command", "running": "running command"}
    left = [(labels[item.kind], item.text) for item in (paper.progress if paper else ()) if item.kind in labels]
    left += [
        ("question", one.cited) for one in documents.decisions() if one.workpaper == name and one.status is Status.OPEN
    ]
    return [f"Still open, {label}: {text}" for label, text in left]
