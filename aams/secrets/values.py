"""What a value looks like, whatever stands around it: noise, a password, code, a placeholder or an ordinary term."""

import re
from functools import lru_cache

from aams.secrets.words import SHORT_WORDS

SYMBOLS = frozenset("!@#$%^&*+?~")  # those that people put into passwords, and hardly into names
_JUDGED = 96  # characters; the start of a long value tells enough
_RUN = re.compile(r"[A-Za-z0-9]{6,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGIT_INSIDE = re.compile(r"\d[A-Za-z!@#$%^&*+?~]")
_ONSET = r"(?:s?[cptk]h?[lr]?|[bfg][lr]|dr|s[hlmnw]|sch[lmnrw]?|[tdz]w|w[hr]|s?qu|kn|ll|pf|ps|[b-df-hj-np-tv-z])"
_CODA = r"(?:[lmnr]?(?:[cst]h|t?ch|sch|ck|[cfpsx]t|s[kp]|[bdfgkmnpstvzc])|ght?|ngth|[dp]th|ff|ss|tt|tz|r?ll?|[hrwx])s?"
_SYLLABLES = re.compile(rf"(?:{_ONSET}?[aeiouy]{{1,3}}+(?:{_CODA})?){{1,7}}")
_WORDY = 0.6  # the share of a text's letters that have to form words
_LONGEST_WORD = 18

_PLACEHOLDER = re.compile(
    r"""\$[{(].*|\{\{.*|<[%?].*|\#\{.*|\$(?:env:)?(?:(?-i:[A-Z_\d]+)|[a-z_]+\d?)
    |%[\w():]+%|%(?:\(\w+\))?[sdv]|\{[\w.:\[\]]*\}?|<[\w.| -]*>?
    |env:.*|[*x.…•_#?-]+|.*(?:\.\.\.|…|\*\*\*|xxxx).*|(?:your|insert|enter)[-_ ].*|my[-_ ]\D*|.*[-_ ]here|change[-_]?me
    |true|false|none|null|nil|undefined
    |(?:required|optional)(?:\|.*)?|yes|no|on|off|str|string[?!]?|text|bytes|any|number|bool(?:ean)?""",
    re.IGNORECASE | re.VERBOSE,
)
_NAME = r"[A-Za-z_$][\w$]*+"
_MEMBERS = rf"[!&*@:(\[{{.-]*{_NAME}(?:(?:[?!]?\.|::|->){_NAME})*+"
_CALL = re.compile(rf"{_MEMBERS}!?(?:[(\[<{{].*[)\]>}}][\w.!?]*|[(\[<{{](?:\D*|\d{{1,4}}))")
_REFERENCE = re.compile(rf"{_MEMBERS}[!?]?|[\W\d]*[(\[{{].*|\W+")
_LOCATION = re.compile(
    r"""[a-z][a-z0-9+]*://.*|(?:\.{1,2}|~|[A-Za-z]:)[/\\][\w./\\ @-]*|/?(?:[a-z_.@-]{2,}\d?[/\\]+)++[\w./\\:@*#-]*
    |/[A-Za-z][a-z_-]+(?:/[\w.@/:-]*)?|[\w./\\@-]+\.[a-z]{1,4}(?::\d+)*|[\w.+:-]+@[a-z][\w-]*(?:\.[a-z][\w-]*)+(?::[\w./-]+)?""",
    re.VERBOSE,
)
_ALGORITHM = r"""argon2(?:id|i|d)?|pbkdf2|(?:hmac)?sha\d+|md[45]|blake[23][bs]?|crc32|aes\d+|rsa\d+|(?:ed|x|curve)25519
    |secp\d+[kr]1|(?:x?chacha|poly|pkcs|tlsv?|ssl|base|utf|latin|iso|rfc|fido|oauth|saml|socks|u?int|float)\d+
    |x509|auth0|ipv[46]|v\d"""
_IN_A_NAME = re.compile(_ALGORITHM, re.IGNORECASE | re.VERBOSE)
_TERM = re.compile(
    rf"""{_ALGORITHM}|[hrep]s\d{{3}}|(?:bf|fp|[iufxv])\d+|1password|[23m]fa|[a-z]{{1,2}}\d{{1,3}}[a-z]|s3|ec2|utf8mb\d
    |(?:postgres(?:ql)?|mysql|redis|python|node|java|windows|ubuntu)\d\d?
    |(?-i:\d{{1,4}}(?:[a-z]{{1,7}}|[A-Z]{{1,3}}|[KMGT]i?[Bb])|[A-Z]{{1,3}}\d\d?|\d+x\d+B?|password[12])""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBERED = re.compile(r"[\^~<>=v]*\d[\d.:/_,xTZ%+-]*(?:-?[a-z]{1,6}\.?\d*)?|[A-Z]{2,}\d*(?:-\d+[A-Z]?)+")
_TICKET = re.compile(r"(?:pr|mr|gh|bug|issue|ticket|[\w.-]+/[\w.-]+)?#\d+", re.IGNORECASE)
_PINNED = re.compile(r"@?[a-z][\w./-]*(?:@|[=<>~]=|:)[\^~v]?\d+(?:\.[\w-]+)+|\S*sha\d+:[0-9a-f]+")


def is_random(value: str) -> bool:
    """Whether some of it is noise: not words, acronyms and numbers, as in `utf8ToBase64Url` or `Qwen3.8-27B`."""
    value = value[:_JUDGED]
    if any(map(_is_noise, _RUN.findall(value))):
        return True
    return len(value) >= 8 and classes(value) >= 3 and _is_noise(value) and not is_term(value)


def _is_noise(text: str) -> bool:
    pieces = _PIECE.findall(text)
    letters = [piece for piece in pieces if piece.isalpha()]
    # Names are made of a few abbreviations too (`hexToRgb`), but seldom have a digit in their middle.
    unspoken = len(pieces) > len(letters) and len(text) >= 7 and not any(map(_word_weight, letters))
    enough = len(letters) >= (2 if unspoken or _DIGIT_INSIDE.search(text) else 4) and len(pieces) >= 3
    return enough and not _is_wordy(text)


def _is_wordy(text: str) -> bool:
    letters = [piece for piece in _PIECE.findall(text) if piece.isalpha()]
    return sum(map(_word_weight, letters)) >= _WORDY * sum(map(len, letters))


@lru_cache(4096)
def _word_weight(piece: str) -> float:
    """How many of its letters count as a word's. Chance spells a short word, or one in capitals, more often."""
    word = piece.lower()
    if word in SHORT_WORDS:
        return len(word)
    if not 3 <= len(word) <= _LONGEST_WORD or not _SYLLABLES.fullmatch(word):
        return len(word) * (len(word) > 6 and not piece.isupper() and 4 * sum(map(word.count, "aeiouy")) >= len(word))
    return len(word) / 2 if len(word) == 3 or (len(word) == 4 and piece.isupper()) else len(word)


def is_jumbled(value: str) -> bool:
    """Less than random: letters follow a digit, as in few names."""
    return bool(_DIGIT_INSIDE.search(value)) and len(_PIECE.findall(value[:_JUDGED])) >= 4


def classes(value: str) -> int:
    """How many it has of lower case, upper case, digits and symbols."""
    value = value[:_JUDGED]
    return sum(any(map(test, value)) for test in (str.islower, str.isupper, str.isdigit, SYMBOLS.__contains__))


def is_placeholder(value: str) -> bool:
    marked = "[redacted" in value or value.startswith("[withheld")
    return marked or (bool(_PLACEHOLDER.fullmatch(value[:_JUDGED])) and not is_random(value))


def is_code(value: str) -> bool:
    """Whether it reads as an expression or a type. `hunter2` doesn't, though it could be a variable."""
    value = value if len(value) <= 2 * _JUDGED else value[:_JUDGED] + value[-_JUDGED:]
    if is_random(value):
        return False
    member = re.search(r"(?:\.|::|->)[A-Za-z_]{3,}\W*\Z", value)
    plain = member or not any(map(str.isdigit, value)) or not any(map(str.isalpha, value))
    return bool(_CALL.fullmatch(value) or (plain and _REFERENCE.fullmatch(value)))


def is_location(value: str) -> bool:
    """A URL, a path, a file's name or a mail address."""
    return bool(_LOCATION.fullmatch(value[: 4 * _JUDGED]))


def is_term(value: str) -> bool:
    """A version, a date, a ticket, an algorithm, or words joined into a name."""
    value = value[: 2 * _JUDGED]
    if _NUMBERED.fullmatch(value) or _TICKET.fullmatch(value) or _PINNED.fullmatch(value):
        return True
    parts = re.split(r"[-_./:=]+", value)
    if len(parts) == 2 and parts[0].isalpha() and parts[1].isdigit() and len(parts[1]) > 1:
        return bool(_TERM.fullmatch(parts[0] + parts[1]))  # sha-256, and not summer-2024
    return all(map(_is_plain, filter(None, parts)))


def _is_plain(part: str) -> bool:
    if part.isdigit() or _TERM.fullmatch(part) or (part.isalpha() and len(part) <= 4):
        return True
    return _IN_A_NAME.sub("", part).isalpha() and _is_wordy(_IN_A_NAME.sub(" ", part))


def is_password_like(value: str) -> bool:
    """Whether it could be a password and no word: noise, or letters with digits or symbols."""
    if len(value) < 6 or " " in value or is_placeholder(value) or sum(map(str.isalpha, value[:_JUDGED])) < 2:
        return False
    odd = is_random(value) or (is_jumbled(value) and classes(value) >= 3 and value.count("/") == 1)
    if is_location(value) and (not odd or "://" in value):
        return False
    mixed = any(map(str.isdigit, value)) or not SYMBOLS.isdisjoint(value.strip("$@&*?"))
    return is_random(value) or (mixed and not is_term(value))


def is_distinctive(value: str) -> bool:
    """Whether it would hardly turn up by chance, so that it can be masked wherever it does."""
    return (len(value) >= 16 and value.count(" ") >= 2) or (is_password_like(value) and not is_code(value))
