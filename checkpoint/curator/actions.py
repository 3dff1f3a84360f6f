"""What the curator's tools do. They read the project and change a plan; none of them writes a file."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from aams.memory.entry import AUTHORITY, FACTS, Kind, MemoryRecord, Origin, clean, fact_kind, new_entry
from aams.records import Passage, Voice
from aams.secrets import redact
from aams.text.plain import one_line, shorten
from checkpoint.curator import tools
from checkpoint.curator.material import ImportedNote, Remark, candidates
from checkpoint.entries.book import Entries
from checkpoint.entries.checks import given_in
from checkpoint.entries.plan import Plan
from checkpoint.search.evidence import NEAR, find_passage, share
from checkpoint.tools.arguments import ToolError
from checkpoint.tools.toolbox import Toolbox
from checkpoint.window.tokens import head

_MOST_PROPOSALS = 24  # of one batch; nobody would review more


def entry_line(entry: MemoryRecord) -> str:
    times = f", said {entry.seen} times" if entry.seen > 1 else ""
    label = f"{entry.id}, {entry.kind}, from: {entry.basis}, {entry.created[:10]}"
    return f"[{label}{times}{', needs a type' if entry.unsorted else ''}] {one_line(entry.stated)}"


class Actions:
    def __init__(
        self, entries: Entries, plan: Plan, chats: Sequence[str], read: Sequence[Remark | ImportedNote], page: int
    ):
        self.entries, self.memory, self.plan = entries, entries.memory, plan
        self.finished = False
        self._has_read_others = False  # words that are not the user's, such as a tool's output
        self._chats = chats
        self._read = read
        self._notes = [note for note in read if isinstance(note, ImportedNote)]
        self._page = page  # tokens of one answer
        self._proposals = plan.proposals
        self.toolbox = Toolbox({tool: getattr(self, tool.name) for tool in tools.TOOLS})

    def add_memory(self, given: tools.AddMemory) -> str:
        text = _text(given.text or given.quote)
        passage = None if self._notes else self._find(text, given.quote)
        if passage and (known := self.entries.holding(passage)) and known.task and not given.replaces:
            return f"That is on record already, as {known.id}."
        entry = self._founded(_kind(given.type), text, given.quote)
        if entry is None or entry.origin not in (Origin.USER, Origin.IMPORT):
            raise ToolError("the user didn't say this. Only the user's own words are remembered; copy them to `quote`")
        old = [self.plan.get(given.replaces)] if given.replaces else []
        before = self._room_for_proposal()
        entry = self.plan.add(entry.with_checks(given_in(given)), [self._uppermost(one) for one in old])
        return f"Stored as {entry.id}.{self._waits(before)}"

    def merge(self, given: tools.Merge) -> str:
        entries = self._entries(given.ids)
        if len(entries) < 2:
            raise ToolError("give the IDs of at least two entries")
        before = self._room_for_proposal()
        above = [entry for entry in entries if entry.kind in (Kind.RULE, Kind.SKILL)]
        if len(above) == 1:
            return f"{self.plan.cover(above[0], entries).id} now stands for them."
        return f"Kept {self.plan.merge(entries).id}.{self._waits(before)}"

    def supersede(self, given: tools.Supersede) -> str:
        old, new = self._uppermost(self.plan.get(given.id)), self.plan.get(given.by)
        if old.id == new.id or new.kind is Kind.CODE:
            raise ToolError("`by` must be another memory entry, skill or rule")
        before = self._room_for_proposal()
        self.plan.supersede(old, new)
        return f"Done.{self._waits(before)}"

    def retire(self, given: tools.Retire) -> str:
        entry = self.plan.get(given.id)
        said = self._founded(Kind.FEEDBACK, given.quote, given.quote) if given.quote else None
        fresh = {str(remark.source) for remark in self._read if isinstance(remark, Remark)} - {entry.source}
        by_user = said is not None and said.origin is Origin.USER and said.source in fresh
        before = self._room_for_proposal()
        self.plan.retire(entry, said if by_user else None)
        return f"Done.{self._waits(before)}"

    def classify(self, given: tools.Classify) -> str:
        entry, kind = self.plan.get(given.id), _kind(given.type)
        if kind is Kind.CONTEXT and entry.kind is not Kind.CONTEXT and entry.basis is not Origin.MODEL:
            raise ToolError("a standing entry never expires, so it can't become context")
        self.plan.classify(entry, kind)
        return "Done."

    def add_skill(self, given: tools.AddSkill) -> str:
        return self._distil(Kind.SKILL, _text(given.text), given.covers)

    def append_rule(self, given: tools.AppendRule) -> str:
        return self._distil(Kind.RULE, _text(given.text), given.covers)

    def report_code_candidate(self, given: tools.ReportCodeCandidate) -> str:
        evidence = self._entries(given.evidence)
        if not evidence or any(AUTHORITY[entry.basis] <= AUTHORITY[Origin.MODEL] for entry in evidence):
            raise ToolError("give as evidence the IDs of entries that rest on the user's words")
        covers, seen = tuple(entry.id for entry in evidence), sum(entry.seen for entry in evidence)
        entry = new_entry(Kind.CODE, _text(given.text), Origin.MODEL, self.plan.now, covers=covers, seen=seen)
        entry = entry.with_checks(given_in(given))
        if self._has_read_others and entry.id not in self.plan.entries:
            before = self._room_for_proposal()
            self.plan.propose("the model wrote it after reading words that are not the user's", [entry])
            return f"Reported as {entry.id}.{self._waits(before)}"
        return f"Reported as {self.plan.add(entry).id}."

    def search_memory(self, given: tools.SearchMemory) -> str:
        found = candidates(self.entries, self.plan, given.query, 12)
        return head("\n".join(map(entry_line, found)), self._page) or "The memory is empty."

    def read_messages(self, given: tools.ReadMessages) -> str:
        self._has_read_others = True
        chat = given.chat.partition("#")[0]
        if chat not in self._chats:
            chat = self._chats[0] if self._chats else ""
        lines = []
        for said in self.memory.archive.transcript(chat, max(0, given.after), 40):
            speaker, longest = (
                (f"{said.voice}", 600) if said.voice is Voice.USER else (f"{said.voice}, not the user", 300)
            )
            lines.append(f"[{said.source} {speaker}] {shorten(one_line(said.text), longest)}")
        return head("\n".join(lines), self._page) or "There are no such messages."

    def read_file(self, given: tools.ReadFile) -> str:
        self._has_read_others = True
        tree = self.memory.tree
        readable = [*tree.documents(), *(path for path in self.memory.store.files if path.parent == tree.memory)]
        path = self._place(given.path)
        if path not in readable:
            inside = [tree.relative(one) for one in readable if path in one.parents and one.exists()]
            if not inside:
                raise ToolError(f"there is no such document in {tree.relative(tree.root)}/")
            return head("\n".join(inside), self._page)
        try:
            lines = tree.read(path).split("\n")[max(0, given.line - 1) :]
        except FileNotFoundError:
            lines = []
        except OSError as error:
            raise ToolError(f"the file can't be read: {error.strerror}") from None
        return head(redact("\n".join(lines)), self._page) or "The file is empty."

    def write_file(self, given: tools.WriteFile) -> str:
        """A file's text becomes an entry. No file of that name is made, so no path comes from the model."""
        tree, path = self.memory.tree, self._place(given.path)
        kind = Kind.SKILL if tree.skills in path.parents else Kind.RULE if tree.guidelines in path.parents else None
        if kind is None or path in tree.documents() or path in self.memory.store.files:
            raise ToolError("no file is ever rewritten. Change single entries with the other tools")
        lines = _text(given.content).split("\n")
        return self._distil(kind, "\n".join(line for line in lines if not line.startswith("#")), [])

    def done(self, given: tools.Done) -> str:
        self.finished = True
        return "Finished."

    def _place(self, name: str) -> Path:
        """Where a name points, from the project's folder or from the tree's root. The disk isn't asked."""
        tree = self.memory.tree
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts:
            raise ToolError(f"only paths inside {tree.relative(tree.root)}/ can be used")
        path = tree.project.joinpath(*relative.parts)
        return path if path.is_relative_to(tree.root) else tree.root.joinpath(*relative.parts)

    def _founded(self, kind: Kind, text: str, quote: str) -> MemoryRecord | None:
        """`text` as an entry with the evidence that code finds for it, the user's own if there is any."""
        if self._notes:
            near = {note: share(quote or text, f"{note.heading} {note.text}") for note in self._notes}
            note = max(near, key=near.__getitem__)
            return note.entry(self.plan, kind) if near[note] >= NEAR else None
        passage = self._find(text, quote)
        return self.memory.fact(self.plan, kind, text, passage) if passage else None

    def _find(self, text: str, quote: str) -> Passage | None:
        found = [p for chat in self._chats if (p := find_passage(self.memory.archive, chat, quote or text, text))]
        read = [remark.source for remark in self._read if isinstance(remark, Remark)]
        return max(
            found, key=lambda p: (p.voice is Voice.USER, share(quote or text, p.text), p.source in read), default=None
        )

    def _distil(self, kind: Kind, text: str, covers: Sequence[str]) -> str:
        below = [entry for entry in self._entries(covers) if entry.kind in (*FACTS, Kind.SKILL)]
        if not below and (evidence := self._founded(Kind.FEEDBACK, text, "")):
            below = [evidence]
        before = self._room_for_proposal()
        entry = self.plan.distil(kind, text, below)
        return f"Written as {entry.id}.{self._waits(before)}"

    def _entries(self, ids: Sequence[str]) -> list[MemoryRecord]:
        keys = (key for listed in ids for key in listed.replace(",", " ").split())
        return list({entry.id: entry for entry in map(self.plan.get, keys)}.values())

    def _uppermost(self, entry: MemoryRecord) -> MemoryRecord:
        """What overturns a correction also overturns the skill that was made of it."""
        above = (one for one in self.plan.shown().values() if entry.id in one.covers)
        return next(above, entry)

    def _room_for_proposal(self) -> int:
        if self.plan.proposals - self._proposals >= _MOST_PROPOSALS:
            raise ToolError("too much is waiting for approval already; call done")
        return self.plan.proposals

    def _waits(self, before: int) -> str:
        return " The change may have to wait for a person's approval." if self.plan.proposals > before else ""


def _text(given: str) -> str:
    if text := clean(given):
        return text
    raise ToolError("missing text")


def _kind(name: str) -> Kind:
    if kind := fact_kind(name):
        return kind
    raise ToolError("type must be user, feedback or context")
