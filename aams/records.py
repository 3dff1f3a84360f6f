"""What the documents hold, as typed values."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

LONGEST_PASSAGE = 800  # characters; a decision's passage is never cut, since the cut might take a "not"


class Voice(StrEnum):
    """Who wrote a text. Only `USER` carries the person's authority."""

    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    AGENT = "agent"  # a parent model briefing its subagent
    CLIENT = "client"  # text that the client program put into a message


@dataclass(frozen=True)
class Source:
    """A message in a chat, written `chat#number`."""

    chat: str
    number: int

    def __str__(self) -> str:
        return f"{self.chat}#{self.number}"


@dataclass(frozen=True)
class Passage:
    """Words that code found in a chat."""

    text: str  # empty when the words are kept in LOGS/ alone
    voice: Voice
    source: Source | None  # None in an entry that a person typed into a document
    partial: bool = False  # the message says more than `text`
    proposal: str = ""  # the assistant's words that `text` answers, if it is a reply such as "Yes, do that"


class Status(StrEnum):
    IN_FORCE = "in force"
    OPEN = "open"  # a question still to be decided
    SUPERSEDED = "superseded"
    UNDONE = "undone"  # made on a branch of the chat that the user undid
    RETIRED = "retired"  # withdrawn by a person


CheckKind = Literal["protects", "forbids", "requires"]
CHECK_KINDS: tuple[CheckKind, ...] = ("protects", "forbids", "requires")
AGENT = "the assistant"  # the author of an entry that the agent wrote into a file with its own tools


@dataclass(frozen=True)
class Check:
    """The part of a rule that code enforces."""

    kind: CheckKind
    what: str  # a pattern as in .gitignore, or a command's leading words
    proposed: bool = False  # it waits for a person's approval

    def __str__(self) -> str:
        return f"{self.kind} `{self.what}`"


@dataclass(frozen=True)
class Draft:
    """A ledger entry before it has an ID."""

    text: str
    why: str
    passage: Passage
    rejected: tuple[str, ...] = ()
    lasting: bool = False
    open: bool = False


@dataclass(frozen=True)
class Decision:
    """A ledger entry as the documents state it now."""

    id: str
    text: str
    why: str
    passage: Passage
    rejected: tuple[str, ...]
    replaces: str | None
    lasting: bool
    status: Status
    superseded_by: str | None
    when: str  # ISO 8601, UTC
    workpaper: str  # the name of the workpaper that holds it
    whitepapers: tuple[str, ...]  # the IDs of those that state it
    promote_to: str | None = None  # the whitepaper that its `[PROMOTE→WH-NNN]` mark names
    edited: bool = False  # a person reworded it, so `text` outranks the passage
    disputes: str | None = None  # a decision of the user's that it may replace. Only a person can say
    conflicts: tuple[str, ...] = ()  # the decisions in force that it disputes, or that dispute it
    restored_over: str | None = None  # a person put it back after that entry had replaced or disputed it
    is_question: bool = False  # it is open, or it was
    checks: tuple[Check, ...] = ()
    corrected: str = ""  # when, if that was done through Baton
    author: str = ""  # git's name for the person whose chat it comes from

    @property
    def is_users(self) -> bool:
        return self.edited or self.passage.voice is Voice.USER

    @property
    def words(self) -> str:
        """What speaks for it. A model's wording does so only where the documents don't have the passage."""
        return self.text if self.edited else self.passage.text or self.text

    @property
    def cited(self) -> str:
        """The decision on one line, for a list or a notice. A model's wording never stands in for the words said."""
        passage = self.passage
        if self.edited or not (passage.text or passage.source):
            return self.text
        if not passage.text:
            return f"{self.text} (the model's reading of {passage.source})"
        return f'"{passage.text}"' + (f', in reply to "{passage.proposal}"' if passage.proposal else "")


Action = Literal["read", "created", "written", "edited", "deleted"]


@dataclass(frozen=True)
class Touch:
    """One thing that a client's tool did to one file."""

    path: str
    action: Action


@dataclass(frozen=True)
class PaperNote:
    """An entry that is no decision."""

    id: str
    text: str


ItemKind = Literal[
    "open", "active", "done",  # todos
    "failing", "tried", "ran", "running", "did",  # commands
    "report", "skill", "mode", "plan", "changed",
    "reply", "unanswered", "finished", "since",  # where the task stands
]  # fmt: skip


@dataclass(frozen=True)
class Item:
    """A line of a task's working state: a todo, a command, or what else the agent had at hand."""

    kind: ItemKind
    text: str
    source: Source | None = None  # the message that has the whole output or text


@dataclass(frozen=True)
class Workpaper:
    name: str  # the file's stem, which a move between folders keeps
    path: Path
    state: Literal["open", "observe", "closed"]
    title: str
    ours: bool  # Baton created it
    chats: tuple[str, ...]
    updated: str  # ISO 8601, UTC
    resume: str  # the exact next step, or the file's own next steps
    notes: tuple[PaperNote, ...]
    words: tuple[Passage, ...]  # the user's own words, oldest first
    files: tuple[Touch, ...]  # one per path, the most recently touched last
    progress: tuple[Item, ...] = ()  # the working state
    handover: tuple[str, ...] = ()  # the model's notes for its successor, the newest first
    request: str = ""  # the message that set the task
    branch: str = ""


@dataclass(frozen=True)
class Whitepaper:
    id: str  # WH-NNN
    path: Path
    title: str
    notes: tuple[PaperNote, ...]
    decisions: tuple[str, ...]  # the IDs that it states as current


class DocumentError(Exception):
    """A change was refused or failed. The message names the cause and the fix; nothing was overwritten."""


class FileError(DocumentError, OSError):
    """The disk refused, or a file is in a state that only a person should resolve."""
