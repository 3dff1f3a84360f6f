"""The steps and the checks that most scenarios are made of."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from tests.support.chat import Answer, Chat
from tests.support.gateway import Gateway
from tests.support.models import filler
from tests.support.upstream import Json, Reply, Request, Upstream, call, text_of

RITUALS = ("soft", "hard", "handoff")
DECISION = "We decided to keep the orders in SQLite."
LASTING = "We decided that prices are always stored in whole cents."
TODOS = ("Read the orders", "Round the totals to cents", "Write the CSV header")
FAILURE = "collected 3 items\nAssertionError: 1999 != 2000\n\nCommand exited with code 1"
_steps = itertools.count(1)


def chatter(chat: Chat, tokens: int = 400) -> Answer:
    """One more turn that says nothing of weight."""
    step = next(_steps)
    return chat.say(f"Step {step}. {filler(tokens, step)}")


def talk_until(chat: Chat, done: Callable[[Answer], object], tokens: int = 400) -> Answer:
    for _ in range(400):
        if done(answer := chatter(chat, tokens)):
            return answer
    raise AssertionError(f"400 turns were not enough; the chat is in session {answer.session} at {answer.fill}.")


def reach_session(chat: Chat, session: int, tokens: int = 400) -> Answer:
    return talk_until(chat, lambda answer: answer.session >= session, tokens)


def reach_fill(chat: Chat, fill: float, tokens: int = 300) -> Answer:
    return talk_until(chat, lambda answer: answer.fill >= fill, tokens)


def decides(sentence: str, text: str = "", **more: Any) -> Reply:
    """The model records a sentence of the chat as a decision."""
    return Reply(text, [call("baton_decide", decision=sentence, why="The user said so.", quote=sentence, **more)])


def reads(path: str = "src/orders.py") -> Reply:
    return Reply(calls=[call("read", filePath=path)])


def todos(*statuses: str) -> Json:
    return call("todowrite", todos=[{"content": t, "status": s} for t, s in zip(TODOS, statuses, strict=True)])


def pytest_run() -> Json:
    return call("bash", command="pytest tests/test_orders.py")


def step(chat: Chat, upstream: Upstream, made: Json, result: str, words: str = "Next.") -> None:
    """A turn in which the model makes one call, and the client's tool gives `result`."""
    upstream.queue(Reply(calls=[made]))
    chat.add(words)
    chat.results({chat.send().calls[0].id: result})
    chat.finish()


def hand_off(chat: Chat, upstream: Upstream) -> Request:
    """Talk until the next session begins, and return its first prompt."""
    reach_session(chat, chat.answers[-1].session + 1, 1200)
    return upstream.turns[-1]


def in_order(sessions: int) -> list[tuple[int, str]]:
    """The rituals of that many finished sessions."""
    return [(session, ritual) for session in range(1, sessions + 1) for ritual in RITUALS]


def assert_once_and_in_order(rituals: Sequence[tuple[int, str]], session: int) -> None:
    """Of a chat that is now in `session`, which may have had its first two rituals."""
    assert list(rituals) == in_order(session)[: len(rituals)]
    assert 3 * (session - 1) <= len(rituals) < 3 * session


def fresh_starts(requests: Sequence[Request]) -> list[int]:
    """The positions of the requests that void the prompt cache."""
    return [at for at in range(1, len(requests)) if not requests[at].extends(requests[at - 1])]


def names_called(messages: Sequence[Json]) -> list[str]:
    return [made["function"]["name"] for message in messages for made in message.get("tool_calls") or []]


def long_task(upstream: Upstream, steps: int) -> Iterator[str]:
    """Script a tool loop that reads that many files and then ends; the result is what the files hold."""
    upstream.queue(*(reads(f"src/part_{step}.py") for step in range(steps)), "All read.")
    return (f"# part_{step}\n{filler(600, step)}" for step in range(steps))


def opencode(gateway: Gateway, session: str = "ses_1", parent: str | None = None, **options: Any) -> Chat:
    headers = {"user-agent": "opencode/1.19.5", "x-session-id": session, "x-session-affinity": session}
    headers |= {"x-parent-session-id": parent} if parent else {}
    return Chat(gateway, id=None, headers=headers, **{"tools": True, "stream": True, **options})


def compact(gateway: Gateway, chat: Chat) -> str:
    """As OpenCode does it: the flattened chat in one message, and then a history of three messages."""
    flat = "\n".join(f"[{message['role']}]: {text_of(message)}" for message in chat.history)
    system = "You are a context summarization agent."
    summariser = opencode(gateway, chat.headers["x-session-id"], tools=False, model=chat.model, system=system)
    summary = summariser.say(f"Here is the conversation so far:\n\n<conversation>\n{flat}\n</conversation>").raw
    chat.history = [{"role": "user", "content": "What did we do so far?"}, {"role": "assistant", "content": summary}]
    return summary


def meanwhile(work: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Run something on a thread that can't keep a failed test from ending."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
