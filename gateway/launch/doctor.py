"""The checks of `baton doctor`. Each finding comes with its fix."""

import os
import stat
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aams.log.events import Log
from aams.records import DocumentError
from aams.tree import DATABASE, Tree
from checkpoint.chat.state import recent_chats
from checkpoint.model import Json, ModelError
from checkpoint.project import Project
from checkpoint.storage.database import Database
from checkpoint.turn.probe import Trial, try_ritual
from checkpoint.window.policy import Marks
from gateway.config import ConfigSource
from gateway.config.key_files import place_of
from gateway.encoder import ChosenEncoder
from gateway.home import home
from gateway.providers import Upstreams

OPENCODE_PROMPT = 7000  # tokens; assumed until a chat in the project has shown its client's own


@dataclass(frozen=True)
class Diagnosis:
    state: Literal["ok", "warning", "problem"]
    subject: str
    text: str
    fix: str = ""


@dataclass(frozen=True)
class LastChat:
    model: str
    client: str
    fixed: int


async def examine(folder: Path, source: ConfigSource, model: str | None, trial: bool) -> AsyncIterator[Diagnosis]:
    tree = Tree(folder)
    for finding in (*_permissions(tree, source), *_documents(tree)):
        yield finding
    for warning in source.current().warnings:
        yield Diagnosis("warning", "configuration", warning)
    with closing(ChosenEncoder(source.current())) as search:
        fault = search.fault()
        text = fault or f"It goes {search.state}"
        yield Diagnosis("problem" if fault else "warning" if search.fix else "ok", "search", text, search.fix)
    async with Upstreams(source) as upstreams:
        await upstreams.survey(10)
        report = upstreams.report()
        for provider in report["providers"]:
            for finding in _provider(provider):
                yield finding
        last = _last_chat(tree)
        usable = [
            m for m in report["models"] if m["state"] in ("loaded", "listed") and "embed" not in m["name"].lower()
        ]
        name = model or next((m["name"] for m in usable if last and m["name"] == last.model), None)
        name = name or next((m["name"] for m in usable), None)
        if name is None:
            if any(host["up"] for provider in report["providers"] for host in provider["hosts"]):
                yield Diagnosis("problem", "model", "No model is loaded.", "Load one, or name one with --model.")
            return
        try:
            route = await upstreams.route(name, background=True)
        except ModelError as error:
            yield Diagnosis("problem", "model", str(error))
            return
        settings = source.current().checkpoint
        for entry in upstreams.report()["models"]:
            if entry["name"] == route.name:
                yield _window(entry)
        yield _room(Marks.of(settings, route.window, last.fixed if last else OPENCODE_PROMPT), last)
        if trial and not Marks.of(settings, route.window, 100).cramped:
            result = await try_ritual(route, settings)
            said = (
                f"{route.name} reaches the `{result.level}` level, and {'recorded' if result.decisions else 'missed'}"
            )
            fix = "The user's own words are kept all the same. For a ledger, use a larger instruct model."
            if result.failure:
                yield Diagnosis(
                    "problem", "rituals", f"The trial ritual failed: {result.failure}.", "See the server's log."
                )
            else:
                state: Literal["ok", "warning"] = "ok" if result.decisions else "warning"
                yield Diagnosis(state, "rituals", f"{said} the trial's decision.", "" if result.decisions else fix)
                fixed = last.fixed if last else OPENCODE_PROMPT
                for finding in _costs(result, Marks.of(settings, route.window, fixed)):
                    yield finding


