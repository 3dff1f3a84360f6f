"""`python -m bench.secrets [CHAT.jsonl.gz]`: the generated shapes, and what is changed in a real chat at what cost."""

import argparse
import gzip
import json
import random
import threading
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from aams.secrets.doubt import doubts
from aams.secrets.redaction import find_secrets, known_in, redact
from aams.secrets.scan import search
from bench.secrets import shapes
from bench.secrets.held_out import HELD_OUT
from bench.secrets.outcome import judge
from bench.secrets.tuning import TUNING
from checkpoint.window.tokens import encoding

LARGE = 6_000_000  # characters


def report_shapes(name: str, part: shapes.Part, seed: int, mistakes: bool) -> None:
    secrets, harmless = judge(shapes.secrets(part, seed, 5)), judge(shapes.harmless(part, seed, 20))
    print(f"{name}: {1 - secrets.rate_wrong():.2%} of {secrets.total.total():,} secrets kept out of git")
    for group, total in secrets.total.items():
        leaked = sum(case.group == group for case, _ in secrets.wrong)
        print(f"  {group}: {total - leaked} of {total}; {secrets.redacted[group]} also out of LOGS/")
    print(f"  {harmless.rate_wrong():.2%} of {harmless.total.total():,} harmless texts changed in git")
    print(f"  {harmless.redacted.total()} of them also in LOGS/")
    for case, written in secrets.wrong + harmless.wrong if mistakes else ():
        print(f"    {case.text!r} -> {written!r}")


def seconds(work: Callable[[str], object], texts: list[str]) -> float:
    """CPU time, the best of three."""
    runs = []
    for _ in range(3):
        started = time.process_time()
        for text in texts:
            work(text)
        runs.append(time.process_time() - started)
    return min(runs)


def longest_stall(text: str) -> float:
    """The longest that another thread waits while `text` is redacted, in CPU time."""
    worker = threading.Thread(target=redact, args=(text,))
    longest, last = 0.0, time.process_time()
    worker.start()
    while worker.is_alive():
        time.sleep(0.0005)
        now = time.process_time()
        longest, last = max(longest, now - last), now
    return longest


def report_chat(path: Path) -> None:
    with gzip.open(path) as lines:
        messages = [json.loads(line) for line in lines]
    texts = [message.get("content") or "" for message in messages]
    texts += [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or []]
    for verb, find in (("redacted", find_secrets), ("withheld if quoted", lambda text: search(text, doubts))):
        hits = [text[max(0, start - 40) : end] for text in texts for start, end, _ in find(text)]
        print(f"{len(hits)} values {verb}", *map(repr, hits), sep="\n  ")

    size, counting = sum(map(len, texts)), seconds(encoding().encode_ordinary, texts)
    known, chance = known_in(path), random.Random(0)
    for count in (0, 1000):
        for _ in range(count):
            known.add(shapes.mixed("!#", 10, 20)(chance), "password")
        took = seconds(redact, texts)
        print(f"{count} known values: {size:,} characters at {size / took / 1e6:.0f} million a second, ", end="")
        print(f"{took / counting:.2f} of the time that counting their tokens takes")

    fillings = {"the chat": "\n".join(texts), "one word": "a", "cues": "password=key:token(eyJ-"}
    for name, filling in fillings.items():
        text = (filling * (LARGE // len(filling) + 1))[:LARGE]
        started = time.process_time()
        stall = longest_stall(text)
        print(f"6 MB of {name}: {time.process_time() - started:.1f} s, longest stall {stall * 1000:.0f} ms")
    text = (fillings["the chat"] * (LARGE // size + 1))[:LARGE]
    tracemalloc.start()
    redact(text)
    print(f"memory beside 6 MB of the chat: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chat", nargs="?", type=Path, help="OpenAI chat messages, one a line")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--mistakes", action="store_true", help="print those of the tuning part")
    given = parser.parse_args()
    report_shapes("tuning", TUNING, given.seed, given.mistakes)
    report_shapes("held out", HELD_OUT, given.seed, mistakes=False)
    if given.chat:
        report_chat(given.chat)


if __name__ == "__main__":
    main()
