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
    "reworded": "asked without the setting's name",
    "translated": "stated in English, asked in German",
    "unshared": "asked with no word of the statement",
    "assistant": "stated by the assistant",
    "paste": "buried in a paste",
    "tool": "buried in a tool result",
}

# Subjects are pairs from two short lists, so that each word of a question also matches many other facts.
# Each part has a description that shares no word with its name.
_PARTS = {
    "billing service": "charges customers", "search indexer": "makes documents findable",
    "image resizer": "shrinks pictures", "mail relay": "passes emails along",
    "audit logger": "records who did what", "export job": "dumps data into outgoing files",
    "login proxy": "signs users in", "metrics agent": "collects performance statistics",
    "backup runner": "saves safety copies", "invoice parser": "reads incoming bills",
    "webhook sender": "fires HTTP callbacks", "session store": "remembers logged-in visitors",
    "price crawler": "scrapes what competitors charge", "report builder": "generates monthly summaries",
    "upload scanner": "inspects submitted files", "license checker": "validates product keys",
    "video encoder": "compresses movies", "fraud filter": "blocks scam payments",
    "geo resolver": "looks up locations", "order router": "dispatches purchases",
    "chat bridge": "connects instant messengers", "tax calculator": "works out VAT",
    "feed importer": "pulls in RSS", "stock tracker": "follows warehouse inventory",
    "spell checker": "finds typos", "survey mailer": "sends questionnaires",
    "ticket sorter": "triages support requests", "route planner": "picks delivery paths",
    "coupon minter": "creates discount vouchers", "label printer": "produces parcel stickers",
    "refund worker": "pays money back", "sitemap writer": "lists our website's pages",
}  # fmt: skip


@dataclass(frozen=True)
class _Setting:
    name: str
    german: str
    reworded: str  # a question that doesn't use the name
    other: str  # another name, with none of its words
    numeric: bool


_SETTINGS = (
    _Setting("port", "Portnummer", "Where does the {part} listen?", "TCP socket number", True),
    _Setting(
        "timeout", "Wartezeit", "How long may the {part} wait before it gives up?", "maximum waiting period", True
    ),
    _Setting("batch size", "Stapelgröße", "How many items does the {part} take at once?", "chunk length", True),
    _Setting("rate limit", "Anfragegrenze", "How many requests an hour may the {part} make?", "request throttle", True),
    _Setting(
        "row cap", "Zeilengrenze", "How many records may the {part} return at most?", "maximum record count", True
    ),
    _Setting("queue", "Warteschlange", "Where do jobs for the {part} line up?", "message broker channel", False),
    _Setting("database", "Datenbank", "Where does the {part} keep its tables?", "SQL schema", False),
    _Setting("host", "Maschine", "Which machine does the {part} run on?", "server machine", False),
    _Setting("bucket", "Ablage", "Where does the {part} store its files?", "S3 storage location", False),
    _Setting("codename", "Tarnbezeichnung", "What do we call the {part} internally?", "internal nickname", False),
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
    "I forgot the {part} {setting}. Could you look it up?",
    "Tell me the {setting} of the {part}.",
    "{part} {setting}?",
    "I am writing the runbook and need the {setting} for the {part}.",
    "Before I deploy this: do you still know what we picked as the {part}'s {setting}?",
)
_ENDINGS = (" Answer with the value only.", " Just the value, please.", " Keep it short.")
_GERMAN_QUESTIONS = (
    "Welche {german} hat der {part}? Nenne nur den Wert.",
    "Sag mir bitte kurz die {german} vom {part}.",
    "Was hatten wir beim {part} noch mal als {german} festgelegt?",
)
_UNSHARED_QUESTIONS = (
    "Which {other} has our component that {does}?",
    "Our program that {does}: what {other} did it get?",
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
        words = {"part": part, "does": _PARTS[part], "setting": setting.name, "german": setting.german}
        statement = chance.choice(_STATEMENTS.get(kind, _STATED)).format(
            value=value, wrong=wrong, identifier=subject.upper().replace(" ", "_"), **words
        )
        earlier = chance.choice(_STATED).format(value=wrong, **words) if kind == "replaced" else None
        if kind in ("german", "translated"):
            question = chance.choice(_GERMAN_QUESTIONS)
        elif kind == "unshared":
            question = chance.choice(_UNSHARED_QUESTIONS)
        else:
            question = (setting.reworded if kind == "reworded" else chance.choice(_QUESTIONS)) + chance.choice(_ENDINGS)
        question = question.format(other=setting.other, **words)
        facts.append(Fact(kind, subject, value, statement, question, wrong, earlier))
    return facts


def values_in(text: str, facts: Iterable[Fact]) -> list[str]:
    """The planted values in `text`, in order of appearance. Case and a thousands separator don't matter."""
    planted = {value for fact in facts for value in (fact.value, fact.wrong)}
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)[,.](?=\d{3}\b)", "", text.lower()))
    return [word for word in words if word in planted]
