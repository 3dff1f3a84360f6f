"""python -m bench.work CHAT... [--window 32768] [--arms ...] [--llama URL]"""

import argparse
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from bench.stage.coding_agent import frame
from bench.stage.prefix_cache import PrefixCache, rendered
from bench.work.arms import ARMS, Sent
from bench.work.chats import load, needs, plain, readable
from tests.support.upstream import Json, text_of

_NO_REPLY = {"content": ""}  # the cache keeps the prompt alone, so each reply is read again in the next


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)
    waits: list[float] = field(
        default_factory=list
    )  # the share of each prepared window that its first turn had to read
    prepared: list[tuple[Json, Json]] = field(default_factory=list)

    def add(self, chat: list[Json], requests: list[Sent]) -> None:
        counts, cache, wanted, before = self.counts, PrefixCache(), iter(needs(chat)), None
        fixed, is_past = frame(chat), False
        counts["chat"] += len(rendered({**fixed, "messages": fixed["messages"] + chat}))
        for sent in requests:
            size, read, _ = cache.process(sent.body, _NO_REPLY)
            counts["read"] += read
            counts["side"] += read if sent.purpose not in (None, "warm") else 0
            if sent.purpose is None:
                need = next(wanted)
                is_past = is_past or sent.fresh
                prompt = readable(sent.body["messages"]) if is_past or need.edited else ""
                self._count("grounded", [all(name in prompt for name in call) for call in need.identifiers if is_past])
                self._count("edited", [text in prompt for text in need.edited])
                counts.update(turns=1, handoffs=sent.fresh)
            if sent.fresh:
                self._count("request", [plain(text_of(chat[0])) in prompt])
                self._count("statements", [text in prompt for text in need.statements])
                self._count("todos", [todo in prompt for todo in need.todos])
                self._count("failures", [all(part in prompt for part in need.failure)] if need.failure else [])
            if sent.purpose is None and before and before.purpose == "warm":
                self.waits.append(read / size)
                self.prepared.append((before.body, sent.body))
            before = sent

    def row(self) -> list[str]:
        counts = self.counts
        shares = [
            f"{counts[name]} of {total} ({counts[name] / total:.0%})" if (total := counts[f"all {name}"]) else "none"
            for name in ("request", "statements", "edited", "grounded", "todos", "failures")
        ]
        return [
            str(counts["handoffs"]),
            *shares,
            f"{counts['read'] / counts['chat']:.2f}",
            f"{counts['side'] / counts['chat']:.2f}",
        ]

    def _count(self, name: str, found: list[bool]) -> None:
        self.counts.update({name: sum(found), f"all {name}": len(found)})


def waited_on(server: str, warm: Json, turn: Json) -> tuple[int, int]:
    """llama.cpp's own count of the tokens that it read for `turn`, and of those that it had in its cache."""
    for body in (warm, turn):
        answer = httpx.post(f"{server}/chat/completions", json=body | {"max_tokens": 1}, timeout=3600, trust_env=False)
    timings = answer.raise_for_status().json()["timings"]
    return timings["prompt_n"], timings["cache_n"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "chats", nargs="+", type=Path, help="chat messages, one a line, or a transcript of Claude Code or pi"
    )
    parser.add_argument("--window", type=int, default=32768)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--llama", help="a llama.cpp server's base URL, to count the wait after one prepared handoff")
    options = parser.parse_args()
    chats = [load(path) for path in options.chats]
    print(
        "| arm | handoffs | request whole | own statements | edited text | grounded steps | open todos | last failure "
        "| cost | of it, side turns |"
    )
    print("|---|" + "--:|" * 9)
    scores = {arm: Score() for arm in options.arms}
    for arm, score in scores.items():
        for chat in chats:
            score.add(chat, list(ARMS[arm](chat, options.window)))
        print(f"| {' | '.join([arm, *score.row()])} |", flush=True)
    print(f"\n{score.counts['turns']} turns in {len(chats)} chats.")
    for score in (score for score in scores.values() if score.waits):
        print(
            f"{len(score.waits)} windows were sent ahead. The next turn read {statistics.median(score.waits):.0%} of "
            f"its prompt in the median, {max(score.waits):.0%} at most, and over a quarter "
            f"{sum(wait > 0.25 for wait in score.waits)} times."
        )
        for pair in score.prepared[:1] if options.llama else []:
            read, cached = waited_on(options.llama.rstrip("/"), *pair)
            print(
                f"llama.cpp read {read:,} tokens and had {cached:,} cached: {read / (read + cached):.1%}.", flush=True
            )


if __name__ == "__main__":
    main()
