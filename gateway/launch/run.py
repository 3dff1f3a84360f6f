"""`baton run`: a client behind the project's gateway, from its start to its end."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import httpx

from aams.tree import Tree
from gateway.config import Config, ConfigSource
from gateway.config.source import CLIENT_KEY
from gateway.errors import SetupError
from gateway.launch.child import command_line, orderly_endings, run_child
from gateway.launch.lease import lease, requests_taken
from gateway.launch.recipes import INSTALL, Surroundings, habits, set_up, why_bypassed
from gateway.launch.servers import chat_windows, choose_model, find_server, names_providers
from gateway.launch.target import Choices, LaunchTarget


def run(command: Sequence[str], choices: Choices, servers: Sequence[str], tell: Callable[[str], None]) -> int:
    """Return the client's exit status. `servers`: where to look for a model server if none is configured."""
    program = _located(command[0])
    source = ConfigSource(choices.config, choices.upstream, choices.window, choices.project)
    key, tree = _client_key(source.current()), Tree(choices.project)
    is_new = not tree.workpapers.exists()
    usual = habits(command[0], choices.project, os.environ)
    is_named = bool(choices.upstream) or names_providers(source)
    hosts = [host for provider in source.current().providers.values() for host in provider.hosts if is_named]

    def serve_options() -> list[str]:
        upstream = choices.upstream
        if not is_named:
            upstream = find_server(list(dict.fromkeys([*usual.servers, *servers])))
            hosts.append(upstream)
        options = {"--upstream": upstream, "--window": choices.window, "--config": choices.config and source.path}
        return [word for name, value in options.items() if value for word in (name, str(value))]

    with (
        orderly_endings(),
        httpx.Client(trust_env=False, timeout=30, headers={"authorization": f"Bearer {key}"}) as http,
        lease(tree, http, serve_options) as held,
        tempfile.TemporaryDirectory(prefix="baton-", ignore_cleanup_errors=True) as scratch,
    ):
        if is_new:
            tell(f"baton: Git will see the documents in {tree.relative(tree.root)}/, but not the chats in its LOGS/.")
        if held.started:
            for warning in source.current().warnings:
                tell(f"baton: {warning}")
        elif choices.upstream or choices.window or choices.config:
            tell("baton: A gateway already serves this project, and keeps its own server, window and configuration.")
        windows = _windows(http, held.gateway.root, source.current(), choices.model)
        first = next((name for name in (usual.model, *source.current().models) if name in windows), None)
        model = choose_model(windows, choices.model or first)
        known = {name: window for name, window in windows.items() if window}
        target = LaunchTarget(held.gateway.root, known, model, key, tuple(hosts))
        tell(f"baton: {target.model}, with a window of {target.window:,} tokens, at {target.url}")
        around = Surroundings(os.environ, choices.project, Path(scratch), [program, *command[1:]])
        setup = set_up(command[0], target, around)
        changed = {**os.environ, **_past_proxies(os.environ, target), **setup.environment}
        environment = {name: value for name, value in changed.items() if value is not None}
        before = requests_taken(held.gateway, http)
        status = run_child(command_line(program, [*setup.arguments, *command[1:]]), environment)
        if before is not None and requests_taken(held.gateway, http) == before:
            tell(
                f"baton: No chat request came through Baton, so nothing was recorded. If {Path(program).stem} "
                f"did talk to a model, {why_bypassed(command[0])}"
            )
        _write_notes(http, held.gateway.root, tell)
        return status


def _write_notes(http: httpx.Client, root: str, tell: Callable[[str], None]) -> None:
    """Now, since the server's cache still holds the chat."""
    try:
        if http.get(f"{root}/api/notes").raise_for_status().json()["chats"]:
            tell("baton: The model is writing its notes for the next chat. Ctrl-C skips that.")
            written = http.post(f"{root}/api/notes", json={}, timeout=None).raise_for_status().json()["chats"]
            none = "The model wrote no notes, or called the task finished."
            tell(f"baton: {'The notes are in the workpaper.' if written else none}")
    except KeyboardInterrupt:
        tell("baton: Skipped. The workpaper has your words and the working state.")
    except httpx.HTTPError as error:
        tell(f"baton: No notes were written, as the gateway didn't answer ({error}).")


def _located(name: str) -> str:
    if program := shutil.which(name):
        return program
    fix = f"Install it: {INSTALL[name]}" if name in INSTALL else f"Check its name. Baton knows: {', '.join(INSTALL)}."
    raise SetupError(f"There is no program named {name} on the PATH. {fix}")


def _client_key(config: Config) -> str:
    """Clients insist on some key, and the user's real one for OpenAI or Anthropic has no business here."""
    unlimited = (key.secret for client in config.clients if client.projects is None for key in client.keys)
    return os.environ.get(CLIENT_KEY, "").strip() or next(unlimited, "baton")


def _windows(http: httpx.Client, root: str, config: Config, wanted: str | None) -> dict[str, int | None]:
    try:
        windows = chat_windows(http.get(f"{root}/v1/models").raise_for_status().json()["data"])
    except httpx.HTTPError as error:
        raise SetupError(f"The gateway at {root} doesn't list its models ({error}). Run `baton doctor`.") from None
    if wanted and config.window:
        windows.setdefault(wanted, config.window)  # some servers answer to names that they don't list
    return windows


def _past_proxies(environment: Mapping[str, str], target: LaunchTarget) -> dict[str, str]:
    """With HTTP_PROXY set, most clients would send the chat to the proxy."""
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    hosts = exempt if exempt == "*" else ",".join(filter(None, [exempt, httpx.URL(target.root).host]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}
