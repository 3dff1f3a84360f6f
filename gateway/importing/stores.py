"""The clients whose chats can be imported. A new one is a file in this folder, and a line in `STORES`."""

from collections.abc import Iterable

from gateway.importing import claude, codex, opencode
from gateway.importing.found import ChatSearch, FoundChat

STORES = {
    "opencode": (opencode.root, opencode.chats),
    "claude": (claude.root, claude.chats),
    "codex": (codex.root, codex.chats),
}


def find_chats(search: ChatSearch, clients: Iterable[str] = STORES) -> list[FoundChat]:
    """The project's chats, the oldest first. Of two copies of one, that which its store names first."""
    found: dict[str, FoundChat] = {}
    for root, chats in (STORES[client] for client in clients):
        try:
            for chat in chats(search):
                found.setdefault(chat.id, chat)
        except OSError as error:
            search.skip(error.filename or root(search), error)
    return sorted(found.values(), key=lambda chat: chat.changed)
