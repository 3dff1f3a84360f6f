"""`baton run`."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.encoder import get_once
from gateway.cli.opening import folder_given
from gateway.cli.options import ConfigFile, ProjectFolder, Upstream, Window
from gateway.cli.terminal import warn
from gateway.errors import SetupError

Model = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="The model. Default: a configured one, else a loaded one."),
]


def register(app: typer.Typer) -> None:
    @app.command(context_settings={"ignore_unknown_options": True})
    def run(
        command: Annotated[list[str], typer.Argument(metavar="PROGRAM [ARGUMENTS]...", show_default=False)],
        model: Model = None,
        upstream: Upstream = None,
        window: Window = None,
        config: ConfigFile = None,
        project: ProjectFolder = None,
    ) -> None:
        """Run a client behind Baton, and change none of its settings.

        Knows opencode, codex, claude, qwen and aider. Any other program gets OPENAI_BASE_URL and the like.
        Everything after `--` goes to the program.

        \b
        Examples:
          baton run opencode
          baton run --model qwen3-coder codex
          baton run --upstream http://127.0.0.1:8080 -- python agent.py --config agent.toml
        """
        from gateway.launch import run as running
        from gateway.launch.servers import candidates
        from gateway.launch.target import Choices

        choices = Choices(project_folder(project), upstream, window, config, model)
        get_once(project_folder(project), config)
        raise typer.Exit(running.run(command, choices, candidates(), warn))


def project_folder(given: Path | None) -> Path:
    from gateway.projects.registry import may_be_project

    folder = folder_given(given)
    if given is None and not may_be_project(folder):
        raise SetupError(f"{folder} is no project. Change into a project's folder, or name one with `--project`.")
    return folder
