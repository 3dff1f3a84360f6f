"""python -m bench.scale [--handoffs 100] [--items 1000]: each at that size, and at ten times it."""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.scale.stage import Stage, megabytes, prose


async def long_chat(stage, handoffs):
    history, session, columns = [], 1, []
    stage.model.words = 250
    for goal in (handoffs, 10 * handoffs):
        turns = {False: [], True: []}
        while session <= goal:
            measured = session > goal - 10
            spent, now, size = await stage.turn("long", history, prose(f"user {len(history)}", 24), parsed=measured)
            turns[now > session] += [spent] * measured
            session = now
        columns.append(
            {
                "handoffs": goal,
                "turns": len(history) // 2,
                "request, KB": size / 1000,
                "a turn, ms": median(turns[False]),
                "a turn with a handoff, ms": median(turns[True]),
                "bytes on disk per byte said": stage.disk_per_byte(),
                "memory, MB": megabytes(),
            }
        )
    return columns


async def many_chats(stage, items):
    """Chats of one turn each."""
    done, columns = 0, []
    for goal in (items, 10 * items):
        times = [(await stage.turn(f"chat-{n}", [], prose(f"chat {n}", 24)))[0] for n in range(done, goal)]
        done = goal
        figures = {"a first turn, ms": median(times[-100:]), "bytes on disk per byte said": stage.disk_per_byte()}
        columns.append({"chats": goal, **figures, "memory, MB": megabytes()})
    return columns


async def many_documents(stage, items):
    done, columns = 0, []
    for goal in (items, 10 * items):
        stage.add_workpapers(range(done, goal))
        done = goal
        while len(stage.project.documents.workpapers("closed")) < goal:
            time.sleep(0.1)  # a large tree isn't looked over on every call
        await stage.turn(f"first-{goal}", [], "Hello.")  # reads and indexes them, once
        first, plain, deciding, replacing = [], [], [], []
        for number in range(9):
            chat, history = f"chat-{goal}-{number}", []
            first.append((await stage.turn(chat, history, prose(chat, 24)))[0])
            plain.append((await stage.turn(chat, history, prose(f"{chat} again", 24)))[0])
            stage.model.deciding, stage.model.replacing = f"We use port {goal + number}.", None
            deciding.append((await stage.turn(chat, history, stage.model.deciding))[0])
            old = stage.project.documents.decisions()[-1]
            stage.model.deciding, stage.model.replacing = (
                f"We use port {2 * goal + number}, not {goal + number}.",
                old.id,
            )
            replacing.append((await stage.turn(chat, history, stage.model.deciding))[0])
            assert stage.project.documents.decision(old.id).superseded_by
        searches = [stage.search(prose(f"query {number}", 3)) for number in range(10)]
        columns.append(
            {
                "documents and decisions": goal,
                "a turn, ms": median(plain),
                "a first turn, with its brief, ms": median(first),
                "a turn that records a decision, ms": median(deciding),
                "a turn that replaces one, ms": median(replacing),
                "the first search, which indexes them, ms": searches[0],
                "a search of the dashboard, ms": median(searches[1:]),
                "memory, MB": megabytes(),
            }
        )
    return columns


def main():
    parts = {"chats": many_chats, "handoffs": long_chat, "documents": many_documents}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--handoffs", type=int, default=100)
    parser.add_argument("--items", type=int, default=1000, help="chats, documents and decisions")
    parser.add_argument("--part", choices=parts, help="only this one")
    options = parser.parse_args()
    if options.part is None:
        for name in parts:  # a process each, so that one's memory isn't counted for the next
            subprocess.run([sys.executable, "-m", "bench.scale", *sys.argv[1:], "--part", name], check=True)
        return
    with tempfile.TemporaryDirectory() as scratch:
        stage = Stage(Path(scratch, "project"))
        size = options.handoffs if options.part == "handoffs" else options.items
        usual, large = asyncio.run(parts[options.part](stage, size))
        stage.project.close()
    (heading, _), *rows = usual.items()
    print(f"| {heading} | {usual[heading]:,} | {large[heading]:,} | ratio |\n|---|--:|--:|--:|")
    for name, value in rows:
        print(f"| {name} | {value:,.1f} | {large[name]:,.1f} | {large[name] / value:.2f} |")
    print()


if __name__ == "__main__":
    main()
