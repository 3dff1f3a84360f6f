"""The results as Markdown tables. Shares carry 95 % Wilson intervals."""

from collections.abc import Iterable, Sequence
from math import sqrt

from bench.retention.facts import KINDS
from checkpoint.model import Json

NAMES = {
    "oracle": "Oracle",
    "truncation": "Truncation",
    "summary": "Summary",
    "reminder": "Reminder",
    "floor": "Baton, floor alone",
    "baton": "Baton",
    "baton_idle": "Baton, idle after every answer",
}


def interval(hits: int, total: int, z: float = 1.96) -> tuple[float, float]:
    centre = (hits + z * z / 2) / (total + z * z)
    margin = z * sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def tally(probes: Iterable[Json], outcome: str, kind: str | None = None) -> tuple[int, int]:
    chosen = [probe[outcome] for probe in probes if kind in (None, probe["kind"])]
    return sum(chosen), len(chosen)


def share(hits: int, total: int) -> str:
    low, high = interval(hits, total)
    return f"{hits} of {total} ({100 * low:.0f}-{100 * high:.0f} %)"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))


def kinds_in(probes: Sequence[Json]) -> list[str]:
    return [kind for kind in KINDS if any(probe["kind"] == kind for probe in probes)]


def delivery(result: Json) -> str:
    floor, truncation = result["arms"]["floor"], result["arms"]["truncation"]
    rows = [
        (
            KINDS[kind],
            share(*tally(floor["probes"], "in_prompt", kind)),
            tally(floor["probes"], "by_recall", kind)[0],
            share(*tally(truncation["probes"], "in_prompt", kind)),
        )
        for kind in kinds_in(floor["probes"])
    ]
    rendered = table(("value", "Baton: in the prompt", "more after one recall", "truncation: in the prompt"), rows)
    return (
        f"{rendered}\n\nHandoffs: {floor['handoffs']}. "
        f"Times that a replaced value was shown without its successor: {len(floor['stale'])}."
    )


def use(results: Json) -> str:
    totals, kinds = [], kinds_in(next(iter(results.values()))["probes"])
    for name, arm in results.items():
        work = (arm["handoffs"], arm["side_calls"], f"{arm['side_output']:,}", f"{arm['processed']:,}")
        totals.append((NAMES[name], share(*tally(arm["probes"], "right")), tally(arm["probes"], "delivered")[0], *work))
    by_kind = [
        (KINDS[kind], *("{} of {}".format(*tally(arm["probes"], "right", kind)) for arm in results.values()))
        for kind in kinds
    ]
    captured = [
        (
            NAMES[name],
            share(arm["capture"]["recorded"], len(arm["probes"])),
            *map(arm["capture"].get, ("entries", "other")),
        )
        for name, arm in results.items()
        if name in ("summary", "reminder", "baton")
    ]
    head = ("arm", "right answers", "value in the prompt", "handoffs", "side calls", "their output", "tokens processed")
    parts = [table(head, totals), table(("value", *map(NAMES.get, results)), by_kind)]
    if captured:
        parts.append(table(("arm", "values recorded", "entries", "entries with no planted value"), captured))
    if "baton" in results:
        parts.append("Ritual levels: " + ", ".join(f"{n} `{level}`" for level, n in results["baton"]["levels"].items()))
    return "\n\n".join(parts)


def cost(results: Json) -> str:
    rows = [
        (
            f"{int(window):,}",
            NAMES[name],
            f"{arm['processed']:,}",
            f"{100 * (arm['processed'] / arms['summary']['processed'] - 1):+.1f} %" if name != "summary" else "",
            arm["calls"],
            arm["handoffs"],
            f"{arm['waited_per_handoff']:,}",
        )
        for window, arms in results.items()
        for name, arm in arms.items()
    ]
    return table(("window", "arm", "tokens processed", "added", "calls", "handoffs", "waited for per handoff"), rows)


def cache(result: Json) -> str:
    rows = [
        (name, f"{prompt:,}", f"{uncached:,}", f"{100 * uncached / prompt:.1f} %")
        for name, prompt, uncached in (
            ("simulation", result["simulated_prompt"], result["simulated_uncached"]),
            ("llama.cpp", result["prompt"], result["uncached"]),
        )
    ]
    rendered = table(("counted by", "prompt tokens", "uncached", "share"), rows)
    return f"{rendered}\n\nCalls: {result['calls']}. Handoffs: {result['handoffs']}."
