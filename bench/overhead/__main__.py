"""python -m bench.overhead [--chat FILE.jsonl.gz]"""

import argparse
import gzip
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import uvloop

from bench.overhead import loads
from bench.overhead.arms import install_peers, running
from tests.support.gateway import REPO

GATEWAYS = ("bare", "portkey", "litellm", "baton")


async def measure(arms, chat, options):
    direct, *gateways = arms
    rows = {arm.name: {"start-up s": arm.start_seconds} for arm in gateways}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3)) as http:
        small = await loads.first_token(http, arms, map(loads.small, range(options.requests)))
        long = await loads.first_token(http, arms, loads.growing_chat(chat, options.requests // 2), "long")
        for arm in gateways:
            row = rows[arm.name]
            for load, times in (("small", small), ("long", long)):
                for position, name in enumerate(("p50", "p99")):
                    row[f"{load}: added ms, {name}"] = times[arm.name][position] - times[direct.name][position]
            row["chunks per CPU s, paced"] = await loads.chunks_per_cpu_second(http, arm, 8, 400, 5, options.seconds)
            row["chunks per CPU s, burst"] = await loads.chunks_per_cpu_second(http, arm, 1, 2000, 0, options.seconds)
            row["requests per s"] = await loads.requests_per_second(http, arm, options.seconds)
            row["intact of 200 streams"] = await loads.intact_streams(http, arm)
            other_chat = [{**m, "content": f"{m.get('content') or ''} (again)"} for m in chat[:-1]]
            row["a new long chat, ms"], row["longest wait beside it, ms"] = await loads.stall(http, arm, other_chat)
            row["memory MB"] = arm.megabytes()
    return rows


def targets(rows):
    """Each target as Baton's figure over a peer's, and the bound on that ratio."""
    for figure, peer, least, most in (
        ("small: added ms, p50", "litellm", 0, 1 / 5),
        ("long: added ms, p50", "litellm", 0, 1 / 5),
        ("long: added ms, p50", "bare", 0, 1),
        ("chunks per CPU s, paced", "portkey", 1, None),
        ("chunks per CPU s, burst", "portkey", 1, None),
        ("chunks per CPU s, paced", "litellm", 8, None),
        ("chunks per CPU s, burst", "litellm", 8, None),
        ("memory MB", "litellm", 0, 1 / 3),
    ):
        if peer in rows:
            ratio = rows["baton"][figure] / rows[peer][figure]
            bound = f"at most {most:.2f}" if most else f"at least {least}"
            met = ratio <= most if most else ratio >= least
            yield f"| {figure} | {peer} | {ratio:.2f} | {bound} | {'met' if met else 'missed'} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.overhead", description="What a gateway adds to a request.")
    parser.add_argument("--chat", type=Path, help="a long chat, one message a line (default: a made-up one)")
    parser.add_argument("--peers", type=Path, default=REPO / ".cache/peers", help="where LiteLLM and Portkey go")
    parser.add_argument("--without", nargs="+", default=[], choices=GATEWAYS[:-1])
    parser.add_argument("--requests", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()
    names = [name for name in GATEWAYS if name not in options.without]
    if {"litellm", "portkey"} & set(names):
        install_peers(options.peers)
    chat = loads.made_up_chat()
    if options.chat:
        with (gzip.open if options.chat.suffix == ".gz" else open)(options.chat, "rt", encoding="utf-8") as lines:
            chat = [json.loads(line) for line in lines]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        places = Path(scratch), options.peers.resolve()
        direct = stack.enter_context(running("direct", *places))
        upstream = f"http://127.0.0.1:{direct.port}/v1"
        arms = [direct, *(stack.enter_context(running(name, *places, upstream)) for name in names)]
        rows = uvloop.run(measure(arms, chat, options))
    print(f"| | {' | '.join(rows)} |\n|---|{'--:|' * len(rows)}")
    for figure in rows["baton"]:
        values = (row[figure] for row in rows.values())
        print(f"| {figure} | {' | '.join(f'{v:,.0f}' if v >= 100 else f'{v:.1f}' for v in values)} |")
    print("\n| Baton's | over that of | ratio | target | |\n|---|---|--:|---|---|", *targets(rows), sep="\n")


if __name__ == "__main__":
    main()
