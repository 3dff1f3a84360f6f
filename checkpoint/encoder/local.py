"""An encoder in a process of its own, which ends when it is idle and so gives all of its memory back."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path

import orjson

from checkpoint.encoder import EncoderError, Vector

IDLE_SECONDS = 120.0
# One core for a batch and one for a query: the others are the model server's.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class LocalEncoder:
    def __init__(self, name: str, folder: Path, version: str = "", idle_seconds: float = IDLE_SECONDS) -> None:
        self.name, self.version, self._folder, self._idle_seconds = name, version, folder, idle_seconds
        self._lock = threading.Lock()
        self._worker: _Worker | None = None

    @property
    def is_loaded(self) -> bool:
        worker = self._worker
        return worker is not None and worker.has_answered and worker.process.poll() is None

    def encode(self, texts: Sequence[str], urgent: bool = False) -> Future[list[Vector]]:
        with self._lock:
            if self._worker is None or self._worker.process.poll() is not None:
                self._worker = _Worker(self._folder, self._idle_seconds)
            return self._worker.ask(texts, urgent)

    def close(self) -> None:
        with self._lock:
            if self._worker:
                self._worker.process.kill()
                self._worker.process.wait()


class _Worker:
    def __init__(self, folder: Path, idle_seconds: float) -> None:
        self._folder, self._numbers = folder, count()
        self._waiting: dict[int, Future[list[Vector]]] = {}
        self.has_answered = False
        # -P, or the `checkpoint` folder of the user's project could be run in place of this one.
        command = [sys.executable, "-P", "-m", "checkpoint.encoder.worker", str(folder), str(idle_seconds)]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the gateway, whose end closes the pipe
        )
        threading.Thread(target=self._listen, name="baton-encoder", daemon=True).start()

    def ask(self, texts: Sequence[str], urgent: bool) -> Future[list[Vector]]:
        assert self.process.stdin
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        try:
            self.process.stdin.write(orjson.dumps([number, urgent, texts]) + b"\n")
            self.process.stdin.flush()
        except (OSError, ValueError):
            self._settle(number, "its process ended")
        return answer

    def _listen(self) -> None:
        assert self.process.stdout
        with suppress(OSError, ValueError), self.process:  # closes the pipes, so that no later `ask` is left waiting
            for line in self.process.stdout:
                self.has_answered = True
                self._settle(*orjson.loads(line))
        for number in list(self._waiting):
            self._settle(number, "its process ended")

    def _settle(self, number: int, reply: list[Vector] | str) -> None:
        if (answer := self._waiting.pop(number, None)) is None:
            return
        if isinstance(reply, str):
            fix = "Run `baton encoder get`, or check `[search]` in models.toml."
            answer.set_exception(EncoderError(f"The encoder in {self._folder} can't be run: {reply}. {fix}"))
        else:
            answer.set_result(reply)
