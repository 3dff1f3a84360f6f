"""What Baton adds to the prompts of a project with a past. With --upstream: what a real model makes of it."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean

from bench.prompts import added, uptake
from bench.stage.chats import CannotMeasure
from bench.stage.model import RealModel
from bench.stage.report import table
from bench.work.chats import load
from checkpoint.window import tokens
from gateway.encoder import downloaded
from tests.support.upstream import Json, text_of

_HEAD = ("window", "messages with an addition", "mean tokens", "tool results with one", "their tokens in all")
_HEAD += ("new chat's brief, mean", "other chats' lines", "handoffs")
_LONGEST = 600  # characters of a first message: a CPU reads slowly


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.prompts", description=__doc__)
    add = parser.add_argument
    add("chats", type=Path, nargs="+", help="in their order: Claude Code's transcripts, or OpenAI messages, one a line")
    add("--last", type=int, default=6, metavar="N", help="the chats that are measured; default: %(default)s")
    add("--windows", type=int, nargs="+", default=[32_768, 16_384], help="default: %(default)s")
    add("--show", action="store_true", help="print each brief and each addition")
    add("--encoder", action="store_true", help="search with the default encoder, and not by words alone")
    add("--checkout", type=Path, metavar="DIR", help="run the gateway of another checkout")
    add("--upstream", metavar="URL", help="ask this server each chat's first message; its key goes into BENCH_API_KEY")
    add("--model", default="model", help="the model's name at --upstream")
    add("--answer-tokens", type=int, default=70, help="default: %(default)s")
    add("--out", type=Path, default=Path(".cache/prompts"), help="for its replies; default: %(default)s")
    options = parser.parse_args(arguments)
    if options.last < 1:
        parser.error("--last must be at least 1")
    if options.encoder and not downloaded():
        parser.error("the encoder is not downloaded: run `baton encoder get`")
    if options.checkout and not (options.checkout / "gateway").is_dir():
        parser.error(f"{options.checkout} is no checkout of Baton")
    return options


def _read(path: Path) -> list[Json]:
    try:
        return load(path)
    except (OSError, ValueError, LookupError) as error:
        raise CannotMeasure(f"Can't read {path} as a chat ({error}).") from error


def _row(window: int, measured: list[added.Added]) -> tuple[object, ...]:
    messages = [tokens.count(text) for one in measured for _, text in one.to_messages]
    results = [tokens.count(text) for one in measured for _, text in one.to_results]
    return (
        window,
        f"{sum(map(bool, messages))} of {len(messages)}",
        round(mean(messages or [0])),
        f"{sum(map(bool, results))} of {len(results)}",
        sum(results),
        round(mean(tokens.count(one.brief) for one in measured)),
        sum(one.foreign_lines for one in measured),
        sum(one.handoffs for one in measured),
    )


def _shown(window: int, measured: list[added.Added]) -> Iterator[str]:
    for one in measured:
        yield f"===== {one.chat} at {window}, its brief:\n{one.brief or '(none)'}"
        yield from (f"----- to {words[:200]!r}:\n{text or '(nothing)'}" for words, text in one.to_messages)
        yield from (f"----- to the result {own[:100]!r}:\n{text}" for own, text in one.to_results if text)


def _scripted(options: argparse.Namespace, series: list[list[Json]]) -> None:
    rows = []
    for window in options.windows:
        measured = added.measure(series, window, options.encoder, options.checkout)[-options.last :]
        if options.show:
            print(*_shown(window, measured), sep="\n", end="\n\n")
        rows.append(_row(window, measured))
    print(table(_HEAD, rows))


def _first_messages(series: Iterable[list[Json]]) -> list[str]:
    firsts = (next((text_of(message) for message in chat if added.is_persons(message)), "") for chat in series)
    return [text for text in dict.fromkeys(firsts) if 0 < len(text) < _LONGEST and not uptake.names_task(text)]


def _real(options: argparse.Namespace, series: list[list[Json]]) -> None:
    if not (requests := _first_messages(series)):
        raise CannotMeasure(f"None of these chats opens with a message of under {_LONGEST} characters.")
    messages = [*requests, *uptake.GO_ON]
    sent = uptake.prompts(messages, options.encoder, options.checkout)
    brief = text_of(sent[0][0]).removeprefix(uptake.SYSTEM["content"]).strip()
    print(f"Asking {len(messages)} messages twice. The brief has {tokens.count(brief)} tokens.", file=sys.stderr)
    if options.show:
        print(brief, end="\n\n")
    model = RealModel(options.upstream, options.model, options.out / "replies", os.environ.get("BENCH_API_KEY"))
    pairs = uptake.measure(model, messages, sent, options.answer_tokens)
    sections = [f"# The first brief\n\n{brief}"]
    sections += [
        f"# {number}. {pair.message}\n\n## Without Baton\n\n{pair.without}\n\n## With Baton\n\n{pair.with_baton}"
        for number, pair in enumerate(pairs, 1)
    ]
    path = options.out / "answers.md"
    path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    rows = [
        (
            name,
            len(some),
            sum(uptake.names_task(p.without) for p in some),
            sum(uptake.names_task(p.with_baton) for p in some),
        )
        for name, some in (("a new request", pairs[: len(requests)]), ("told to go on", pairs[len(requests) :]))
    ]
    print(table(("first message", "answers", "name the unfinished task: without Baton", "with Baton"), rows))
    print(f"Every answer is in {path}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _options(arguments)
    try:
        (_real if options.upstream else _scripted)(options, [_read(path) for path in options.chats])
    except CannotMeasure as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        sys.exit(main())
