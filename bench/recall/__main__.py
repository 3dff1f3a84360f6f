"""Is what was said long ago in the prompt when it is needed? Needs no model; the encoder is used if it is there."""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from bench.recall import replay, sets
from bench.stage.chats import CannotMeasure
from bench.stage.report import share, table
from gateway.encoder import downloaded

_HEAD = ("set", "encoder", "Baton", "BM25, on the same tokens", "attached", "brief")


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.recall", description=__doc__)
    add = parser.add_argument
    add("--locomo", type=Path, metavar="DIR", help="a clone of snap-research/locomo")
    add("--conversations", type=int, nargs="+", default=[26, 30, 41, 42, 43], help="default: %(default)s")
    add("--memorycode", type=Path, metavar="DIR", help="a clone of Cohere-Labs-Community/MemoryCode")
    add("--dialogues", type=int, nargs="+", default=[245, 255, 275, 285, 305, 315], help="default: %(default)s")
    add("--stride", type=int, default=1, metavar="N", help="send only every Nth turn, with the others in its history")
    add("--encoder", nargs="+", choices=("with", "without"), default=["with", "without"], help="default: both")
    options = parser.parse_args(arguments)
    if not (options.locomo or options.memorycode):
        parser.error("name at least one of --locomo and --memorycode")
    if options.stride < 1:
        parser.error("--stride must be at least 1")
    if "with" in options.encoder and not downloaded():
        parser.error("the encoder is not downloaded: run `baton encoder get`, or pass --encoder without")
    return options


def _row(name: str, dialogues: list[sets.Dialogue], encoder: str, stride: int) -> tuple[object, ...]:
    outcomes = []
    for dialogue in dialogues:
        # The baseline searches whole turns, or where only the user's rules count, the user's sentences.
        units = [message["content"] for message in dialogue.messages if not dialogue.rules or message["role"] == "user"]
        units = [sentence for unit in units for sentence in sets.sentences(unit)] if dialogue.rules else units
        run = replay.run(dialogue, units, encoder == "with", stride)
        outcomes += run.outcomes
        print(
            f"{name} {dialogue.name}, {encoder} the encoder: {sum(one.baton for one in run.outcomes)} of "
            f"{len(run.outcomes)}; {run.waited:.1f} s until all was encoded; {run.megabytes:.0f} MB",
            file=sys.stderr,
        )
    arms = zip(*((one.baton, one.plain) for one in outcomes), strict=True)
    sizes = (round(mean(one.attached for one in outcomes)), round(mean(one.brief for one in outcomes)))
    return name, encoder, *(share(sum(met), len(outcomes)) for met in arms), *sizes


def _run(options: argparse.Namespace) -> None:
    rows = []
    if options.locomo:
        dialogues = [sets.locomo(options.locomo, number) for number in options.conversations]
        rows += [_row("LoCoMo", dialogues, encoder, options.stride) for encoder in options.encoder]
    if options.memorycode:
        dialogues = [sets.memorycode(options.memorycode, number) for number in options.dialogues]
        if not any(dialogue.probes for dialogue in dialogues):
            raise CannotMeasure("These dialogues have no rule that quotes a literal. Name others with --dialogues.")
        rows += [_row("MemoryCode", dialogues, encoder, options.stride) for encoder in options.encoder]
    print(table(_HEAD, rows))


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _run(_options(arguments))
    except CannotMeasure as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        sys.exit(main())
