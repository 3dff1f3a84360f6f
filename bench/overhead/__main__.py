"""python -m bench.overhead [--chat FILE.jsonl.gz] [--without ARM ...] [--only SECTION ...]"""

import argparse
import gzip
import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import uvloop

from bench.overhead import loads
from bench.overhead.arms import install_peers, running
from bench.overhead.sections import SECTIONS, Run
from gateway.encoder import downloaded
from tests.support.gateway import REPO

GATEWAYS = ("bare", "portkey", "litellm", "no encoder", "baton")
# Baton's figure over that of a peer, and the most that this may be.
TARGETS = (
    ("small: added ms, p50", "litellm", 0.4),
    ("long: added ms, p50", "litellm", 0.4),
    ("cold: added ms, p50", "litellm", 1.25),
)


async def measure(arms, chat, options):
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=3)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(1800)) as http:
        run = Run(http, arms, chat, options)
        for name, section in SECTIONS.items():
            if name in options.only:
                print(f"{name} …", file=sys.stderr)
                await section(run)
    return run.rows


def verdicts(rows):
    for figure, peer, most in TARGETS:
        if figure in rows["baton"] and peer in rows:
            value = rows["baton"][figure] / rows[peer][figure]
            yield f"| {figure} | {peer} | {value:.2f} | at most {most} | {'met' if value <= most else 'missed'} |"


def shown(value):
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.overhead", description="What a gateway adds to a request.")
    parser.add_argument("--chat", type=Path, help="a long chat, one message a line (default: a made-up one)")
    parser.add_argument("--peers", type=Path, default=REPO / ".cache/peers", help="where LiteLLM and Portkey go")
    parser.add_argument("--without", nargs="+", default=[], choices=GATEWAYS[:-1], help="peers to leave out")
    parser.add_argument("--only", nargs="+", default=SECTIONS, choices=SECTIONS, help="the sections to run")
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--cold-chats", type=int, default=7)
    options = parser.parse_args()
    if not downloaded():
        parser.error("the encoder is not downloaded: run `baton encoder get`")
    names = [name for name in GATEWAYS if name not in options.without]
    install_peers(options.peers, names)
    chat = loads.made_up_chat()
    if options.chat:
        with (gzip.open if options.chat.suffix == ".gz" else open)(options.chat, "rt", encoding="utf-8") as lines:
            chat = [json.loads(line) for line in lines]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:

        def start(name, upstream=""):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            return stack.enter_context(running(name, folder, options.peers.resolve(), upstream))

        direct = start("direct")
        arms = [direct, *(start(name, direct.url) for name in names)]
        rows = uvloop.run(measure(arms, chat, options))
    print(f"| | {' | '.join(rows)} |\n|---|{'--:|' * len(rows)}")
    for figure in rows["baton"]:
        print(f"| {figure} | {' | '.join(shown(row.get(figure)) for row in rows.values())} |")
    print("\n| Baton's | over that of | | target | |\n|---|---|--:|---|---|", *verdicts(rows), sep="\n")


if __name__ == "__main__":
    main()
