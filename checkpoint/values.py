"""Values of `models.toml` as people type them, and the pydantic types that read them.

Each reader raises ValueError with the rest of a sentence about the key.
"""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator

MIN_WINDOW = 256

_GROUPED = re.compile(r"\d{1,3}([,_'’\s]\d{3})+")
_SIZE = re.compile(r"(\d+(?:\.\d{1,2})?)\s*([kmg])(?:i?b)?")


def fold(name: str) -> str:
    """A name without what people vary: `Base-URL`, `baseURL` and `base_url` are one."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name)).lower()


def suggestion(name: str, known: Iterable[str]) -> str:
    by_fold = {fold(each): each for each in known}
    close = difflib.get_close_matches(fold(name), by_fold, 1, 0.7)
    return f" Did you mean `{by_fold[close[0]]}`?" if close else ""


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return f"`{str(value).lower() if isinstance(value, bool) else str(value)[:60]}`"


def whole(value: object) -> int:
    """32768, "32,768" or "32k"; k, m and g are powers of 1,024, as model servers count."""
    text = str(value).strip().lower().removesuffix("tokens").strip()
    if _GROUPED.fullmatch(text) or re.fullmatch(r"\d{1,18}", text):
        return int(re.sub(r"\D", "", text))
    if size := _SIZE.fullmatch(text):
        return int(float(size[1]) * (1 << 10 * ("kmg".index(size[2]) + 1)))
    if re.fullmatch(r"\d+\.0{1,2}", text):
        return int(float(text))
    if re.fullmatch(r"\d{1,3}(\.\d{3})+", text):
        raise ValueError(f"is {_shown(value)}, which may be a fraction. Write it without points")
    raise ValueError(f"must be a whole number, 0 or more, not {_shown(value)}")


def positive(value: object) -> int:
    if (result := whole(value)) < 1:
        raise ValueError("must be at least 1")
    return result


def window(value: object) -> int:
    try:
        tokens = whole(value)
    except ValueError as error:
        raise ValueError(f"{error}. Give it in tokens, such as 32768 or 32k") from None
    if tokens < MIN_WINDOW:
        raise ValueError(f"is {tokens} tokens, too few for any chat. For thousands, write {tokens or 32}k")
    return tokens


def number(value: object) -> float:
    text = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"is {_shown(value)}, where the comma may be a decimal one. Write it without the comma")
    try:
        result = float(text.replace(",", "."))
    except ValueError:
        result = math.nan
    if not math.isfinite(result) or result < 0:
        raise ValueError(f"must be a number, 0 or more, not {_shown(value)}")
    return result


def duration(value: object) -> float:
    if (seconds := number(value)) == 0:
        raise ValueError("must be more than 0 seconds")
    return seconds


def fraction(value: object) -> float:
    """0.7, 70 or "70%"."""
    text = str(value).strip()
    try:
        share = number(text.removesuffix("%"))
    except ValueError:
        share = math.inf
    if share > 100:
        raise ValueError(f"must be a share such as 0.7 or 70%, not {_shown(value)}")
    if text.endswith("%") or share >= 2:
        return round(share / 100, 10)
    if share >= 1 and value != "1.0" and not (isinstance(value, float) and value == 1):
        raise ValueError(f"is {_shown(value)}, which may mean {share:g}% or {share * 100:g}%. Write it with a % sign")
    return share


def flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"must be true or false, not {_shown(value)}")
    return word in ("true", "yes", "on", "1")


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text in quotes")
    return value.strip()


def texts(value: object) -> tuple[str, ...]:
    """A list of texts, or one."""
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() for item in items):
        raise ValueError('must be a list of texts in quotes, such as ["a", "b"], none of them empty')
    return tuple(item.strip() for item in items)


def time_of_day(value: object) -> str:
    """Read a time of day as HH:MM. An empty value stays empty."""
    found = re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", str(value).strip())
    if not found and value != "":
        raise ValueError(f'must be a time of day such as "03:30", not {_shown(value)}')
    return f"{found[1]:0>2}:{found[2]}" if found else ""


def one_of(options: Any) -> BeforeValidator:
    """A validator for a `Literal` whose options may be written in any spelling."""
    names: tuple[str, ...] = get_args(options)

    def read(value: object) -> str:
        for name in names:
            if fold(name) == fold(str(value)):
                return name
        message = f"must be one of {', '.join(names)}, not {_shown(value)}.{suggestion(str(value), names)}"
        raise ValueError(message.removesuffix("."))

    return BeforeValidator(read)


Whole = Annotated[int, BeforeValidator(whole)]
Positive = Annotated[int, BeforeValidator(positive)]
Number = Annotated[float, BeforeValidator(number)]
Seconds = Annotated[float, BeforeValidator(duration)]
Share = Annotated[float, BeforeValidator(fraction)]
Flag = Annotated[bool, BeforeValidator(flag)]
Text = Annotated[str, BeforeValidator(text)]
Texts = Annotated[tuple[str, ...], BeforeValidator(texts)]
TimeOfDay = Annotated[str, BeforeValidator(time_of_day)]
Window = Annotated[int | None, BeforeValidator(window)]
