"""`baton init`."""

from typing import Annotated

import typer

from gateway.cli.encoder import get_once
from gateway.cli.importing import offer_import
from gateway.cli.options import ConfigFile, ProjectFolder, Upstream, Window
from gateway.cli.run import Model, project_folder
from gateway.cli.terminal import say, warn


def register(app: typer.Typer) -> None:
    @app.command()
    def init(
        yes: Annotated[bool, typer.Option("--yes", "-y", help="Apply the change without asking.")] = False,
        dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the change.")] = False,
        agents_md: Annotated[bool, typer.Option("--agents-md", help="Add an AGENTS.md, if there is none.")] = False,
        port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port of `baton serve`.")] = 7090,
        model: Model = None,
        upstream: Upstream = None,
        window: Window = None,
        config: ConfigFile = None,
        project: ProjectFolder = None,
    ) -> None:
        """Set a project up for good: WORKING/, models.toml, and OpenCode's provider and plugin.

        Shows the change first. Takes over the servers and windows of an existing opencode.json.

        \b
        Examples:
          baton init
          baton init --upstream http://127.0.0.1:8080 --window 32k --yes
        """
        from gateway.launch.init import plan
        from gateway.launch.servers import candidates
        from gateway.launch.target import Choices

        planned = plan(Choices(project_folder(project), upstream, window, config, model), candidates(), port, agents_md)
        if planned.is_empty:
            say("This project is set up. There is nothing to change.")
            if not dry_run:
                get_once(project_folder(project), config)
                offer_import(project_folder(project), config, may_ask=not yes)
            return
        say("\n".join([*planned.lines(), *planned.notes, ""]))
        if dry_run:
            return
        if not (yes or _agreed()):
            warn("Nothing was changed. To apply this without being asked, add `--yes`.")
            raise typer.Exit(1)
        planned.apply()
        get_once(project_folder(project), config)
        offer_import(project_folder(project), config, may_ask=not yes)
        say(f"Done. Start `baton serve{'' if port == 7090 else f' --port {port}'}`, then `opencode`.")


def _agreed() -> bool:
    try:
        return typer.confirm("Apply this?")
    except typer.Abort:
        return False
