"""From the tables of `models.toml` to a checked `Config`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from checkpoint.entries.settings import MemorySettings
from checkpoint.settings import Settings
from gateway.config import credentials, values
from gateway.config.addresses import base_url
from gateway.config.document import Document
from gateway.config.schema import Client, Config, KindName, Limits, ModelEntry, Provider, Search, Sites, Thinking
from gateway.config.values import Reader, fold, suggestion

T = TypeVar("T", Settings, MemorySettings, Search, Limits, Sites)

LM_STUDIO = Provider(
    "lmstudio",
    ("http://127.0.0.1:1234/v1",),
    address_setting="its address with `--upstream URL`",
)


def _hosts(value: object) -> tuple[str, ...]:
    if not (urls := value if isinstance(value, list) else [value]):
        raise ValueError("needs at least one URL")
    return tuple(dict.fromkeys(base_url(url) for url in urls))


def _readers(settings: type[Any], **special: Reader) -> dict[str, Reader]:
    """A reader for each field. A float below 1 by default is a share, and may be written as a percentage."""
    types = get_type_hints(settings)
    readers = {}
    for field in fields(settings):
        is_share = isinstance(field.default, float) and 0 < field.default < 1 and not field.name.endswith("seconds")
        readers[field.name] = special.get(field.name) or (
            values.fraction if is_share else values.for_type(types[field.name])
        )
    return readers


READERS: dict[str, dict[str, Reader]] = {
    "providers": {
        "base_url": _hosts,
        "kind": values.for_type(KindName),
        "keys": values.texts,
        "timeout": values.duration,
    },
    "models": {
        "provider": values.text,
        "id": values.text,
        "window": values.window,
        "aliases": values.texts,
        "fallbacks": values.texts,
        "allow_remote": values.flag,
        "ritual_thinking": values.for_type(Thinking),
    },
    "clients": {"keys": values.texts, "projects": values.texts},
    "access": _readers(Sites),
    "checkpoint": _readers(
        Settings, ritual_rounds=values.positive, ritual_tokens=values.positive, ritual_seconds=values.duration
    ),
    "memory": _readers(MemorySettings, at=values.time_of_day, rounds=values.positive, run_seconds=values.duration),
    "search": _readers(Search),
    "limits": {field.name: values.positive for field in fields(Limits)},
}
_NAMED = ("providers", "models", "clients")
# Keys in the wrong table, and other tools' names for ours.
_ADVICE = {
    fold(key): f" It belongs in [{section}{'.NAME' if section in _NAMED else ''}]."
    for section, readers in reversed(READERS.items())
    for key in readers
} | {
    **dict.fromkeys(("apikey", "apikeys", "token"), " Did you mean `keys`?"),
    **dict.fromkeys(("url", "apibase", "host", "hosts", "endpoint"), " Did you mean `base_url`?"),
    **dict.fromkeys(("context", "contextlength", "contextwindow", "nctx", "numctx"), " Did you mean `window`?"),
}


@dataclass
class _Reading:
    document: Document
    read_file: credentials.ReadFile
    sections: dict[str, Any]
    warnings: list[str]

    def settings(self, section: str, kind: type[T]) -> T:
        return kind(**self.document.read((section,), self.sections.get(section, {}), READERS[section], _ADVICE))

    def named(self, section: str) -> dict[str, dict[str, Any]]:
        advice = _ADVICE | {"model": " Did you mean `id`?"} if section == "models" else _ADVICE
        tables = self.document.named(section, self.sections.get(section, {}))
        return {name: self.document.read((section, name), t, READERS[section], advice) for name, t in tables.items()}

    def sources(self, table: dict[str, Any]) -> tuple[str, ...]:
        return tuple(credentials.canonical(source, self.document.path.parent) for source in table.get("keys", ()))

    def providers(self) -> dict[str, Provider]:
        found = {}
        for name, table in self.named("providers").items():
            if "base_url" not in table:
                message = f'provider {name} has no address. Add a line such as base_url = "{LM_STUDIO.hosts[0]}"'
                raise self.document.error(("providers", name), message)
            options = {key: table[key] for key in ("kind", "timeout") if key in table}
            setting = f"`base_url` of [providers.{name}] in {self.document.path}"
            sources = self.sources(table)
            found[name] = Provider(name, table["base_url"], key_sources=sources, address_setting=setting, **options)
        return found or {LM_STUDIO.name: LM_STUDIO}

    def models(self, providers: Mapping[str, Provider]) -> dict[str, ModelEntry]:
        found = {}
        for name, table in self.named("models").items():
            provider = self._provider_of(name, table.pop("provider", None) or None, providers)
            found[name] = ModelEntry(name, provider, table.pop("id", None) or name, **table)
        by_name = dict(found)
        for entry in found.values():
            for alias in entry.aliases:
                if by_name.setdefault(alias, entry) is not entry:
                    message = f"the alias `{alias}` already names {by_name[alias].name}. Choose another"
                    raise self.document.error(("models", entry.name, "aliases"), message)
        for entry in found.values():
            self._check_fallbacks(entry, by_name, providers)
        return found

    def _provider_of(self, model: str, written: str | None, providers: Mapping[str, Provider]) -> str:
        if written is None and len(providers) == 1:
            return next(iter(providers))
        if written is None:
            message = f"model {model} names no provider. Add `provider`, one of: {', '.join(providers)}"
            raise self.document.error(("models", model), message)
        matches = [written] if written in providers else [name for name in providers if fold(name) == fold(written)]
        if len(matches) != 1:
            advice = suggestion(written, providers) or f" Add that table, or use one of: {', '.join(providers)}."
            raise self.document.error(("models", model, "provider"), f"there is no [providers.{written}].{advice}")
        return matches[0]

    def _check_fallbacks(
        self, entry: ModelEntry, by_name: Mapping[str, ModelEntry], providers: Mapping[str, Provider]
    ) -> None:
        place = ("models", entry.name, "fallbacks")
        for name in entry.fallbacks:
            if name not in by_name:
                advice = suggestion(name, by_name) or f' Add [models."{name}"] with its provider.'
                raise self.document.error(place, f"the fallback `{name}` is not a model in this file.{advice}")
            leaves = providers[entry.provider].local and not providers[by_name[name].provider].local
            if leaves and not entry.allow_remote:
                message = f"the fallback `{name}` is skipped: it is remote. To use it, add `allow_remote = true`"
                self.warnings.append(self.document.remark(place, message))

    def clients(self) -> tuple[Client, ...]:
        found = []
        for name, table in self.named("clients").items():
            if not table.get("keys"):
                message = f'client {name} has no key. Add a line such as keys = ["env:MY_BATON_KEY"]'
                raise self.document.error(("clients", name), message)
            keys, problems = credentials.resolve(self.sources(table), self.read_file)
            self.warnings += [self.document.remark(("clients", name, "keys"), problem) for problem in problems]
            found.append(Client(name, keys, frozenset(table["projects"]) if "projects" in table else None))
        return tuple(found)

    def search(self, providers: Mapping[str, Provider]) -> Search:
        search = self.settings("search", Search)
        if search.provider and search.provider not in providers:
            advice = suggestion(search.provider, providers) or f" Use one of: {', '.join(providers)}."
            raise self.document.error(("search", "provider"), f"there is no [providers.{search.provider}].{advice}")
        if search.provider and not search.encoder:
            raise self.document.error(("search",), 'name the provider\'s model, as in encoder = "nomic-embed-text"')
        if search.provider or search.encoder in ("", "off"):
            return search
        return Search(str(self.document.path.parent / Path(search.encoder).expanduser()))

    def checkpoint(self) -> Settings:
        s = self.settings("checkpoint", Settings)
        if not 0 < s.soft <= s.hard <= s.handoff < 1:
            message = (
                f"the thresholds must rise and stay between 0 and 100%, but soft is {s.soft:.0%}, "
                f"hard {s.hard:.0%} and handoff {s.handoff:.0%}. Set all three, such as 70%, 85% and 90%"
            )
            raise self.document.error(("checkpoint",), message)
        return s


def read_config(document: Document, read_file: credentials.ReadFile) -> Config:
    """The configuration as written. Providers' keys are not looked up yet: that waits for trust."""
    advice = {key: text for key, text in _ADVICE.items() if key not in ("provider", "model")}
    written = document.keys((), document.tables, READERS, advice)
    reading = _Reading(document, read_file, {name: document.tables[key] for name, key in written.items()}, [])
    providers = reading.providers()
    config = Config(
        providers=providers,
        models=reading.models(providers),
        clients=reading.clients(),
        access=reading.settings("access", Sites),
        checkpoint=reading.checkpoint(),
        memory=reading.settings("memory", MemorySettings),
        search=reading.search(providers),
        limits=reading.settings("limits", Limits),
    )
    return replace(config, warnings=tuple(reading.warnings))
