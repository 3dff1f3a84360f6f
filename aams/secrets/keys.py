"""Keys that are known by their form: providers' tokens and private keys."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from aams.secrets.scan import Cues, Scan, SecretSpan

_GITLAB = [f"gl{use}-" for use in ("pat", "dt", "ft", "soat", "rt", "cbt", "imt", "ptt", "agent", "oas")]
# From detect-secrets: (module, class, kind, cues). Loaded at the first cue, as the package imports an HTTP client.
# Left out are its entropy and keyword rules and those for Twilio, Artifactory and IP addresses, which hit plain IDs.
_MAINTAINED = (
    ("aws", "AWSKeyDetector", "aws-key", ("AKIA", "ASIA", "ABIA", "ACCA", "A3T")),
    ("azure_storage_key", "AzureStorageKeyDetector", "azure-key", ("AccountKey=",)),
    ("github_token", "GitHubTokenDetector", "github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_")),
    ("gitlab_token", "GitLabTokenDetector", "gitlab-token", (*_GITLAB, "GR1348941")),
    ("jwt", "JwtTokenDetector", "jwt", ("eyJ",)),
    ("pypi_token", "PypiTokenDetector", "pypi-token", ("pypi-Ag",)),
    ("sendgrid", "SendGridDetector", "sendgrid-key", ("SG.",)),
    ("slack", "SlackDetector", "slack-token", ("xox", "https://hooks.slack")),
    ("square_oauth", "SquareOAuthDetector", "square-secret", ("sq0csp-",)),
    ("stripe", "StripeDetector", "stripe-key", ("sk_live_", "rk_live_")),
)
# Its rules whose cue lies inside the token.
_MAINTAINED_INSIDE = {
    "-us": ("mailchimp", "MailchimpDetector", "mailchimp-key", re.compile(r"[0-9a-f]{32}\Z")),
    ":AA": ("telegram_token", "TelegramBotTokenDetector", "telegram-token", re.compile(r"\d{8,10}\Z")),
}
# Key forms that are newer than detect-secrets' last release: the prefix, and the least length of what follows.
_PREFIXES = {
    **dict.fromkeys(("sk-", "csk-", "sk_", "gsk_", "rk_test_", "whsec_", "xai-", "pplx-", "nvapi-", "tvly-"), 20),
    **dict.fromkeys(("github_pat_", "hf_", "r8_", "npm_", "AIza", "ya29.", "xapp-", "tgp_v1_", "dop_v1_"), 30),
    **dict.fromkeys(("GOCSPX-", "dckr_pat_", "hvs.", "shpat_", "lin_api_", "AGE-SECRET-KEY-"), 24),
    **dict.fromkeys(("sntrys_", "sntryu_", "glsa_", "sbp_", "sb_secret_", "dp.pt.", "dp.st.", "pscale_", "ntn_"), 24),
    **dict.fromkeys(("PMAK-", "ATATT3", "NRAK-", "figd_", "pul-", "rubygems_", "lsv2_", "tskey-", "shpss_"), 24),
}
_BEGIN = "-----BEGIN "
_CUES = Cues([_BEGIN, *(cue for *_, cues in _MAINTAINED for cue in cues), *_MAINTAINED_INSIDE, *_PREFIXES])
_LONG = re.compile(r"[\w.:/=+-]{20}")
_TAIL = re.compile(r"[A-Za-z0-9_-]{0,16000}")
_JWT = re.compile(r"[\w=-]+\.[\w=-]+(?:\.[\w=-]*)?", re.ASCII)
_NOISE = re.compile(r"[A-Za-z0-9]{16}|(?=[\w-]{0,64}[a-z])(?=[\w-]{0,64}[A-Z])(?=[\w-]{0,64}\d)[\w-]{24}")

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}-----")
# A key that was cut off has no end line. Tools put line numbers before its lines, and JSON writes breaks as \n.
_KEY_LINES = re.compile(r"(?:(?:\\[rn]|\s|\d{1,6}[|:\t→]){1,40}+[A-Za-z0-9+/=]{16,})+")
_WORDY = re.compile(r"(?:[A-Za-z]{1,14}\d{0,3}|\d{1,4})(?:[_:./-](?:[A-Za-z]{1,14}\d{0,3}|\d{1,4}))+\Z")


def keys(scan: Scan) -> Iterator[SecretSpan]:
    text, done = scan.text, 0
    for at, cue in _CUES.places(scan):
        if at < done or not text.startswith(cue, at):
            continue
        if cue == _BEGIN:
            found = _private_key_at(text, at)
        elif cue in _MAINTAINED_INSIDE:
            found = _key_around(text, at, cue)
        else:
            found = _key_at(text, at, cue) if _starts_word(text, at) and _LONG.match(text, at) else None
        if found:
            done = found.end
            yield found


@cache
def _rules(module: str, name: str) -> tuple[re.Pattern[str], ...]:
    return tuple(getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist)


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


def _key_around(text: str, at: int, cue: str) -> SecretSpan | None:
    module, name, kind, head = _MAINTAINED_INSIDE[cue]
    begin = head.search(text, max(0, at - 32), at)
    key = _match(module, name, text, begin.start()) if begin else None
    return SecretSpan(key.start(), _word_end(text, key.end()), kind) if key else None


def _key_at(text: str, at: int, cue: str) -> SecretSpan | None:
    for module, name, kind, cues in _MAINTAINED:
        if cue in cues and (key := _match(module, name, text, at)):
            # Several of these patterns stop short of the token's end: the one for JWTs, before the signature.
            whole = _JWT.match(text, at) if kind == "jwt" else None
            return SecretSpan(at, whole.end() if whole else _word_end(text, key.end()), kind)
    least = _PREFIXES.get(cue, 20 if cue.endswith("_live_") else None)
    if least is None:
        return None
    end = _word_end(text, at + len(cue))
    body = text[at + len(cue) : end]
    is_key = len(body) >= least and _NOISE.search(body) and not _WORDY.match(body)
    return SecretSpan(at, end, "api-key") if is_key else None


def _private_key_at(text: str, at: int) -> SecretSpan | None:
    if not (begin := _PRIVATE_KEY.match(text, at)):
        return None
    end = _KEY_END.search(text, begin.end(), begin.end() + 16000)
    last = end if end and _NOISE.search(text, begin.end(), end.start()) else _KEY_LINES.match(text, begin.end())
    return SecretSpan(at, last.end(), "private-key") if last else None
