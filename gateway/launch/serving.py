"""Running the gateway as a process: its socket, its first words, and the note by which others find it."""

import errno
import gc
import json
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from aams.records import DocumentError
from aams.secrets import redact
from aams.text.plain import printable
from aams.tree import Tree
from checkpoint.project import Project
from gateway.app import create_app
from gateway.config import ConfigSource
from gateway.config.addresses import connectable
from gateway.errors import SetupError
from gateway.http.access import check_binding
from gateway.launch.lease import NOTE, STOP
from gateway.projects.hub import Hub

_OPEN_FILES = 10240  # the most that macOS always grants


def serve(
    source: ConfigSource, folders: list[Path], host: str, port: int, say: Callable[[str], None], verbose: bool
) -> None:
    check_binding(source, host)
    _log_to_stderr(verbose)
    _allow_many_files()
    listener = _listen(host, port)
    shown = f"[{connectable(host)}]" if ":" in host else connectable(host)
    url = f"http://{shown}:{listener.getsockname()[1]}"
    note = json.dumps({"url": url, "pid": os.getpid()})
    trees: list[Tree] = []

    def leave_note(project: Project) -> None:
        trees.append(project.tree)
        with suppress(DocumentError, OSError):  # a read-only tree is among the project's problems already
            project.tree.write(project.tree.logs / NOTE, note)

    def ready(hub: Hub) -> None:
        if port:  # a gateway on any free port belongs to one run, and other projects mustn't come to rely on it
            hub.opened = leave_note
        say(f"Baton is at {url}/v1, and its dashboard at {url}/")
        for name, provider in source.current().providers.items():
            say(f"  Provider {name}: {', '.join(provider.hosts)}")
        search = hub.encoders.chosen(source.current())
        say(f"  Search: {search.state} {search.fix}".rstrip())
        for name, folder in hub.folders().items():
            if folder in folders:
                project = hub.named(name).project
                say(f"  Project {name}: {folder}")
                if project.created:
                    say(_what_git_sees(project.tree, source))
                for problem in project.problems():
                    say(f"  {problem}")
                leave_note(project)
        if not folders:
            say("  No default project: the home folder and / aren't projects. Start in one, or pass --project DIR.")
        for warning in source.current().warnings:
            say(f"  {warning}")
        gc.freeze()  # what exists now stays for good, and every collection would walk it

    config = uvicorn.Config(
        create_app(source, folders, host, ready),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=300,
        timeout_graceful_shutdown=3,
    )
    # uvicorn raises the signal again once it has shut down; as an exit, it lets the notes be removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    class GatewayServer(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            is_told = not port and any((tree.logs / STOP).exists() for tree in trees)
            return is_told or await super().on_tick(counter)

    try:
        with suppress(KeyboardInterrupt):
            GatewayServer(config).run([listener])
    finally:
        for tree in trees:
            with suppress(OSError):
                if tree.read(tree.logs / NOTE) == note:
                    (tree.logs / NOTE).unlink()


def _allow_many_files() -> None:
    """macOS starts a process with 256, and each stream takes two sockets."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} on {host} is already in use. Stop that program, or pass another --port."
            ) from None
        # Python adds the address to the system's words; `os.strerror` doesn't know Windows's socket errors.
        reason = str(error.strerror).partition(" (while")[0] if error.errno and error.errno > 0 else "no such address"
        raise SetupError(f"Can't listen on {host}:{port}: {reason}. Pass another --host or --port.") from None


def _what_git_sees(tree: Tree, source: ConfigSource) -> str:
    root, logs = tree.relative(tree.root), tree.relative(tree.logs)
    quotes = source.current().checkpoint.quotes == "tracked"
    return (
        f"    Git will see the documents in {root}/"
        + (
            ', with short quotes from your chats (`quotes = "local"` keeps those out).'
            if quotes
            else ", without quotes."
        )
        + f"\n    It won't see {logs}/, which holds the chats themselves. Secrets are redacted in both."
    )


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if not logging.getLogger("baton").isEnabledFor(logging.DEBUG):
            record.exc_info = record.exc_text = None
        return printable(redact(super().format(record)))


def _log_to_stderr(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("baton").setLevel(logging.DEBUG if verbose else logging.INFO)
