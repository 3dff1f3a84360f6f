from dataclasses import dataclass, field

from checkpoint import addons
from checkpoint.addons.addon import Addon
from checkpoint.brief.sections import Rank, Section
from tests.support.chat import Chat
from tests.support.story import reach_session, reads


@dataclass
class Tally:
    tallied: list[str] = field(default_factory=list)


class Counting(Addon):
    name = "counting"

    def observe(self, step, number):
        self.chat.part(Tally).tallied += [step.outcome.text] if step.outcome else []

    def annotate(self, turn):
        return turn.last_word(f"Steps so far: {len(self.chat.part(Tally).tallied)}.")

    def brief(self):
        return [Section("Tally", Rank.REST, lambda budget: self.chat.part(Tally).tallied)]


class Broken(Addon):
    name = "the broken add-on"

    def annotate(self, turn):
        raise ValueError("it is broken")


def test_an_add_on_observes_annotates_and_briefs_with_state_that_outlives_a_restart(gateway, upstream, monkeypatch):
    monkeypatch.setattr(addons, "ADDONS", (Broken, Counting))
    chat = Chat(gateway, tools=True, run=lambda call: "seven lines")
    upstream.queue(reads())
    chat.say("Read it.")
    assert upstream.turns[-1].last.endswith("Steps so far: 1.")
    assert "The broken add-on failed" in chat.answers[0].notices[0]
    gateway.restart()
    reach_session(chat, 2)
    assert "## Tally\nseven lines" in upstream.turns[-1].system
