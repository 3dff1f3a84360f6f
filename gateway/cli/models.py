"""`baton models`: what the servers offer, and with which windows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.options import AsJson, ConfigFile, Upstream, Window
from gateway.cli.terminal import emit_json, say, table, warn
from gateway.errors import SetupError

if TYPE_CHECKING:
    from gateway.config import ConfigSource
    from gateway.config.sync import ListedModel

PATIENCE = 6.0
Everything = Annotated[bool, typer.Option("--all", help="Also add the models of OpenAI and OpenRouter: hundreds.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and write nothing.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(models)
    group.command()(sync)
    app.add_typer(group, name="models")


def models(
    context: typer.Context,
    upstream: Upstream = None,
    window: Window = None,
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show each model's configured and loaded window."""
    if context.invoked_subcommand:
        if upstream or window:
            raise SetupError(
                "`baton models sync` asks the providers in models.toml. Leave out --upstream and --window."
            )
        context.obj = config
        return
    from gateway.config import ConfigSource

    report = _survey(ConfigSource(config, upstream, window))
    if as_json:
        emit_json(report["models"])
    elif report["models"]:
        sizes = ("configured", "loaded", "window")
        rows = []
        for model in report["models"]:
            windows = [f"{model[size]:,}" if model[size] else "-" for size in sizes]
            rows.append((_with_aliases(model), model["provider"], model["state"], *windows))
        table(("model", "provider", "state", "configured", "loaded", "Baton uses"), rows)
    else:
        say("No models found.")
    for m in report["models"]:
        if m["configured"] and m["loaded"] and m["configured"] != m["loaded"]:
            fix = "Reload it with more" if m["loaded"] < m["configured"] else "Raise `window` to use it all"
            warn(f"{m['name']} is configured with {m['configured']:,} tokens and loaded with {m['loaded']:,}. {fix}.")
    _exit_unless_reached(report)


def sync(context: typer.Context, config: ConfigFile = None, all_: Everything = False, dry_run: DryRun = False) -> None:
    """Write the servers' models and loaded windows into models.toml. Nothing is removed."""
    from gateway.config import ConfigSource
    from gateway.config.sync import ListedModel

    source = ConfigSource(config or context.obj)
    written, report = source.current().models, _survey(source)
    hosted = {provider["name"] for provider in report["providers"] if provider["kind"] in ("openai", "openrouter")}
    known = {(entry.provider, entry.id) for entry in written.values()}
    findings = []
    for m in report["models"]:
        name, loaded = m["name"], m["loaded"]
        if name in written and m["state"] == "not listed":
            say(f"kept     {name}: {m['provider']} doesn't list it")
        elif name in written and loaded and loaded != m["configured"]:
            say(f"updated  {name}: window {m['configured'] or 'not set'} -> {loaded}")
            findings.append(ListedModel(name, m["provider"], m["id"], loaded))
        elif (m["provider"], m["id"]) not in known and (all_ or m["provider"] not in hosted):
            say(f"added    {name}: {f'window {loaded}' if loaded else 'no window told'}")
            findings.append(ListedModel(name, m["provider"], m["id"], loaded))
    if findings and not dry_run:
        say(f"Wrote {_write(source, findings)}.")
    else:
        say("Nothing was written." if findings else "Nothing to change.")
    _exit_unless_reached(report)


def _write(source: "ConfigSource", findings: "list[ListedModel]") -> Path:
    from aams.disk.atomic import bytes_of, replace_file
    from aams.text.plain import encode
    from gateway.config.sync import synced

    path = source.document().path.resolve()
    before = bytes_of(path)
    text = synced(source.document(), findings)
    if not replace_file(path, encode(text, before or b""), before):
        raise SetupError(f"{path} was edited meanwhile, and was left alone. Run the command again.")
    return path


def _survey(source: "ConfigSource") -> dict[str, Any]:
    import asyncio

    from gateway.providers import Upstreams

    async def ask() -> dict[str, Any]:
        async with Upstreams(source) as upstreams:
            await upstreams.survey(PATIENCE)
            return upstreams.report()

    return asyncio.run(ask())


def _with_aliases(model: dict[str, Any]) -> str:
    return f"{model['name']} ({', '.join(model['aliases'])})" if model["aliases"] else str(model["name"])


def _exit_unless_reached(report: dict[str, Any]) -> None:
    hosts = [host for provider in report["providers"] for host in provider["hosts"]]
    for line in (*report["warnings"], *(host["advice"] for host in hosts if host["advice"])):
        warn(line)
    for provider in report["providers"]:
        for key in provider["keys"]:
            if key["state"] != "ready":
                warn(f"{key['source']} of provider {provider['name']} is {key['state']}: see `baton keys`.")
    if not any(host["up"] for host in hosts):
        raise typer.Exit(1)
