"""The time to build a new chat's brief from 1,000 entries and from 10,000, measured in turns within one run.

python -m bench.memory.scale
"""

import random
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from aams.memory.entry import Change, Kind, Origin, new_entry
from bench.memory.stage import Stage, scratch

SIZES = (1_000, 10_000)
ROUNDS = 20
_KINDS = {Kind.RULE: 1, Kind.SKILL: 2, Kind.USER: 7, Kind.FEEDBACK: 40, Kind.CONTEXT: 50}
_WORDS = ["".join(random.Random(number).choices("abcdefghiklmnoprstu", k=6)) for number in range(5_000)]
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]  # Zipf's law: some words are in most entries


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, _WEIGHTS, k=words))


def fill(stage: Stage, size: int) -> None:
    rng, plan = random.Random(size), stage.memory.plan()
    kinds = rng.choices(list(_KINDS), list(_KINDS.values()), k=size)
    entries = [new_entry(kind, sentence(rng, 10), Origin.USER, plan.now, expires=plan.expiry(kind)) for kind in kinds]
    stage.memory.store.apply([Change(None, entry) for entry in entries])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def after_restart(stage: Stage, task: str) -> float:
    with closing(Stage(stage.project.folder)) as fresh:
        return seconds(lambda: fresh.told(task))


def after_writing(stage: Stage, task: str) -> float:
    stage.memory.add(Kind.FEEDBACK, task)
    return seconds(lambda: stage.told(task))


def after_hand_edit(stage: Stage, task: str) -> float:
    with (stage.project.tree.guidelines / "baton-rules.md").open("a", encoding="utf-8") as file:
        file.write(f"- {task}\n")
    return seconds(lambda: stage.told(task))


def main() -> None:
    rng = random.Random(0)
    situations = {
        "a session's start": (ROUNDS, lambda stage, task: seconds(lambda: stage.told(task))),
        "the first after a restart": (5, after_restart),
        "the first after Baton wrote an entry": (5, after_writing),
        "the first after an edit by hand": (5, after_hand_edit),
    }
    with ExitStack() as stack:
        stages = [stack.enter_context(scratch()) for _ in SIZES]
        for stage, size in zip(stages, SIZES, strict=True):
            fill(stage, size)
        print(f"| brief | {SIZES[0]:,} entries | {SIZES[1]:,} entries | ratio |\n|---|---|---|---|")
        first = [seconds(stage.entries.index) for stage in stages]
        assert all(stage.told() for stage in stages)
        rows = {}
        for name, (rounds, measure) in situations.items():
            times = [[measure(stage, task) for stage in stages] for task in (sentence(rng, 20) for _ in range(rounds))]
            rows[name] = [statistics.median(column) for column in zip(*times, strict=True)]
        for name, (small, large) in (rows | {"building the index, as in a fresh clone": first}).items():
            print(f"| {name} | {small * 1000:.1f} ms | {large * 1000:.1f} ms | {large / small:.2f} |")


if __name__ == "__main__":
    main()
