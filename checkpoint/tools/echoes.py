"""Calls in which a model hands Baton's own instruction or error back as something to record."""

from collections.abc import Sequence
from contextlib import suppress

import orjson
from rapidfuzz import fuzz, utils

from checkpoint.tools.toolbox import Call

_RECORDED = ("decision", "text")  # the arguments that become an entry
_SHORTEST = 24  # characters; fewer may agree by chance
_ALIKE = 90  # per cent


def echoes(call: Call, own_words: Sequence[str]) -> bool:
    arguments = call.arguments
    if isinstance(arguments, str):
        with suppress(orjson.JSONDecodeError):
            arguments = orjson.loads(arguments)
    texts = [str(arguments.get(name, "")) for name in _RECORDED] if isinstance(arguments, dict) else []
    return any(
        fuzz.partial_ratio(text[:2000], words, processor=utils.default_process, score_cutoff=_ALIKE)
        for text in texts
        if len(text) >= _SHORTEST
        for words in own_words
    )
