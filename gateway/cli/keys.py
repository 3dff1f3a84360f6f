"""`baton keys`: the state and use of each provider's keys."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.cli.options import AsJson, ConfigFile
from gateway.cli.terminal import emit_json, say, table, warn
from gateway.errors import SetupError

ProviderName = Annotated[str | None, typer.Argument(metavar="[PROVIDER]", help="Default: every provider.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(keys)
    group.command()(reset)
    app.add_typer(group, name="keys")


def keys(context: typer.Context, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """Show each provider key's state and use, masked."""
    context.obj = config
    if not context.invoked_subcommand:
        _show(_standings(config), as_json)


def reset(context: typer.Context, provider: ProviderName = None, config: ConfigFile = None) -> None:
    """Put dead, refused, parked and cooling keys back in use. A running gateway follows within seconds."""
    _show(_standings(config or context.obj, provider, revive=True), as_json=False)


def _standings(config_file: Path | None, only: str | None = None, revive: bool = False) -> list[dict[str, Any]]:
    import asyncio

    from gateway.config import ConfigSource
    from gateway.providers.keys import KeyRing

    config = ConfigSource(config_file).current()
    if only and only not in config.providers:
        raise SetupError(f"There is no provider {only}. There are: {', '.join(config.providers)}.")
    for warning in config.warnings:
        warn(warning)
    found = [
        (name, key) for name, provider in config.providers.items() if only in (None, name) for key in provider.keys
    ]
    ring = KeyRing()
    if not asyncio.run(ring.revive([key for _, key in found if revive])):
        raise typer.Exit(2)
    return [{"provider": name, **ring.describe(key)} for name, key in found]


def _show(standings: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        emit_json(standings)
    elif standings:
        counts = ("requests", "failures", "tokens", "own_tokens")
        rows = []
        for key in standings:
            used = [f"{key[name]:,}" for name in counts]
            rows.append((key["provider"], key["source"], key["key"], _state(key), *used, _since(key)))
        table(
            ("provider", "from", "key", "state", "requests", "failures", "your tokens", "Baton's tokens", "since"), rows
        )
    else:
        say('No provider has a key. To give it one, add keys = ["env:NAME"] to its table in models.toml.')


def _since(standing: dict[str, Any]) -> str:
    return f"{datetime.fromisoformat(standing['since']).astimezone():%Y-%m-%d %H:%M}" if standing["since"] else ""


def _state(standing: dict[str, Any]) -> str:
    if not (seconds := standing["ready_in"]):
        return str(standing["state"])
    return f"{standing['state']}, {f'{seconds} s' if seconds < 120 else f'{seconds // 60} min'} more"
