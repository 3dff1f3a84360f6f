"""`baton serve`."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.opening import config_folder, folder_given
from gateway.cli.options import ConfigFile, Upstream, Window
from gateway.cli.terminal import say


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    upstream: Upstream = None,
    window: Window = None,
    config: ConfigFile = None,
    project: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A project to serve; repeat it for more. Default: the current folder."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="H", help="Beyond loopback, client keys are required.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 7090,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log the details of failures.")] = False,
) -> None:
    """Run the gateway.

    \b
    Examples:
      baton serve
      baton serve --upstream http://127.0.0.1:8080 --window 32k
      baton serve --project ~/shop --project ~/blog
    """
    from gateway.config import ConfigSource
    from gateway.projects.registry import may_be_project

    folders = [folder_given(folder) for folder in project or filter(may_be_project, [Path.cwd()])]
    source = ConfigSource(config, upstream, window, config_folder(folders[0]) if folders else None)

    from gateway.launch import serving

    serving.serve(source, folders, host, port, say, verbose)
