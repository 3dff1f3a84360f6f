"""A real model's rituals on short labelled chats.

python -m bench.rituals --upstream http://127.0.0.1:8080/v1
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from bench.rituals.chats import Script, read_scripts, score
from bench.rituals.coding import coding
from bench.rituals.stage import Played, Slot, play
from bench.stage.chats import CannotMeasure
from checkpoint.conversation.request import calls_of


def show(played: Played) -> None:
    print(f"\n# {played.script.name}")
    for purpose, answer in played.answers:
        calls = [f"{call['function']['name']} {call['function']['arguments']}" for call in calls_of(answer.message)]
        print(f"\n{purpose}:", answer.text, *calls, sep="\n")
    print()
    for entry in played.ledger:
        print(f"{entry.id} {entry.status}: {entry.text} | {entry.why} | {entry.passage.voice}: {entry.passage.text}")
    print(dict(score(played.script, played.ledger)))


def report(chats: list[Played]) -> None:
    counts = sum((score(played.script, played.ledger) for played in chats), Counter[str]())
    rituals = [event for played in chats for event in played.rituals]
    shared = [pair for played in chats for pair in played.shared]
    rows = {
        "chats, rituals, calls": f"{len(chats)}, {len(rituals)}, {sum(event['rounds'] for event in rituals)}",
        "levels": ", ".join(f"{n} {level}" for level, n in Counter(event["level"] for event in rituals).items()),
        "decisions recorded": f"{counts['recorded']} of {counts['decisions']}",
        "entries that match no decision": f"{counts['unlabelled']} of {counts['entries']}",
        "entries that repeat another": f"{counts['twice']} of {counts['entries']}",
        "replaced values still in force": f"{counts['stale']} of {counts['replaced']}",
        "reasons kept": f"{counts['reasons_kept']} of {counts['reasons']}",
        "open questions recorded": f"{counts['questions_kept']} of {counts['questions']}",
        "other entries marked open": counts["false_questions"],
        "tokens written per ritual": sum(event["tokens"] for event in rituals) // len(rituals),
        "least share of the turn before in the cache": (
            f"{min(cached / turn for turn, cached in shared):.1%}" if shared else "not reported"
        ),
    }
    print("\n| | |\n|---|---|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")


def scripts_for(options: argparse.Namespace) -> Iterable[Script]:
    return coding(options.coding_chat) if options.coding_chat else read_scripts(options.part)


def play_all(scripts: list[Script], options: argparse.Namespace) -> list[Played]:
    def play_in(number: int) -> list[Played]:
        model = Slot(options.upstream, options.model, options.replies)
        model.number = number
        share = scripts[number :: options.slots]
        return [play(script, model, not options.no_tools) for script in share]

    with ThreadPoolExecutor(options.slots) as pool:
        return [played for share in pool.map(play_in, range(options.slots)) for played in share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--upstream", required=True, help="the server's URL")
    parser.add_argument("--model", default="m", help="its name there")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--part", choices=("reported", "tuning"), default="reported", help="of the project's own chats")
    source.add_argument("--coding-chat", type=Path, help="the real coding chat, in their place")
    parser.add_argument("--chats", type=int, help="only the first so many")
    parser.add_argument("--no-tools", action="store_true", help="offer none, so that rituals start with the form")
    parser.add_argument("--slots", type=int, default=1, help="chats side by side, as llama-server's -np")
    parser.add_argument("--replies", type=Path, default=Path(".cache/rituals"), help="keeps replies, to resume a run")
    parser.add_argument("--show", action="store_true", help="print what the model wrote, and the ledgers")
    options = parser.parse_args()
    try:
        chats = play_all(list(islice(scripts_for(options), options.chats)), options)
    except CannotMeasure as error:
        sys.exit(str(error))
    for played in chats if options.show else ():
        show(played)
    report(chats)


if __name__ == "__main__":
    main()
