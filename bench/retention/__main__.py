"""Is a value that was said long ago in the prompt when it is asked about?"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.retention.delivery import measure, tally
from bench.retention.facts import KINDS
from bench.stage import chats
from bench.stage.report import share, table
from checkpoint.model import Json
from gateway.encoder import downloaded


def _report(baton: Json, truncation: Json) -> str:
    rows = []
    for kind, name in KINDS.items():
        delivered, recalled = tally(baton["probes"], "in_prompt", kind), tally(baton["probes"], "by_recall", kind)
        rows.append((name, share(*delivered), recalled[0], share(*tally(truncation["probes"], "in_prompt", kind))))
    head = ("value", "Baton: in the prompt", "more after one recall", "truncation: in the prompt")
    stale = f"Times that a replaced value was shown without its successor: {len(baton['stale'])}"
    return f"{table(head, rows)}\n\nHandoffs: {baton['handoffs']}. {stale}; by truncation: {len(truncation['stale'])}."


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.retention", description=__doc__)
    parser.add_argument("chat", type=Path, help="a coding agent's chat: OpenAI messages, one a line, gzipped or not")
    parser.add_argument("--encoder", action="store_true", help="search with the encoder, and not by words alone")
    parser.add_argument("--seed", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--show", action="store_true", help="print each statement that was missed, and its question")
    options = parser.parse_args(arguments)
    if options.encoder and not downloaded():
        parser.error("the encoder is not downloaded: run `baton encoder get`")
    try:
        arms = measure(chats.load(options.chat), options.seed, encoder=options.encoder)["arms"]
    except chats.CannotMeasure as error:
        print(error, file=sys.stderr)
        return 1
    for probe in arms["baton"]["probes"]:
        if options.show and not probe["in_prompt"]:
            print(probe["kind"], probe["statement"], probe["question"], sep="\t")
    print(_report(**arms))
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        sys.exit(main())
