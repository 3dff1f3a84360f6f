"""`baton doctor`."""

from dataclasses import asdict
from typing import Annotated

import typer

from gateway.cli.opening import config_folder, folder_given
from gateway.cli.options import AsJson, ConfigFile, ProjectFolder, Upstream, Window
from gateway.cli.terminal import emit_json, say, working
from gateway.errors import SetupError


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    upstream: Upstream = None,
    window: Window = None,
    config: ConfigFile = None,
    project: ProjectFolder = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the last one used, if loaded.")] = None,
    trial: Annotated[bool, typer.Option(help="Ask the model for one small ritual, to see its level.")] = True,
    as_json: AsJson = False,
) -> None:
    """Check the set-up, and say how to fix what is wrong. Exits with 1 on a problem.

    \b
    Examples:
      baton doctor
      baton doctor --upstream http://127.0.0.1:8080 --no-trial
    """
    import asyncio

    from gateway.config import ConfigSource
    from gateway.launch.doctor import Diagnosis, examine

    folder = folder_given(project)
    findings: list[Diagnosis] = []

    def found(finding: Diagnosis) -> None:
        findings.append(finding)
        if not as_json:
            say(f"{finding.state:8} {finding.subject}: {finding.text}")
            if finding.fix:
                say(f"{'':8} Fix: {finding.fix}")

    async def run() -> None:
        source = ConfigSource(config, upstream, window, config_folder(folder))
        async for finding in examine(folder, source, model, trial):
            found(finding)

    try:
        with working("Checking"):
            asyncio.run(run())
    except SetupError as error:
        found(Diagnosis("problem", "configuration", str(error)))
    if as_json:
        emit_json([asdict(finding) for finding in findings])
    raise typer.Exit(int(any(finding.state == "problem" for finding in findings)))
