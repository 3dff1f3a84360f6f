"""A correction reaches the model: wherever its old words still show, it stands beside them."""

import random

import pytest

from aams.documents import Documents
from aams.tree import Tree
from checkpoint.entries.record import ID
from tests.support.chat import Chat
from tests.support.gateway import baton
from tests.support.story import DECISION, decides, fresh_starts, hand_off
from tests.support.upstream import Reply, call

REMARK = "the user has since"


def alone(text, value):
    return [line for line in text.split("\n") if value.casefold() in line.casefold() and REMARK not in line]


def decided(chat, upstream, words=DECISION, text=DECISION):
    upstream.queue(Reply(calls=[call("baton_decide", decision=text, why="Simple.", quote=words)]))
    chat.say(words)


@pytest.mark.parametrize("order", ["retire {}", "correct {} Keep the orders in Postgres."])
@pytest.mark.parametrize("case", ["the first line", "said twice", "remembered"])
def test_no_brief_or_attachment_shows_the_old_value_alone(gateway, upstream, case, order):
    chat = Chat(gateway, tools=True)
    decided(chat, upstream)
    if case == "said twice":
        chat.say("Remember: SQLite is where the orders go.")
    if case == "remembered":
        upstream.queue(Reply(calls=[call("baton_write", doc="memory", topic="context", text=DECISION, quote=DECISION)]))
        chat.say("Keep that in mind.")
    chat.say("baton: " + order.format(gateway.events("decision")[0]["id"]))
    Chat(gateway, tools=True).say("Where do we keep the orders?")
    assert alone(upstream.turns[-1].text, "SQLite") == []


def test_a_running_chat_is_told_once_and_keeps_its_cache(gateway, upstream, project):
    chat = Chat(gateway, tools=True)
    decided(chat, upstream)
    done = baton("correct", gateway.events("decision")[0]["id"], "Keep the orders in Postgres.", cwd=project)
    assert "now reads: Keep the orders in Postgres." in done.stdout
    chat.say("Go on.")
    chat.say("And on.")
    assert [REMARK in turn.last for turn in upstream.turns[-2:]] == [True, False]
    assert "Postgres" in upstream.turns[-2].last and fresh_starts(upstream.turns) == []


def test_an_unknown_decision_is_named(gateway, project):
    assert "There is no decision D-zzzzzz" in Chat(gateway).say("baton: retire D-zzzzzz").text
    done = baton("retire", "D-zzzzzz", cwd=project)
    assert done.returncode == 2 and "baton decisions --all" in done.stderr


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_edits_corrections_and_restarts_loses_a_text_or_shows_a_retired_value(
    gateway, upstream, project, seed
):
    dice, chat, values, by_hand, retired = random.Random(seed), Chat(gateway, tools=True), {}, [], []
    for subject in ("mail queue", "image cache", "billing worker", "search index"):
        value = f"Zone{dice.randrange(10**5, 10**6)}"
        upstream.queue(decides(words := f"We decided to run the {subject} in {value}."))
        chat.say(words)
        values[gateway.events("decision")[-1]["id"]] = subject, value
    for _ in range(10):
        (paper,) = (project / "WORKING/WORKPAPER").glob("WP-*.md")
        key, fresh = dice.choice(sorted(values)), f"Zone{dice.randrange(10**5, 10**6)}"
        subject, value = values[key]
        match dice.choice(["note", "edit", "correct", "retire", "restart", "handoff"]):
            case "note":
                by_hand.append(f"A remark of mine,\n  number {dice.random()}.")
                title = next(line for line in paper.read_text().split("\n") if line.startswith(f"### {key}"))
                paper.write_text(paper.read_text().replace(title, f"{title}\n\n{by_hand[-1]}"))
            case "edit":
                title = next(line for line in paper.read_text().split("\n") if line.startswith(f"### {key}"))
                paper.write_text(paper.read_text().replace(title, title.replace(value, fresh)))
                values[key], retired = (subject, fresh), [*retired, value]
            case "correct":
                Documents(Tree(project)).correct(key, f"Run the {subject} in {fresh}.", "Moved.")
                values[key], retired = (subject, fresh), [*retired, value]
            case "retire" if len(values) > 1:
                chat.say(f"baton: retire {key}")
                retired.append(values.pop(key)[1])
            case "restart":
                gateway.restart()
            case "handoff":
                chat.say("baton: handoff")
        chat.say("Go on.")
        Chat(gateway, tools=True).say(f"Where does the {subject} run?")
        prompt = upstream.turns[-1].text
        assert [line for old in retired for line in alone(prompt, old)] == []
        assert all(now in prompt for _, now in values.values())
        assert all(text in gateway.written("WORKPAPER") for text in by_hand)


@pytest.mark.parametrize(
    ("changed", "order", "other"),
    [
        ("Restart Postgres.", "retire {}", "Use Postgres for the invoices."),
        ("Listen on port 8000.", "correct {} Listen on port 9000.", "Uploads are limited to 8000 KB."),
    ],
)
def test_a_remark_stands_only_behind_the_entrys_own_passage(gateway, upstream, changed, order, other):
    chat = Chat(gateway, tools=True)
    upstream.queue(Reply(calls=[decides(changed).calls[0], decides(other).calls[0]]))
    chat.say(f"{changed}\n{other}")
    chat.say("baton: " + order.format(gateway.events("decision")[0]["id"]))
    lines = hand_off(chat, upstream).system.split("\n")
    assert any(f"{changed} [{REMARK}" in line for line in lines)
    assert [REMARK in line for line in lines if other in line] == [False, False]


@pytest.mark.parametrize("first", ["decision", "memory"])
def test_a_sentence_recorded_twice_is_one_entry(gateway, upstream, first):
    chat, both = Chat(gateway, tools=True), [decides(DECISION).calls[0]]
    both.insert(first == "decision", call("baton_write", doc="memory", topic="feedback", text=DECISION))
    upstream.queue(Reply(calls=both))
    chat.say(DECISION)
    (key,) = {found for message in upstream.turns[-1].messages[-2:] for found in ID.findall(message["content"])}
    Chat(gateway).say("Hello.")
    assert upstream.turns[-1].text.count(DECISION) == 1
    chat.say(f"baton: retire {key}")
    Chat(gateway).say("Hello.")
    assert "SQLite" not in upstream.turns[-1].text
