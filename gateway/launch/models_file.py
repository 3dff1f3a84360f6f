"""What `baton init` adds to `models.toml`. Whatever the file already says stays, and wins."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from checkpoint.model import Json
from gateway.config import Config, ConfigSource
from gateway.config.addresses import base_url, is_local
from gateway.config.document import Document
from gateway.config.sync import ListedModel, synced, with_table
from gateway.config.tables import LM_STUDIO
from gateway.errors import SetupError
from gateway.launch.opencode_config import PROVIDER, OpenCodeProvider
from gateway.launch.servers import chat_windows, choose_model, find_server, names_providers
from gateway.launch.target import Choices
from gateway.providers import Upstreams

_MOST_MODELS = 12  # of a server's list: a hosted one has hundreds


@dataclass
class Additions:
    providers: dict[str, Json] = field(default_factory=dict)
    models: dict[str, Json] = field(default_factory=dict)  # new entries, and windows for entries that have none
    windows: dict[str, int | None] = field(default_factory=dict)  # of all models in the file afterwards
    unloaded: set[str] = field(default_factory=set)  # for these, `windows` holds only the most that they could have
    fronted: list[OpenCodeProvider] = field(
        default_factory=list
    )  # OpenCode's providers whose servers are Baton's afterwards
    notes: list[str] = field(default_factory=list)


def additions(
    source: ConfigSource, choices: Choices, known: Sequence[OpenCodeProvider], servers: Sequence[str]
) -> Additions:
    """`known`: the providers in OpenCode's configuration. `servers`: where to look if nothing names a server."""
    written, given_window = source.as_written(), source.current().window
    others = [server for server in known if server.name != PROVIDER]
    added = Additions()
    hosts = _providers(added, source, choices.upstream and base_url(choices.upstream), others, servers)
    entries = {name: entry.window for name, entry in written.models.items()}
    for server in others:
        if provider := _provider_for(server, hosts, replaced=bool(choices.upstream)):
            added.fronted.append(server)
            for name, window in server.windows.items():
                table: Json = {} if name in written.models else {"provider": provider}
                if not entries.get(name) and (table or window):
                    entries[name] = window
                    added.models[name] = table | ({"window": window} if window else {})

    # Asked as the gateway would ask: a server that only an untrusted file names is not contacted.
    told: dict[str, Json] = {}
    if not (entries and all(entries.values()) and choices.model in (None, *entries)):
        new = next(iter(added.providers.values()))["base_url"] if added.providers else None
        if new is None or choices.upstream or is_local(new):
            told = asyncio.run(_listed(ConfigSource(choices.config, new, choices.window, choices.project)))
    listed = chat_windows(told.values())
    wanted = [choices.model] if choices.model else []
    for name in wanted + ([] if entries else list(listed)[:_MOST_MODELS]):
        if name not in entries:
            if not given_window and name not in listed:
                choose_model(listed, name)  # raises, with the names that exist
            provider = told.get(name, {}).get("provider")
            entries[name] = None
            added.models[name] = {"provider": provider if provider in hosts else next(iter(hosts))}

    # A window that the server tells is left out of the file, where it would cap a model that is loaded larger later.
    earlier = {name: size for server in known if server.name == PROVIDER for name, size in server.windows.items()}
    for name, set_window in entries.items():
        untold = earlier.get(name) if name in added.models and not listed.get(name) else None
        if not set_window and (given_window or untold):
            added.models.setdefault(name, {})["window"] = given_window or untold
        added.windows[name] = set_window or given_window or listed.get(name) or earlier.get(name)
        if not (set_window or given_window or untold) and told.get(name, {}).get("loaded") is False:
            added.unloaded.add(name)
    return added


def _providers(
    added: Additions,
    source: ConfigSource,
    upstream: str | None,
    others: Sequence[OpenCodeProvider],
    servers: Sequence[str],
) -> dict[str, tuple[str, ...]]:
    """Each provider's addresses, once the file is changed."""
    written = source.as_written()
    if names_providers(source) or written.models:
        hosts = {name: provider.hosts for name, provider in written.providers.items()}
        if upstream and not any(upstream in urls for urls in hosts.values()):
            raise SetupError(f"{source.path} already names other servers. Edit it, or leave out `--upstream`.")
        return hosts
    for server in others:
        if server.url and server.models and (not upstream or server.is_at(upstream)):
            keys = {"keys": [server.key]} if server.key else {}
            added.providers[server.name] = {"base_url": upstream or server.url} | keys
            if server.has_literal_key:
                added.notes.append(
                    f"The key of {server.name} is not copied, since git sees models.toml. "
                    f'If the server needs it, add keys = ["env:NAME"] under [providers.{server.name}].'
                )
    if not added.providers:
        url = upstream or find_server(servers)
        added.providers[LM_STUDIO.name if url in LM_STUDIO.hosts else "local"] = {"base_url": url}
    return {name: (table["base_url"],) for name, table in added.providers.items()}


def _provider_for(server: OpenCodeProvider, hosts: dict[str, tuple[str, ...]], replaced: bool) -> str | None:
    """Baton's provider for one of OpenCode's: at its address, of its name, or the one that `--upstream` puts there."""
    same = next((name for name, urls in hosts.items() if any(map(server.is_at, urls))), None)
    stand_in = next(iter(hosts)) if replaced and server.is_local and len(hosts) == 1 else None
    return same or (server.name if server.name in hosts else stand_in)


async def _listed(source: ConfigSource) -> dict[str, Json]:
    async with Upstreams(source) as upstreams:
        return {entry["id"]: entry for entry in await upstreams.models(patience=10.0)}


def extended(document: Document, written: Config, added: Additions) -> str:
    """The file's text, with the additions."""
    for name, table in added.models.items():
        if entry := written.models.get(name):
            finding = ListedModel(name, entry.provider, entry.id, table["window"])
            try:
                document = Document(synced(document, [finding]), document.path)
            except SetupError:
                added.notes.append(f"Add window = {finding.window} to the entry for {name} in models.toml.")
    text = document.text
    new_models = {name: table for name, table in added.models.items() if name not in written.models}
    for section, tables in (("providers", added.providers), ("models", new_models)):
        for name, table in tables.items():
            text = with_table(text, section, name, table)
    return text
