"""A dialogue goes through the real gateway, turn by turn. After a last handoff, each question is asked on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil

from aams.pages.ledger import ID
from bench.recall.plain import PlainBm25
from bench.recall.sets import Dialogue, Rule
from bench.stage import arms, chats, coding_agent
from bench.stage.server import Stage
from checkpoint.window import tokens
from tests.support.models import is_confirming, nonsense
from tests.support.upstream import Reply, Request, call

WINDOW = 16_384
_TOOLS = [{"role": "assistant", "tool_calls": [chats.tool_call("", name) for name in ("bash", "edit", "read")]}]


@dataclass(frozen=True)
class Outcome:
    """Of one question. The baseline gets as many tokens as its attachment and the brief together."""

    baton: bool
    plain: bool
    attached: int
    brief: int


@dataclass(frozen=True)
class Run:
    outcomes: list[Outcome]
    waited: float  # seconds from the last turn until every passage had its vector
    megabytes: float  # of the gateway and its encoder


def run(dialogue: Dialogue, units: Sequence[str], encoder: bool, stride: int = 1) -> Run:
    """`units` are what the baseline searches. The model records each of the dialogue's rules as it is given.

    Every `stride`th turn is a request, and so is each with a rule to record. The others come in its history.
    """
    frame = coding_agent.frame(_TOOLS)
    plain, fixed = PlainBm25(units), tokens.count(frame["messages"][0]["content"])
    with Stage(WINDOW, _beside_the_chat) as stage, arms.baton(stage, frame, encoder=encoder) as arm:
        recorded: dict[int, str] = {}
        for turn, (history, reply) in enumerate(chats.turns(dialogue.messages)):
            rules = [rule for rule in dialogue.rules if rule.place == len(history) - 1]
            if rules or turn % stride == 0 or len(history) == len(dialogue.messages) - 1:
                stage.turn = _recorder(rules, recorded, reply["content"])
                arm.send(history)
        waited = arm.wait_for_vectors() if encoder else 0
        history = [*dialogue.messages, chats.user("baton: handoff")]
        history += [chats.assistant(arm.send(history)), chats.user("Hello again."), chats.assistant("Hello.")]
        stage.turn = lambda request: "Hello."
        arm.send(history[:-1])
        outcomes = []
        for probe in dialogue.probes:
            arm.send([*history, chats.user(probe.question)])
            sent = stage.requests[-1]
            attached = tokens.count(sent.last) - tokens.count(probe.question)
            brief = tokens.count(sent.system) - fixed
            baseline = plain.prompt(probe.question, attached + brief)
            outcomes.append(Outcome(probe.is_met(sent.text), probe.is_met(baseline), attached, brief))
        gateway = psutil.Process(arm.gateway.child.pid)
        return Run(outcomes, waited, sum(one.memory_info().rss for one in (gateway, *gateway.children())) / 1e6)


def _beside_the_chat(request: Request) -> str:
    """Stands by what it said replaces what, and is useless in every ritual."""
    return "yes" if is_confirming(request) else nonsense(request)


def _recorder(rules: list[Rule], recorded: dict[int, str], answer: str) -> Callable[[Request], Reply | str]:
    """Records the rules one by one, each in place of its topic's last version, and then answers."""
    pending: list[Rule] = []

    def act(request: Request) -> Reply | str:
        if pending and (found := ID.search(request.last)):
            recorded[pending[-1].topic] = found[0]
        if not rules:
            return answer
        pending.append(rule := rules.pop(0))
        given = {"decision": rule.text, "why": "The mentor said so.", "quote": rule.sentence, "lasting": True}
        return Reply(calls=[call("baton_decide", **given, replaces=recorded.get(rule.topic, ""))])

    return act
