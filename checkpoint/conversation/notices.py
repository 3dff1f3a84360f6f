"""The text that Baton puts into replies, marked so that it is known again when the client resends it."""

import re

from aams.text.plain import printable

NOTICE = "[baton] "
_NOTICES = re.compile(r"\A(?:\[baton\] [^\n]*(?:\n\n?|\Z))+|(?:\n\n\[baton\] [^\n]*)+\s*\Z")
_NOTICE_ANYWHERE = re.compile(r"\[baton\] [^\n]*\n*")
_SUMMARY = re.compile(r'<baton-summary chat="([^"\n]{1,200})">.*</baton-summary>', re.DOTALL)


def notice_line(text: str) -> str:
    return NOTICE + " ".join(printable(text).split())


def without_notices(text: str) -> str:
    """Notices stand at a reply's start or end. The same mark elsewhere is the model's own text."""
    return _NOTICES.sub("", text) if NOTICE in text else text


def without_any_notice(flattened: str) -> str:
    """Remove Baton's notices from a chat that a client has made one text of, where no reply's start or end shows."""
    return _NOTICE_ANYWHERE.sub("", flattened)


def as_summary(chat: str, text: str) -> str:
    return f'<baton-summary chat="{chat}">\n{text}\n</baton-summary>'


def summarised_chat(text: str) -> str | None:
    """The chat whose compaction `text` holds the answer to."""
    found = _SUMMARY.search(text) if "</baton-summary>" in text else None
    return found[1] if found else None


def without_summary(text: str, stand_in: str) -> str:
    return _SUMMARY.sub(lambda _: stand_in, text)
