"""What becomes of a round's calls: Baton's are run, and the client's are checked, and then passed on or answered."""

from dataclasses import dataclass, field, replace

import orjson

from aams.secrets import redact
from aams.text.plain import with_strings
from checkpoint.addons import Addons
from checkpoint.conversation.provider_fields import with_prose
from checkpoint.model import Json
from checkpoint.rituals.recorder import Recorder
from checkpoint.rituals.replacing import settle_claims
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.tools.loop import MOST_CALLS
from checkpoint.tools.toolbox import ToolCall, ToolResult
from checkpoint.turn.relay import Round
from checkpoint.window.strict import resendable
from checkpoint.window.view import View

_NOT_RUN = "[Baton] This call was not run, as the turn ended."


@dataclass
class Verdicts:
    """Calls are named by their index in the round."""

    passed: list[int] = field(default_factory=list)
    results: dict[int, str] = field(default_factory=dict)  # of those that stay in the gateway
    reminder: str = ""  # for a model that made no call, and is to go on
    ending: str = ""  # for the user, if the turn ends here


async def settle_calls(session: Session, view: View, current: Round) -> Verdicts:
    own = {tool["function"]["name"] for tool in session.own_tools}
    held = {index: call for index, call in current.calls.items() if index not in current.shown}
    cut_off = list(current.calls)[-1:] if current.finish == "length" else []
    ours = [index for index, call in held.items() if call["function"]["name"] in own and index not in cut_off]
    theirs = [index for index, call in held.items() if call["function"]["name"] not in own]
    verdicts = Verdicts()
    async with session.chat.lock:
        if ours:  # first, so that a rule that is recorded now holds for the calls beside it
            results = await _run(session, view, [held[index] for index in ours[:MOST_CALLS]])
            verdicts.results = dict(zip(ours, results, strict=False))
        if theirs or not (current.calls or current.finish == "length"):
            await in_thread(lambda: _check(session, current, theirs, verdicts))
        for index, text in verdicts.results.items():
            session.project.event_later(session.chat, "answer", tool=held[index]["function"]["name"], text=text)
        if verdicts.reminder:
            session.project.event_later(session.chat, "answer", tool="", text=verdicts.reminder)
    return verdicts


def exchange_of(current: Round, verdicts: Verdicts, with_text: bool) -> list[Json]:
    """The hidden messages. They are replayed from the database, which holds no secret, so they are redacted now."""
    said = with_prose(current.message([], text=with_text), redact)
    if verdicts.reminder:
        return [said, {"role": "user", "content": redact(verdicts.reminder)}]
    made: list[Json | None] = []
    results = []
    for index, call in current.calls.items():
        if index in verdicts.results:
            made.append(_redacted_call(resendable(call)))
            results.append({"role": "tool", "tool_call_id": call.get("id"), "content": redact(verdicts.results[index])})
        elif index in current.shown:
            made.append(None)
    return [{**said, "tool_calls": made}, *results]


def _check(session: Session, current: Round, indexes: list[int], verdicts: Verdicts) -> None:
    addons = Addons(session.project, session.chat)
    if not indexes:
        _, answer = addons.before_call(None)
        verdicts.reminder = answer.text if answer else ""
    for index in indexes:
        call, answer = addons.before_call(current.calls[index])
        if call and call is not current.calls[index]:
            current.calls[index], current.altered = call, True
        if answer:
            verdicts.results[index], verdicts.ending = answer.text, verdicts.ending or answer.ending
        else:
            verdicts.passed.append(index)
    if verdicts.ending:
        verdicts.results |= dict.fromkeys(verdicts.passed, _NOT_RUN)
        verdicts.passed = []


async def _run(session: Session, view: View, calls: list[Json]) -> list[str]:
    recorder = Recorder(session.project, session.chat)
    results = await in_thread(lambda: _results(session, view, recorder, calls))
    if settled := await settle_claims(session, recorder, "capture"):
        results[-1] = replace(results[-1], text=f"{results[-1].text} {settled}")
    return [result.text for result in results]


def _results(session: Session, view: View, recorder: Recorder, calls: list[Json]) -> list[ToolResult]:
    project, chat = session.project, session.chat
    project.store(chat)  # a quote is looked for in the archive
    room = session.meter.in_estimates(session.room_for_answer(view)) // (len(calls) + 1)
    recorder.recall_budget = max(100, min(session.share() // 2, 2000, room))
    toolbox, results = recorder.toolbox, []
    for call in calls:
        result = ToolResult(False, "Error: Baton could not do that now. Go on with the task.")
        with project.guarded(chat, f"running {call['function']['name']}"):
            result = toolbox.run(ToolCall(call["function"]["name"], call["function"]["arguments"]))
        if result.failure:
            project.fail(chat, "writing the documents", result.failure)
        results.append(result)
    return results


def _redacted_call(call: Json) -> Json:
    arguments = orjson.loads(call["function"]["arguments"])
    if (cleaned := with_strings(arguments, redact)) == arguments:
        return call
    return {**call, "function": {**call["function"], "arguments": orjson.dumps(cleaned).decode()}}
