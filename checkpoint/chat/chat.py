"""A chat while it is live: its state, its history, and what of them the database doesn't have yet."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import inf
from typing import Any, TypeVar

from aams.records import Source, Voice
from checkpoint.archive import Archive, Said
from checkpoint.chat.state import save_chat, save_sessions
from checkpoint.conversation.entry import Adjustments, HistoryChange, Slot
from checkpoint.conversation.message import Message, digest, parse
from checkpoint.model import Json
from checkpoint.storage.database import Database
from checkpoint.storage.parts import part
from checkpoint.storage.tables import ChatState, now
from checkpoint.window.frame import Frame
from checkpoint.window.life import Phase, SessionState
from checkpoint.window.view import View, transcribed

MOST_UNDONE = 2000  # messages of abandoned branches that can be returned to
T = TypeVar("T")


@part("seen")
@dataclass
class Seen:
    """What the client has sent so far."""

    numbered: int = 0  # the highest message number given out
    asked: int = 0  # the person's newest message
    tools: bool = False  # the client offers tools
    preamble: int = 0  # a hash of its fixed prompt
    observed: bool = False  # the add-ons have seen its steps; not so if their state was lost
    own_from: int = 0  # the first reply that came through Baton
    rewrites: bool = False  # it rewrites messages that it has sent before
    rewritten: list[int] = field(default_factory=list)  # the messages that its last request rewrote
    trails: bool = False  # it ends each request with a message that it never sends again
    unarchived: int = 0  # the oldest message that was still waiting for the archive when the chat was stored


class Chat:
    """Changed only under `lock`. Changes are made in memory and reach the disk with `store`, all or none."""

    def __init__(self, state: ChatState, session: SessionState | None, entries: Sequence[Slot] = ()) -> None:
        self.state = state
        self.session = session or SessionState(state.id, state.session)
        self.seen = self.part(Seen)
        self.live = [entry for entry in entries if entry.state == "live"]
        self.undone = {entry.chain: entry for entry in entries[-MOST_UNDONE:] if entry.state == "undone"}
        self.history: list[Message] = []  # of the last request
        self.frame: Frame | None = None
        self.view: View | None = None  # a cache, dropped by every change that shows in it
        self.unlogged: list[tuple[int, str, Json]] = []  # events that wait until the reply is under way
        self.lock = asyncio.Lock()
        self.turns_running = 0
        self.turn_began = ""  # the one that is running, else empty
        self.provider = ""  # the address to which its last turn went
        self.restored = False  # it was read from the database, and has had no turn since
        self.unobserved: list[Slot] = []  # those whose steps the add-ons have yet to see
        self._unstored: list[Said] = []
        self._heard: list[tuple[Slot, Message, int]] = []  # each with its session; not yet divided by voice
        self._moved: dict[Slot, None] = {}  # entries whose row changed
        self._taken_back: dict[int, bool] = {}
        self._reworded: dict[int, str] = {}
        self._sessions: dict[int, SessionState] = {}
        self._generation: int | None = None

    @property
    def id(self) -> str:
        return self.state.id

    @property
    def phase(self) -> Phase:
        return self.session.phase

    @property
    def unstored(self) -> list[Said]:
        """What waits for the archive, oldest first."""
        heard, self._heard, when = self._heard, [], now()
        for entry, message, session in heard:
            voices = voices_in(message, self.speaker)
            self._unstored += [Said(self.source(entry), session, voice, text, when) for voice, text in voices]
        return self._unstored

    @property
    def is_archived(self) -> bool:
        """Unlike `unstored`, this may be read without the lock."""
        return not (self._unstored or self._heard)

    @property
    def backlog(self) -> int:
        """The characters that wait for the archive."""
        return sum(len(said.text) for said in self.unstored)

    @property
    def speaker(self) -> Voice:
        return Voice.AGENT if self.state.parent else Voice.USER

    @property
    def in_memory(self) -> bool:
        """Whether a view can be built: after a restart the messages are back only with the next request."""
        return self.frame is not None and bool(self.live) and self.live[0].message is not None

    def part(self, kind: type[T]) -> T:
        """The piece of this chat's state that the caller owns."""
        return self.state.details.of(kind)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps the chat in memory."""
        self.turns_running += 1
        try:
            yield
        finally:
            self.turns_running -= 1

    def take_frame(self, frame: Frame) -> None:
        self.frame, self.seen.tools, self.seen.preamble = frame, bool(frame.tools), digest(frame.preamble)

    def has_sent(self, text: str) -> bool:
        """Whether the client's own last request holds it."""
        raws = [*(self.frame.preamble if self.frame else ()), *(message.raw for message in self.history)]
        return any(text.lower() in one.lower() for raw in raws for one in transcribed(raw))

    def source(self, entry: Slot) -> Source:
        return Source(self.id, entry.number)

    def apply(self, change: HistoryChange, history: list[Message]) -> tuple[list[Slot], list[Slot]]:
        """Make `history` the chat's. Returns its new entries, and those that came back from an undone branch."""
        for entry in change.undone:
            self._set_state(entry, "undone")
        for entry in (*change.gone, *change.moved, *change.passing):
            self._set_state(entry, "gone")
        self._note_rewriting(change)
        rewritten = dict(change.rewritten)
        said_before = {entry.key for entry in (*change.gone, *change.moved)}
        live, new, revived = [], [], []
        for known, message in zip(change.entries, history, strict=True):
            entry = known or self._new_entry(message)
            if known is None:
                # A client that compacts sends some messages again; they aren't said a second time.
                if message.key not in said_before or message is history[-1]:
                    self._archive(entry, message)
                    new.append(entry)
            elif entry.message is not message:
                changed = entry.key != message.key and entry not in rewritten
                new += [entry] if changed or entry in change.edited else []
                self._update(entry, message, changed, is_last=message is history[-1])
            if entry.state == "undone":
                self._set_state(entry, "live")
                revived.append(entry)
            live.append(entry)
        self.live, self.history, self.view = live, history, None
        return new, revived

    def add_reply(self, request: Message, reply: Json, adjustments: Adjustments) -> Slot | None:
        """Record the answer to `request` before the client resends it, so that idle work can read it."""
        assert self.frame is not None
        message = parse(reply, self.frame.reader, request.chain)
        if any(entry.chain == message.chain for entry in self.live[-1:]):
            return None  # a parallel request got the same answer
        entry = self.undone.get(message.chain) or self._new_entry(message)
        entry.message, self.seen.own_from = message, self.seen.own_from or entry.number
        self.adjust(entry, adjustments)
        self._archive(entry, message)
        current = bool(self.live) and self.live[-1].chain == request.chain
        self._set_state(entry, "live" if current else "undone")
        if current:
            self.live.append(entry)
        return entry

    def adjust(self, entry: Slot, adjustments: Adjustments | None = None, **changes: Any) -> None:
        adjustments = replace(adjustments or entry.adjustments, **changes)
        if adjustments != entry.adjustments:
            self._moved[entry] = None
        entry.adjustments, entry.piece, self.view = adjustments, None, None

    def begin(self, session: SessionState) -> None:
        self.session, self.state.session = session, session.number
        self.update_session()

    def update_session(self, **changes: Any) -> None:
        self.session = replace(self.session, **changes)
        self._sessions[self.session.number], self.view = self.session, None

    def archive_aside(self, text: str, voice: Voice = Voice.CLIENT) -> None:
        """Keep a text that is no message of the history."""
        self.seen.numbered += 1
        source = Source(self.id, self.seen.numbered)
        self.unstored.append(Said(source, self.session.number, voice, text, now()))

    def store(self, db: Database, archive: Archive, most: float = inf) -> None:
        """The state, and the oldest of what waits for the archive, up to `most` characters."""
        with db.write() as connection:
            if self._generation not in (None, db.generation):
                self._store_again()
            self._generation = db.generation
            self.state.updated = now()
            taken = sum(size <= most for size in accumulate(len(said.text) for said in self.unstored))
            archive.add(self.unstored[:taken])
            left = self.unstored[taken:]
            if self.in_memory:
                self.seen.unarchived = min((said.source.number for said in left), default=0)
            for undone in (True, False):
                if sources := [Source(self.id, n) for n, flag in self._taken_back.items() if flag is undone]:
                    archive.set_undone(sources, undone)
            for number, words in self._reworded.items():
                archive.reword(Source(self.id, number), self.speaker, words)
            save_chat(connection, self.state, self._moved)
            save_sessions(connection, self._sessions.values())
        self._unstored, self._moved, self._sessions = left, {}, {}
        if not left:
            self._taken_back, self._reworded = {}, {}

    def loaded_from(self, db: Database) -> None:
        self._generation = db.generation

    def _note_rewriting(self, change: HistoryChange) -> None:
        self.seen.rewrites |= bool(change.rewritten or change.passing)
        trailed = any(entry in change.passing for entry in self.live[-2:-1])
        self.seen.trails = (self.seen.trails or trailed) and not change.moved  # as when such a message comes again
        self._reworded |= {entry.number: words for entry, words in change.rewritten}
        self._reworded |= {entry.number: "" for entry in change.passing}

    def _store_again(self) -> None:
        """The database was lost; the client's history has all that it held of this chat."""
        self.update_session()
        for entry in self.live:
            self._moved[entry] = None
            if entry.message:
                self._archive(entry, entry.message)

    def _new_entry(self, message: Message) -> Slot:
        self.seen.numbered += 1
        entry = Slot(self.seen.numbered, message.key, message.chain, message=message)
        self._moved[entry] = None
        return entry

    def _update(self, entry: Slot, message: Message, changed: bool, is_last: bool) -> None:
        old = entry.message
        lost = old is None and 0 < self.seen.unarchived <= entry.number  # the gateway stopped before it got to it
        if (entry.key, entry.chain) != (message.key, message.chain):
            self._moved[entry] = None
        reworded = message.role != "assistant" and (old.text != message.text if old else is_last)
        if changed or lost or (reworded and entry.key == message.key):
            self._archive(entry, message)
        if old is None or old.clean != message.clean:
            entry.piece = None
        entry.key, entry.chain, entry.message = message.key, message.chain, message

    def _set_state(self, entry: Slot, state: Any) -> None:
        if "undone" in (state, entry.state) and state != entry.state:
            self._taken_back[entry.number] = state == "undone"
        entry.state, entry.piece = state, None
        self._moved[entry] = None
        self.undone.pop(entry.chain, None)
        if state == "undone":
            self.undone[entry.chain] = entry
            if len(self.undone) > MOST_UNDONE:
                del self.undone[next(iter(self.undone))]

    def _archive(self, entry: Slot, message: Message) -> None:
        self._heard.append((entry, message, max(1, self.session.number)))


def voices_in(message: Message, speaker: Voice) -> list[tuple[Voice, str]]:
    """A message's texts as they are archived. `speaker` is who writes the chat's `user` messages."""
    if message.role == "user":
        wrapping = message.text.replace(message.words, "", 1) if message.words else message.text
        texts = [(speaker, message.words), (Voice.CLIENT, wrapping.strip())]
    elif message.is_batons:
        texts = [(Voice.CLIENT, message.text.partition("\n")[0])]  # the rest repeats entries, which may change
    else:
        texts = [(Voice(message.role), text) for text in transcribed(message.clean)]
        texts.insert(0, (Voice.USER, message.words))  # also in a subagent's chat, it is the person who answers
    return [(voice, text) for voice, text in texts if text]
