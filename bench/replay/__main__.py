"""Replay a recorded chat at several windows: python -m bench.replay CHAT.jsonl[.gz]

The file holds one OpenAI chat message a line, without a system prompt. The exit status is 1 if a prompt was refused,
a reply was lost, a ritual was repeated or skipped, a prompt within a session didn't extend the one before, or a
session ended before it had taken in new text of half the room, which is a handoff loop.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from bench.replay.replay import read_chat, replay
from tests.support.models import by_tools, nonsense


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("chat", type=Path)
    parser.add_argument("--windows", type=int, nargs="+", default=[16384, 32768])
    parser.add_argument("--fixed", type=int, default=7000, help="tokens of system prompt and tool schemas")
    parser.add_argument("--useless", action="store_true", help="the scripted model answers rituals with nonsense")
    options = parser.parse_args()
    try:
        chat = read_chat(options.chat)
    except (OSError, ValueError) as error:
        parser.error(f"{options.chat} can't be read as one JSON message a line: {error}")

    with tempfile.TemporaryDirectory() as home:
        os.environ["BATON_HOME"] = home
        results = [replay(chat, w, options.fixed, nonsense if options.useless else by_tools) for w in options.windows]
    columns = [asdict(result) | {"ok": result.ok} for result in results]
    for name in columns[0]:
        cells = (f"{column[name]:.3f}" if isinstance(column[name], float) else str(column[name]) for column in columns)
        print(f"{name.replace('_', ' '):<18}" + "".join(f" {cell:>10}" for cell in cells))
    return not all(result.ok for result in results)


if __name__ == "__main__":
    sys.exit(main())
