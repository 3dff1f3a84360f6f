"""Values in prose that may be passwords. They are kept out of git and not from the model, so a mistake costs little.

A value's form counts first. Words around it only tip the scale, and in a language that `words` lacks,
noise is in doubt.
"""

import re
from collections.abc import Iterator

from aams.secrets import words
from aams.secrets.known import DOUBT
from aams.secrets.scan import Scan, SecretSpan
from aams.secrets.values import classes, is_code, is_jumbled, is_location, is_password_like, is_random, is_term

NOISE = "noise"  # in doubt by its form alone
_NEAR = 100  # characters
_SHORT_COMMIT = 12
# Scripts that write no spaces end a token, and so do quotes and escapes.
_TOKEN = re.compile(
    r"""\\++(?:x1b[\\\[\d;]*m?|u[0-9a-f]{4}|[nrt"])|((?:[!#-&(-\[\]-_a-~À-ɏͰ-ԯ]|\\[!#-/:-@\[-^{-~]){6,}+)"""
)
_OPENERS = "([{*_<"
_NAME = re.compile(r"(?:-{0,2}[A-Za-z][a-z_.-]+|[A-Z][A-Z_]{2,}(?==))[=:](?!//)")
_LINK = re.compile(r"://|\]\([#./a-z]{2}|![rs](?::|\Z)")  # or a field of a format string
_END = ".,;:)]}*>"
_MARK = re.compile(r"\[(?:redacted|withheld) [^\]\n]{0,40}\]")
# What Baton writes around a chat's words: IDs, papers' names, and which message of which chat.
_OWN = re.compile(
    r"""\b[DNR]-[a-z2-9]{6}\b|\b[MSRC]-[0-9a-f]{10}\b|\bW[PH]-\d{3}[\w-]*|\(local[ ]\w+\)|"source":[ ]"[^"]*"
    |^-[ ]\*\*(?:Chats|Said[ ]by|Branch|Author):\*\*.*|(?<=[( ])[\w.~%-]{1,200}+\#\d+\)(?=$|[ ]<!--)|<!--[ ]\w{6}[ ]-->
    |(?<=latest[ ]request[ ]\()[\w.~%-]{1,200}+\#\d+\)""",
    re.MULTILINE | re.VERBOSE,
)
_HASH = re.compile(r"(?:0x|[0-9a-f]+[./]+)?[0-9a-f]{7,}|[0-9A-F]{16,}|(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_PUBLIC = re.compile(r"(?:ses|msg|call|toolu|req|resp|chatcmpl|prt|cus|pi|evt|price|prod|pk|sha\d+)[_:-]|AAAA")
_NOT_IN_A_NAME = re.compile(r"[^\w./:=-]")
_PRODUCT = re.compile(r"[^\W\d_]+\d\d?")
_WORDS_AND_NUMBER = re.compile(r"[^\W\d_]{4,}[._@#$!&*]?(\d{2,8})[!?@#$%&*]*")
# Letters, digits and symbols as in `P@ssw0rd`, and not as in `Recall@5`.
_SPELLED = re.compile(
    r"""[!@$*]?[^\W\d_](?=.*[!@#$%^&*+?~])
    (?=.*\d\D*\d|.*\d[!@$a-z]|.*[!@$]$)[\w.!@#$%^&*+?~-]{1,63}""",
    re.VERBOSE,
)
_KEY = re.compile(r"secret|token|api.?key|access.?key|\bkey\b|schlüssel|ключ|токен|密钥|令牌|トークン")
# A plain word or a number shows nothing by its form, so only a sentence that sets one tells.
_SET = re.compile(
    r"""(?:passw(?:ord|ort)|passphrase|\bpin\b(?:[ ]code)?)(?:[ ](?:for|of|für)(?:[ ][\w.@-]{1,40}){1,4}?)?
    (?:[ ](?:to|auf|is|ist|lautet):?[ ](?:["'“„`](?P<quoted>[^"'“”`\\\n]{4,80})["'“”`]
        |(?P<digits>\d{4,20})\b(?![ -]\w)|(?P<phrase>[a-z]{3,12}(?:-[a-z]{3,12}){3,7})\b)
      |[ ](?:to|auf)[ ](?P<word>[a-z]{6,40})(?=[.,!]?(?:$|[ ]\()|[.,!][ ]))""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SETS = re.compile(r"\b(?:set|reset|chang|updat|setz|änder)")


class _Near:
    """What stands around a value: on its line, or on the line that introduces it."""

    def __init__(self, text: str, start: int, end: int) -> None:
        *earlier, before = text[max(0, start - _NEAR) : start].lower().split("\n")
        self.before = before if any(map(str.isalpha, before)) else " ".join([*earlier, before])
        self.after = text[end : end + _NEAR].partition("\n")[0].lower()

    def has(self, listed: re.Pattern[str]) -> bool:
        return bool(listed.search(f"{self.before} {self.after}"))

    def closest(self, count: int) -> list[str]:
        """The `count` nearest words on each side."""
        return self.before.split()[-count:] + self.after.split()[:count]

    @property
    def is_labelled(self) -> bool:
        return bool(words.LABEL.search(" ".join(self.before[-24:].split()[-2:])))

    @property
    def is_unnamed(self) -> bool:
        return bool(words.UNNAMED.search(self.before))


def doubts(scan: Scan) -> Iterator[SecretSpan]:
    """Find values that may be secrets. Their kind is `DOUBT` where a word points to a credential, else `NOISE`."""
    text = _OWN.sub(_blank, _MARK.sub(_blank, scan.text))
    for token in _TOKEN.finditer(text):
        if not token[1] or (token[1].isalpha() and token[1][1:].islower()):
            continue
        start = token.start() + _lead(token[1])
        value = text[start : token.end()].rstrip(_END)
        if _LINK.search(value) or is_code(text[start : token.end()].rstrip(".,;:")):
            continue
        if kind := _judged(value, _Near(text, start, start + len(value))):
            yield SecretSpan(start, start + len(value), kind)
    for said in _SET.finditer(text):
        group = said.lastgroup or 0
        value = said[group].lower()
        sets = _SETS.search(_Near(text, *said.span()).before) and not value.endswith(("able", "ed", "ing"))
        if value not in words.NO_PASSWORDS and value.strip() and (sets or group != "word"):
            yield SecretSpan(*said.span(group), DOUBT)


def _lead(token: str) -> int:
    """How much of it stands before the value: brackets, emphasis, or a name that the value is given."""
    start = len(token) - len(token.lstrip(_OPENERS))
    name = _NAME.match(token, start)
    return name.end() if name and is_term(name[0]) else start


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _judged(value: str, near: _Near) -> str | None:
    if _HASH.fullmatch(value) and not value.isdigit() and not value.isalpha():
        return _judged_hash(value, near)
    if not is_password_like(value) or is_term(value.rstrip("!?")) or is_code(value) or _PUBLIC.match(value):
        return None
    if near.has(words.PASSWORD):
        # `hunter2` and `Vue3` have one form, so only their place can tell.
        is_far = not words.PASSWORD.search(" ".join(near.closest(5)))
        is_other = _is_composed(value) or (is_far and _PRODUCT.fullmatch(value))
        return None if is_other and not is_random(value) else DOUBT
    return None if len(value) < 8 or is_location(value) else _judged_by_form(value, near)


def _judged_by_form(value: str, near: _Near) -> str | None:
    """No word for a password stands near it, at least none that is listed."""
    noise, numbered = is_random(value), _WORDS_AND_NUMBER.fullmatch(value)
    made_up = numbered or _SPELLED.fullmatch(value)
    signed = _NOT_IN_A_NAME.search(value.rstrip("?"))
    odd = made_up or is_jumbled(value) or (signed and classes(value) >= 3)
    if near.has(words.ACCESS) and not near.is_labelled and (noise or (odd and near.is_unnamed)):
        return DOUBT
    if _is_composed(value):
        return None
    if (made_up and classes(value) == 4) or (signed and (noise or numbered)):
        return NOISE
    if near.has(words.LABEL):
        return None
    if near.has(words.KNOWN_LANGUAGE):
        return NOISE if noise and near.is_unnamed and not value.islower() else None
    is_prose = not near.before.rstrip("\"' ").endswith("=")
    unusual = is_jumbled(value) or (numbered and len(numbered[1]) >= 3 and not value.isupper())
    return NOISE if noise or (is_prose and unusual) else None


def _judged_hash(value: str, near: _Near) -> str | None:
    """Hexadecimal is mostly a commit, a digest or an ID."""
    if len(value) < 8 or near.is_labelled:
        return None
    if near.has(words.PASSWORD):
        return DOUBT if len(value) > _SHORT_COMMIT or words.PASSWORD.search(" ".join(near.closest(3))) else None
    if len(value) < 20:
        return None
    if _KEY.search(near.before[-48:]) or (near.has(words.ACCESS) and near.is_unnamed):
        return DOUBT
    usual = len(value) in (40, 64) or not value.isalnum()
    return None if usual or near.has(words.LABEL) or near.has(words.KNOWN_LANGUAGE) else NOISE


def _is_composed(value: str) -> bool:
    """A pattern, a format or a line of a trace: punctuation is much of it, or it joins several words."""
    marks = sum(map(value.count, "\\/[]{}();$%"))
    return marks >= max(3, len(value) / 4) or len(re.findall(r"[./(][a-z]{3,}[./(]?", value)) >= 3
