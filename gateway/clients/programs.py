"""What a command line runs, apart from how it is spelt, and what its exit status is worth."""

import re
from typing import NamedTuple

from gateway.clients.bash import Command
from gateway.clients.shell import commands_in
from gateway.clients.starters import spellings

_SETTING_UP = ("cd", "export", "source", ".", "set", "echo", "printf", "true", "sleep", "pushd", "popd")
_GIT_OPTION = re.compile(r"^git(?: -[Cc] \S+| --\S+)+")
_SEARCHES = {"grep", "egrep", "fgrep", "rg", "ag", "pgrep", "findstr"}  # they exit with 1 where nothing matches
# Programs that change something beyond the project's files, unless they are given one of these words.
_ONLY_LOOKS = "status diff log show list ls view get help version --version --help"
_ACTING = {
    "git": "blame grep ls-files ls-tree rev-parse rev-list cat-file describe shortlog reflog merge-base add fetch",
    "gh": "checks search watch",
    "glab": "",
    "docker": "ps images logs inspect exec",
    "podman": "ps images logs inspect exec",
    "kubectl": "describe logs top",
    "helm": "template",
    "terraform": "plan validate fmt",
    "systemctl": "is-active",
    "kill": "",
    "pkill": "",
    "createdb": "",
    "dropdb": "",
}
_ACTING_WORDS = {"install", "uninstall", "publish", "deploy", "migrate"}  # as a program's first operands
_SENDING = {"-X", "--request", "-d", "--data", "--json", "-F", "-T", "-f", "--field", "--method"}  # curl, `gh api`
_MOST_WORDS = 64


class Programs(NamedTuple):
    run: tuple[str, ...]  # the first of each pipeline, with its operands
    commands: tuple[tuple[str, ...], ...]  # the words of each, and of each program that it starts
    hides_status: bool  # the exit status is that of a filter or of something that follows
    searches: bool  # the exit status is that of a search
    acts: bool


def programs_in(line: str, on_windows: bool) -> Programs:
    every = [command for command in commands_in(line, on_windows) if _started(command)]
    commands = [command for command in every if not command.inner]
    words = tuple(tuple(text.split()[:_MOST_WORDS]) for command in every for text in _spellings(command))
    main = [command for command in commands if not command.piped and _started(command)[0] not in _SETTING_UP]
    if not main:
        return Programs((), words, False, False, False)
    hides_status = main[-1] is not commands[-1] and "pipefail" not in line
    searches = not _SEARCHES.isdisjoint(commands[-1].words[:3])
    return Programs(tuple(map(_plainly, main)), words, hides_status, searches, any(map(_acts, main)))


def _started(command: Command) -> list[str]:
    return spellings(command.words)[-1]


def _spellings(command: Command) -> list[str]:
    """A quoted text stays one word."""
    texts = [" ".join("\u2423".join(word.split()) for word in words) for words in spellings(command.words)]
    return [_GIT_OPTION.sub("git", text) for text in texts]


def _plainly(command: Command) -> str:
    words = [word for word in _spellings(command)[-1].split() if not (word.startswith("-") or word.isdigit())]
    return " ".join([*words, *command.document.split()]).replace("\u2423", " ")[:600]


def _acts(command: Command) -> bool:
    if command.words[0] == "nohup":
        return True
    program, *arguments = words = _started(command)
    if program == "curl" or words[:2] == ["gh", "api"]:
        return not _SENDING.isdisjoint(arguments)
    if program not in _ACTING:
        return not _ACTING_WORDS.isdisjoint(arguments[:3]) and program not in _SEARCHES
    operands = [word for word in arguments if not word.startswith("-")]
    only_lists = program == "git" and operands in (["branch"], ["remote"], ["tag"])
    only_looks = set(_ONLY_LOOKS.split()) & set(arguments[:3]) or set(_ACTING[program].split()) & set(operands[:1])
    return not (only_lists or only_looks)
