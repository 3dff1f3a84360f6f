"""kill -9 at random moments of one long chat, with a restart and a retry after each."""

import os
import random
import statistics
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import openai
from filelock import FileLock, Timeout

from aams.memory.store import Store
from aams.tree import Tree
from bench.crashes import audit
from bench.crashes.nursery import Forked, Nursery
from bench.crashes.witness import PREFERENCE, WINDOW, Witness, message
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.story import RITUALS, in_order, meanwhile
from tests.support.upstream import Request, Upstream

PHASES = ("turn", "ritual", "curator")
KILLS_A_PROJECT = 20


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)  # by what the gateway was doing; "idle" ones don't count
    decisions: int = 0
    rituals: int = 0
    memories: int = 0
    faults: list[str] = field(default_factory=list)


def run_kills(kills: int, seed: int, progress: Callable[[Tally], None] = lambda tally: None) -> Tally:
    tally, chance, aims = Tally(), random.Random(seed), cycle(PHASES)
    with Nursery() as nursery:
        while (left := kills - sum(tally.kills[phase] for phase in PHASES)) > 0:
            with tempfile.TemporaryDirectory() as folder, Upstream(Witness(), WINDOW) as upstream:
                quick = {"idle_seconds": 0.1, "config": {"memory": {"idle_minutes": 0.15 / 60}}}
                with Forked(nursery, Path(folder).resolve(), upstream.url, WINDOW, **quick) as gateway:
                    life = _Life(gateway, upstream, chance)
                    faults = []
                    for _ in range(min(left, KILLS_A_PROJECT)):
                        tally.kills[life.kill(next(aims))] += 1
                        faults += life.faults_after_a_kill()
                        gateway.start()
                    faults += life.faults_at_the_end()
                    tally.faults += dict.fromkeys(faults)
                    tally.decisions += len(life.witness.acknowledged)
                    tally.rituals += len(gateway.rituals())
                    tally.memories += len(life.witness.remembered)
            progress(tally)
    return tally


class _Life:
    """One chat in one project."""

    def __init__(self, gateway: Forked, upstream: Upstream, chance: random.Random) -> None:
        self.gateway, self.upstream, self.chance, self.witness = gateway, upstream, chance, upstream.model
        self.chat = Chat(gateway, tools=True)
        self.said = 0
        self.seconds = [0.05]  # of each turn; delays are drawn to this scale, so they suit a slow machine too

    def step(self) -> None:
        """One turn: the retry of a message that got no answer, or else a new one."""
        if not self.chat.history or self.chat.history[-1]["role"] == "assistant":
            self.said += 1
            self.chat.add(message(self.said))
        started = time.monotonic()
        self.chat.send()
        self.seconds.append(time.monotonic() - started)

    def kill(self, aim: str) -> str:
        """Kill the gateway soon after it has called the model for `aim`, and say what it was really doing."""
        purpose = {"turn": None, "ritual": self.chance.choice(RITUALS), "curator": "curate"}[aim]
        delay = self.chance.uniform(0, 1.5) * statistics.median(self.seconds[-9:])
        called, dead = threading.Event(), threading.Event()

        def notice(request: Request) -> None:
            if request.purpose == purpose:
                called.set()

        def talk() -> None:
            try:
                self.step()
                # The curator waits for silence.
                while not dead.is_set() and (aim != "curator" or not called.wait(5)):
                    self.step()
            except openai.APIConnectionError:
                if not dead.is_set():
                    raise

        self.witness.on_request = notice
        talking = meanwhile(talk)
        deadline = time.monotonic() + 60
        while not called.wait(0.5):
            if talking.done():
                talking.result()
            assert time.monotonic() < deadline, f"No model call for {purpose} came:\n{self.gateway.output[-2000:]}"
        time.sleep(delay)
        self.gateway.freeze()
        doing = self._doing()
        dead.set()
        self.gateway.stop()
        talking.result(30)
        return doing

    def _doing(self) -> str:
        if self._curating():
            return "curator"
        if self.upstream.requests[-1].purpose in RITUALS and self._unfinished():
            return "ritual"
        return "turn" if self.chat.history[-1]["role"] == "user" else "idle"

    def _unfinished(self) -> bool:
        """Whether the client still waits, or the ritual that ran in its absence is not yet in the log."""
        logged = [ritual for _, ritual in self.gateway.rituals()[-1:]]
        return self.chat.history[-1]["role"] == "user" or logged != [self.upstream.requests[-1].purpose]

    def _curating(self) -> bool:
        with suppress(Timeout), FileLock(self.gateway.project / "WORKING/LOGS/curator.lock", timeout=0):
            return False
        return True

    def faults_after_a_kill(self) -> Iterator[str]:
        project = self.gateway.project
        yield from audit.torn_files(project)
        yield from audit.torn_log_lines(project)
        yield from audit.ledger_faults(project, self.witness.acknowledged)
        yield from audit.repeated(self.gateway.rituals())

    def faults_at_the_end(self) -> Iterator[str]:
        """Left in peace, the gateway completes whatever was interrupted."""
        gateway = self.gateway
        self.step()
        session = self.chat.answers[-1].session
        while self.chat.answers[-1].session == session:
            self.step()
        wanted = {PREFERENCE.search(message(number))[0] for number in range(1, self.said + 1)}
        with suppress(AssertionError):
            eventually(lambda: wanted <= set(self._memories()), seconds=20)
        gateway.stop()
        drafts = audit.drafts(gateway.project)
        for draft in drafts:
            os.utime(draft, (0, 0))  # a start sweeps only old drafts: a fresh one may be another gateway's
        gateway.start()
        gateway.stop()  # a kill too, which may leave a new draft

        yield from self.faults_after_a_kill()
        yield from (f"draft left behind: {draft.parent.name}" for draft in drafts if draft.exists())
        for ritual in set(in_order(session)) - set(gateway.rituals()):
            done = ritual in audit.rituals_on_record(gateway.project, self.chat.id)
            yield f"ritual {'finished but not logged' if done else 'never completed'}: {ritual}"
        times = Counter(self._memories())
        yield from (f"memory {'doubled' if times[text] else 'lost'}: {text}" for text in wanted if times[text] != 1)
        yield from (f"failure logged: {event['what']}: {event['cause']}" for event in gateway.events("failure"))
        yield from (f"prompt refused: {why}" for why in self.upstream.rejections)

    def _memories(self) -> list[str]:
        return [entry.text for entry in Store(Tree(self.gateway.project)).load().entries.values()]
