"""Gateways forked from a process that has done the imports, which are most of a start's time. POSIX only."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from tests.support.gateway import Gateway, environment


class Nursery:
    """It tends one gateway at a time."""

    def __enter__(self) -> "Nursery":
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-m", "bench.crashes.nursery"]
        self._parent = subprocess.Popen(command, env=environment(), text=True, bufsize=1, **pipes)
        return self

    def __exit__(self, *_: object) -> None:
        self._parent.communicate(timeout=30)

    def ask(self, order: object) -> int:
        print(json.dumps(order), file=self._parent.stdin)
        return int(self._parent.stdout.readline())


class Forked(Gateway):
    """`baton serve` in a forked process. Stopping it is always `kill -9`."""

    def __init__(self, nursery: Nursery, *arguments: object, **options: object) -> None:
        super().__init__(*arguments, **options)
        self._nursery = nursery

    def freeze(self) -> None:
        """Halt it where it is, so that one can see what it was doing before it is killed there."""
        os.kill(self._pid, signal.SIGSTOP)

    def _serve(self) -> Callable[[], None]:
        self._pid = self._nursery.ask({"arguments": self.arguments, "output": str(self._output)})
        self.wait_until_listening(lambda: True)
        return lambda: self._nursery.ask("kill")


def _tend() -> None:
    import tempfile

    import gateway.launch.serving  # noqa: F401 (imported for the children)
    from checkpoint.project import Project
    from checkpoint.window.tokens import encoding
    from gateway.cli import build

    encoding()
    with tempfile.TemporaryDirectory() as folder:
        Project("warm-up", Path(folder)).close()
    command, child = build(), 0
    try:
        for line in sys.stdin:
            if child:
                child = _kill(child)
            if (order := json.loads(line)) != "kill" and not (child := os.fork()):
                output = os.open(order["output"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
                os.dup2(output, 1)
                os.dup2(output, 2)
                command(order["arguments"])  # ends the process
            print(child, flush=True)
    finally:
        if child:
            _kill(child)


def _kill(child: int) -> int:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return 0


if __name__ == "__main__":
    _tend()
