"""Curating with a model that can't drive tools: code sets the order, and the model makes each judgement.

Such a model is often wrong, so its mistakes are made cheap. Entries hold the user's words unchanged, the later words
stay whether two entries agree or not, and only a model that has passed a short exam takes anything out of the prompt.
"""

from dataclasses import replace

from aams.memory.entry import AUTHORITY, FACTS, Entry, Kind, Origin, clean, new_entry
from aams.records import LONGEST_PASSAGE, Passage, Voice
from checkpoint.curator.material import GAP, Note, Remark, candidates
from checkpoint.curator.questions import Questions, Relation
from checkpoint.memory.plan import Plan, is_about
from checkpoint.memory.store import Memory
from checkpoint.search.quoting import quoted, statements

COMPARISONS = 8  # for each new entry
RECURRING = 3  # times that a correction is said before it becomes a skill
_ONE_THOUGHT = 160  # characters up to which a message is judged whole
_SENTENCES = 12  # that are judged of one message: the first and the last ones


async def extract(questions: Questions, item: Remark | Note, plan: Plan) -> None:
    if isinstance(item, Note):
        if kind := await questions.kind(item.text, imported=True):
            plan.add(item.entry(plan, kind))
        return
    source = str(item.source)
    held = [entry.words for entry in plan.entries.values() if entry.source == source and entry.origin is Origin.USER]
    for text in _thoughts(item.text):
        if not any(text in words for words in held) and (kind := await questions.kind(text)):
            plan.add(plan.fact(kind, text, Passage(text, Voice.USER, item.source), item.when))


def _thoughts(message: str) -> list[str]:
    head, gap, tail = message.partition(GAP)
    # A paste's middle is left out, and the sentences at the cuts aren't whole.
    pieces = [(head, statements(head)[: -1 if gap else None]), (tail, statements(tail)[1:])]
    whole = [quoted(text, [one]) for text, some in pieces for one in some]
    parts = [message] if len(message) <= _ONE_THOUGHT else [part for part in whole if len(part) <= LONGEST_PASSAGE]
    parts = [part for part in map(clean, parts) if any(character.isalpha() for character in part)]
    return parts if len(parts) <= _SENTENCES else parts[: _SENTENCES // 2] + parts[-_SENTENCES // 2 :]


async def review(questions: Questions, memory: Memory, trusted: bool, key: str, plan: Plan) -> None:
    """Give an entry its type, settle it against the entries before it, and distil it if it keeps coming."""
    entry = plan.shown().get(key)
    if entry is None or entry.kind not in FACTS:
        return
    if entry.unsorted:
        plan.classify(entry, await questions.kind(entry.text) or Kind.CONTEXT)
    near = candidates(memory, plan, entry.text, 2 * COMPARISONS)
    earlier = [one for one in near if one.id != key and one.created <= entry.created][:COMPARISONS]
    if not trusted:  # asked about every pair, it would bury the review in false alarms
        earlier = [one for one in earlier if is_about(entry, one)][:1]
    for old in earlier:
        if plan.shown().keys() >= {old.id, key}:
            await settle(questions, plan, plan.entries[old.id], plan.entries[key], trusted)
    entry = plan.shown().get(key)
    if entry and entry.kind is Kind.FEEDBACK and entry.seen >= RECURRING:
        await _distil(questions, plan, entry)


async def settle(questions: Questions, plan: Plan, old: Entry, new: Entry, trusted: bool) -> Relation:
    """Ask how two entries relate. Unless the model has passed the exam, its answer is only a proposal."""
    relation = await questions.relation(old.words, new.words)
    if relation is Relation.CONTRADICTION:
        plan.supersede(old, new, "" if trusted else f'the model thinks that "{new.words}" overturns it')
    elif relation is Relation.SAME:
        sure = trusted and await questions.agree(new.words, old.words)
        if old.kind is not Kind.RULE:
            plan.merge([new, old], "" if sure else f'the model thinks that "{new.words}" says the same')
        elif sure:
            plan.cover(old, [new])
    return relation


async def _distil(questions: Questions, plan: Plan, entry: Entry) -> None:
    if AUTHORITY[entry.basis] < AUTHORITY[Origin.USER]:
        return
    text = entry.words
    skill = plan.distil(Kind.SKILL, text, [entry])
    enforcement = await questions.enforcement(text)
    if enforcement == "rule":
        plan.distil(Kind.RULE, text, [skill])
    elif enforcement == "script":
        candidate = new_entry(Kind.CODE, text, Origin.MODEL, plan.now, covers=(entry.id,), seen=entry.seen)
        plan.put(replace(candidate, local=entry.local))
