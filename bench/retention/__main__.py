"""Measure what a long chat keeps, and what that costs. Run it again to resume: the model's replies are kept."""

import argparse
import json
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from bench.retention import chats, cost, delivery, facts, report, use
from bench.retention.chats import CannotMeasure
from bench.retention.model import RealModel, llama_server
from checkpoint.model import Json
from gateway.encoder import downloaded

SCRIPTED = ("delivery", "cost")
REAL = ("use", "cache")


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.retention", description=__doc__)
    add = parser.add_argument
    add("chat", type=Path, help="a coding agent's chat: OpenAI messages, one a line, .jsonl or .jsonl.gz")
    add("--only", nargs="*", choices=SCRIPTED + REAL, help="the parts to run; with none, report what is in --out")
    served = parser.add_mutually_exclusive_group().add_argument
    served("--url", help="the base URL of an OpenAI-compatible server; its key, if any, goes into BENCH_API_KEY")
    served("--gguf", type=Path, help="a model file, to be served with llama.cpp")
    add("--model", help="the model's name at --url")
    add("--llama-server", default="llama-server", metavar="PROGRAM", help="default: %(default)s")
    add("--llama-options", default="", metavar="OPTIONS", help="more options for it, as --llama-options='-t 2'")
    add("--arms", nargs="+", choices=use.ARMS, default=use.ARMS, help="of the use part; default: all")
    add("--probes", type=int, default=100, help="questions for each arm of the use part; default: %(default)s")
    add("--window", type=int, default=4096, help="of the use part; default: %(default)s")
    add("--answer-tokens", type=int, default=24, help="for each question; default: %(default)s")
    add("--encoder", action="store_true", help="measure delivery with the default encoder, and not by words alone")
    add("--seed", type=int, default=3, help="default: %(default)s")
    add("--out", type=Path, default=Path(".cache/retention"), help="for replies and results; default: %(default)s")
    options = parser.parse_args(arguments)
    has_model = bool(options.url or options.gguf)
    if options.only is None:
        options.only = [*SCRIPTED, *(["use"] if has_model else []), *(["cache"] if options.gguf else [])]
    if set(options.only) & set(REAL) and not has_model:
        parser.error("the parts use and cache need a model: pass --url and --model, or --gguf")
    if options.encoder and not downloaded():
        parser.error("the encoder is not downloaded: run `baton encoder get`")
    if options.url and not options.model:
        parser.error("--url needs --model, the model's name at that server")
    if not 1 <= options.probes <= facts.MOST:
        parser.error(f"--probes must be from 1 to {facts.MOST}")
    if options.window < 3000:
        parser.error("--window must be at least 3000: with less, Baton asks the model for no ritual")
    if not 1 <= options.answer_tokens <= options.window // 20:
        parser.error("--answer-tokens must be from 1 to a twentieth of --window")
    return options


@contextmanager
def _model(options: argparse.Namespace) -> Iterator[RealModel]:
    replies = options.out / "replies"
    if options.url:
        yield RealModel(options.url, options.model, replies, os.environ.get("BENCH_API_KEY"))
        return
    # The window is kept in the scripted server's tokens, and a real tokenizer counts a little differently.
    loaded, more = options.window * 5 // 4, shlex.split(options.llama_options)
    with llama_server(options.llama_server, options.gguf, loaded, options.out / "llama.log", more) as url:
        yield RealModel(url, options.gguf.stem, replies)


def _run(options: argparse.Namespace) -> None:
    source = chats.load(options.chat)
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / "results.json"
    results: Json = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}

    def keep(part: str, result: Json) -> None:
        results[part] = result
        path.with_suffix(".part").write_text(json.dumps(results, indent=1), encoding="utf-8")
        path.with_suffix(".part").replace(path)

    if "delivery" in options.only:
        print("Measuring delivery", file=sys.stderr)
        keep("delivery", delivery.measure(source, options.seed, encoder=options.encoder))
    if "cost" in options.only:
        print("Measuring cost", file=sys.stderr)
        keep("cost", {str(window): cost.measure(source, window) for window in cost.WINDOWS})
    if set(options.only) & set(REAL):
        chat, planted = use.planted(source, options.window, options.probes, options.seed)
        with _model(options) as model:
            setup = {"model": model.name, "chat": options.chat.name}
            setup |= {name: getattr(options, name) for name in ("window", "probes", "answer_tokens", "seed")}
            for name in options.arms if "use" in options.only else ():
                print(f"Measuring use: {name}", file=sys.stderr)
                # Arms that were measured on another chat or model must not stand in one table with this one.
                arms = results.get("use", {}) if results.get("use_setup") == setup else {}
                arms[name] = use.measure(name, chat, planted, model, options.window, options.answer_tokens)
                results["use_setup"] = setup
                keep("use", {arm: arms[arm] for arm in use.ARMS if arm in arms})
            if "cache" in options.only:
                print("Checking the simulated cache", file=sys.stderr)
                short = chats.prose(source, options.window * 5 // 4)
                keep("cache", cost.check_simulation(short, use.FRAME, model, options.window))

    for part in (part for part in SCRIPTED + REAL if part in results):
        print(f"## {part.capitalize()}\n\n{getattr(report, part)(results[part])}\n")
    if find_spec("matplotlib"):
        from bench.retention.plot import draw

        draw(results, options.out / "retention.png")
    else:
        print("No plot was drawn. For one, install the `bench` dependency group.", file=sys.stderr)
    print(f"The results, with every answer, are in {options.out}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        _run(_options(arguments))
    except (CannotMeasure, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        sys.exit(main())
