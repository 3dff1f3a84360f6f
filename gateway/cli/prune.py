"""`baton prune`."""

from typing import Annotated

import typer

from gateway.cli.opening import opened
from gateway.cli.options import AsJson, ConfigFile, ProjectFolder
from gateway.cli.terminal import emit_json, say, working
from gateway.errors import SetupError


def register(app: typer.Typer) -> None:
    app.command()(prune)


def prune(
    days: Annotated[int | None, typer.Option(min=0, max=36500, help="Default: `retention_days`.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and remove nothing.")] = False,
    project: ProjectFolder = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Remove the archive and logs of chats that nobody has used for some days. The documents stay.

    \b
    Examples:
      baton prune --days 90 --dry-run
      baton prune --days 90
    """
    from gateway.projects.upkeep import tidy

    with opened(project, config) as (found, _):
        if days is None and not (days := found.settings().retention_days):
            raise SetupError("Say how old a chat must be: pass --days, or set `retention_days` under [checkpoint].")
        with working("Pruning"):
            chats = tidy(found, days, dry_run)
    if as_json:
        return emit_json({"days": days, "dry_run": dry_run, "chats": chats})
    count = f"{len(chats)} chat{'s' * (len(chats) != 1)} unused for {days} days"
    return say("\n  ".join([f"Would remove {count}." if dry_run else f"Removed {count}.", *chats[:20]]))
