"""Replace credentials by stable markers. Hashes, UUIDs and IDs are left alone: nothing goes by entropy only.

This runs over every archived byte, so no pattern scans a text. Each rule has a cue, found by substring search, and
its pattern is tried only there.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

Found = tuple[int, int, str]  # start, end, kind

# From detect-secrets: (module, class, kind, cues). Loaded at the first cue, as the package imports an HTTP client.
# Left out are its entropy and keyword rules and those for Twilio, Artifactory and IP addresses, which hit plain IDs.
_MAINTAINED = (
    ("aws", "AWSKeyDetector", "aws-key", ("AKIA", "ASIA", "ABIA", "ACCA", "A3T")),
    ("azure_storage_key", "AzureStorageKeyDetector", "azure-key", ("AccountKey=",)),
    ("github_token", "GitHubTokenDetector", "github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_")),
    ("gitlab_token", "GitLabTokenDetector", "gitlab-token", ("gl", "GR1348941")),
    ("jwt", "JwtTokenDetector", "jwt", ("eyJ",)),
    ("pypi_token", "PypiTokenDetector", "pypi-token", ("pypi-Ag",)),
    ("sendgrid", "SendGridDetector", "sendgrid-key", ("SG.",)),
    ("slack", "SlackDetector", "slack-token", ("xox", "https://hooks.slack")),
    ("square_oauth", "SquareOAuthDetector", "square-secret", ("sq0csp-",)),
    ("stripe", "StripeDetector", "stripe-key", ("sk_live_", "rk_live_")),
)
# Its rules whose cue lies inside the token.
_MAINTAINED_INSIDE = (
    ("mailchimp", "MailchimpDetector", "mailchimp-key", "-us", re.compile(r"[0-9a-f]{32}\Z")),
    ("telegram_token", "TelegramBotTokenDetector", "telegram-token", ":AA", re.compile(r"\d{8,10}\Z")),
)
# Key forms that are newer than detect-secrets' last release: the prefix, and the least length of what follows.
_PREFIXES = {
    **dict.fromkeys(("sk-", "csk-", "sk_", "gsk_", "rk_test_", "whsec_", "xai-", "pplx-", "nvapi-", "tvly-"), 20),
    **dict.fromkeys(("github_pat_", "hf_", "r8_", "npm_", "AIza", "ya29.", "xapp-", "tgp_v1_", "dop_v1_"), 30),
    **dict.fromkeys(("GOCSPX-", "dckr_pat_", "hvs.", "shpat_", "lin_api_", "AGE-SECRET-KEY-"), 24),
}
_KEYS = (
    "|".join(re.escape(cue) for *_, cues in _MAINTAINED for cue in cues if cue != "gl")
    + r"|gl[a-z]{2,5}-|"
    + "|".join(map(re.escape, _PREFIXES))
)
_KEY_START = re.compile(_KEYS)
# Every character that can't be part of a key becomes a space, so that a search finds the words long enough for one.
_WORDS = bytes(
    120 if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-.") else 32 for byte in range(256)
)
_LONG_WORD = b"x" * 20
_TAIL = re.compile(r"[A-Za-z0-9_-]*")
_JWT = re.compile(r"[\w=-]+\.[\w=-]+(?:\.[\w=-]*)?", re.ASCII)
_RANDOM = re.compile(r"[A-Za-z0-9]{16}|(?=[\w-]{0,64}[a-z])(?=[\w-]{0,64}[A-Z])(?=[\w-]{0,64}\d)[\w-]{24}")

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}-----")
# A key that was cut off has no end line. Tools put line numbers before its lines, and JSON writes breaks as \n.
_KEY_LINES = re.compile(r"(?:(?:\\[rn]|\s|\d{1,6}[|:\t→]){1,40}+[A-Za-z0-9+/=]{16,})+")
_URL_PASSWORD = re.compile(r"://[^\s/:@\"'<>\[\]]{0,128}:([^\s/\"'<>]{1,256})@(?=[\w\[])")
_PASSWORD_PLACES = (
    (b"://", _URL_PASSWORD),
    (b"password>", re.compile(r"password>([^\s<>]{4,256})</", re.IGNORECASE)),
    (b"curl ", re.compile(r"curl [^\n]{0,200}?(?<= )(?:-u|--user) [\"']?[\w.@-]{1,64}:([^\s\"'\\]{4,256})")),
    (b"machine ", re.compile(r"machine \S{1,128}\s{1,9}login \S{1,128}\s{1,9}password (\S{4,256})")),  # .netrc
)
_BEARER = re.compile(r"bearer[ \t]+([\w.~+/=-]{8,})", re.IGNORECASE | re.ASCII)
_AUTHORIZATION = re.compile(r"authorization[\\\"' ]*[:=][\\\"' ]*(?:basic|bearer|token|bot) +([\w.~+/=-]{8,})", re.I)
_NAMES = (b"pass", b"pwd", b"secret", b"token", b"key", b"kennwort")
_ASSIGNMENT = re.compile(
    r"""(?P<name>pass(?:word|wort|wd|phrase)?|pwd|kennwort|secret(?:_key_base)?|token|key)
    (?:\\?["'`]\]?|\*\*)?(?P<sign>[ \t]{0,40}(?::=|=>|=|:(?:\*\*)?)[ \t]{0,40}
      |(?:[ ](?:for|of|für)(?:[ ][\w.@-]{1,40}){1,4})?[ ](?:is|ist|lautet):?[ ]|[ ])
    (?:\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,512}+)\\?(?P=quote)
      |(?P<bare>[^\s"'`\\]{1,128}+(?:\\(?![nr"])[^\s"'`\\]{0,32}+){0,4}+))""",
    re.IGNORECASE | re.VERBOSE,
)
_REST = re.compile(r"[^\s\"'`\\,;&]*")  # of a bare value: only its start is judged, or a long line would be slow
_QUALIFIER = re.compile(r"[\w-]{0,48}\Z", re.ASCII)
_CREDENTIAL_KEY = re.compile(r"(?:api|access|secret|private|auth|signing|encryption|master|subscription)[_ -]?\Z", re.I)
_HARMLESS = re.compile(
    r"(?:public|pub|cache|idempotency|primary|foreign|sort|partition|page|next|continuation|[beu]os|pad)[_-]?\Z", re.I
)
_PLACEHOLDER = re.compile(
    r"\[redacted|\$[{(]|\$[A-Z_a-z]+\Z|[<{]|%[(\w]+[%)s]|env:|[*x.…•_-]+\Z|your[-_ ]|(?:os|process)\.env"
    r"|(?:true|false|none|null|nil|undefined|required|optional|yes|no|on|off|str|string|text|bytes|any)\Z",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[<]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w{0,24})+\Z|[(\[=]|\.{0,2}/[a-z]+/|~/|\w+://")
_WORDY = re.compile(r"(?:[A-Za-z]{1,14}\d{0,3}|\d{1,4})(?:[_:./-](?:[A-Za-z]{1,14}\d{0,3}|\d{1,4}))+\Z")


def redact(text: str) -> str:
    """The text with each credential replaced by `[redacted <kind> <tag>]`. Applying it again changes nothing."""
    while found := sorted(_find(text), key=lambda span: (span[0], -span[1])):
        parts, done = [], 0
        for start, end, kind in found:
            if start >= done:
                parts += [text[done:start], _marker(kind, text[start:end])]
            done = max(done, end)
        text = "".join(parts) + text[done:]
    return text


def _marker(kind: str, secret: str) -> str:
    # The tag tells two keys apart. A password gets none, since it would let a guess be checked.
    if kind == "password":
        return "[redacted password]"
    return f"[redacted {kind} {hashlib.sha256(secret.encode('utf-8', 'replace')).hexdigest()[:4]}]"


def _find(text: str) -> Iterator[Found]:
    shadow = text.encode("ascii", "replace")  # one byte a character, so positions carry over
    lower = shadow.lower()
    yield from _provider_keys(text, shadow)
    yield from _private_keys(text, shadow)
    for cue, pattern in _PASSWORD_PLACES:
        for at in _places(lower, cue):
            if (place := pattern.match(text, at)) and not _PLACEHOLDER.match(place[1]):
                yield *place.span(1), "password"
    for cue, pattern in ((b"authorization", _AUTHORIZATION), (b"bearer", _BEARER)):
        for at in _places(lower, cue):
            header = pattern.match(text, at)
            if header and not _PLACEHOLDER.match(header[1]) and (pattern is _AUTHORIZATION or _is_token(header[1])):
                yield *header.span(1), "token"
    for name in _NAMES:
        done = 0
        for at in _places(lower, name):
            if at >= done and (assignment := _ASSIGNMENT.match(text, at)) and (found := _assigned(text, assignment)):
                start, done, kind = found
                if assignment["bare"] and done - start >= 120 and (rest := _REST.match(text, done)):
                    done = rest.end()
                yield start, done, kind


def _places(shadow: bytes, cue: bytes) -> Iterator[int]:
    at = shadow.find(cue)
    while at >= 0:
        yield at
        at = shadow.find(cue, at + len(cue))


@cache
def _rules(module: str, name: str) -> tuple[re.Pattern[str], ...]:
    return tuple(getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist)


def _provider_keys(text: str, shadow: bytes) -> Iterator[Found]:
    words = shadow.translate(_WORDS) + b" "
    start = words.find(_LONG_WORD)
    while start >= 0:
        end = words.find(b" ", start)
        done = start
        for cue in _KEY_START.finditer(text, start, end):
            if cue.start() >= done and _starts_word(text, cue.start()) and (found := _key_at(text, cue)):
                done = found[1]
                yield found
        start = words.find(_LONG_WORD, end)
    for literal in (b"AccountKey=", b"https://hooks.slack"):  # these hold characters that end a word
        for at in _places(shadow, literal):
            if (whole := _KEY_START.match(text, at)) and (found := _key_at(text, whole)):
                yield found
    for module, name, kind, inner, head in _MAINTAINED_INSIDE:
        for at in _places(shadow, inner.encode()):
            if (begin := head.search(text, max(0, at - 32), at)) and (key := _match(module, name, text, begin.start())):
                yield key.start(), _word_end(text, key.end()), kind


def _starts_word(text: str, at: int) -> bool:
    before = text[max(0, at - 3) : at]
    if before.endswith("-"):  # a removed line in a diff, not the middle of a name
        before = before[:-1].replace("-", "x")
    last = before[-1:]
    return not (last.isascii() and (last.isalnum() or last == "_")) or before[-2:-1] == "\\" or before[:1] == "%"


def _word_end(text: str, at: int) -> int:
    tail = _TAIL.match(text, at)
    return tail.end() if tail else at


def _match(module: str, name: str, text: str, at: int) -> re.Match[str] | None:
    return next(filter(None, (rule.match(text, at, at + 16384) for rule in _rules(module, name))), None)


def _key_at(text: str, cue: re.Match[str]) -> Found | None:
    at = cue.start()
    for module, name, kind, cues in _MAINTAINED:
        if cue[0].startswith(cues) and (key := _match(module, name, text, at)):
            # Several of these patterns stop short of the token's end: the one for JWTs, before the signature.
            whole = _JWT.match(text, at) if kind == "jwt" else None
            return at, whole.end() if whole else _word_end(text, key.end()), kind
    least = _PREFIXES.get(cue[0], 20 if cue[0].endswith("_live_") else None)
    if least is None:
        return None
    end = _word_end(text, cue.end())
    body = text[cue.end() : end]
    return (at, end, "api-key") if len(body) >= least and _RANDOM.search(body) and not _WORDY.match(body) else None


def _private_keys(text: str, shadow: bytes) -> Iterator[Found]:
    for at in _places(shadow, b"-----BEGIN "):
        if begin := _PRIVATE_KEY.match(text, at):
            end = _KEY_END.search(text, begin.end(), begin.end() + 16384)
            if end and _RANDOM.search(text, begin.end(), end.start()):
                yield at, end.end(), "private-key"
            elif lines := _KEY_LINES.match(text, begin.end()):
                yield at, lines.end(), "private-key"


def _is_token(value: str, least: int = 12) -> bool:
    mixed = any(c.isdigit() for c in value) or (len(value) >= 24 and not value.islower() and not value.isupper())
    return len(value) >= least and mixed and value.isascii() and " " not in value and not _WORDY.match(value)


def _assigned(text: str, assignment: re.Match[str]) -> Found | None:
    """Judge `name = value` by its form: a credential's name, and a literal that is neither code nor a placeholder."""
    name, sign, quoted = assignment["name"], assignment["sign"].strip(), assignment["quoted"]
    at = assignment.start()
    if not sign and "--" not in text[max(0, at - 12) : at]:
        return None
    before = _QUALIFIER.search(text, max(0, at - 48), at)
    qualifier = before[0] if before else ""
    if not sign and not qualifier.startswith("--"):
        return None
    variable = (qualifier + name).isupper() and sign in ("=", ":")  # as in a .env or compose file
    env = variable and assignment["sign"] == "="
    value = quoted or assignment["bare"]
    if not quoted:
        value = (value if env else re.split(r"[,;]|&(?=\w+=)", value)[0].rstrip(".:)}]")).rstrip(",;")
    start = assignment.start("quoted" if quoted else "bare")
    if len(value) < 4 or _PLACEHOLDER.match(value) or "[redacted" in value or _HARMLESS.search(qualifier):
        return None
    code = not quoted and _CODE.match(value)
    span = start, start + len(value)
    if name.lower() == "key":
        if _CREDENTIAL_KEY.search(text, max(0, at - 16), at):
            secret = _is_token(value) or (env and len(value) >= 12)
        else:
            secret = variable and bool(qualifier) and _is_token(value, 20)
        return (*span, "api-key") if secret and not code else None
    if name.lower().startswith(("token", "secret")):
        secret = _is_token(value) or (env and len(value) >= 8 and not value.isdigit())
        return (*span, "token" if len(value) >= 20 else "password") if secret and not code else None
    listed = name.lower() == "pwd" and text[at - 1 : at] == ";"  # in a connection string
    if name.lower() in ("pass", "pwd") and not listed and (qualifier[-1:] not in ("_", "-") or qualifier[:2] == "--"):
        return None  # bypass, first pass, the shell's PWD
    kinds = sum(any(map(test, value)) for test in (str.islower, str.isupper, str.isdigit, "!@#$%^&*+?".__contains__))
    if sign[:1].isalpha():  # "the password is ...": mostly a sentence goes on
        secret = bool(quoted) or (kinds >= 2 and not value.isalpha() and not _WORDY.match(value))
    elif quoted:
        secret = (variable or value.count(" ") < 1 or name.lower() == "passphrase") and value.lower() != name.lower()
    else:
        line_ends = text[span[1] : span[1] + 1] in ("", "\n", "\r")
        plain = sign == ":" and line_ends and value.islower() and name.lower() not in value
        secret = variable or plain or any(c.isdigit() or c in "!@#$%^&*+" for c in value)
    return (*span, "password") if secret and not code else None
