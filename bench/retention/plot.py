"""One picture of the results: a panel for each part that has been measured."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.retention.facts import KINDS
from bench.retention.report import NAMES, interval, kinds_in, tally
from checkpoint.model import Json

_BATON, _OTHER = "#1f6fb2", "#a9adb3"


def draw(results: Json, path: Path) -> None:
    panels = [(paint, results[part]) for part, paint in _PANELS.items() if part in results]
    if not panels:
        return
    figure = Figure(figsize=(8, 2.9 * len(panels)), layout="constrained")
    for axes, (paint, result) in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        paint(axes, result)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _colour(arm: str) -> str:
    return _BATON if arm.startswith(("baton", "floor")) else _OTHER


def _shares(axes: Axes, labels: Sequence[str], tallies: Sequence[tuple[int, int]], colours: Sequence[str]) -> None:
    for row, ((hits, total), colour) in enumerate(zip(tallies, colours, strict=True)):
        axes.barh(row, 100 * hits / total, color=colour)
        axes.plot([100 * end for end in interval(hits, total)], [row, row], color="black", linewidth=1)
        axes.text(102, row, f"{hits} of {total}", va="center")
    axes.set(yticks=range(len(labels)), yticklabels=labels, xlim=(0, 118), xticks=range(0, 101, 25))
    axes.set_xlabel("%, with 95 % intervals")


def _use(axes: Axes, arms: Json) -> None:
    tallies = [tally(arm["probes"], "right") for arm in arms.values()]
    _shares(axes, [NAMES[name] for name in arms], tallies, [_colour(name) for name in arms])
    axes.set_title("Use: right answers of a real model", loc="left")


def _delivery(axes: Axes, result: Json) -> None:
    floor = result["arms"]["floor"]
    kinds = kinds_in(floor["probes"])
    tallies = [tally(floor["probes"], "in_prompt", kind) for kind in kinds]
    _shares(axes, [KINDS[kind] for kind in kinds], tallies, [_BATON] * len(kinds))
    axes.set_title(f"Delivery: values in Baton's prompt after {floor['handoffs']} handoffs", loc="left")


def _cost(axes: Axes, windows: Json) -> None:
    rows = [(int(window), name, arm["processed"]) for window, arms in windows.items() for name, arm in arms.items()]
    labels = [f"{NAMES[name]}, {window // 1024}K" for window, name, _ in rows]
    bars = axes.barh(labels, [tokens / 1000 for *_, tokens in rows], color=[_colour(name) for _, name, _ in rows])
    axes.bar_label(bars, fmt="%.0f", padding=3)
    axes.margins(x=0.1)
    axes.set_xlabel("thousand tokens, uncached prompt plus output")
    axes.set_title("Cost: the server's work for the coding chat", loc="left")


_PANELS = {"use": _use, "delivery": _delivery, "cost": _cost}
