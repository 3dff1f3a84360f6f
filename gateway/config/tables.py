"""From the tables of `models.toml` to a `Config`: the checks that concern more than one key."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from checkpoint.settings import Settings
from checkpoint.values import fold, suggestion
from gateway.config import credentials
from gateway.config.document import Document
from gateway.config.file import ClientTable, ModelTable, ProviderTable, read_file
from gateway.config.schema import ClientAccess, Config, ModelEntry, Provider, SearchSettings

LM_STUDIO = Provider("lmstudio", ("http://127.0.0.1:1234/v1",), address_setting="its address with `--upstream URL`")


def read_config(document: Document, read_key_file: credentials.ReadFile) -> Config:
    """The configuration as written. Providers' keys are not looked up yet: that waits for trust."""
    file = read_file(document)
    providers = {name: _provider(document, name, table) for name, table in file.providers.items()}
    providers = providers or {LM_STUDIO.name: LM_STUDIO}
    models = {name: _model(document, name, table, providers) for name, table in file.models.items()}
    warnings = _check_names(document, models, providers)
    clients = []
    for name, table in file.clients.items():
        client, problems = _client(document, name, table, read_key_file)
        clients.append(client)
        warnings += [document.remark(("clients", name, "keys"), problem) for problem in problems]
    _check_thresholds(document, file.checkpoint)
    return Config(
        providers=providers,
        models=models,
        clients=tuple(clients),
        access=file.access,
        checkpoint=file.checkpoint,
        memory=file.memory,
        search=_search(document, file.search, providers),
        limits=file.limits,
        warnings=tuple(warnings),
    )


def _sources(document: Document, keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(credentials.canonical(source, document.path.parent) for source in keys)


def _provider(document: Document, name: str, table: ProviderTable) -> Provider:
    if not table.base_url:
        message = f'provider {name} has no address. Add a line such as base_url = "{LM_STUDIO.hosts[0]}"'
        raise document.error(("providers", name), message)
    setting = f"`base_url` of [providers.{name}] in {document.path}"
    sources = _sources(document, table.keys)
    return Provider(
        name, table.base_url, table.kind, key_sources=sources, timeout=table.timeout, address_setting=setting
    )


def _model(document: Document, name: str, table: ModelTable, providers: Mapping[str, Provider]) -> ModelEntry:
    written, known = table.provider, ", ".join(providers)
    if not written and len(providers) > 1:
        raise document.error(("models", name), f"model {name} names no provider. Add `provider`, one of: {known}")
    matches = [written] if written in providers else [one for one in providers if fold(written) in ("", fold(one))]
    if len(matches) != 1:
        advice = suggestion(written, providers) or f" Add that table, or use one of: {known}."
        raise document.error(("models", name, "provider"), f"there is no [providers.{written}].{advice}")
    return ModelEntry(name, **asdict(replace(table, provider=matches[0], id=table.id or name)))


def _check_names(document: Document, models: Mapping[str, ModelEntry], providers: Mapping[str, Provider]) -> list[str]:
    """Refuse an alias that is taken and a fallback that is unknown. Returns warnings."""
    by_name, warnings = dict(models), []
    for entry in models.values():
        for alias in entry.aliases:
            if by_name.setdefault(alias, entry) is not entry:
                message = f"the alias `{alias}` already names {by_name[alias].name}. Choose another"
                raise document.error(("models", entry.name, "aliases"), message)
    for entry in models.values():
        place = ("models", entry.name, "fallbacks")
        for name in entry.fallbacks:
            if name not in by_name:
                advice = suggestion(name, by_name) or f' Add [models."{name}"] with its provider.'
                raise document.error(place, f"the fallback `{name}` is not a model in this file.{advice}")
            leaves = providers[entry.provider].local and not providers[by_name[name].provider].local
            if leaves and not entry.allow_remote:
                message = f"the fallback `{name}` is skipped: it is remote. To use it, add `allow_remote = true`"
                warnings.append(document.remark(place, message))
    return warnings


def _client(
    document: Document, name: str, table: ClientTable, read_key_file: credentials.ReadFile
) -> tuple[ClientAccess, list[str]]:
    """With what is wrong with its keys."""
    if not table.keys:
        message = f'client {name} has no key. Add a line such as keys = ["env:MY_BATON_KEY"]'
        raise document.error(("clients", name), message)
    keys, problems = credentials.resolve(_sources(document, table.keys), read_key_file)
    return ClientAccess(name, keys, None if table.projects is None else frozenset(table.projects)), problems


def _search(document: Document, search: SearchSettings, providers: Mapping[str, Provider]) -> SearchSettings:
    if search.provider and search.provider not in providers:
        advice = suggestion(search.provider, providers) or f" Use one of: {', '.join(providers)}."
        raise document.error(("search", "provider"), f"there is no [providers.{search.provider}].{advice}")
    if search.provider and not search.encoder:
        raise document.error(("search",), 'name the provider\'s model, as in encoder = "nomic-embed-text"')
    if search.provider or search.encoder in ("", "off"):
        return search
    return SearchSettings(str(document.path.parent / Path(search.encoder).expanduser()))


def _check_thresholds(document: Document, settings: Settings) -> None:
    soft, hard, handoff = settings.soft, settings.hard, settings.handoff
    if not 0 < soft <= hard <= handoff < 1:
        message = (
            f"the thresholds must rise and stay between 0 and 100%, but soft is {soft:.0%}, "
            f"hard {hard:.0%} and handoff {handoff:.0%}. Set all three, such as 70%, 85% and 90%"
        )
        raise document.error(("checkpoint",), message)
