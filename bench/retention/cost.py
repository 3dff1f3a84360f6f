"""Cost: the tokens that a server with a prefix cache has to process for the coding chat, with and without Baton."""

import json
import time
from collections import Counter
from collections.abc import Sequence

from bench.retention import arms, chats, coding_agent
from bench.retention.model import RealModel
from bench.retention.prefix_cache import PrefixCache
from bench.retention.stage import Stage
from checkpoint.conversation.request import calls_of, text_of
from checkpoint.model import Json
from checkpoint.window import tokens
from tests.support.gateway import eventually
from tests.support.models import filler, nonsense
from tests.support.upstream import Reply, Request, call

SUMMARY_TOKENS = 1000
NOTE_TOKENS = 60
WINDOWS = (32_768, 16_384)


class Writer:
    """Writes as much as a capable model would: every third message of the person is a decision."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self._recorded = 0

    def __call__(self, request: Request) -> Reply | str:
        if request.purpose == "summary":
            return filler(SUMMARY_TOKENS, len(self.said))
        if any(c["id"].startswith("r") for m in request.messages[-33:] for c in calls_of(m)):
            return "done"
        quotes = [tokens.head(text, 30) for text in self.said[2::3]][self._recorded :]
        self._recorded += len(quotes)
        entries = [{"decision": quote, "why": "The user asked for it.", "quote": quote} for quote in quotes]
        if "response_format" in request.body:
            return json.dumps({"decisions": entries})
        calls = [call("baton_decide", **entry) for entry in entries]
        notes = {"soft": [("workpaper", "note")], "handoff": [("workpaper", "resume")], "capture": []}
        for doc, kind in notes.get(request.purpose, [("whitepaper", "note"), ("diary", "note")]):
            text = filler(NOTE_TOKENS, (doc, kind, len(self.said)))
            calls.append(call("baton_write", doc=doc, kind=kind, topic="Themes", text=text))
        # The ID marks a call as made in a ritual, which is how a second round knows that the work is done.
        return Reply(calls=[{**c, "id": "r" + c["id"][1:]} for c in calls]) if calls else "none"


def measure(chat: Sequence[Json], window: int, fixed_tokens: int = coding_agent.FIXED_TOKENS) -> Json:
    frame = coding_agent.frame(chat, fixed_tokens)
    with Stage(window, Writer()) as stage:
        result = {"summary": _run(arms.Summary(stage, frame), chat, pauses=False)}
    for name, pauses in (("baton", False), ("baton_idle", True)):
        with Stage(window, Writer()) as stage, arms.baton(stage, frame, capture=pauses) as arm:
            result[name] = _run(arm, chat, pauses)
    return result


def _run(arm: arms.Arm, chat: Sequence[Json], pauses: bool) -> Json:
    stage, refills, handoffs = arm.stage, 0, 0
    for history, reply in chats.turns(chat):
        stage.script(reply)
        start = len(stage.work)
        arm.send(history)
        stage.side.said = [text_of(message) for message in history if message["role"] == "user"]
        if arm.handoffs > handoffs:
            refills += next(work.uncached for work in stage.work[start:] if not work.purpose)
            handoffs = arm.handoffs
        if pauses and not calls_of(reply):
            _pause(arm)
    parts: Counter[str] = Counter()
    for work in stage.work:
        parts[work.purpose or "turn"] += work.processed
    waited = refills + sum(work.processed for work in stage.work if work.purpose and not work.idle)
    return {
        "processed": parts.total(),
        "parts": parts,
        "calls": len(stage.work),
        "handoffs": handoffs,
        "waited_per_handoff": round(waited / max(1, handoffs)),
    }


def _pause(arm: arms.Baton) -> None:
    """Give the gateway its idle time: until each side turn that it begins is logged, and no further one comes."""
    stage, seen = arm.stage, -1

    def finished() -> int:
        return sum(event["event"] in ("capture", "notes", "ritual") for event in arm.gateway.events())

    stage.idle, start, logged = True, len(stage.work), finished()
    while seen != len(stage.work):
        seen = len(stage.work)
        time.sleep(1)
        if len(stage.work) > start:
            eventually(lambda: finished() > logged, "a side turn to end")
    stage.idle = False


def check_simulation(chat: Sequence[Json], frame: Json, model: RealModel, window: int) -> Json:
    """Send llama.cpp the prompts of a run through Baton, and compare its count of uncached tokens with ours."""
    with Stage(window, nonsense) as stage, arms.baton(stage, frame) as arm:
        arm.replay(chat)
    cache, totals = PrefixCache(), Counter[str]()
    for request in stage.requests:
        completion = model.send({"messages": request.messages, "max_tokens": 1})
        if "timings" not in completion:
            raise chats.CannotMeasure("The server reports no `timings`. Only llama.cpp can check the simulation.")
        prompt, uncached, _ = cache.process({"messages": request.messages}, completion["choices"][0]["message"])
        totals.update(simulated_prompt=prompt, simulated_uncached=uncached)
        totals.update(prompt=completion["usage"]["prompt_tokens"], uncached=completion["timings"]["prompt_n"])
    return {"model": model.name, "calls": len(stage.requests), "handoffs": arm.handoffs, **totals}
