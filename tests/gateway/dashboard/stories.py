"""What is played before a page is read, over HTTP or in a browser."""

from pathlib import Path

import pytest
from openai import APIStatusError

from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.models import filler
from tests.support.story import DECISION, decides
from tests.support.upstream import Reply, Upstream, call, failure

RECALLED = "4471"
TODO = "Round the totals"
NEEDLE = "The quokka ledger is reconciled on Tuesdays."


def fail_a_turn(gateway: Gateway, upstream: Upstream) -> Chat:
    chat = Chat(gateway)
    upstream.queue(failure(400, "No such adapter."))
    with pytest.raises(APIStatusError):
        chat.say("Hello")
    return chat


def ask_about_earlier(gateway: Gateway) -> Chat:
    """After a handoff, a chat asks for what stood deep in a long message, where no brief looks."""
    chat = Chat(gateway)
    chat.say(f"{filler(1500, 1)}\n\nThe staging warehouse listens on port {RECALLED}.\n\n{filler(1500, 2)}")
    chat.say("baton: handoff")
    chat.say("Which port does the staging warehouse listen on?")
    return chat


def plan_and_hand_off(gateway: Gateway, upstream: Upstream) -> Chat:
    chat = Chat(gateway, tools={"todowrite": []})
    todos = [{"content": "Read the prices", "status": "completed"}, {"content": TODO, "status": "pending"}]
    upstream.queue(Reply(calls=[call("todowrite", todos=todos)]), "Planned.", decides(DECISION), "Recorded.")
    for words in ("Build the till.", DECISION, "baton: handoff", "Go on."):
        chat.say(words)
    return chat


def bury(gateway: Gateway) -> Path:
    """The same words far down in a message and in a document, each of which has one of them at its top."""
    text = "\n\n".join(["The ledger comes first.", *(filler(12, n) for n in range(1200)), NEEDLE, filler(900)])
    Chat(gateway).say(text)
    path = gateway.project / "WORKING/WHITEPAPER/long.md"
    path.write_text(f"# Long\n\n{text}\n", encoding="utf-8")
    return path
