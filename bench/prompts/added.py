"""Chats go through the real gateway one after the other, in one project. What does it add to their prompts?"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from bench.stage import arms, chats, coding_agent
from bench.stage.chats import CannotMeasure
from bench.stage.server import Stage
from checkpoint.window.strict import in_strict_order
from tests.support.gateway import Gateway
from tests.support.models import nonsense
from tests.support.upstream import Json, Request, text_of

# A line of the chat itself is labelled "- user #3:". One of another has that chat's ID or name in its label.
_FOREIGN = re.compile(
    r"^- (?:user|assistant|tool output|parent agent|client program)(?: \S+#\d+|, (?!in the doc).+?):", re.MULTILINE
)
# Claude Code sends these in the user's role.
_FROM_THE_CLIENT = ("<", "Caveat: ", "[Request interrupted", "Base directory for this skill")


@dataclass
class Added:
    """To one chat. The lists have each message's own text, and what it gained: often nothing."""

    chat: str
    brief: str = ""  # of its first turn
    to_messages: list[tuple[str, str]] = field(default_factory=list)
    to_results: list[tuple[str, str]] = field(default_factory=list)  # and to the client's words in the user's role
    handoffs: int = 0

    @property
    def foreign_lines(self) -> int:
        return sum(len(_FOREIGN.findall(text)) for _, text in self.to_messages + self.to_results)


def is_persons(message: Json) -> bool:
    return message["role"] == "user" and not text_of(message).lstrip().startswith(_FROM_THE_CLIENT)


@contextmanager
def project(stage: Stage, encoder: bool, checkout: Path | None) -> Iterator[Gateway]:
    """An empty project behind the gateway of this checkout, or of another."""
    wrapper = ["env", f"PYTHONPATH={checkout.resolve()}"] if checkout else []
    config = {"search": {"encoder": "" if encoder else "off"}, "memory": {"curate": False}}
    options: Json = {"process": True, "wrapper": wrapper, "config": config, "capture": False, "notices": False}
    with (
        tempfile.TemporaryDirectory(prefix="baton-bench-") as folder,
        Gateway(Path(folder), stage.url, stage.window, **options) as gateway,
    ):
        yield gateway
        if problems := stage.rejections + [str(event) for event in gateway.events("failure")]:
            raise CannotMeasure(f"The gateway failed during the run: {problems[0]}")


@contextmanager
def client(stage: Stage, gateway: Gateway, frame: Json, chat: str) -> Iterator[arms.Baton]:
    with httpx.Client(headers={"x-baton-chat": chat}, timeout=None, trust_env=False) as http:
        yield arms.Baton(stage, frame, gateway, http)


def measure(series: Sequence[list[Json]], window: int, encoder: bool, checkout: Path | None = None) -> list[Added]:
    frame = coding_agent.frame([message for chat in series for message in chat])
    found = []
    with Stage(window, nonsense) as stage, project(stage, encoder, checkout) as gateway:
        for number, chat in enumerate(series, 1):
            added = Added(f"bench-chat-{number}")
            with client(stage, gateway, frame, added.chat) as arm:
                _replay(arm, chat, added)
                if encoder:
                    arm.wait_for_vectors()
            found.append(added)
    return found


def _replay(arm: arms.Baton, chat: list[Json], added: Added) -> None:
    seen = 0
    for history, reply in chats.turns(in_strict_order(chat)):
        arm.stage.script(reply)
        arm.send(history)
        sent = arm.stage.turns[-1]
        if not seen:
            added.brief = _beyond(text_of(arm.frame["messages"][0]), sent.system)
        for message, text in _additions(history[seen:], sent):
            (added.to_messages if is_persons(message) else added.to_results).append((text_of(message), text))
        seen = len(history) + 1
    added.handoffs = arm.handoffs


def _additions(new: list[Json], sent: Request) -> Iterator[tuple[Json, str]]:
    """Each of the client's new messages, with what it has gained. They are the last ones of the prompt."""
    for message, copy in zip(new, sent.messages[-len(new) :], strict=False):
        if (message["role"], message.get("tool_call_id")) != (copy["role"], copy.get("tool_call_id")):
            raise CannotMeasure(f"The prompt doesn't end with the client's messages, but with: {sent.last[:200]}")
        yield message, _beyond(text_of(message), text_of(copy))


def _beyond(own: str, sent: str) -> str:
    """Of a message that was cut, the lines that it didn't have: the mark of the cut is among them."""
    if own in sent:
        before, _, after = sent.partition(own) if sent.startswith(own) and own else sent.rpartition(own or "\0")
        return (before + after).strip()
    return "\n".join(line for line in sent.splitlines() if line.strip() not in own).strip()
