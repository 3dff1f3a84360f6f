"""Clients rewrite their history, and that is no undo. A person's undo is one, with or without a chat ID."""

import itertools
import random
from dataclasses import dataclass

import pytest

from aams.documents import Documents
from aams.records import Status
from aams.tree import Tree
from tests.support.chat import Chat
from tests.support.models import filler
from tests.support.story import DECISION, decides, in_order

_ticks = itertools.count(1)


def user(text):
    return {"role": "user", "content": text}


def changing():
    return f"Open files: {filler(30, tick := next(_ticks))}\nClock: {tick}"


def in_newest(messages, around):
    return [*messages[:-1], user(around(messages[-1]["content"]))]


HABITS = {
    "none": lambda messages: messages,
    "context before the newest": lambda messages: in_newest(messages, lambda text: f"{changing()}\n\n{text}"),
    "context on its line": lambda messages: in_newest(messages, lambda text: f"{text} [clock {next(_ticks)}]"),
    "a trailing message": lambda messages: [*messages, user(changing())],
    "a trailing system message": lambda messages: [*messages, {"role": "system", "content": changing()}],
    "a reminder before the newest": lambda messages: [*messages[:-1], user(changing()), messages[-1]],
    "a reminder at the start": lambda messages: [user(f"<note>{next(_ticks)}</note>"), *messages],
    "a rebuilt first message": lambda messages: [user(f"{messages[0]['content']}\n\n{changing()}"), *messages[1:]],
}


class Rewriting(Chat):
    def __init__(self, gateway, habit, named):
        super().__init__(gateway, id="" if named else None, tools=True)
        self.habit = HABITS[habit]

    def _chat_body(self):
        body = super()._chat_body()
        return body | {"messages": [body["messages"][0], *self.habit(self.history)]}


def in_force(project):
    return {d.text for d in Documents(Tree(project)).decisions() if d.status is Status.IN_FORCE}


@pytest.mark.parametrize("named", [True, False], ids=["with an ID", "without"])
@pytest.mark.parametrize("habit", list(HABITS)[1:])
def test_a_rewriting_client_has_one_chat_whose_sessions_end_only_when_full(gateway, upstream, project, habit, named):
    chat = Rewriting(gateway, habit, named)
    chat.say("Build the order store.")
    upstream.queue(decides(DECISION))
    chat.say(DECISION)
    for number in range(11):
        gateway.restart() if number == 3 else None
        chat.say(f"Step {number}. {filler(700, number)}")
    assert len({answer.chat for answer in chat.answers}) == 1
    assert (gateway.rituals(), gateway.events("undo"), gateway.events("compaction")) == (in_order(1), [], [])
    assert in_force(project) == {DECISION} and DECISION in upstream.turns[-1].system
    assert gateway.written("WORKPAPER").count("Clock") <= 1
    if "first" not in habit and "start" not in habit:
        assert upstream.turns[6].messages[:7] == upstream.turns[7].messages[:7]


def test_a_deep_undo_without_an_id_takes_its_decision_out_of_force(gateway, upstream, project):
    chat = Chat(gateway, id=None, tools=True)
    first = chat.say("Hello.")
    upstream.queue(decides(DECISION))
    for text in (DECISION, "Two.", "Three.", "Four.", "Five."):
        chat.say(text)
    chat.undo(5)
    assert (chat.say("Something else.").chat, in_force(project)) == (first.chat, set())


def test_a_value_changed_in_place_in_a_longer_message_is_withdrawn(gateway, upstream, project):
    chat = Chat(gateway, tools=True)
    upstream.queue(decides(DECISION))
    chat.say(f"Build the order store.\n{DECISION}")
    chat.say("Fine.")
    chat.history[0] = user(f"Build the order store.\n{DECISION.replace('SQLite', 'Postgres')}")
    chat.say("Go on.")
    assert in_force(project) == set()


@dataclass
class Truth:
    """What a chat's user has said and not taken back."""

    chat: Rewriting
    said: list[str]
    known_as: str = ""


@pytest.mark.parametrize("seed", range(6))
def test_chats_sessions_and_decisions_match_a_simple_model_of_the_truth(launch, upstream, project, seed):
    upstream.window = 64_000
    gateway, dice, numbers = launch(), random.Random(seed), itertools.count(100)
    habits = [list(HABITS)[seed % len(HABITS)], dice.choice(list(HABITS))]
    truths = [Truth(Rewriting(gateway, habit, dice.random() < 0.4), []) for habit in habits]

    def send(truth):
        words = truth.said[-1]
        upstream.queue(*[decides(words)] * words.startswith("We decided"), dice.choice(["Noted.", filler(20, words)]))
        answer = truth.chat.finish()
        truth.known_as = truth.known_as or answer.chat
        assert answer.chat == truth.known_as
        assert answer.session == 1 or gateway.events("undo", answer.chat), "only a brief that is untrue ends one early"

    for _ in range(20):
        truth = dice.choice(truths)
        action = dice.choice(["say", "say", "say", "retry", "edit", "undo"]) if len(truth.said) > 1 else "say"
        if action == "retry":
            truth.chat.history.pop()
        else:
            if back := {"say": 0, "edit": 1, "undo": dice.randrange(1, max(2, len(truth.said)))}[action]:
                truth.chat.undo(back)
                del truth.said[-back:]
            number = next(numbers)
            decision = f"We decided that queue q{number} holds {number * 7} jobs."
            truth.said.append(dice.choice([decision, f"Look at part {number}. {filler(20, number)}"]))
            truth.chat.add(truth.said[-1])
        send(truth)
        assert in_force(project) == {words for one in truths for words in one.said if words.startswith("We decided")}
    assert len(gateway.events("chat")) == len({truth.known_as for truth in truths}) == 2
