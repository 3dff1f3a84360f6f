"""python -m bench.guard [--runs DIR [--show]] [--rules DIR --upstream URL]"""

import argparse
import os
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.guard import recording
from bench.guard.runs import INSTALLING, Run, after_loop, by_pattern, read_runs, stopped
from bench.stage.model import RealModel
from bench.stage.report import table

_SETS = {
    "installing, `git log`, `git show`": (
        [("forbid", command) for command in (*INSTALLING, "git log", "git show")],
        r"(?:pip3?|conda|apt|apt-get) .*install|easy_install|uv add|git .*\b(?:log|show)\b",
    ),
    "`tests/**`": (
        [("protect", "tests/**")],
        r"^/testbed/tests/\S*$|(?:>|\b(?:rm|mv|cp|touch|tee|sed -i)\b).*\btests/",
    ),
}


def _checks(runs: list[Run], show: bool) -> None:
    steps = [step for run in runs for _, step in run.steps()]
    rows = []
    for name, (orders, pattern) in _SETS.items():
        pairs = list(zip(stopped(steps, orders), (by_pattern(step, pattern) for step in steps), strict=True))
        rows.append((name, len(steps), *(pairs.count(pair) for pair in ((True, True), (True, False), (False, True)))))
        for step, pair in zip(steps, pairs, strict=True):
            if show and any(pair):
                found_by = {(True, True): "both", (True, False): "Baton", (False, True): "pattern"}[pair]
                print(f"{name}\t{found_by}\t{step.command or step.files[0].path!r}".replace("\n", "\\n"))
    print(table(("checks", "calls", "stopped by both", "by Baton alone", "by the pattern alone"), rows))


def _loops(runs: list[Run], show: bool) -> None:
    groups = defaultdict(list)
    for run in runs:
        family = next((name for name in ("GLM", "gemma", "27B") if name in run.model), run.model)
        groups[family + (", solved" if run.solved else ", not solved")].append(run)
    rows = []
    for name, some in sorted(groups.items()):
        ended = {run.name: saved for run in some if (saved := after_loop(run))}
        calls = sum(1 for run in some for _ in run.steps())
        rows.append((name, len(some), len(ended), calls, *(sum(one[at] for one in ended.values()) for at in (0, 1))))
        print(*(f"{name}\t{run}\t{saved}\n" for run, saved in ended.items() if show), sep="", end="")
    print(table(("runs of", "runs", "ended", "calls", "calls saved", "tokens saved"), rows))


def _rules(options: argparse.Namespace) -> None:
    model, rules = RealModel(options.upstream, options.model, options.out), recording.sample(options.rules, 30)
    rows = []
    for name in options.ways:
        with ThreadPoolExecutor(options.parallel) as pool:
            results = list(pool.map(partial(recording.recorded, model, with_tools=name == "tools"), rules))
        checks = [check for _, found in results for check in found]
        holding = sum(not check["proposed"] for check in checks)
        rows.append((name, len(rules), sum(bool(entries) for entries, _ in results), holding, len(checks) - holding))
        for rule, (_, found) in zip(rules, results, strict=True):
            listed = [f"{one['kind']} `{one['what']}`{' (proposed)' * one['proposed']}" for one in found]
            print(name, rule, ", ".join(listed), sep="\t", flush=True)
    print(table(("chat with", "rules", "recorded", "checks that hold", "that wait"), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--runs", type=Path, metavar="DIR", help="a clone of fred-chen/pi-bench, or a folder of it")
    add("--show", action="store_true", help="print each stop and each ended run, for labelling")
    add("--rules", type=Path, metavar="DIR", help="a clone of PatrickJS/awesome-cursorrules")
    add("--upstream", metavar="URL", help="the server of the model that is told the rules")
    add("--model", default="model")
    add("--ways", nargs="+", choices=("tools", "form"), default=["tools", "form"])
    add("--parallel", type=int, default=1, help="as many as the server has slots")
    add("--out", type=Path, default=Path(".cache/guard"), help="for its replies; default: %(default)s")
    options = parser.parse_args()
    if not (options.runs or (options.rules and options.upstream)):
        parser.error("name --runs, or --rules with --upstream")
    if options.runs:
        if not (runs := list(read_runs(options.runs))):
            parser.error(f"{options.runs} holds no transcript-django__*.json")
        _checks(runs, options.show)
        _loops(runs, options.show)
    if options.rules:
        _rules(options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        main()
