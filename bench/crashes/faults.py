"""One request that runs all three rituals and the handoff, repeated with a failure at each of its operations."""

import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import openai

from bench.crashes import audit
from bench.crashes.saboteur import Saboteur
from bench.crashes.witness import WINDOW, Witness, message
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.story import RITUALS, in_order
from tests.support.upstream import Upstream

INSTRUCTION = "Call the release Kingfisher."


@dataclass
class Tally:
    operations: int = 0  # of an undisturbed handoff
    sites: int = 0  # the places in the code that make them
    injected: Counter[str] = field(default_factory=Counter)  # by kind of operation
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

            def attempt(victim: int | None) -> None:
                shutil.rmtree(project, ignore_errors=True)
                shutil.copytree(before, project)
                upstream.requests.clear()
                upstream.model.acknowledged = dict(acknowledged)
                gateway.start()
                again = chat.fork(chat.id)
                faults = list(_handoff(gateway, upstream, again, saboteur, victim))
                operation = "nothing"
                if victim is not None and victim < len(saboteur.operations):
                    operation = saboteur.operations[victim]
                    tally.injected[operation.split()[0]] += 1
                    tally.shown += any("Handoff" not in line for answer in again.answers for line in answer.notices)
                tally.faults += [f"{fault} (failed: #{victim} {operation})" for fault in faults]

            attempt(None)
            tally.operations, tally.sites = len(saboteur.operations), len(saboteur.sites)
            victims = list(saboteur.sites.values() if by_site else range(tally.operations))
            random.Random(seed).shuffle(victims)
            for victim in victims[:sample]:
                attempt(victim)
                # Runs differ in length, as a folder is listed less often once it has been still for a while.
                aimed = victim
                while aimed >= len(saboteur.operations):
                    aimed = max(0, min(aimed - 1, len(saboteur.operations) - (tally.operations - victim)))
                    attempt(aimed)
                progress(tally)
    return tally


def _handoff(gateway: Gateway, upstream: Upstream, chat: Chat, saboteur: Saboteur, victim: int | None) -> Iterator[str]:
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
    rituals = [(session, ritual) for session, ritual in gateway.rituals() if session == 1]
    if len(upstream.made_for(*RITUALS)) > asked and rituals == gateway.rituals():
        yield "ritual repeated: the model was asked again"
    log_failed = victim is not None and "/LOGS/chats" in "".join(saboteur.operations[victim : victim + 1])
    if rituals != in_order(1) and not (log_failed and len(rituals) == 2):
        yield f"rituals logged: {rituals}"
    yield from audit.torn_files(gateway.project)
    yield from audit.ledger_faults(gateway.project, upstream.model.acknowledged)
    yield from (f"prompt refused: {why}" for why in upstream.rejections)
