"""`baton trust`: accept what a project's `models.toml` asks for."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.options import ConfigFile, ProjectFolder
from gateway.cli.terminal import say
from gateway.errors import SetupError

Revoke = Annotated[bool, typer.Option("--revoke", help="Take the trust back.")]


def register(app: typer.Typer) -> None:
    app.command()(trust)


def trust(project: ProjectFolder = None, config: ConfigFile = None, revoke: Revoke = False) -> None:
    """Let this folder's models.toml send chats and keys beyond this machine."""
    from gateway.config import ConfigSource, credentials
    from gateway.config import trust as records
    from gateway.config.source import FILE_NAME

    path = (config or (project or Path()) / FILE_NAME).absolute()
    if not path.exists():
        raise SetupError(f"There is no {path}. Run this in the folder that holds {FILE_NAME}, or pass `--project`.")
    if revoke:
        records.revoke(path)
        say(f"{path} is no longer trusted.")
        return
    written = ConfigSource(path).as_written()
    records.grant(path, written)
    say(f"Trusted {path}:")
    for provider in written.providers.values():
        keys = f", with {', '.join(map(credentials.shown, provider.key_sources))}" if provider.key_sources else ""
        say(f"  {provider.name}: chats go to {', '.join(provider.hosts)}{keys}")
    for site in (*written.access.hosts, *written.access.origins):
        say(f"  {site} may use the gateway")
    if written.memory.personal:
        say(f"  personal memory is read from and written to {written.memory.personal}")
    say("A change to any of these needs `baton trust` again. `baton trust --revoke` takes it back.")
