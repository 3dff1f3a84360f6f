"""A project's gateway for the length of a run: the one that already serves it, or one that the last run stops."""

import ipaddress
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import httpx
from filelock import FileLock, Timeout

from aams.tree import Tree
from gateway.codec import dig, object_in
from gateway.config.addresses import connectable
from gateway.config.source import CLIENT_KEY
from gateway.errors import SetupError

NOTE = "gateway.json"  # where `baton serve` leaves its address, in each project's LOGS
STOP = "gateway.stop"  # asks a run's gateway to end; Windows has no signal for that which every process may send
START_SECONDS = 90.0
STOP_SECONDS = 20.0


@dataclass(frozen=True)
class RunningGateway:
    root: str  # the project's address
    pid: int


@dataclass(frozen=True)
class Lease:
    gateway: RunningGateway
    started: bool  # by this run


@contextmanager
def lease(tree: Tree, http: httpx.Client, options: Callable[[], list[str]]) -> Iterator[Lease]:
    """`options` gives the arguments for `baton serve`, and is called only if one has to be started."""
    tree.hide_logs()
    runs = tree.confine(tree.logs / "runs")
    runs.mkdir(exist_ok=True)
    # Locks, because the system releases them when a run is killed, which no count in a file would notice.
    turn, held = FileLock(runs / "turn"), FileLock(runs / f"{uuid.uuid4().hex}.lease")
    owned, output = runs / "gateway.pid", tree.confine(tree.logs / "gateway.log")
    child = None
    try:
        with turn:
            held.acquire()
            if not (gateway := find_gateway(tree, http)):
                child = _spawn(tree, options(), output)
                gateway = _awaited(child, tree, http, output)
                owned.write_text(str(gateway.pid), encoding="ascii")
        yield Lease(gateway, child is not None)
    finally:
        with turn:
            held.release()
            if not [path for path in runs.glob("*.lease") if _is_held(path)]:
                _stop(tree, http, owned, child)


def find_gateway(tree: Tree, http: httpx.Client) -> RunningGateway | None:
    """The gateway that left its address in the project, if it is on this machine and still serves the project."""
    try:
        note = object_in((tree.logs / NOTE).read_text(encoding="utf-8"))
        url, pid = httpx.URL(note["url"]), int(note["pid"])
        url = url.copy_with(host=connectable(url.host), path="/healthz")
        # The file may have come with a clone, and the chat must not go to a stranger.
        if pid <= 1 or not _is_own_address(url.host):
            return None
        health = object_in(http.get(url, timeout=10).text)
    except (OSError, ValueError, KeyError, TypeError, httpx.HTTPError, httpx.InvalidURL):
        return None
    if health.keys() == {"status"}:
        raise SetupError(f"The gateway on port {url.port} wants a client key. Set {CLIENT_KEY} to one of its keys.")
    for name, folder in object_in(health.get("projects")).items():
        with suppress(OSError):
            if tree.project.samefile(str(folder)):  # on macOS, one folder has many spellings
                return RunningGateway(str(url.copy_with(path=f"/p/{name}")), pid)
    return None


def requests_taken(gateway: RunningGateway, http: httpx.Client) -> int | None:
    """How many chat requests the gateway has taken for the project. None if it is gone, or too old to tell."""
    root, _, name = gateway.root.rpartition("/p/")
    try:
        taken = dig(object_in(http.get(f"{root}/healthz", timeout=10).text), "requests", unquote(name))
    except httpx.HTTPError:
        return None
    return taken if isinstance(taken, int) else None


def _is_own_address(host: str) -> bool:
    address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    with socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET) as probe, suppress(OSError):
        probe.bind((str(address), 0))
        return True
    return False


def _spawn(tree: Tree, options: list[str], output: Path) -> subprocess.Popen[bytes]:
    for stale in (NOTE, STOP):
        (tree.logs / stale).unlink(missing_ok=True)
    # -P: a project may well have a package of its own named `gateway`.
    # utf8: Windows would write the log in its code page.
    python = [sys.executable, "-P", "-X", "utf8"]
    command = [*python, "-m", "gateway", "serve", "--port", "0", "--project", str(tree.project), *options]
    with output.open("wb") as file:
        return subprocess.Popen(
            command,
            cwd=tree.project,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            # A Ctrl-C that is meant for the client must not reach the gateway.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


def _awaited(child: subprocess.Popen[bytes], tree: Tree, http: httpx.Client, output: Path) -> RunningGateway:
    deadline = time.monotonic() + START_SECONDS
    try:
        while child.poll() is None and time.monotonic() < deadline:
            if gateway := find_gateway(tree, http):
                return gateway
            time.sleep(0.05)
        said = output.read_text(encoding="utf-8", errors="replace").strip().removeprefix("baton: ")[-2000:]
        raise SetupError(f"The gateway didn't start. {said or 'Run `baton serve` to see why.'}")
    except BaseException:
        child.kill()
        child.wait()
        raise


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            pass
    except Timeout:
        return True
    path.unlink(missing_ok=True)
    return False


def _stop(tree: Tree, http: httpx.Client, owned: Path, child: subprocess.Popen[bytes] | None) -> None:
    """Stop the gateway if a run started it. One that the user started stays."""
    found = None if child or not owned.exists() else find_gateway(tree, http)
    if child or (found and owned.read_text("ascii") == str(found.pid)):
        with suppress(OSError):
            tree.confine(tree.logs / STOP).touch()
        deadline = time.monotonic() + STOP_SECONDS
        # It removes its note when it has stored everything.
        while (child.poll() is None if child else (tree.logs / NOTE).exists()) and time.monotonic() < deadline:
            time.sleep(0.05)
        (tree.logs / STOP).unlink(missing_ok=True)
    if child:
        child.kill()
    owned.unlink(missing_ok=True)
