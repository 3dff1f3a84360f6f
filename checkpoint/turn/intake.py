"""Bringing a chat up to date with what its client has sent: growth, retries, edits, undo and compaction."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Literal

from checkpoint.addons.git_commands import RunningGit, after_git, look_after_git
from checkpoint.addons.observing import observe
from checkpoint.chat.chat import Chat
from checkpoint.conversation import history as histories
from checkpoint.conversation.alignment import common_lines
from checkpoint.conversation.entry import HistoryChange
from checkpoint.conversation.history import SHORT_CHAT, shared_prefix
from checkpoint.conversation.message import Message, digest
from checkpoint.conversation.request import Conversation
from checkpoint.habits import RitualHabits
from checkpoint.project import Project
from checkpoint.rituals.run import log_unlogged, run_rituals
from checkpoint.rituals.task import title_of
from checkpoint.session import MANY_NEW, Session
from checkpoint.threads import in_thread
from checkpoint.turn import undo
from checkpoint.window import life
from checkpoint.window.frame import Frame
from checkpoint.window.meter import message_tokens
from checkpoint.window.view import in_session, message_of

SHORTEST_SUMMARY = 120  # characters; a lone message that is shorter can't stand for a long chat
MANY_MESSAGES = 2000  # more are parsed in a thread


@dataclass
class TurnRequest:
    conversation: Conversation
    history: list[Message]
    kind: str  # turn, side or compaction
    remarks: list[str] = field(default_factory=list)  # the gateway's, for the user

    @property
    def words(self) -> str:
        """What the person just said."""
        return self._newest.words if self._newest and not self._newest.command else ""

    @property
    def command(self) -> str:
        return self._newest.command if self._newest else ""

    @property
    def _newest(self) -> Message | None:
        asked = takewhile(lambda message: message.role == "user", reversed(self.history))
        return next((message for message in asked if message.words or message.command), None)


async def identify(project: Project, conversation: Conversation) -> tuple[Chat, TurnRequest]:
    find = partial(project.chats.identify, conversation)
    chat, history = await in_thread(find) if len(conversation.history) > MANY_MESSAGES else find()
    if chat.seen.trails and len(history) > 1 and history[-1].role == "user" and history[-2].role != "assistant":
        *history, last = history
        conversation = replace(
            conversation, history=conversation.history[:-1], trailer=[last.raw, *conversation.trailer]
        )
    return chat, TurnRequest(conversation, history, _kind_of(conversation, chat, history))


def _kind_of(conversation: Conversation, chat: Chat, history: list[Message]) -> str:
    """For a client that the gateway doesn't know, the request's shape tells."""
    if conversation.kind != "turn":
        return conversation.kind
    if not history:
        return "side"
    if conversation.body.get("tools") or chat.phase.ended == "compaction" or not chat.live:
        return "turn"
    seen = chat.seen
    other_prompt = seen.preamble != digest(conversation.preamble)
    if shared_prefix(chat.live, history) or any(message.role != "user" for message in history):
        return "side" if seen.tools and other_prompt and len(history) < len(chat.live) else "turn"
    if seen.tools:
        return "compaction" if _flattens(chat, history) else "side"
    stray = _is_no_summary(history) and len(chat.live) > SHORT_CHAT
    return "side" if stray or (other_prompt and chat.state.turns > 1) else "turn"


def _is_no_summary(history: list[Message]) -> bool:
    return len(history) == 1 and len(history[0].text) < SHORTEST_SUMMARY


def _flattens(chat: Chat, history: list[Message]) -> bool:
    """Whether one message holds most of the chat's own."""
    text = max((message.text for message in history), key=len)
    starts = [start for message in chat.history[-12:] if len(start := message.text.strip()[:60]) > 12]
    return len(starts) > 3 and 2 * sum(start in text for start in starts) > len(starts)


async def reconcile(session: Session, request: TurnRequest) -> None:
    project, chat = session.project, session.chat
    _introduce(session, request)
    if project.tree.files.has_news() or project.tree.main.files.has_news():
        await in_thread(lambda: look_after_git(project, chat))
    # Claude Code has only the start of its history summarised, which is no undo.
    if request.kind == "turn" or len(request.history) >= max(1, len(chat.live)):
        await _take_in(session, request.conversation, request.history)
    if project.tree.files.is_due or chat.part(RunningGit).verb:
        await in_thread(lambda: after_git(project, chat))
    session.extra = sum(map(message_tokens, request.conversation.trailer))
    with project.guarded(chat, "looking over the files"):
        for problem in project.problems() if request.words else []:
            project.notify(chat, problem, once=True)


async def catch_up(session: Session, request: TurnRequest) -> None:
    """A parallel request may have moved the chat on."""
    if session.chat.live[-1].chain != request.history[-1].chain:
        await _take_in(session, request.conversation, request.history)


