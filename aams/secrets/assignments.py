"""Values that a credential's name is given to, in any syntax. The name says how much the value has to show."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from aams.secrets import words
from aams.secrets.scan import Cues, Scan, SecretSpan
from aams.secrets.values import SYMBOLS, is_code, is_location, is_password_like, is_placeholder, is_random

_CUES = Cues(["key", *words.TOKEN_NAMES, *words.PASSWORD_NAMES])
# In JSON, a quote is \" and a line ends with \n.
VALUE = r"""(?:[bru@]?\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,4096}+)\\?(?P=quote)
    |(?P<bare>[^\s"'`\\]{1,256}+(?:(?:\\(?![nrt"])|(?<=\w)["'`](?=\w))[^\s"'`\\]{0,64}+){0,4}+))"""
_TYPE = r"""&?(?:'static[ ])?[\w.]{1,40}+(?:[\[<][\w |,]{1,40}[\]>])?[?!]?(?:[ ]\|[ ]\w{1,20})?"""
_QUOTE_NEXT = r"""(?=[bru@]?\\?["'`])"""
_ASSIGNMENT = re.compile(
    rf"""(?P<name>[\w.-]{{1,60}}+)(?:\\?["'`]\]?|\*\*|\[\d*\])?+
    (?:(?P<typed>(?:[ ]?:[ ]?|[ ]){_TYPE}[ ]?=[ ]?){_QUOTE_NEXT}
      |(?P<sign>[ \t]{{0,40}}+(?::=|\?=|=>|:-(?=[^\s}}]+\}})|=(?!=(?:=|[ ]))|:(?!:)(?:\*\*)?)[ \t]{{0,40}}+)
      |(?P<said>(?:[ ](?:for|of|für)(?:[ ][\w.@-]{{1,40}}){{1,4}})?[ ](?:is|ist|lautet):?[ ])
      |(?P<paired>,?(?:\s|\\n){{1,40}}+\\?"?[Vv]alue\\?"?[ ]?[:=][ ]?|[ ]+\|[ ]+|>(?=\S{{1,256}}</)
        |[ ]--(?:body|value)[ =]|(?:,[ ]?|\(|\)?[ ](?:\|\||\?\?|or|[=!]==?)[ ]){_QUOTE_NEXT})
      |(?P<space>[ \t]{{1,8}}+))
    {VALUE}""",
    re.VERBOSE | re.ASCII,
)
_NAME_START = re.compile(r"[\w.-]{0,48}", re.ASCII)  # matched backwards
_SETTER = re.compile(r"(?:\b(?:ENV|ARG|setenv|setx|set(?: -\w+)?)|config set) \Z")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_GLUED = re.compile(
    r"(\w*?)(passw(?:or[dt]|d)|kennwort|secret|token|key|(?:(?<=db)|(?<=ssh)|(?<=store)|(?<=key))(?:pass|pwd?))"
)
_NEXT_FIELD = re.compile(r"[&;,](?=[A-Z]?[a-z_]{2,}(?:[ A-Z][A-Za-z]+)*[=:])|</")
_EXPRESSION = re.compile(r"[(\[]|\.\w*[A-Z_]|\.(?i:pass|pw|secret|token|key)")
_REST = re.compile(r"[^\s\"'`\\,;&]*")
_LONG = 250  # characters of a bare value, a little less than `VALUE` takes
_CLOSERS = {")": "(", "]": "[", "}": "{"}


class _Name(NamedTuple):
    kind: Literal["password", "token", "key"]
    plain: bool  # it names the credential and nothing else


def assignments(scan: Scan) -> Iterator[SecretSpan]:
    text, done = scan.text, 0
    for at, _ in _CUES.places(scan):
        if at < done or not (found := _ASSIGNMENT.match(text, at)):
            continue
        done = found.end("name")
        start = _NAME_START.match(text[max(0, at - 48) : at][::-1])
        name = text[at - (start.end() if start else 0) : found.end("name")]
        lead = text[max(0, found.end("name") - len(name) - 16) : found.end("name") - len(name)]
        if (meaning := _meaning(name, lead)) and (secret := _assigned(found, name, lead, meaning)):
            done = secret.end
            yield secret
        elif found["bare"] and len(value_in(found)[1]) >= _LONG:
            done = found.end()


def value_in(found: re.Match[str], whole: bool = False) -> tuple[int, str]:
    """Where a match of `VALUE` starts, and its text. Unless it is `whole`, a bare one ends before what follows it."""
    if found["quoted"]:
        return found.start("quoted"), found["quoted"]
    value = found["bare"]
    if not whole:
        value = _NEXT_FIELD.split(value, 1)[0].rstrip(".:,;")
        while (opener := _CLOSERS.get(value[-1:])) and opener not in value:
            value = value[:-1].rstrip(".:,;")
    return found.start("bare"), value.rstrip(",;")


def found_at(found: re.Match[str], start: int, value: str, kind: str) -> SecretSpan:
    """The span of a secret. Only the start of a long bare value was judged, for speed, but all of it is masked."""
    end = start + len(value)
    rest = _REST.match(found.string, end) if found["bare"] and len(value) >= _LONG else None
    return SecretSpan(start, rest.end() if rest else end, kind)


def _meaning(name: str, lead: str) -> _Name | None:
    if lead.endswith("\\"):  # after \n in JSON
        name = name[1:]
    if name.lower() == "pwd" and lead.endswith(";"):  # in a connection string, and not the shell's
        return _Name("password", True)
    return _parsed(f"{lead.split()[-1]}_{name}" if name.lower() == "key" and lead[-2:-1].isalpha() else name)


@lru_cache(1024)
def _parsed(name: str) -> _Name | None:
    parts: list[str] = []
    for word in map(str.lower, _WORD.findall(name)):
        parts += filter(None, glued.groups()) if (glued := _GLUED.fullmatch(word)) else [word]
    named = [at for at, part in enumerate(parts) if part in words.PASSWORD_NAMES | words.TOKEN_NAMES | {"key"}]
    if not named:
        return None
    word, before, after = parts[named[-1]], parts[: named[-1]], parts[named[-1] + 1 :]
    after = [part for part in after if part not in words.STAGES]
    if words.ABOUT.intersection(after) or words.OTHER_KINDS.intersection(before[-1:]):
        return None
    if word == "key":
        credential = bool(words.CREDENTIAL_KEYS.intersection(before[-1:]))
        return _Name("key", credential) if credential or (before and name.isupper()) else None
    if word in words.TOKEN_NAMES:
        return _Name("token", word in ("secret", "token") and not after)
    ambiguous = len(word) <= 5 and word != "senha" and not (before and name.isupper())  # a first pass, the shell's PWD
    return _Name("password", not after and not ambiguous and words.ACTIONS.isdisjoint(before[-1:]))


def _assigned(found: re.Match[str], name: str, lead: str, meaning: _Name) -> SecretSpan | None:
    flag = name.startswith("--") or (name.startswith("-") and name.islower())
    if lead.endswith("${") and found["sign"] == ":":  # the shell's ${NAME:?message}
        return None
    if found["space"] and not (found["quoted"] or flag or _SETTER.search(lead)):
        return None
    variable = name.isupper() and found["sign"] == "="  # as in a .env
    start, value = value_in(found, whole=variable or bool(found["space"]))
    if len(value) < 4 or is_placeholder(value) or (not found["quoted"] and _is_code(value, variable)):
        return None
    if found["said"]:  # a sentence may go on with anything, so what isn't noise is left to doubt
        fits = meaning.plain and (meaning.kind == "password" or len(value) >= 12) and is_password_like(value)
        secret = fits and (is_random(value) or bool(found["quoted"]))
    elif meaning.kind != "password":
        secret = _is_token(value, meaning, variable)
    elif meaning.plain and (found["sign"] or found["typed"] or found["paired"] == ">" or (flag and found["quoted"])):
        secret = _is_literal(found, name, value)
    else:
        secret = is_password_like(value) and (meaning.plain or bool(found["sign"]) or len(value) >= 8)
    if not secret:
        return None
    if meaning.kind == "key" and len(value) >= 12:
        return found_at(found, start, value, "api-key")
    return found_at(found, start, value, "token" if meaning.kind == "token" and len(value) >= 20 else "password")


def _is_code(value: str, variable: bool) -> bool:
    """In a .env, a plain word is a value and no variable."""
    return is_code(value) and bool(_EXPRESSION.search(value) if variable else not value.isalpha())


def _is_token(value: str, meaning: _Name, variable: bool) -> bool:
    if meaning.kind == "key" and not meaning.plain:  # SORT_KEY and its like are many
        return is_password_like(value) and is_random(value) and len(value) >= 10
    if meaning.plain and variable and len(value) >= 8:
        return (len(value) >= 12 or not value.isdigit()) and (is_random(value) or not is_location(value))
    return len(value) >= 8 and is_password_like(value) and (is_random(value) or not is_code(value))


def _is_literal(found: re.Match[str], name: str, value: str) -> bool:
    """Whether the value of a password's own name is a password, and no label, route or variable."""
    if is_password_like(value) and (is_random(value) or found["quoted"] or name.isupper() or not _echoes(value)):
        return True
    is_path = is_location(value) and ("/" in value or not name.isupper())
    if is_path or value.startswith("-") or (_echoes(value) and value.isalpha() and not value.islower()):
        return False
    if " " in value:
        return _is_phrase(name, value)
    if _echoes(value) and not (name.isupper() and value.isalnum()):
        return False
    sign = found["sign"] or ""
    if value.isdigit():
        return len(value) >= 6 or not sign.startswith(" ")  # else a constant
    if found["quoted"] or name.startswith("--") or (name.isupper() and sign.rstrip() in ("=", ":")):
        return True
    ends_line = found.string[found.end() : found.end() + 1] in ("", "\n", "\r") and value == found["bare"]
    is_yaml = sign.strip() == ":" and ends_line and value.islower() and value.isalpha() and not value.endswith("ed")
    return is_yaml or not SYMBOLS.isdisjoint(value)


def _is_phrase(name: str, value: str) -> bool:
    """A passphrase, and no message for the user."""
    if _echoes(value) and not any(map(is_random, value.split())):
        return False
    loose_words = value.islower() and value.count(" ") >= 3 and not words.KNOWN_LANGUAGE.search(value)
    named = (name.isupper() or name.lower().endswith("phrase")) and value[-1] not in ".:?"
    return named or loose_words or any(map(is_password_like, value.split()))


def _echoes(value: str) -> bool:
    """`RESET_PASSWORD = "resetPassword"` and `password=new_password2` name a thing, and are none."""
    return bool(words.PASSWORD.search(value.lower()))
