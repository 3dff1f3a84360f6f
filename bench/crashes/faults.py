"""One request that runs all three rituals and the handoff, repeated with a failure at each of its operations."""

import os
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import openai

from bench.crashes import audit
from bench.crashes.saboteur import Operation, Saboteur
from bench.crashes.witness import WINDOW, Witness, message
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.story import RITUALS, in_order
from tests.support.upstream import Upstream

INSTRUCTION = "Call the release Kingfisher."
_TRIES = 3  # on a busy machine, a run may leave out a look at a folder


@dataclass
class Tally:
    operations: int = 0  # of an undisturbed handoff
    sites: int = 0  # the places in the code that make them
    injected: Counter[str] = field(default_factory=Counter)  # by kind of operation
    unreached: int = 0  # operations that no later run made again
    shown: int = 0  # failures that the user was told of; the others were overcome by a retry, or cost nothing
    faults: list[str] = field(default_factory=list)


def run_faults(
    sample: int | None, seed: int, by_site: bool = False, progress: Callable[[Tally], None] = lambda tally: None
) -> Tally:
    """Fail every operation, or only the first from each site; of those, a random `sample` or all."""
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder, Upstream(Witness(), WINDOW) as upstream:
        project, before = Path(folder).resolve() / "project", Path(folder, "before")
        project.mkdir()
        with Saboteur(project) as saboteur, Gateway(project, upstream.url, WINDOW, capture=False) as gateway:
            chat = Chat(gateway, tools=True)
            for text in (INSTRUCTION, message(1), message(2), message(3)):
                chat.say(text)
            gateway.stop()
            project.rename(before)
            acknowledged = upstream.model.acknowledged

            def attempt(victim: Operation | None) -> bool:
                shutil.rmtree(project, ignore_errors=True)
                shutil.copytree(before, project)
                for each in filter(Path.is_dir, project.rglob("*")):
                    os.utime(each, (time.time() + 60,) * 2)  # a folder that has been still is listed less often
                upstream.requests.clear()
                upstream.model.acknowledged = dict(acknowledged)
                gateway.start()
                again = chat.fork(chat.id)
                faults = list(_handoff(gateway, upstream, again, saboteur, victim))
                struck = victim in saboteur.operations
                if struck:
                    tally.injected[victim[0].split()[0]] += 1
                    tally.shown += any("Handoff" not in line for answer in again.answers for line in answer.notices)
                tally.faults += [f"{fault} (failed: {victim if struck else 'nothing'})" for fault in faults]
                return struck

            attempt(None)
            tally.operations, tally.sites = len(saboteur.operations), len(saboteur.sites)
            victims = list(saboteur.sites.values() if by_site else saboteur.operations)
            random.Random(seed).shuffle(victims)
            for victim in victims[:sample]:
                tally.unreached += not any(attempt(victim) for _ in range(_TRIES))
                progress(tally)
    return tally


def _handoff(
    gateway: Gateway, upstream: Upstream, chat: Chat, saboteur: Saboteur, victim: Operation | None
) -> Iterator[str]:
    try:
        with saboteur.armed(victim):
            chat.say(message(5, 4200))
        asked = len(upstream.made_for(*RITUALS))
        gateway.restart()  # what only memory held would now be gone
        answer = chat.say("Go on.")
    except openai.APIError as error:
        yield f"chat broken: {error}"
        return
    finally:
        gateway.stop()

    if {each.text for each in chat.answers} != {"Noted."} or answer.session != 2:
        yield f"no handoff: session {answer.session}, {[each.raw for each in chat.answers]}"
    if INSTRUCTION not in upstream.turns[-1].text:
        yield "words lost: the user's first instruction is not in the prompt"
    if torn := list(audit.torn_log_lines(gateway.project)):
        yield from torn
        return
    rituals = [(session, ritual) for session, ritual in gateway.rituals() if session == 1]
    if len(upstream.made_for(*RITUALS)) > asked and rituals == gateway.rituals():
        yield "ritual repeated: the model was asked again"
    log_failed = victim is not None and "/LOGS/chats" in victim[0]
    if rituals != in_order(1) and not (log_failed and len(rituals) == 2):
        yield f"rituals logged: {rituals}"
    yield from audit.torn_files(gateway.project)
    yield from audit.ledger_faults(gateway.project, upstream.model.acknowledged)
    yield from (f"prompt refused: {why}" for why in upstream.rejections)
