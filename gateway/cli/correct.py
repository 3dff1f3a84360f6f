"""`baton correct`, `baton retire` and `baton restore`: a person's corrections to the ledger."""

from typing import Annotated

import typer

from gateway.cli.opening import opened
from gateway.cli.options import ProjectFolder
from gateway.cli.terminal import say

Key = Annotated[str, typer.Argument(metavar="ID", help="As `baton decisions` or `baton memory list` shows it.")]


def register(app: typer.Typer) -> None:
    app.command()(correct)
    app.command()(retire)
    app.command()(restore)
    app.command()(unmask)


def correct(
    key: Key,
    text: Annotated[list[str], typer.Argument(help="What holds now.")],
    why: Annotated[str | None, typer.Option(help="The new reason. Without it, the old one stays.")] = None,
    project: ProjectFolder = None,
) -> None:
    """Reword a decision or an entry of the memory, wherever it stands. A running chat hears of it on its next turn.

    \b
    Example:
      baton correct D-k7x2mp Keep the orders in Postgres. --why "We need replication."
    """
    from checkpoint.entries import life

    with opened(project) as (found, _):
        say(life.correct(found.entries, key, " ".join(text), why))


def retire(key: Key, project: ProjectFolder = None) -> None:
    """Take a decision, or an entry of the memory, out of force. It stays on record.

    \b
    Example:
      baton retire D-k7x2mp
    """
    from checkpoint.entries import life

    with opened(project) as (found, _):
        say(life.retire(found.entries, key))


def restore(key: Key, project: ProjectFolder = None) -> None:
    """Put a replaced or retired decision, or entry of the memory, back in force. This also ends its conflicts.

    \b
    Example:
      baton restore D-k7x2mp
    """
    from checkpoint.entries import life

    with opened(project) as (found, _):
        say(life.restore(found.entries, key))


def unmask(
    value: Annotated[str, typer.Argument(help="The value that was taken for a secret.")], project: ProjectFolder = None
) -> None:
    """Put a value back into the lines from which it was taken after the fact, and mask it no more.

    \b
    Example:
      baton unmask shop2024
    """
    from aams import sweep

    with opened(project) as (found, _):
        files = sweep.unmask(found.tree, value)
    say(f"It is back in: {', '.join(files)}." if files else "It is masked no more. No file still had the masked lines.")