def _introduce(session: Session, request: TurnRequest) -> None:
    project, chat, model, conversation = session.project, session.chat, session.model, request.conversation
    state = chat.state
    if state.model != model.name and state.model:
        session.meter.forget()  # another model has another tokenizer
    state.model, state.client, chat.provider = model.name, conversation.reader.name, model.address
    if not state.session:
        state.parent = conversation.parent if conversation.parent != state.id else None
        project.event_later(
            chat, "chat", client=state.client, model=state.model, window=model.window, parent=state.parent
        )
    if chat.restored:
        chat.restored = False
        if model.name not in project.habits and (known := chat.part(RitualHabits)).model == model.name:
            session.habits.resume(known)
        with project.guarded(chat, "reading the log"):
            log_unlogged(session)
    for notice in request.remarks:
        project.notify(chat, notice, once=True)


async def _take_in(session: Session, conversation: Conversation, history: list[Message]) -> None:
    project, chat = session.project, session.chat
    # A client's store differs from what it sends, so an imported message that doesn't come again was not undone.
    imported = bool(chat.live) and not chat.session.number
    compacted = imported or chat.phase.ended == "compaction"
    change = histories.reconcile(chat.live, chat.undone, history, compacted, chat.seen.rewrites)
    # A client that swaps all of a well-filled chat for something else has compacted it, however few its messages were.
    swapped = chat.state.turns > 1 and chat.state.fill >= 0.5 and not any(change.entries)
    if swapped:
        change = histories.reconcile(chat.live, chat.undone, history, compacted=True)
    if change.gone and _is_no_summary(history) and chat.session.number == 1 and not (swapped or chat.phase.ended):
        change = HistoryChange(change.entries, undone=change.gone)  # taken back to its very start
    if _is_compaction(chat, change):
        await end_by_compaction(session)
    elif chat.in_memory and not chat.phase.ended and any(message_of(entry).words for entry in change.undone):
        await run_rituals(session, session.pressure(session.view()))  # the last reply may have crossed a threshold
    change = _without_rebuilt_lines(chat, change)
    had_tools = chat.seen.tools
    chat.take_frame(Frame.of(conversation))
    if chat.session.number and chat.seen.tools and not had_tools and not session.marks.cramped:
        chat.update_session(offers_tools=True)  # the client has changed the tool list itself, so no cache is lost
    new, revived = chat.apply(change, history)
    heard = (*revived, *new) if chat.seen.asked else chat.live
    asked = [entry for entry in heard if message_of(entry).words and not message_of(entry).command]
    if asked:
        chat.seen.asked = asked[-1].number
        if not chat.state.title or asked[0] is chat.live[0]:
            chat.state.title = title_of(message_of(asked[0]).words)
    for entry, words in change.rewritten[:1] if len(chat.live) <= SHORT_CHAT else ():
        chat.state.title = title_of(words) if words and entry is chat.live[0] else chat.state.title
    anew = any(not entry.message or entry.message.role != "assistant" for entry in (*change.undone, *revived))
    anew |= not chat.seen.observed and chat.state.turns > 0
    unseen = new if chat.seen.observed and not (anew or imported) else chat.live
    chat.seen.observed = True
    if len(unseen) > MANY_NEW and not anew:
        chat.unobserved += unseen  # the view doesn't need them, so they wait until the answer is under way
    else:
        observe(session.project, chat, unseen, anew)
    if change.undone or change.rewritten or change.passing or revived:
        with project.guarded(chat, "withdrawing undone decisions"):
            if any(
                entry.id in chat.session.brief
                for entry in undo.follow(project, chat, change, [one.number for one in revived])
            ):
                _cut_off(chat, "undo")  # only a new session may change the brief
    if not in_session(chat.live, chat.session) or _lost_its_start(chat, change):
        _cut_off(chat, "undo")


def _without_rebuilt_lines(chat: Chat, change: HistoryChange) -> HistoryChange:
    """A message's words are what it says now. But lines that change in two requests in a row are the client's."""
    rewritten = []
    for entry, words in change.rewritten:
        is_rebuilt = entry.number in chat.seen.rewritten and entry not in change.edited and entry.message is not None
        rewritten.append((entry, (common_lines(message_of(entry).words, words) or words) if is_rebuilt else words))
    chat.seen.rewritten = [entry.number for entry, _ in rewritten]
    return replace(change, rewritten=rewritten)


async def end_by_compaction(session: Session) -> None:
    """The history is about to go, which ends the session: the rituals that it still owes run first."""
    chat = session.chat
    if chat.session.number and chat.phase.ended != "compaction":
        await in_thread(lambda: observe(session.project, chat, last=True))
        await run_rituals(session, life.FULL)
        session.project.event(chat, "compaction")
        _cut_off(chat, "compaction")


def _cut_off(chat: Chat, reason: Literal["compaction", "undo"]) -> None:
    if (phase := life.cut_off(chat.phase, reason)) != chat.phase:
        chat.update_session(phase=phase)


def _is_compaction(chat: Chat, change: HistoryChange) -> bool:
    """A client that sheds a message or two at a time doesn't end a session each time; recall covers those."""
    lost = sum(entry.number > chat.session.after and not entry.adjustments.left_out for entry in change.gone)
    return lost > 2 and 3 * lost >= len(in_session(chat.live, chat.session))


def _lost_its_start(chat: Chat, change: HistoryChange) -> bool:
    return any(entry.number <= chat.session.after or entry.adjustments.left_out for entry in change.undone)
