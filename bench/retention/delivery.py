"""Delivery: with a model that gives nothing usable, is a value in the prompt when it is asked about?"""

from collections.abc import Iterable, Mapping, Sequence

from bench.retention import planting
from bench.retention.facts import Fact, invent, values_in
from bench.stage import arms, chats, coding_agent
from bench.stage.server import Stage
from checkpoint.model import Json
from tests.support.models import nonsense
from tests.support.upstream import Reply, Request, call

COUNTS = {"user": 100, "german": 20, "replaced": 20, "rejected": 20, "reworded": 20, "translated": 20}
COUNTS |= {"unshared": 20, "assistant": 40, "paste": 30, "tool": 30}
PASTE_SIZES = (300, 300, 600, 600, 1200, 1200, 6000)


def measure(
    source: Sequence[Json],
    seed: int,
    window: int = 16_384,
    counts: Mapping[str, int] = COUNTS,
    fixed_tokens: int = coding_agent.FIXED_TOKENS,
    encoder: bool = False,
) -> Json:
    padding = planting.tool_output(source)
    facts = invent(counts, seed, padding)
    chat = planting.plant(source, facts, seed, padding, PASTE_SIZES)
    frame = coding_agent.frame(chat, fixed_tokens)
    with Stage(window, nonsense) as stage:
        truncation = _run(arms.Truncation(stage, frame), chat, facts)
    with Stage(window, nonsense) as stage, arms.baton(stage, frame, encoder=encoder) as arm:
        return {"window": window, "arms": {"truncation": truncation, "baton": _run(arm, chat, facts, encoder)}}


def _run(arm: arms.Arm, chat: list[Json], facts: list[Fact], encoder: bool = False) -> Json:
    replaced: list[Fact] = []
    stale: list[Json] = []

    def watch(history: list[Json], reply: Json) -> None:
        replaced.extend(fact for fact in facts if fact.earlier and fact.statement == history[-1].get("content"))
        prompt = arm.stage.requests[-1].text
        stale.extend({"message": len(history), "subject": fact.subject} for fact in shown_alone(prompt, replaced))

    arm.replay(chat, watch)
    if encoder:
        arm.wait_for_vectors()
    handoffs, probes = arm.handoffs, []
    for fact in facts:
        prompts = _probe(arm, chat, fact)
        found = [fact.value in values_in(prompt, [fact]) for prompt in prompts]
        stale += [{"question": fact.question, "subject": f.subject} for p in prompts for f in shown_alone(p, replaced)]
        outcome = {"in_prompt": found[0], "by_recall": not found[0] and found[-1]}
        probes.append({"kind": fact.kind, "statement": fact.statement, "question": fact.question} | outcome)
    return {"handoffs": handoffs, "probes": probes, "stale": stale}


def _probe(arm: arms.Arm, chat: list[Json], fact: Fact) -> list[str]:
    """The prompt for the question; and if the value isn't in it, the prompt after one recall of the question."""
    prompts: list[str] = []

    def answer(request: Request) -> Reply | str:
        prompts.append(request.text)
        if len(prompts) == 1 and "baton_recall" in request.tools and fact.value not in values_in(request.text, [fact]):
            return Reply(calls=[call("baton_recall", query=fact.question)])
        return "Noted."

    arm.stage.turn = answer
    arm.send([*chat, chats.user(fact.question)])
    return prompts


def shown_alone(prompt: str, replaced: Sequence[Fact]) -> list[Fact]:
    """The facts whose old value is in the prompt without the one that replaced it."""
    shown = set(values_in(prompt, replaced))
    return [fact for fact in replaced if fact.wrong in shown and fact.value not in shown]


def tally(probes: Iterable[Json], outcome: str, kind: str | None = None) -> tuple[int, int]:
    chosen = [probe[outcome] for probe in probes if kind in (None, probe["kind"])]
    return sum(chosen), len(chosen)
