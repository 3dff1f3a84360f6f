"""`baton protect`, `forbid`, `require` and `approve`: rules that Baton enforces."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.opening import opened
from gateway.cli.options import ProjectFolder
from gateway.cli.terminal import say

Command = Annotated[list[str], typer.Argument(metavar="COMMAND", help="Its leading words.")]
_WITH_OPTIONS = {"ignore_unknown_options": True}


def register(app: typer.Typer) -> None:
    app.command()(protect)
    app.command(context_settings=_WITH_OPTIONS)(forbid)
    app.command(context_settings=_WITH_OPTIONS)(require)
    app.command()(approve)


def protect(
    patterns: Annotated[list[str], typer.Argument(metavar="PATTERN...", help="As in .gitignore.")],
    project: ProjectFolder = None,
) -> None:
    """Stop every call of the agent's that would change these paths.

    \b
    Example:
      baton protect "vendor/**" uv.lock
    """
    _set("protect", shlex.join(pattern.replace("\\", "/") for pattern in patterns), project)


def forbid(command: Command, project: ProjectFolder = None) -> None:
    """Stop every call of the agent's that would run this command.

    \b
    Example:
      baton forbid git push
    """
    _set("forbid", " ".join(command), project)


def require(command: Command, project: ProjectFolder = None) -> None:
    """Remind the agent that this command has to pass, before it commits or finishes.

    \b
    Example:
      baton require pytest
    """
    _set("require", " ".join(command), project)


def approve(
    key: Annotated[str, typer.Argument(metavar="ID", help="As `baton memory review` shows it.")],
    project: ProjectFolder = None,
) -> None:
    """Let the checks hold that a model has proposed for an entry.

    \b
    Example:
      baton approve D-k7x2mp
    """
    from checkpoint.entries import checks

    with opened(project) as (found, _):
        say(checks.told(*checks.approve(found.entries, key)).replace("baton: ", "baton "))


def _set(order: str, text: str, project: Path | None) -> None:
    from checkpoint.entries import checks

    with opened(project, new=True) as (found, _):
        say(checks.told(*checks.set_by_hand(found.entries, order, text)).replace("baton: ", "baton "))
