"""A real model's judgements at the `text` level, beside the keyword and overlap baseline.

python -m bench.memory.judge --upstream http://127.0.0.1:8080/v1
"""

import argparse
import asyncio
import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from checkpoint.curator.questions import NoAnswer, Questions, Relation

from aams.memory.entry import Kind
from bench.memory import baseline
from bench.memory.stage import scratch
from checkpoint.curator import stepwise
from checkpoint.model import Json, Model
from gateway.config import ConfigSource
from gateway.providers import Upstreams

HERE = Path(__file__).parent
EXPECTED = {
    "duplicate": Relation.SAME,
    "contradiction": Relation.CONTRADICTION,
    "look-alike": Relation.APART,
    "unrelated": Relation.APART,
}


class Cached:
    """Keeps each reply on disk, so that a run can be stopped and resumed."""

    def __init__(self, model: Model, folder: Path) -> None:
        self.name, self.window = model.name, model.window
        self._model, self._folder = model, folder
        folder.mkdir(parents=True, exist_ok=True)

    async def complete(self, body: Json, purpose: Any = None) -> Json:
        path = self._folder / f"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}.json"
        if not path.exists():
            path.write_text(json.dumps(await self._model.complete(body, purpose)), encoding="utf-8")
        return json.loads(path.read_text(encoding="utf-8"))


def read_cases(name: str) -> list[Json]:
    return [json.loads(line) for line in (HERE / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


async def judge_pair(questions: Questions, case: Json, trusted: bool) -> Json:
    """Put both into a real store and let the curator settle them. Then see what it cost if it was wrong."""
    with scratch() as stage:
        memory = stage.memory
        old, new = stage.remember(case["old"]), stage.remember(case["new"])
        before, plan = stage.told(), memory.plan()
        answer = await stepwise.settle(questions, plan, plan.entries[old], plan.entries[new], trusted)
        runs = memory.commit(plan, "curator")
        told = stage.told()
        result = {
            "model": answer,
            "baseline": baseline.relation(case["old"], case["new"]),
            "old_left_prompt": case["old"] not in told,
            "new_in_prompt": case["new"] in told,
            "waits": bool(memory.pending()),
            "old_found": any(case["old"] in line for line in memory.search(case["old"], 3)),
        }
        if any(run.state == "applied" for run in runs):
            memory.undo()
        return result | {"undone": stage.told() == before}


async def judge(questions: Questions, cases: list[Json], trusted: bool) -> list[Json]:
    results = []
    for case in sorted(cases, key=lambda case: "old" in case):
        try:
            if "old" in case:
                result = await judge_pair(questions, case, trusted)
            else:
                result = {"model": await questions.kind(case["text"]), "baseline": baseline.kind(case["text"])}
        except NoAnswer:
            raise SystemExit(f"The model gave no usable answer to {case}.") from None
        results.append(case | result)
    return results


def is_right(result: Json, who: str) -> bool:
    if result["kind"] in EXPECTED:
        return result[who] is EXPECTED[result["kind"]]
    return result[who] is (Kind(result["type"]) if result["kind"] == "fact" else None)


def report(results: list[Json]) -> str:
    def row(name: str, chosen: list[Json], right: Any = is_right) -> str:
        scores = (sum(bool(right(one, who)) for one in chosen) for who in ("model", "baseline"))
        return f"| {name} | {len(chosen)} | " + " | ".join(f"{n} ({n / len(chosen):.0%})" for n in scores) + " |"

    kinds = {kind: [one for one in results if one["kind"] == kind] for kind in (*EXPECTED, "chatter", "fact")}
    lines = ["| cases | n | model | baseline |", "|---|---|---|---|"]
    lines += [row(kind, chosen) for kind, chosen in kinds.items()]
    hard = [one for one in results if one["kind"] not in ("unrelated", "fact")]
    lines.append(row("duplicate, contradiction, look-alike and chatter", hard))
    lines += [row("all", results), *(row(code, [r for r in results if r["language"] == code]) for code in ("en", "de"))]
    lines += [row("fact kept, under any type", kinds["fact"], lambda one, who: one[who] is not None), ""]
    for who in ("model", "baseline"):
        junk, facts = (sum(one[who] is not None for one in kinds[kind]) for kind in ("chatter", "fact"))
        lines.append(f"Junk, {who}: {junk} of {junk + facts} stored ({junk / max(1, junk + facts):.0%})")
    only = Counter((is_right(one, "model"), is_right(one, "baseline")) for one in results)
    lines.append(f"Right for the model alone: {only[True, False]}; for the baseline alone: {only[False, True]}")
    return "\n".join(lines)


def consequences(results: list[Json]) -> str:
    kinds = {kind: [one for one in results if one["kind"] == kind] for kind in EXPECTED}
    lines = ["| pairs | n | older left the prompt | waits for review | newer in prompt | older found | undo restores |"]
    lines.append("|---|---|---|---|---|---|---|")
    for kind in EXPECTED:
        names = ("old_left_prompt", "waits", "new_in_prompt", "old_found", "undone")
        counts = " | ".join(str(sum(one[name] for one in kinds[kind])) for name in names)
        lines.append(f"| {kind} | {len(kinds[kind])} | {counts} |")
    return "\n".join(lines)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--upstream", required=True, metavar="URL")
    parser.add_argument("--model", help="default: the server's first")
    parser.add_argument("--cases", choices=("reported", "tuning"), default="reported")
    parser.add_argument("--cache", type=Path, default=HERE.parents[1] / ".cache" / "memory")
    parser.add_argument("--mistakes", action="store_true", help="also list the cases that the model got wrong")
    options = parser.parse_args()
    async with Upstreams(ConfigSource(upstream=options.upstream, window=4096)) as upstreams:
        name = options.model or (await upstreams.models())[0]["id"]
        questions = Questions(Cached(await upstreams.route(name, background=True), options.cache))
        trusted = await questions.passes_exam()
        results = await judge(questions, cases := read_cases(options.cases), trusted)
        print(report(results))
        print(f"\nThe model {'passed' if trusted else 'failed'} the exam.\n\n{consequences(results)}")
        if not trusted:
            print(f"\nHad it been trusted:\n\n{consequences(await judge(questions, cases, True))}")
    for result in results:
        if options.mistakes and not is_right(result, "model"):
            print(json.dumps(result, ensure_ascii=False))


if __name__ == "__main__":
    asyncio.run(main())
