"""Makes secrets (names × syntaxes × values) and harmless look-alikes from the lists of a `Part`."""

import random
import string
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Make = Callable[[random.Random], str]
ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


@dataclass(frozen=True)
class Part:
    """In a template, NAME stands for a name, VALUE for a secret, and the keys of `PLAIN` for an ordinary value."""

    names: list[str]
    assignments: list[str]
    places: list[str]
    prose: list[str]
    values: dict[str, Make]
    harmless: list[str]


@dataclass(frozen=True)
class Case:
    group: str
    text: str
    secret: str = ""


def lines(text: str) -> list[str]:
    return [line.strip().replace("⏎", "\n") for line in text.strip().split("\n")]


def drawn(alphabet: str, least: int, most: int) -> Make:
    return lambda chance: "".join(chance.choices(alphabet, k=chance.randint(least, most)))


def mixed(symbols: str, least: int, most: int) -> Make:
    """As a password generator makes them: with one character of each class at least."""

    def make(chance: random.Random) -> str:
        classes = filter(None, (string.ascii_lowercase, string.ascii_uppercase, string.digits, symbols))
        characters = [chance.choice(members) for members in classes]
        characters += chance.choices(ALNUM + symbols, k=chance.randint(least, most) - len(characters))
        return "".join(chance.sample(characters, len(characters)))

    return make


def joined(*parts: Make | str) -> Make:
    """A text stands for one of its words."""
    return lambda chance: "".join(part(chance) if callable(part) else chance.choice(part.split()) for part in parts)


PLAIN: dict[str, Make] = {
    "<commit>": drawn(HEX, 40, 40),
    "<short>": drawn(HEX, 7, 12),
    "<uuid>": lambda chance: str(uuid.UUID(int=chance.getrandbits(128))),
    "<random>": mixed("", 8, 20),
    "<lower>": drawn(string.ascii_lowercase + string.digits, 6, 10),
    "<number>": drawn("123456789", 4, 5),
    "<version>": joined("1. 2. 14. 0.", "0. 3. 12.", "1 4 0-rc1 2b3"),
    "<code>": joined("KESTREL- ZX- Orion- falcon_", drawn(string.digits, 4, 4)),
}


def secrets(part: Part, seed: int, each: int = 2) -> Iterator[Case]:
    """Each syntax with each kind of value, `each` times, under names drawn at random."""
    chance = random.Random(seed)
    for group, templates in (("assigned", part.assignments), ("placed", part.places), ("prose", part.prose)):
        for template in templates:
            for make in [*part.values.values()] * each:
                value = make(chance)
                yield Case(group, template.replace("NAME", chance.choice(part.names)).replace("VALUE", value), value)


def harmless(part: Part, seed: int, each: int = 5) -> Iterator[Case]:
    chance = random.Random(seed)
    for template in part.harmless * each:
        text = template
        for key, make in PLAIN.items():
            text = text.replace(key, make(chance))
        yield Case("harmless", text)
