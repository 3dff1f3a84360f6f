"""Programs that only start another one, such as `sudo`, `timeout` and `uv run`."""

import ntpath
import re
from itertools import dropwhile

_STARTER = re.compile(
    r"(?:python[\d.]*|py) -m|(?:uv|poetry|pipenv|pdm) run|pnpm exec|timeout|npx|bunx|nohup|nice|xargs|sudo|env|time"
    r"|exec|command(?! -[vV])|uvx|uv(?= pip)|then|do|else|\{"
)
_SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?|\{\}", re.DOTALL)  # an option, a variable, a duration
_TAKES_VALUE = {"sudo": ("-u", "-g"), "timeout": ("-s", "-k"), "env": ("-u",), "uv run": ("--with", "--python")}
_DEEPEST = 8


def program_of(word: str) -> str:
    return ntpath.basename(word).removesuffix(".exe")


def spellings(words: list[str], depth: int = 0) -> list[list[str]]:
    """The command, and each that it starts: `uv run python -m pytest` is also `python -m pytest`, and `pytest`."""
    words = list(dropwhile(re.compile(r"\w+=").match, words))
    if not words:
        return [[]]
    words = [program_of(words[0]) or words[0], *words[1:]]
    start = " ".join(words[:2]) + " "
    starter = _STARTER.match(start)
    if not starter or start[starter.end()] != " ":
        return [words]
    rest = words[len(starter[0].split()) :]
    while rest and _SETTING.fullmatch(rest[0]):
        rest = rest[2:] if rest[0] in _TAKES_VALUE.get(starter[0], ()) else rest[1:]
    return [words, *spellings(rest, depth + 1)] if rest and depth < _DEEPEST else [words]
