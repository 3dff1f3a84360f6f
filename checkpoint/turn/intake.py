"""Bringing a chat up to date with what its client has sent: growth, retries, edits, undo and compaction."""

from aams.secrets import redact
from checkpoint.chat.chat import Chat
from checkpoint.conversation.history import SHORT_CHAT, Change, Entry, reconcile, shared_prefix
from checkpoint.conversation.message import Message, digest
from checkpoint.conversation.request import Conversation
from checkpoint.rituals import floor
from checkpoint.rituals.run import run_rituals
from checkpoint.session import Session
from checkpoint.turn.commands import command_in
from checkpoint.window.view import Frame, in_session, message_of

TITLE = 70  # characters
SHORTEST_SUMMARY = 120  # characters; a lone message that is shorter can't stand for a long chat


def kind_of(conversation: Conversation, chat: Chat, history: list[Message]) -> str:
    """`turn`, `side` or `compaction`. For a client that the gateway doesn't know, the request's shape tells."""
    if conversation.kind != "turn":
        return conversation.kind
    if not history:
        return "side"
    if conversation.body.get("tools") or chat.session.ended == "compaction" or not chat.live:
        return "turn"
    details = chat.state.details
    other_prompt = details.preamble != digest(conversation.preamble)
    if shared_prefix(chat.live, history) or any(message.role != "user" for message in history):
        return "side" if details.tools and other_prompt and len(history) < len(chat.live) else "turn"
    if details.tools:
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


async def take_in(session: Session, conversation: Conversation, history: list[Message]) -> None:
    project, chat = session.project, session.chat
    # A client that swaps all of a well-filled chat for something else has compacted it, however few its messages were.
    swapped = chat.state.turns > 1 and chat.state.fill >= 0.5 and not shared_prefix(chat.live, history)
    change = reconcile(chat.live, chat.undone, history, compacted=swapped or chat.session.ended == "compaction")
    if change.gone and _is_no_summary(history) and chat.session.number == 1 and not (swapped or chat.session.ended):
        change = Change(change.entries, undone=change.gone)  # taken back to its very start
    if _is_compaction(chat, change):
        await end_by_compaction(session)
    elif chat.in_memory and not chat.session.ended and any(message_of(entry).words for entry in change.undone):
        await run_rituals(session, session.due())  # the last reply may have crossed a threshold
    details = chat.state.details
    chat.frame = Frame.of(conversation)
    if chat.session.number and chat.frame.tools and not details.tools and not session.marks.cramped:
        chat.update_session(offers_tools=True)  # the client has changed the tool list itself, so no cache is lost
    details.tools, details.preamble = bool(chat.frame.tools), digest(conversation.preamble)
    new, revived = chat.apply(change, history)
    asked = [entry for entry in (*revived, *new) if (words := message_of(entry).words) and not command_in(words)]
    if asked:
        details.asked = asked[-1].number
        if not chat.state.title or asked[0] is chat.live[0]:
            chat.state.title = title_of(message_of(asked[0]).words)
    with project.guarded(chat, "noting the files"):
        floor.note_touches(project, chat, new)
    if change.undone or revived:
        with project.guarded(chat, "withdrawing undone decisions"):
            _undo(session, change.undone, revived)
    if not chat.session.ended and (not in_session(chat.live, chat.session) or _lost_its_start(chat, change)):
        chat.update_session(ended="undo")
    if chat.session.ended == "undo":
        # What this session said has been taken back, so there is nothing to ask the model about.
        await run_rituals(session, session.owed(), ask=False)


async def end_by_compaction(session: Session) -> None:
    """The history is about to go, which ends the session: the rituals that it still owes run first."""
    chat = session.chat
    if chat.session.number and chat.session.ended != "compaction":
        await run_rituals(session, session.owed())
        session.project.event(chat, "compaction")
        chat.update_session(ended="compaction")


def title_of(words: str) -> str:
    line = redact(words[:2000]).strip().splitlines()[0]
    return line if len(line) <= TITLE else line[:TITLE].rsplit(" ", 1)[0] + "…"


def _is_compaction(chat: Chat, change: Change) -> bool:
    """A client that sheds a message or two at a time doesn't end a session each time; recall covers those."""
    lost = sum(entry.number > chat.session.after for entry in change.gone)
    return lost > 2 and 3 * lost >= len(in_session(chat.live, chat.session))


def _lost_its_start(chat: Chat, change: Change) -> bool:
    return any(entry.number <= chat.session.after for entry in change.undone)


def _undo(session: Session, undone: list[Entry], revived: list[Entry]) -> None:
    project, chat = session.project, session.chat
    withdrawn = []
    for entries, is_undone in ((revived, False), (undone, True)):
        if sources := [chat.source(entry) for entry in entries]:
            project.memory.set_undone(sources, is_undone)
            withdrawn = project.documents.set_undone(sources, is_undone)
    withdrawn = withdrawn if undone else []
    if withdrawn or any(entry.message and entry.message.words for entry in undone):
        project.event(chat, "undo", decisions=[decision.id for decision in withdrawn])
    if any(decision.id in chat.session.brief for decision in withdrawn):
        chat.update_session(ended=chat.session.ended or "undo")  # only a new session may change the brief
