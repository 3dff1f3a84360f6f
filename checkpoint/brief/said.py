"""The sections of what was said and decided."""

from itertools import chain

from aams.records import Decision, Status, Voice, Workpaper
from checkpoint.archive import Hit
from checkpoint.archive.store import QUOTED
from checkpoint.brief.draft import Draft
from checkpoint.brief.words import Words, by_worth, ends, unstored, whole
from checkpoint.search.excerpts import excerpts
from checkpoint.search.sequels import PROPOSAL, is_reply, proposal, shown_with

RULES = 160  # of all chats, the most that a brief looks at
_OWN = 600  # and of its own chat's sentences
_REPLIES = 200  # messages back, among which acceptances are looked for


def unstored_words(draft: Draft, share: float) -> None:
    draft.say(unstored([said for said in draft.unstored if said.voice is Voice.USER]), share, in_a_row=True)


def orders(draft: Draft, share: float) -> None:
    """What a subagent was told by its parent."""
    archive, chat = draft.archive, draft.at.chat
    if draft.at.parent:
        told = [*archive.openings(chat, Voice.AGENT, 1, after=-1), *archive.openings(chat, Voice.AGENT, 3)]
        draft.say((whole(archive, hit) or ends(archive, hit) for hit in draft.gone(told)), share, insist=True)


def opening_words(draft: Draft, share: float) -> None:
    _first(draft, draft.own_words.first[:1], share)


def first_words(draft: Draft, share: float) -> None:
    _first(draft, draft.own_words.first, share)


def standing_words(draft: Draft, share: float) -> None:
    """The person's standing instructions from any chat, whether or not a model recorded them."""
    _worthiest(draft, None, RULES, share)


def telling_words(draft: Draft, share: float) -> None:
    """The chat's own sentences that are more than small talk."""
    _worthiest(draft, draft.at.chat, _OWN, share)


def acceptances(draft: Draft, share: float) -> None:
    """The short replies to a question of the assistant's, the newest first. Each brings what it answers."""
    replies = filter(is_reply, draft.gone(draft.archive.openings(draft.at.chat, Voice.USER, _REPLIES)))
    answers = (hit for hit in replies if any(part.asks for part in proposal(draft.archive, hit, PROPOSAL)))
    draft.say(map(excerpts, answers), share, insist=True)


def short_words(draft: Draft, share: float) -> None:
    draft.say(map(excerpts, draft.own_words.short), share)


def long_words(draft: Draft, share: float) -> None:
    archive, own = draft.archive, draft.own_words
    draft.say((ends(archive, hit) for hit in own.longer), share)
    draft.say((ends(archive, hit) for hit in own.pastes), 0.2 * share)
    draft.say((whole(archive, hit) for hit in own.longer), 0.3 * share)


def routine_words(draft: Draft, share: float) -> None:
    draft.say((ends(draft.archive, hit) for hit in draft.own_words.routine[:3]), share)


def own_decisions(draft: Draft, share: float) -> None:
    draft.say(([one] for one in _mine(draft)), share, insist=True)


def lasting_decisions(draft: Draft, share: float) -> None:
    draft.say(([one] for one in draft.ledger.newest(Status.IN_FORCE, lasting=True)), share, insist=True)


def other_decisions(draft: Draft, share: float) -> None:
    """The project's other decisions in force: the lasting ones first, and of each kind the newest."""
    ledger, taken = draft.ledger, {one.id for one in _mine(draft)}
    passing = (one for one in ledger.newest(Status.IN_FORCE) if not one.lasting)
    others = chain(ledger.newest(Status.IN_FORCE, lasting=True), passing)
    draft.say(([one] for one in others if one.id not in taken), share, insist=True)


def tasks_words(draft: Draft, share: float) -> None:
    """For a chat without a task of its own: what was said, and is still open, in the others."""
    for number, paper in enumerate([] if draft.busy else draft.tasks, 1):
        _words_on(draft, paper, share / number)
        draft.say(([one] for one in draft.ledger.newest(Status.OPEN) if one.workpaper == paper.name), 0.08)


def earlier_chats_words(draft: Draft, share: float) -> None:
    if draft.paper:
        _words_on(draft, draft.paper, share)


def latest_replies(draft: Draft, share: float) -> None:
    """The assistant's last replies before the view, the newest first."""
    waiting = unstored([said for said in draft.unstored if said.voice is Voice.ASSISTANT][-2:])
    replies = draft.archive.openings(draft.at.chat, Voice.ASSISTANT, 2 * len(draft.at.in_view) + 4)
    distinct = {hit.text: hit for hit in reversed(draft.gone(replies)[:3])}
    stored = (ends(draft.archive, hit) for hit in sorted(distinct.values(), key=lambda hit: -hit.order))
    draft.say(chain(waiting, stored), share, in_a_row=True)


def _mine(draft: Draft) -> list[Decision]:
    return draft.ledger.standing_in(draft.at.workpaper, (draft.at.chat, draft.at.parent))


def _worthiest(draft: Draft, chat: str | None, most: int, share: float) -> None:
    found = by_worth(draft.archive, chat, most)
    draft.say((shown_with(part) for part in found if not draft.said.is_at_hand(part.hit.source)), share)


def _first(draft: Draft, openings: list[Hit], share: float) -> None:
    """A chat's first messages set its task. The short ones go first, so that one paste can't take the share."""
    limit = draft.limit(share)
    for hit in sorted(openings, key=lambda hit: hit.partial):
        fair = min(limit, draft.said.used + draft.room // 6)
        if not ((parts := whole(draft.archive, hit)) and draft.said.add(parts, fair)):
            draft.said.add(ends(draft.archive, hit), limit)


def _words_on(draft: Draft, paper: Workpaper, share: float) -> None:
    """What the person said on a task in other chats. In a clone, that is what the workpaper quotes."""
    chats = [*paper.chats, *(words.source.chat for words in paper.words if words.source)]
    limit = draft.limit(share)
    for chat in reversed(list(dict.fromkeys(chats))[-3:]):
        for name in (chat + QUOTED,) if chat == draft.at.chat else (chat, chat + QUOTED):
            words = Words.of(draft.archive, name)
            _first(draft, words.first, (limit - draft.said.used) / draft.room * 0.6)
            hits = (*words.short, *words.longer, *words.pastes)
            draft.say((ends(draft.archive, hit) for hit in hits), (limit - draft.said.used) / draft.room)
