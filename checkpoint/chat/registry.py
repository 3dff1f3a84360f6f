"""A project's chats: finding the one that a request belongs to, and keeping the recent ones in memory."""

import secrets
import threading
from collections import OrderedDict
from contextlib import suppress
from math import inf

from checkpoint.chat.chat import Chat
from checkpoint.chat.state import (
    highest_number,
    load_chat,
    load_entries,
    load_session,
    stored_at,
    unnamed_chats,
)
from checkpoint.conversation.history import kinship
from checkpoint.conversation.message import Message, digest, parse_history
from checkpoint.conversation.notices import summarised_chat
from checkpoint.conversation.request import Conversation, text_of
from checkpoint.storage.database import Database
from checkpoint.storage.tables import ChatState

MOST_CHATS = 128
MOST_MESSAGES = 20_000  # over all chats in memory; the newest stays whatever its length


class Chats:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._live: OrderedDict[str, Chat] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, chat_id: str) -> Chat | None:
        with self._lock:
            if chat_id in self._live:
                self._live.move_to_end(chat_id)
                return self._live[chat_id]
            # A chat that can't be read starts anew from the client's history; the failure shows when it is stored.
            with suppress(Exception):
                if state := load_chat(self._db, chat_id):
                    return self._keep(self._restore(state))
            return None

    def _restore(self, state: ChatState) -> Chat:
        state.details.read_all()
        chat = Chat(state, load_session(self._db, state.id, state.session), load_entries(self._db, state.id))
        chat.restored = True
        if state.details.damaged or not chat.seen.numbered:
            chat.seen.numbered = max(chat.seen.numbered, highest_number(self._db, state.id))
            chat.seen.observed = False  # so the next request's whole history is read again
        return chat

    def named(self, chat_id: str) -> Chat:
        with self._lock:
            return self.get(chat_id) or self._keep(Chat(ChatState(id=chat_id, named=True), None))

    def root(self, chat: Chat) -> Chat:
        """The person's own chat: a subagent's parent, or the parent of that."""
        for _ in range(8):  # the parent header comes from outside, and may loop
            parent = self.get(chat.state.parent) if chat.state.parent else None
            if parent is None:
                break
            chat = parent
        return chat

    def in_memory(self) -> list[Chat]:
        with self._lock:
            return list(self._live.values())

    def forget(self, chat_id: str) -> None:
        with self._lock:
            self._live.pop(chat_id, None)

    def identify(self, conversation: Conversation) -> tuple[Chat, list[Message]]:
        """The request's chat, and its history parsed."""
        chat_id = conversation.chat or self._summarised(conversation)
        if chat_id:
            self._drop_if_stale(chat_id)
            chat = self.named(chat_id)
            return chat, parse_history(
                conversation.history, conversation.reader, chat.history, not (conversation.parent or chat.state.parent)
            )
        raws = conversation.history
        if len(raws) < 2:  # an opening, which no earlier chat can claim
            return self._unnamed(), parse_history(raws, conversation.reader, [])
        candidates = [chat for chat in self.in_memory() if not chat.state.named]
        known = max(
            (c.history for c in candidates if 0 < len(c.history) <= len(raws) and c.history[0].raw == raws[0]),
            key=lambda history: (history[-1].raw == raws[len(history) - 1], len(history)),
            default=[],
        )
        history = parse_history(raws, conversation.reader, known)
        return self._recognise(history, candidates, digest(conversation.preamble)) or self._unnamed(), history

    def _drop_if_stale(self, chat_id: str) -> None:
        """Another gateway, or a command, may have moved the chat on since this process last stored it."""
        with self._lock, suppress(Exception):
            chat = self._live.get(chat_id)
            if (
                chat
                and not (chat.turns_running or chat.lock.locked())
                and stored_at(self._db, chat_id) > chat.state.updated
            ):
                del self._live[chat_id]

    def _summarised(self, conversation: Conversation) -> str | None:
        """After a compaction, the summary that Baton gave is all that is left to know a chat by."""
        for raw in conversation.history[:32]:
            if (chat_id := summarised_chat(text_of(raw))) and (chat := self.get(chat_id)) and not chat.state.named:
                return chat_id
        return None

    def _recognise(self, history: list[Message], candidates: list[Chat], preamble: int) -> Chat | None:
        def kin(chat: Chat) -> tuple[tuple[int, int], Chat]:
            return kinship(chat.live, chat.undone, history, chat.seen.own_from or inf), chat

        ranked = list(map(kin, candidates))
        if not any(rank == 3 for (rank, _), _ in ranked):
            with suppress(Exception):
                stored = unnamed_chats(self._db, [message.chain for message in history[-64:]])
                ranked += [kin(chat) for chat in map(self.get, stored) if chat and chat not in candidates]
        if not ranked:
            return None
        (rank, _), best = max(ranked, key=lambda pair: (pair[0], pair[1].seen.preamble == preamble))
        return self.get(best.id) if rank else None

    def _unnamed(self) -> Chat:
        with self._lock:
            return self._keep(Chat(ChatState(id=f"chat-{secrets.token_hex(6)}", named=False), None))

    def _keep(self, chat: Chat) -> Chat:
        chat.loaded_from(self._db)
        messages = sum(len(other.live) for other in self._live.values())
        for other in list(self._live.values()):
            if len(self._live) < MOST_CHATS and messages < MOST_MESSAGES:
                break
            if not (other.turns_running or other.lock.locked()):
                del self._live[other.id]
                messages -= len(other.live)
        self._live[chat.id] = chat
        return chat
