"""Putting found chats into a project's archive, so that nothing is stored twice, however often a run is stopped."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from aams.records import Source, Voice
from checkpoint.archive import Said
from checkpoint.archive.records import IMPORTED
from checkpoint.chat.chat import Seen, voices_in
from checkpoint.chat.state import load_chat, load_entries, save_chat
from checkpoint.conversation.entry import Slot
from checkpoint.conversation.message import Message, parse_history
from checkpoint.project import Project
from checkpoint.rituals.task import title_of
from checkpoint.storage.parts import part
from checkpoint.storage.tables import ChatState
from gateway.clients.request import parts_of
from gateway.dialects.transcript import text_part
from gateway.errors import SetupError
from gateway.importing.found import ChatSearch, FoundChat

_BATCH = 200_000  # characters in one transaction, for which a running gateway may have to wait


@part("imported")
@dataclass
class _Imported:
    import_stamp: str = ""  # of the client's copy, when all of it had been read


@dataclass(frozen=True)
class _ReadMessage:
    message: Message
    when: str
    texts: list[tuple[Voice, str]]


@dataclass
class Tally:
    chats: int = 0  # that gained a message
    messages: int = 0


def is_due(project: Project, chat: FoundChat) -> bool:
    """Whether the client's copy may hold something that the archive lacks."""
    state = load_chat(project.db, chat.id)
    if state is None:
        return True
    return chat.changed > state.updated if state.session else chat.stamp != state.details.of(_Imported).import_stamp


def import_chats(
    project: Project, chats: Sequence[FoundChat], search: ChatSearch, tally: Tally, advance: Callable[[float], None]
) -> None:
    """`advance` is told of the bytes that are done. `tally` holds what was stored, also after an interruption."""
    with _alone(project):
        for chat in chats:
            problems = len(search.problems)
            try:
                messages = _parsed(chat)
            except OSError as error:
                search.skip(error.filename or f"The {chat.reader.name} chat {chat.id}", error)
                advance(chat.size)
                continue
            _file(project, chat, messages, len(search.problems) == problems, tally, advance)


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    if project.db.path is None:
        raise SetupError(project.db.problem or "The project's database can't be written, so nothing was imported.")
    project.tree.hide_logs()
    try:
        with FileLock(project.tree.confine(project.tree.logs / "import.lock"), timeout=0):
            yield
    except Timeout:
        raise SetupError("Another `baton import` is running on this project. Wait until it has finished.") from None


def _parsed(chat: FoundChat) -> list[_ReadMessage]:
    written, speaker = chat.read(), Voice.AGENT if chat.parent else Voice.USER
    when, found = next((each.when for each in written if each.when), chat.changed), []
    for each, message in zip(written, parse_history([each.raw for each in written], chat.reader, []), strict=True):
        when = each.when or when
        if each.synthetic and message.role == "user" and not message.command:
            typed = {"content": [text_part(text) for text in parts_of(each.raw) if text not in each.synthetic]}
            message = message._replace(words=chat.reader.words(typed).strip())
        if each.synthetic and message.role == "tool":
            message = message._replace(words="")
        texts = voices_in(message, speaker)
        if each.synthetic and message.role == "assistant":
            texts = [(Voice.CLIENT, text) for _, text in texts]
        found.append(_ReadMessage(message, when, texts))
    return found


def _file(
    project: Project,
    chat: FoundChat,
    messages: list[_ReadMessage],
    whole: bool,
    tally: Tally,
    advance: Callable[[float], None],
) -> None:
    """`whole`: nothing of the chat was skipped, so what it no longer holds was taken back."""
    state = load_chat(project.db, chat.id) or ChatState(
        id=chat.id, named=True, client=chat.reader.name, parent=chat.parent, updated=""
    )
    seen, stored = state.details.of(Seen), (state.session, state.updated)
    new, missing, back = _compare(load_entries(project.db, chat.id, with_gone=True), messages)
    numbers: list[int] = []
    if state.session:
        new, missing, back = _said_elsewhere(new, state), [], []
    elif new and missing and missing[-1].number == seen.numbered and _has_grown(project, state, new[0]):
        numbers.append(missing.pop().number)
    if not (new or (state.updated and not state.session)):
        return advance(chat.size)
    asked = (one.message.words for one in messages if one.message.is_request)
    state.title = state.title or next(map(title_of, asked), "")
    batches = list(_batches(new))
    for batch in batches:
        with project.db.write() as db:
            if (current := load_chat(project.db, chat.id)) and (current.session, current.updated) != stored:
                break  # it has just had a turn through Baton, which stores the rest
            entries, said = [], []
            for one in batch:
                seen.numbered += not numbers
                source = Source(chat.id, numbers.pop() if numbers else seen.numbered)
                entries.append(Slot(source.number, one.message.key, one.message.chain))
                said += [Said(source, IMPORTED, voice, text, one.when) for voice, text in one.texts]
                state.updated = max(state.updated, one.when)
            project.archive.add(said)
            if batch is batches[-1]:
                state.details.of(_Imported).import_stamp = chat.stamp
                entries += _set_undone(project, chat.id, missing if whole else [], True)
                entries += _set_undone(project, chat.id, back, False)
            save_chat(db, state, entries)
        stored = (state.session, state.updated)
        tally.chats += bool(batch) and batch is batches[0]
        tally.messages += len(batch)
        advance(chat.size / len(batches))
    return None


def _compare(entries: list[Slot], messages: list[_ReadMessage]) -> tuple[list[_ReadMessage], list[Slot], list[Slot]]:
    """The messages that have no entry, the entries that have no message, and undone ones that have one again."""
    known: defaultdict[int, deque[Slot]] = defaultdict(deque)
    for entry in sorted(entries, key=lambda entry: entry.state == "undone"):
        known[entry.key].append(entry)
    new, back = [], []
    for one in messages:
        if not known[one.message.key]:
            new.append(one)
        elif (entry := known[one.message.key].popleft()).state == "undone":
            back.append(entry)
    missing = (entry for left in known.values() for entry in left if entry.state == "live")
    return new, sorted(missing, key=lambda entry: entry.number), back


def _said_elsewhere(new: list[_ReadMessage], state: ChatState) -> list[_ReadMessage]:
    """Of a chat that went through Baton: what followed its last turn, if a model has answered without Baton since."""
    later = [one for one in new if one.when > state.updated]
    return later if any(voice is Voice.ASSISTANT for one in later for voice, _ in one.texts) else []


def _has_grown(project: Project, state: ChatState, first: _ReadMessage) -> bool:
    """Whether the last stored message is this reply, which the client was still writing then."""
    said = project.archive.read(Source(state.id, state.details.of(Seen).numbered))
    return first.message.role == "assistant" and all(one.voice is Voice.ASSISTANT for one in said)


def _set_undone(project: Project, chat: str, entries: list[Slot], undone: bool) -> list[Slot]:
    project.archive.set_undone([Source(chat, entry.number) for entry in entries], undone)
    return [replace(entry, state="undone" if undone else "live") for entry in entries]


def _batches(messages: list[_ReadMessage]) -> Iterator[list[_ReadMessage]]:
    """At least one."""
    batch: list[_ReadMessage] = []
    size = 0
    for one in messages:
        if size > _BATCH:
            yield batch
            batch, size = [], 0
        batch.append(one)
        size += sum(len(text) for _, text in one.texts)
    yield batch
