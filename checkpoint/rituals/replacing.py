"""Settling what a model says replaces what. It is asked once more; short of a clear yes, both entries stay."""

from functools import partial

from aams.records import Status
from checkpoint.entries import life
from checkpoint.entries.record import Entry
from checkpoint.entries.wording import notice
from checkpoint.model import Purpose
from checkpoint.rituals.recorder import Recorder
from checkpoint.session import Session
from checkpoint.threads import in_thread
from checkpoint.tools.confirm import Relation, confirm


async def settle_claims(session: Session, recorder: Recorder, purpose: Purpose) -> str:
    """Returns what came of them, for the model. The user gets a notice about each entry of theirs."""
    claims, recorder.claims = recorder.claims, []
    results = []
    for old, new in claims:
        relation: Relation = "answers" if old.status is Status.OPEN else "replaces"
        # A reply such as "yes" may answer a question, but overturns nothing of the user's.
        confirmed = not (relation == "replaces" and old.is_users and new.passage.proposal)
        if confirmed:
            need = session.thinking.need(session.habits)
            confirmed = await confirm(session.model, purpose, relation, old.words, new.words, session.frame.extra, need)
            # That prompt is not the chat's, so a cache that is lost now says nothing about the model.
            session.gauge.side_turn_since_reply = session.gauge.cache_was_warm = False
        with session.project.guarded(session.chat, "writing the documents"):
            results.append(await in_thread(partial(_settle, session, old, new, confirmed)))
    return " ".join(results)


def _settle(session: Session, old: Entry, new: Entry, confirmed: bool) -> str:
    project, chat, entries = session.project, session.chat, session.project.entries
    if confirmed:
        life.supersede(entries, entries.named(old.id), new)
        project.event(chat, "replacement", id=new.id, replaces=old.id)
    if old.is_users and old.status is not Status.OPEN and (text := notice(entries, old.id)):
        project.notify(chat, text)
    if confirmed:
        return f"{new.id} replaces {old.id}."
    return f"{old.id} stays open." if old.status is Status.OPEN else f"{old.id} stays in force too, as a conflict."