def _costs(trial: Trial, marks: Marks) -> Iterator[Diagnosis]:
    if trial.keeps_cache is None:
        yield Diagnosis(
            "ok", "cache", "The server reports no cached tokens, and is too quick for a lost cache to show."
        )
    elif trial.keeps_cache:
        yield Diagnosis("ok", "cache", "A side turn keeps the server's prompt cache.")
    else:
        fix = 'Take out ritual_thinking = "off" if it is set. Else set capture = false under [checkpoint].'
        yield Diagnosis("warning", "cache", "After a side turn the server reads the whole prompt again.", fix)
    thinks = f"The model thought for {trial.thinking:,} tokens in the trial."
    if trial.thinking > marks.window - marks.handoff:
        fix = "Lower the reasoning effort in the client, or load the model with a larger window."
        yield Diagnosis("warning", "thinking", f"{thinks} Handoffs will come early to leave it room.", fix)
    else:
        yield Diagnosis("ok", "thinking", thinks)
    seconds = trial.handoff_seconds(marks.fixed + max(0, marks.room) // 3)
    yield Diagnosis("ok", "handoff", f"At the trial's speed, a handoff takes about {seconds:.0f} s.")


def _permissions(tree: Tree, source: ConfigSource) -> Iterator[Diagnosis]:
    for subject, path, fix in (
        ("project", tree.logs, "Make it writable for your user."),
        ("user folder", home(), "Make it writable, or set BATON_HOME to a folder that is."),
    ):
        existing = next(place for place in (path, *path.parents) if place.exists())
        try:
            tempfile.TemporaryFile(dir=existing).close()
            yield Diagnosis("ok", subject, f"{path} can be written.")
        except OSError as error:
            yield Diagnosis("problem", subject, f"{existing} can't be written: {error.strerror}.", fix)
    sources = {each for provider in source.current().providers.values() for each in provider.key_sources}
    for path in sorted(place_of(each.removeprefix("file:"))[0] for each in sources if each.startswith("file:")):
        if os.name == "posix" and path.exists() and path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH):
            yield Diagnosis("warning", "keys", f"Other users can read {path}.", "Restrict it with `chmod 600`.")


def _documents(tree: Tree) -> Iterator[Diagnosis]:
    if tree.root.is_dir():
        with closing(Project(tree.project.name, tree.project)) as project:
            yield from (Diagnosis("problem", "documents", problem) for problem in project.problems())


def _provider(provider: Json) -> Iterator[Diagnosis]:
    subject = f"provider {provider['name']}"
    if provider["blocked"]:
        yield Diagnosis("problem", subject, provider["blocked"])
        return
    for host in provider["hosts"]:
        if host["up"]:
            yield Diagnosis("ok", subject, f"{host['url']} answers ({provider['kind']}).")
        else:
            start = "Start the model server, or correct `--upstream` or `base_url` in models.toml."
            fix = start if host["state"] == "down" else host["advice"] or start
            yield Diagnosis("problem", subject, f"{host['url']} doesn't answer: {host['error'] or 'no reply'}.", fix)
    resting = [key for key in provider["keys"] if key["state"] != "ready"]
    if provider["keys"]:
        ready = len(provider["keys"]) - len(resting)
        text = f"{ready} of {len(provider['keys'])} keys of {provider['name']} are ready."
        fix = "`baton keys` says why. Replace a dead key; one that is cooling comes back by itself." if resting else ""
        yield Diagnosis("problem" if not ready else "warning" if resting else "ok", "keys", text, fix)


def _window(model: Json) -> Diagnosis:
    name, configured, loaded = model["name"], model["configured"], model["loaded"]
    if configured and loaded and configured != loaded:
        fix = (
            f"Reload it with a context length of {configured}, or run `baton models sync`."
            if loaded < configured
            else f"Raise the configured window to {loaded} to use all of it."
        )
        return Diagnosis(
            "warning", "window", f"{name} is loaded with {loaded:,} tokens and configured with {configured:,}.", fix
        )
    return Diagnosis(
        "ok", "window", f"{name} has {model['window']:,} tokens, as {'loaded' if loaded else 'configured'}."
    )


def _room(marks: Marks, last: LastChat | None) -> Diagnosis:
    whose = f"The fixed prompt of the last chat ({last.client})" if last else "OpenCode's fixed prompt, assumed here,"
    text = f"{whose} takes {marks.fixed:,} tokens: {marks.fixed / marks.window:.0%} of the window."
    if marks.window >= marks.window_that_works or marks.fixed < marks.window // 4:
        return Diagnosis("ok", "room", text)
    fix = f"Load the model with {marks.window_that_works} tokens or more, or give the client fewer tools."
    effect = "That leaves no room for rituals." if marks.cramped else "Handoffs will be frequent."
    return Diagnosis("problem" if marks.cramped and last else "warning", "room", f"{text} {effect}", fix)


def _last_chat(tree: Tree) -> LastChat | None:
    if not (tree.main.logs / DATABASE).is_file():
        return None
    with closing(Database(tree.main.logs / DATABASE)) as db:
        chats = [chat for chat in recent_chats(db, 10) if chat.turns and not chat.parent]
    try:
        turns = [event for chat in chats[:1] for event in Log(tree).read(chat.id) if event["event"] == "turn"]
    except DocumentError:
        return None
    if not turns:
        return None
    return LastChat(chats[0].model, chats[0].client, turns[-1]["parts"]["system"] + turns[-1]["parts"]["tools"])
