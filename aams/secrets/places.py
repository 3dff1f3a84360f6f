"""Credentials that are known by where they stand: in a URL, a header, a command or a call."""

import re
from collections.abc import Iterator

from aams.secrets.assignments import VALUE, found_at, value_in
from aams.secrets.scan import Cues, Scan, SecretSpan
from aams.secrets.values import is_password_like, is_placeholder, is_random
from aams.secrets.words import PASSWORD_NAMES

# The user may be a mail address, the host a variable, and people leave / and @ in a password unescaped.
_LOGIN = r"""://[^\s/:?#"'<>\[\]]{0,128}+:([^\s"'`]{1,256}?)@"""
_URL = re.compile(_LOGIN + r"(?=[a-z\d._-]++(?![\w@])|\$[{(]?[A-Z_]{3})")
_URL_TO_ANY_HOST = re.compile(_LOGIN + r"""(?=[\w\[$%{<][^\s@"'`/,;]*+(?!@))""")
_URL_TOKEN = re.compile(r"://([\w-]{16,256})@")
_BEFORE_TCP = re.compile(r"""[\w.-]:([^\s"'`]{4,})\Z""")  # as Go's MySQL driver writes it, without a scheme
_PORT = re.compile(r"(?:\d{2,5}|\$\{?\w+\}?|\{\w*\})[/?#]")
_HEADER = re.compile(
    rf"""(?:authorization[\\"' ]*[:=][\\"' ]*(?P<scheme>basic|bearer|token|bot)|bearer)[ \t]+{VALUE}""", re.I | re.X
)
_WEBHOOK = re.compile(r"/api/webhooks/\d{10,24}/([\w-]{30,200})")
_WORDS = r"""(?:[ ]++[^\s|;&]{1,200}+){0,12}?[ ]++"""  # the other arguments of a command
_ARGUMENT = r"""(?:\\?["'][^"'\n]{1,200}["']|[\w.]{1,60}),[ ]?(?=\\?["'])"""

# Each cue, and what leads from there to the value. Any literal in these places is a password.
_CERTAIN = {
    "mysql": rf"mysql\w*{_WORDS}-p(?![ ])",
    "mariadb": rf"mariadb[\w-]*{_WORDS}-p(?![ ])",
    "sshpass": r"sshpass[ ]+-p[ ]*",
    "curl ": rf"""curl{_WORDS}(?:-u|--user|--proxy-user)[ =]?\\?["']?[\w.@-]{{1,64}}:""",
    "machine ": r"machine[ ]\S{1,128}\s{1,9}login[ ]\S{1,128}\s{1,9}password[ ]",  # .netrc
    "identified ": r"""(?i:identified(?:[ ]with[ ]\w+)?[ ]by)[ ](?=\\?["'])""",
    "password '": r"PASSWORD[ ](?=')",
    "redis-cli": rf"redis-cli{_WORDS}-a[ ]",
}
# Here, a value has to look like one.
_LIKELY = {
    "login": rf"login(?:{_WORDS}-p[ ]|\({_ARGUMENT})",
    "auth": rf"(?i:auth)\w*[ ]?[=:]?[ ]?\({_ARGUMENT}",
    "credential": rf"(?i:credential)\w*\({_ARGUMENT}",
    "mongo": rf"mongo\w*{_WORDS}-p[ ]",
    "sqlcmd": rf"sqlcmd{_WORDS}-P[ ]?",
    "ldap": rf"ldap\w+{_WORDS}-w[ ]",
    "zip ": rf"zip{_WORDS}-P[ ]",
    "htpasswd": r"htpasswd[ ]-\w*b\w*(?:[ ]\S{1,200}){1,2}[ ]",
    "sig=": r"(?<=[?&])sig=",  # a signed URL
    "signature=": r"(?<=[?&-])[Ss]ignature=",
    "requirepass": r"requirepass[ ]",
    "securestring": r"SecureString[ ](?:-String[ ])?",
    "echo ": r"""echo[ ](?=[^\n|]{1,200}\|[ ]?(?:sudo[ ]-S|(?:sudo[ ])?chpasswd|[^\n|]{0,200}--password-stdin))
        (?:-n[ ])?(?:\\?["']?[a-z][\w-]{0,31}:)?""",
}
_LEADS = {cue: re.compile(lead + VALUE, re.VERBOSE) for cue, lead in (_CERTAIN | _LIKELY).items()}
_CUES = Cues(["://", "@tcp(", "/api/webhooks/", "authorization", "bearer", *_LEADS])


def places(scan: Scan) -> Iterator[SecretSpan]:
    text = scan.text
    for at, cue in _CUES.places(scan):
        if cue == "://":
            url = _URL.match(text, at) or _URL_TO_ANY_HOST.match(text, at)
            if url and not (is_placeholder(url[1]) or url[1] in PASSWORD_NAMES or _is_port_and_path(url[1])):
                yield SecretSpan(*url.span(1), "password")
            elif (user := _URL_TOKEN.match(text, at)) and is_random(user[1]):
                yield SecretSpan(*user.span(1), "token")
        elif cue == "@tcp(":
            if (login := _BEFORE_TCP.search(text, max(0, at - 128), at)) and is_password_like(login[1]):
                yield SecretSpan(*login.span(1), "password")
        elif cue in _LEADS:
            if found := _LEADS[cue].match(text, at):
                start, value = value_in(found, whole=True)
                if is_password_like(value) or (cue in _CERTAIN and len(value) >= 4 and not is_placeholder(value)):
                    yield found_at(found, start, value, "password")
        elif hook := _WEBHOOK.match(text, at):
            yield SecretSpan(*hook.span(1), "token")
        elif header := _HEADER.match(text, at):
            start, value = value_in(header)
            if len(value) >= 8 and (is_password_like(value) if header["scheme"] else is_random(value)):
                yield found_at(header, start, value, "token")


def _is_port_and_path(value: str) -> bool:
    """As in `http://localhost:5173?email=bob@example.com`."""
    port = _PORT.match(value)
    return bool(port) and ("=" in value or value.endswith("/") or not is_random(value))
