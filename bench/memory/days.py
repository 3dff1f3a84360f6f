"""Thirty simulated days of recurring corrections: the tokens injected each day, against keeping everything.

A scripted model curates. It knows what each sentence means, so this measures what the store, the guards and the
brief make of right judgements, not how right a real model's are.

    python -m bench.memory.days
"""

import json
import random
import re
from dataclasses import dataclass

from checkpoint.model import Json
from checkpoint.window.tokens import count
from tests.support.memory import DONE, Call, call, scratch

DAYS = 30
WINDOW = 131_072  # so large that the budget never binds: what shrinks the prompt is the curating alone
# Each correction, and what replaces it on the day of REVERSAL.
CORRECTIONS = {
    "packages": ("install packages with pnpm", "install packages with bun"),
    "indent": ("indent with tabs", "indent with two spaces"),
    "answers": ("keep answers under five sentences", None),
    "commits": ("write commit subjects in the imperative", None),
    "tests": ("run the whole suite before committing", None),
    "logging": ("use the logger instead of print", None),
    "types": ("annotate every public function", None),
    "branches": ("open a pull request for each change", None),
    "sprache": ("schreib Fehlermeldungen auf Deutsch", None),
    "daten": ("lösche Testdaten nach jedem Lauf", None),
    "dates": ("format dates as ISO 8601", None),
    "imports": ("avoid wildcard imports", None),
}
REVERSAL = 18
WORDINGS = (
    "Please {}.",
    "Again: {}!",
    "I told you before to {}.",
    "You forgot it once more, {}.",
    "From now on {}, okay?",
    "No, {} like I asked.",
    "In this project you always {}.",
    "Why is this so hard? Just {}.",
)
CHATTER = ("Thanks, that works.", "What does this error mean?", "Try it again.", "Moment, ich schaue nach.")
_LINE = re.compile(r"^\[([MS]-\w+), (\w+),[^\]]*?(?:said (\d+) times)?\] (.*)$", re.MULTILINE)


def meaning(text: str) -> tuple[str, str] | None:
    """The topic of a sentence, and the correction that it makes."""
    found = ((topic, core) for topic, cores in CORRECTIONS.items() for core in cores if core)
    return next(((topic, core) for topic, core in found if core.lower() in text.lower()), None)


def by_tools(body: Json) -> list[Call]:
    """Sees only its prompt. It extracts, settles each topic among the entries shown, and distils at three times."""
    if body["messages"][-1]["role"] == "tool":
        return [DONE]
    prompt = body["messages"][-1]["content"]
    said = re.findall(r"^\[day\d+#\d+\] (.*)$", prompt, re.MULTILINE)
    if said:
        return [call("add_memory", type="feedback", text=text, quote=text) for text in said if meaning(text)] + [DONE]
    calls = []
    entries = [(key, kind, int(seen or 1), meaning(text)) for key, kind, seen, text in _LINE.findall(prompt)]
    for topic, (_, later) in CORRECTIONS.items():
        about = [(key, kind, seen, found[1]) for key, kind, seen, found in entries if found and found[0] == topic]
        current = [entry for entry in about if entry[3] == later] or about
        ids = [entry[0] for entry in current]
        calls += [call("supersede", id=entry[0], by=ids[-1]) for entry in about if entry not in current]
        if sum(entry[2] for entry in current) >= 3 and all(entry[1] != "skill" for entry in current):
            calls.append(call("add_skill", text=f"{current[0][3]}.", covers=ids))
        elif len(ids) > 1:
            calls.append(call("merge", ids=ids))
    return [*calls, DONE]


def by_form(body: Json) -> str:
    """The same judgements, in the form of the `text` level."""
    fields = {"add_memory": "memory", "merge": "same", "supersede": "replaced", "add_skill": "skills"}
    calls = by_tools(body)
    offered = body["response_format"]["json_schema"]["schema"]["properties"]
    filled = {
        field: [
            {key: given[key] for key in offered[field]["items"]["properties"] if key in given}
            for name, given in calls
            if name == tool
        ]
        for tool, field in fields.items()
        if field in offered
    }
    return json.dumps(filled)


@dataclass(frozen=True)
class Day:
    injected: int  # tokens
    everything: int  # tokens of a list of every correction as it was said
    distinct: int  # the same, with word-for-word repeats left out
    standing: int
    delivered: int
    stale: int  # overturned corrections that are still in the prompt
    waiting: int


def simulate(level: str, seed: int = 0, days: int = DAYS) -> list[Day]:
    """Four corrections and two other remarks a day. Nobody approves anything."""
    rng = random.Random(seed)
    said: list[str] = []
    standing: dict[str, str] = {}
    results = []
    with scratch(level=level) as stage:
        for day in range(1, days + 1):
            topics = rng.sample(list(CORRECTIONS)[: 3 + day], 4)
            for topic in dict.fromkeys([*topics, *(("packages", "indent") if day == REVERSAL else ())]):
                first, later = CORRECTIONS[topic]
                standing[topic] = later if later and day >= REVERSAL else first
                said.append(rng.choice(WORDINGS).format(standing[topic]))
                stage.say(said[-1], f"day{day}")
            for remark in rng.sample(CHATTER, 2):
                stage.say(remark, f"day{day}")
            report = stage.curate(by_tools if level == "tools" else by_form)
            assert not report.failure, report.failure
            stage.wait(days=1)
            told = stage.told("Add a settings page.", WINDOW)
            overturned = [CORRECTIONS[topic][0] for topic, core in standing.items() if core != CORRECTIONS[topic][0]]
            lists = (count("\n".join(f"- {text}" for text in texts)) for texts in (said, dict.fromkeys(said)))
            found = (sum(core in told for core in cores) for cores in (standing.values(), overturned))
            results.append(Day(count(told), *lists, len(standing), *found, len(stage.memory.pending())))
    return results


def main() -> None:
    for level in ("tools", "text"):
        runs = [simulate(level, seed) for seed in range(5)]
        print(f"\nLevel `{level}`, scripted model, seed 0\n")
        print("| day | injected | everything | without exact repeats | delivered | overturned, still shown | waiting |")
        print("|---|---|---|---|---|---|---|")
        for number, day in enumerate(runs[0], 1):
            counts = f"{day.delivered} of {day.standing} | {day.stale} | {day.waiting}"
            print(f"| {number} | {day.injected} | {day.everything} | {day.distinct} | {counts} |")
        for name in ("everything", "distinct"):
            shares = sorted(run[-1].injected / getattr(run[-1], name) for run in runs)
            print(f"Day {DAYS}, 5 seeds: {shares[0]:.0%} to {shares[-1]:.0%} of {name}")
        print(
            f"Days on which a standing correction was missing: {sum(d.delivered < d.standing for r in runs for d in r)}"
        )


if __name__ == "__main__":
    main()
