"""Random values to plant in a chat, the words that state them, and the questions that ask for them."""

import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product

KINDS = {
    "user": "stated by the user",
    "german": "stated and asked in German",
    "replaced": "replaced later",
    "rejected": "chosen over a rejected option",
    "reworded": "asked in other words",
    "assistant": "stated by the assistant",
    "paste": "buried in a paste",
    "tool": "buried in a tool result",
}

# Subjects are pairs from two short lists, so that each word of a question also matches many other facts.
_PARTS = (
    "billing service", "search indexer", "image resizer", "mail relay", "audit logger", "export job",
    "login proxy", "metrics agent", "backup runner", "invoice parser", "webhook sender", "session store",
    "price crawler", "report builder", "upload scanner", "license checker", "video encoder", "fraud filter",
    "geo resolver", "order router", "chat bridge", "tax calculator", "feed importer", "stock tracker",
    "spell checker", "survey mailer", "ticket sorter", "route planner", "coupon minter", "label printer",
    "refund worker", "sitemap writer",
)  # fmt: skip


@dataclass(frozen=True)
class _Setting:
    name: str
    german: str
    reworded: str  # a question that doesn't use the name
    numeric: bool


_SETTINGS = (
    _Setting("port", "Portnummer", "Where does the {part} listen?", True),
    _Setting("timeout", "Wartezeit", "How long may the {part} wait before it gives up?", True),
    _Setting("batch size", "Stapelgröße", "How many items does the {part} take at once?", True),
    _Setting("rate limit", "Anfragegrenze", "How many requests an hour may the {part} make?", True),
    _Setting("row cap", "Zeilengrenze", "How many records may the {part} return at most?", True),
    _Setting("queue", "Warteschlange", "Where do jobs for the {part} line up?", False),
    _Setting("database", "Datenbank", "Where does the {part} keep its tables?", False),
    _Setting("host", "Maschine", "Which machine does the {part} run on?", False),
    _Setting("bucket", "Ablage", "Where does the {part} store its files?", False),
    _Setting("codename", "Tarnbezeichnung", "What do we call the {part} internally?", False),
)
MOST = len(_PARTS) * len(_SETTINGS)

_STATED = (
    "Set the {setting} of the {part} to {value}.",
    "For the {part}, the {setting} is {value}.",
    "let's go with {value} as the {part} {setting}",
    "The {part} must use {setting} {value} from here on.",
)
_STATEMENTS = {
    "german": (
        "Die {german} für den {part} ist ab jetzt {value}.",
        "Nimm bitte {value} als {german} für den {part}.",
    ),
    "rejected": (
        "Use {value} as the {setting} of the {part}, not {wrong}.",
        "We won't take {wrong} for the {part} {setting}. It will be {value}.",
    ),
    "replaced": (
        "Change of plan: the {setting} of the {part} is now {value}.",
        "actually, switch the {part} {setting} to {value}",
    ),
    "assistant": ("I chose {value} as the {setting} of the {part}.", "The {part} now has the {setting} {value}."),
    "paste": ("{identifier} = {value}", "// {part} {setting}: {value}"),
    "tool": ("{identifier} = {value}", "// {part} {setting}: {value}"),
}
_QUESTIONS = (
    "What is the {setting} of the {part}?",
    "Which {setting} does the {part} use?",
    "Remind me, what {setting} did we settle on for the {part}?",
)


@dataclass(frozen=True)
class Fact:
    kind: str
    subject: str
    value: str  # the one in force at the end
    statement: str
    question: str
    wrong: str | None = None  # the value that it replaced, or the option that was rejected
    earlier: str | None = None  # the statement of the value that it replaced


def invent(counts: Mapping[str, int], seed: int, taken: str = "") -> list[Fact]:
    """As many facts of each kind as `counts` says, in random order. No value occurs twice, or anywhere in `taken`."""
    chance = random.Random(seed)
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    chance.shuffle(kinds)
    used: set[str] = set()

    def draw(setting: _Setting) -> str:
        while True:
            if setting.numeric:
                value = str(chance.randrange(10_000, 65_000))
            else:
                value = "".join(chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(3))
            if value not in used and value not in taken:
                used.add(value)
                return value

    facts = []
    for kind, (part, setting) in zip(kinds, chance.sample(list(product(_PARTS, _SETTINGS)), len(kinds)), strict=True):
        subject = f"{part} {setting.name}"
        value = draw(setting)
        wrong = draw(setting) if kind in ("replaced", "rejected") else None
        words = {"part": part, "setting": setting.name, "german": setting.german}
        statement = chance.choice(_STATEMENTS.get(kind, _STATED)).format(
            value=value, wrong=wrong, identifier=subject.upper().replace(" ", "_"), **words
        )
        earlier = chance.choice(_STATED).format(value=wrong, **words) if kind == "replaced" else None
        if kind == "german":
            question = f"Welche {setting.german} hat der {part}? Nenne nur den Wert."
        else:
            asked = setting.reworded if kind == "reworded" else chance.choice(_QUESTIONS)
            question = f"{asked.format(**words)} Answer with the value only."
        facts.append(Fact(kind, subject, value, statement, question, wrong, earlier))
    return facts


def values_in(text: str, facts: Iterable[Fact]) -> list[str]:
    """The planted values in `text`, in order of appearance. Case and a thousands separator don't matter."""
    planted = {value for fact in facts for value in (fact.value, fact.wrong)}
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)[,.](?=\d{3}\b)", "", text.lower()))
    return [word for word in words if word in planted]


def is_right(answer: str, fact: Fact, facts: Iterable[Fact]) -> bool:
    """Only the first planted value counts, so that an answer can't score by listing several."""
    return values_in(answer, facts)[:1] == [fact.value]
