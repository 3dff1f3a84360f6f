"""A gateway on a port of its own: in a thread, which is quick, or as the real command, which can be killed."""

import asyncio
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

import tomlkit

from tests.support.upstream import Json

REPO = Path(__file__).parents[2]
T = TypeVar("T")
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
if sys.platform != "win32":
    _PROCESSES.set_forkserver_preload([__name__, "gateway.app", "gateway.cli", "pytest"])


def eventually(check: Callable[[], T], what: str = "the condition", seconds: float = 30) -> T:
    """Wait until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"Waited {seconds} s in vain for {what}."
        time.sleep(0.01)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**more: str) -> dict[str, str]:
    """For a subprocess that imports this checkout from any folder, and compiles it only once."""
    return {**os.environ, "PYTHONPATH": str(REPO), "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "", **more}


def baton(*arguments: object, cwd: Path, timeout: float = 120) -> subprocess.CompletedProcess[str]:
    """Run one command to its end, in a process of its own. That is forked where it can be, to save the imports."""
    command = ["baton", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        child = _PROCESSES.Process(target=_run_command, args=(command, cwd, environment(), outputs))
        child.start()
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, child.exitcode, *(path.read_text("utf-8") for path in outputs))


def _run_command(command: list[str], cwd: Path, variables: dict[str, str], outputs: tuple[Path, Path]) -> None:
    from gateway.cli import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.stdout.reconfigure(encoding="utf-8")
    sys.stderr.reconfigure(encoding="utf-8")
    sys.argv = command
    main()


def git(folder: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def events(project: Path, event: str | None = None, chat: str | None = None) -> list[Json]:
    """A project's log events, each chat's in the order in which they were written."""
    found = []
    for path in sorted(project.glob("WORKING/LOGS/**/*.jsonl")):
        # What follows the last line end is still being written.
        found += [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1] if line]
    return [e for e in found if event in (None, e["event"]) and chat in (None, e["chat"])]


def documents(project: Path, folder: str = "") -> dict[str, str]:
    """The Markdown files that git would see, by their path under WORKING/. The list of workpapers is left out."""
    root = project / "WORKING"
    paths = (path for path in sorted((root / folder).rglob("*.md")) if "LOGS" not in path.relative_to(root).parts)
    paths = (path for path in paths if path != root / "WORKPAPER/INDEX.md")
    found = {}
    for path in paths:
        with suppress(FileNotFoundError):  # idle work has just renamed it
            found[path.relative_to(root).as_posix()] = path.read_text(encoding="utf-8")
    return found


class Gateway:
    """`upstream` is a URL; without one, `config` must name the providers. `settings` is the `[checkpoint]` table."""

    def __init__(
        self,
        project: Path,
        upstream: str | None,
        window: int | None = None,
        *,
        process: bool = False,
        wrapper: Sequence[str] = (),  # the command that the process is started with, such as `unshare`
        projects: Sequence[Path] = (),
        config: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        config = {**(config or {}), **({"checkpoint": settings} if settings else {})}
        assert upstream or config.get("providers"), "Name an upstream: the default one is somebody's real server."
        self.project, self.upstream, self.window, self.process = project, upstream, window, process
        self.projects, self.wrapper = [project, *projects], wrapper
        self.port = free_port()
        self.root = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1"
        self._scratch = tempfile.TemporaryDirectory(prefix="baton-test-")
        self.config = Path(self._scratch.name, "models.toml")
        self.config.write_text(tomlkit.dumps(config), encoding="utf-8")
        self._output = Path(self._scratch.name, "output")
        self.child: subprocess.Popen[bytes] | None = None
        self._stop: Callable[[], None] | None = None

    def __enter__(self) -> "Gateway":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._scratch.cleanup()

    def start(self) -> "Gateway":
        self._stop = self._spawn() if self.process else self._serve()
        return self

    def stop(self) -> None:
        stop, self._stop = self._stop, None
        if stop:
            stop()

    def kill(self) -> None:
        assert self.child, "Only a gateway launched with process=True can be killed."
        self.child.kill()
        self.stop()

    def restart(self) -> None:
        """Stop it if it runs, and start it again on the same port."""
        self.stop()
        self.start()

    @property
    def output(self) -> str:
        """What the command has printed, over all its runs."""
        return self._output.read_text(encoding="utf-8")

    def events(self, event: str | None = None, chat: str | None = None) -> list[Json]:
        return events(self.project, event, chat)

    def rituals(self, chat: str | None = None) -> list[tuple[int, str]]:
        return [(event["session"], event["ritual"]) for event in self.events("ritual", chat)]

    def written(self, folder: str = "") -> str:
        """The text of all documents, or of those in one folder."""
        return "\n".join(documents(self.project, folder).values())

    @property
    def arguments(self) -> list[str]:
        words = ["serve", "--port", self.port, "--config", self.config]
        words += ["--upstream", self.upstream] if self.upstream else []
        words += ["--window", self.window] if self.window else []
        return list(map(str, words + [word for folder in self.projects for word in ("--project", folder)]))

    def wait_until_listening(self, alive: Callable[[], bool]) -> None:
        def listens() -> bool:
            assert alive(), f"The gateway ended at its start:\n{self.output}"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listens, "the gateway to listen", 90)
        # The socket is opened before the projects are.
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=90)) as connection:
            connection.request("GET", "/healthz")
            connection.getresponse().read()

    def _spawn(self) -> Callable[[], None]:
        command = [*self.wrapper, sys.executable, "-m", "gateway", *self.arguments]
        with self._output.open("ab") as output:
            child = subprocess.Popen(command, cwd=self.project, env=environment(), stdout=output, stderr=output)
        self.child = child

        def stop() -> None:
            child.terminate()
            try:
                child.wait(20)
            finally:
                child.kill()

        try:
            self.wait_until_listening(lambda: child.poll() is None)
        except BaseException:
            child.kill()
            raise
        return stop

    def _serve(self) -> Callable[[], None]:
        import uvicorn

        from gateway.app import create_app
        from gateway.config import ConfigSource

        source = ConfigSource(self.config, self.upstream, self.window, self.project)
        app = create_app(source, self.projects, "127.0.0.1")
        options = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 2, "timeout_keep_alive": 600}
        stopping = threading.Event()

        class Server(uvicorn.Server):
            async def main_loop(self) -> None:
                """uvicorn's own looks for the end only ten times a second, which every test would wait for."""
                await self.on_tick(0)
                while not stopping.is_set():
                    await asyncio.sleep(0.01)

        server = Server(uvicorn.Config(app, "127.0.0.1", self.port, **options))
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        eventually(lambda: server.started or not thread.is_alive(), "the gateway to listen", 90)
        assert server.started, "The gateway ended at its start."

        def stop() -> None:
            stopping.set()
            thread.join(20)
            assert not thread.is_alive(), "The gateway did not stop."

        return stop
