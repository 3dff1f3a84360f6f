"""Whatever a client and a server do, in whatever order, the design's rules hold."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import openai
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from aams.documents import Documents
from aams.records import Status
from aams.tree import Tree
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.models import by_text, by_tools, filler, nonsense
from tests.support.story import RITUALS, compact, decides, opencode, reads
from tests.support.upstream import Reply, Request, Upstream, failure

SIZES = st.sampled_from([1500, 20, 2500, 700, 9000])
FAULTS = {"refusal": failure(403), "error in a 200": Reply("Half", error=failure(500).error)}
WINDOWS = {"m": 8192, "small": 6144, "large": 12288}


@dataclass
class Branch:
    """A chat, and what the test knows must be true of it."""

    chat: Chat
    decisions: list[str | None] = field(default_factory=list)  # what each of its messages had recorded, if anything
    own_from: int = 0  # the earlier ones were made in the chat that it was forked from
    session: int = 1
    sent: Request | None = None  # its last prompt, while the next has to extend that


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.running = ExitStack()
        self.project = Path(self.running.enter_context(tempfile.TemporaryDirectory()))
        self.upstream = self.running.enter_context(Upstream(by_tools))
        self.upstream.windows, self.upstream.tells_window = WINDOWS, True
        self.gateway = self.running.enter_context(Gateway(self.project, self.upstream.url, capture=False))
        self.ledger = Documents(Tree(self.project), lambda: "tracked")
        self.branches = [Branch(opencode(self.gateway, "ses_0"))]
        self.branch = self.branches[0]
        self.in_force, self.undone = set(), set()
        self.said = 0

    def teardown(self):
        self.running.close()

    def text(self, tokens):
        self.said += 1
        return f"Message {self.said}. {filler(tokens, self.said)} End of {self.said}."

    def answered(self, keep=True):
        """Send the history, run any tool loop, and check every prompt that this causes."""
        branch, chat = self.branch, self.branch.chat
        first = len(self.upstream.turns)
        answer = chat.finish() if keep else chat.send(keep=False)
        assert answer.text == "Noted."
        assert answer.session >= branch.session
        assert 0 < answer.fill <= 1
        assert answer.prompt_tokens == self.upstream.turns[-1].tokens
        assert not any(call.name.startswith("baton_") for each in chat.answers for call in each.calls)
        turns = self.upstream.turns[first:]
        assert f"End of {self.said}." in turns[0].last
        assert not any("[baton] Handoff" in turn.text for turn in turns)
        if branch.sent and answer.session == branch.session:
            assert all(turn.extends(branch.sent) for turn in turns)
        # Shown in the brief or still in the window; a brief that has no room for one names it.
        for entry in self.ledger.decisions():
            if entry.text in branch.decisions[branch.own_from :] and entry.text in self.in_force:
                assert entry.text in turns[-1].text or entry.id in turns[-1].system
        branch.session, branch.sent = answer.session, turns[-1]

    def say(self, text, decision=None):
        self.branch.chat.add(text)
        self.branch.decisions.append(decision)
        self.answered()

    @initialize(model=st.sampled_from([by_tools, by_text, nonsense]), stream=st.booleans())
    def begin(self, model, stream):
        self.upstream.model, self.branch.chat.stream = model, stream
        self.say(self.text(1500))

    @rule(sizes=st.lists(SIZES, min_size=1, max_size=3))
    def turns(self, sizes):
        for tokens in sizes:
            self.say(self.text(tokens))

    @rule()
    def decide(self):
        sentence = f"We decided that queue {self.said} holds {self.said * 31} jobs."
        self.upstream.queue(decides(sentence))
        self.in_force.add(sentence)
        self.say(f"{sentence}\n{self.text(20)}", sentence)

    @rule(sizes=st.lists(SIZES, min_size=1, max_size=3))
    def tool_loop(self, sizes):
        self.upstream.queue(*(reads(f"src/{self.said}_{step}.py") for step in range(len(sizes))))
        results = (filler(tokens, (self.said, step)) for step, tokens in enumerate(sizes))
        self.branch.chat.run = lambda call: next(results)
        self.say(self.text(20))

    @rule(tokens=SIZES)
    def retry(self, tokens):
        self.branch.chat.add(self.text(tokens))
        self.branch.decisions.append(None)
        self.answered(keep=False)
        self.answered()

    @precondition(lambda self: len(self.branch.decisions) > 1)
    @rule(back=st.integers(1, 4), tokens=SIZES)
    def edit(self, back, tokens):
        branch = self.branch
        keep = max(1, len(branch.decisions) - back)
        branch.chat.undo(len(branch.decisions) - keep)
        taken_back = set(filter(None, branch.decisions[max(keep, branch.own_from) :]))
        self.in_force -= taken_back
        if len(self.branches) == 1:  # a fork may hold the same words, and then record them as its own
            self.undone |= taken_back
        del branch.decisions[keep:]
        branch.own_from, branch.sent = min(branch.own_from, keep), None
        self.say(self.text(tokens))

    @precondition(lambda self: len(self.branches) < 3)
    @rule()
    def fork(self):
        chat = self.branch.chat.fork(id=None)
        chat.headers = opencode(self.gateway, f"ses_{len(self.branches)}").headers
        self.branch = Branch(chat, list(self.branch.decisions), own_from=len(self.branch.decisions))
        self.branches.append(self.branch)
        self.say(self.text(20))

    @precondition(lambda self: len(self.branches) > 1)
    @rule(which=st.integers(0, 2))
    def turn_to_another_chat(self, which):
        self.branch = self.branches[which % len(self.branches)]
        self.say(self.text(700))

    @rule()
    def compaction(self):
        branch, session = self.branch, self.branch.session
        assert compact(self.gateway, branch.chat)
        branch.decisions, branch.own_from, branch.sent = [], 0, None
        self.say(self.text(20))
        assert branch.session > session

    @rule(model=st.sampled_from(sorted(WINDOWS)))
    def switch_model(self, model):
        self.branch.chat.model = model
        self.say(self.text(20))

    @rule()
    def restart(self):
        self.gateway.restart()
        self.say(self.text(700))

    @rule(fault=st.sampled_from(sorted(FAULTS)), tokens=SIZES)
    def turn_fails_and_is_retried(self, fault, tokens):
        self.upstream.model, model = lambda r: model(r) if r.purpose else FAULTS[fault], self.upstream.model
        self.branch.chat.add(self.text(tokens))
        self.branch.decisions.append(None)
        with pytest.raises(openai.APIError):
            self.branch.chat.send()
        self.upstream.model = model
        self.answered()

    @rule(purpose=st.sampled_from(RITUALS))
    def a_coming_ritual_fails(self, purpose):
        self.upstream.queue(failure(403), purpose=purpose)
        self.say(self.text(2500))

    @invariant()
    def nothing_overflows_and_every_prompt_is_well_formed(self):
        assert self.upstream.rejections == []

    @invariant()
    def each_ritual_runs_once_per_session_and_in_order(self):
        sessions = {}
        for event in self.gateway.events("ritual"):
            sessions.setdefault((event["chat"], event["session"]), []).append(event["ritual"])
        assert all(tuple(rituals) == RITUALS[: len(rituals)] for rituals in sessions.values()), sessions

    @invariant()
    def no_decision_is_lost_and_no_undone_one_is_in_force(self):
        in_force = [entry.text for entry in self.ledger.decisions() if entry.status is Status.IN_FORCE]
        assert self.in_force <= set(in_force)
        assert not self.undone & set(in_force)
        assert len(set(in_force)) == len(in_force)

    @invariant()
    def only_the_server_ever_fails(self):
        assert [e for e in self.gateway.events("failure") if "scripted server" not in e["cause"]] == []

    @invariant()
    def nothing_is_written_outside_the_tree(self):
        assert [path.name for path in self.project.iterdir()] == ["WORKING"]


def with_examples(examples, steps):
    class Case(Machine.TestCase):
        settings = settings(
            max_examples=examples,
            stateful_step_count=steps,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],  # each run starts servers, so shrinking would take minutes
            suppress_health_check=list(HealthCheck),
        )

    return Case


TestBriefly = with_examples(3, 15)
TestAtLength = pytest.mark.real(pytest.mark.timeout(3600)(with_examples(60, 30)))
