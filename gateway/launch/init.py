"""`baton init`: a project's lasting set-up, planned as a whole before any of it is written."""

import difflib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aams.disk.atomic import bytes_of, replace_file
from aams.text.plain import decode, encode
from aams.tree import Tree
from checkpoint.model import Json
from gateway.codec import object_in
from gateway.config import ConfigSource
from gateway.config.document import Document
from gateway.config.source import CLIENT_KEY, FILE_NAME
from gateway.config.tables import read_config
from gateway.errors import SetupError
from gateway.launch import jsonc, models_file, opencode, opencode_config
from gateway.launch.models_file import Additions
from gateway.launch.opencode_config import PROVIDER, OpenCodeProvider, default_model
from gateway.launch.servers import choose_model
from gateway.launch.target import Choices
from gateway.projects import registry

_NEW_OPENCODE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'
_AGENTS = Path(__file__).with_name("agents.md")


@dataclass(frozen=True)
class FileChange:
    path: Path
    before: bytes | None  # None: there is no such file
    text: str

    @property
    def old(self) -> str:
        return decode(self.before or b"")


@dataclass(frozen=True)
class InitPlan:
    tree: Tree
    changes: list[FileChange]
    sets_up: bool  # folders of the tree are missing
    registers: bool
    notes: list[str]

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.sets_up or self.registers)

    def lines(self) -> Iterator[str]:
        for change in self.changes:
            name = self.tree.relative(change.path)
            if change.path.suffix == ".js":
                yield f"{'Create' if change.before is None else 'Replace'} {name}, part of Baton's plugin for OpenCode."
            else:
                old, new = change.old.splitlines(), change.text.splitlines()
                yield from difflib.unified_diff(old, new, "/dev/null" if not old else name, name, lineterm="")
            yield ""
        if self.sets_up:
            yield f"Create the folders of {self.tree.relative(self.tree.root)}/. Git will see all but its logs."
        if self.registers:
            yield f"Register {self.tree.project} as a project."

    def apply(self) -> None:
        self.tree.set_up()
        for change in self.changes:
            # Resolved, so that a link stays a link.
            with self.tree.reporting("write", change.path):
                if not replace_file(change.path.resolve(), encode(change.text, change.before or b""), change.before):
                    raise SetupError(f"{change.path} changed meanwhile, and was left alone. Run `baton init` again.")
        registry.register(self.tree.project)


def plan(choices: Choices, servers: Sequence[str], port: int, agents_md: bool = False) -> InitPlan:
    """`servers`: where to look for a model server if none is configured. `port`: where `baton serve` will listen."""
    tree = Tree(choices.project)
    source = ConfigSource(choices.config, choices.upstream, choices.window, tree.project)
    config_path, models_path = opencode_config.config_file(tree.project), source.path or tree.project / FILE_NAME
    config_bytes, models_bytes = bytes_of(config_path), bytes_of(models_path)
    config_text = jsonc.checked(decode(config_bytes) if config_bytes else _NEW_OPENCODE, config_path.name)
    config = opencode_config.read(tree.project, os.environ)
    # A hosted provider in the user's own folder is no business of this project's.
    in_project = object_in(jsonc.parse(config_text).get("provider"))
    known = opencode_config.servers_in(config, os.environ, port)
    known = [server for server in known if server.is_local or server.name in in_project]

    written = source.as_written()
    added = models_file.additions(source, choices, known, servers)
    models_text = models_file.extended(Document(decode(models_bytes or b""), models_path), written, added)
    result = read_config(Document(models_text, models_path), lambda path: decode(path.read_bytes()))
    key = f"{{env:{CLIENT_KEY}}}" if source.current().clients else None
    wanted = _entries(config, known, added, choices.model, f"http://127.0.0.1:{port}/v1", key)
    changes, notes = [FileChange(models_path, models_bytes, models_text)], added.notes
    for part in sorted(opencode.PLUGIN.glob("*.js")):
        copy = tree.project / opencode.PROJECT_PLUGIN / part.name
        changes.append(FileChange(copy, bytes_of(copy), part.read_text(encoding="utf-8")))
    if (old_entry := f'"./{opencode.OLD_PLUGIN}"') in config_text:
        config_text = config_text.replace(old_entry, f'"./{opencode.PROJECT_PLUGIN}"')
        notes.append(f"{opencode.OLD_PLUGIN} will no longer be used. You can delete it.")
    changes.append(FileChange(config_path, config_bytes, jsonc.merge(config_text, wanted)))
    if agents_md and not (tree.project / "AGENTS.md").exists():
        changes.append(_agents_file(tree, notes))
    if any(not result.providers[name].local for name in added.providers):
        notes.append("models.toml will name a server on another machine. Run `baton trust` to let Baton use it.")
    changes = [change for change in changes if change.text != change.old]
    _refuse_links_out(tree, [change.path for change in changes if change.path.is_relative_to(tree.project)])
    folders = (tree.workpapers, tree.whitepapers, tree.diary, tree.memory, tree.logs)
    registers = tree.project not in registry.registered().values()
    return InitPlan(tree, changes, not all(folder.is_dir() for folder in folders), registers, notes)


def _entries(
    config: Json, known: list[OpenCodeProvider], added: Additions, model: str | None, url: str, key: str | None
) -> Json:
    """What OpenCode's configuration is to hold."""
    present = opencode.present_model(config, known) or default_model(config)[1]
    model = choose_model(added.windows, model or (present if added.windows.get(present) else None))
    windows = {name: None if name in added.unloaded else window for name, window in added.windows.items() if window}
    own = [server for server in known if server.name == PROVIDER]
    provider = opencode.provider(url, windows, key, own + added.fronted)
    if names := [server.name for server in added.fronted]:
        provider["options"]["replaces"] = names  # for the plugin
        added.notes.append(f"Chats and agents that use {', '.join(names)} will go through Baton too.")
    if added.unloaded:
        added.notes.append(
            f"No window is written for a model that isn't loaded ({', '.join(sorted(added.unloaded))}). Baton follows "
            "the server. For OpenCode's gauge to work too, load the model and run `baton init` again."
        )
    owner, name = opencode.named(model, config, own + added.fronted)
    default = f"{PROVIDER}/{name}"
    # Not all settings in OpenCode 2's own form can be copied, so such a model stays with its provider.
    if owner in object_in(config.get("providers")):
        default = config["model"] if (owner, name) == default_model(config) else f"{owner}/{name}"
    wanted = {"model": default, "provider": {PROVIDER: provider}, "plugin": [f"./{opencode.PROJECT_PLUGIN}"]}
    return wanted | opencode.enabling(config)


def _agents_file(tree: Tree, notes: list[str]) -> FileChange:
    if (tree.project / "CLAUDE.md").exists():
        notes.append("With an AGENTS.md, OpenCode no longer reads CLAUDE.md. Copy over what it should still know.")
    folders = {name: tree.relative(getattr(tree, name)) for name in ("root", "whitepapers", "workpapers")}
    return FileChange(tree.project / "AGENTS.md", None, _AGENTS.read_text(encoding="utf-8").format(**folders))


def _refuse_links_out(tree: Tree, paths: list[Path]) -> None:
    """A link may have come with a clone, and the plan would show its name, not the file that it leads to."""
    for path in paths:
        if not path.resolve().is_relative_to(tree.project):
            raise SetupError(f"{tree.relative(path)} leads out of the project. Replace the link with a real file.")
