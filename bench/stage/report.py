"""The results as Markdown tables. Shares carry 95 % Wilson intervals."""

from collections.abc import Iterable, Sequence
from math import sqrt


def interval(hits: int, total: int, z: float = 1.96) -> tuple[float, float]:
    centre = (hits + z * z / 2) / (total + z * z)
    margin = z * sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def share(hits: int, total: int) -> str:
    low, high = interval(hits, total)
    return f"{hits} of {total} ({100 * low:.0f}-{100 * high:.0f} %)"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (head, ["---"] * len(head), *rows))
