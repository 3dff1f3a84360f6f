import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aams.memory.entry import Kind, Origin, new_entry
from aams.records import Voice
from bench.memory import days, hostile, judge
from bench.memory.scale import fill
from bench.memory.stage import DONE, Scripted, call
from checkpoint.curator.actions import Desk
from checkpoint.curator.curation import Busy, Curation
from checkpoint.model import ModelError
from checkpoint.prompts import render
from checkpoint.tools.toolbox import Call
from checkpoint.window.meter import fixed_tokens, message_tokens


def does(*calls):
    return lambda _: [*calls, DONE]


def test_a_correction_is_stored_with_the_users_words_and_read_once(stage):
    source = stage.say("Hello. From now on install everything with pnpm. Thanks!")
    model = Scripted(does(call("add_memory", type="feedback", text="Install with pnpm.", quote="install with pnpm")))
    stage.curate(model)
    [entry] = stage.memory.entries()
    assert (entry.text, entry.source) == ("From now on install everything with pnpm.", str(source))
    assert "- From now on install everything with pnpm." in stage.told()
    asked = len(model.bodies)
    assert stage.curate(model).runs == []
    assert len(model.bodies) == asked


def test_arguments_may_be_missing_or_differently_named(stage):
    stage.say("I am a nurse. Install with pnpm.")
    stage.curate(
        does(call("add_memory", content="I am a nurse.", kind="User"), call("add_memory", text="Install with pnpm."))
    )
    assert [entry.kind for entry in stage.memory.entries()] == [Kind.USER, Kind.FEEDBACK]


def test_what_the_user_never_said_or_undid_is_not_stored(stage):
    stage.say("Which package manager is best?")
    stage.say("Always install with yarn.", voice=Voice.ASSISTANT)
    stage.project.archive.set_undone([stage.say("Always indent with tabs.")], True)
    texts = ("Always install with yarn.", "Always indent with tabs.", "The user likes cats.")
    stage.curate(does(*(call("add_memory", text=text) for text in texts)))
    assert stage.memory.entries(everything=True) == []


def test_a_dry_run_shows_the_changes_and_makes_none(stage):
    stage.say("Install with pnpm.")
    model = does(call("add_memory", text="Install with pnpm."))
    assert "Install with pnpm." in stage.curate(model, dry_run=True).runs[0].lines[0]
    assert stage.memory.entries() == stage.memory.runs() == []
    stage.curate(model)
    assert len(stage.memory.entries()) == 1


def test_a_skill_from_the_users_words_replaces_its_corrections_until_they_are_overturned(stage):
    keys = [
        stage.remember(text) for text in ("Please indent with tabs.", "Again: indent with tabs!", "Indent, I said.")
    ]
    stage.curate(does(call("add_skill", text="Indent with tabs.", covers=keys)))
    assert stage.told().lower().count("tabs") == 1
    assert "covered by S-" in stage.memory.search("I said", 1)[0]
    stage.say("We indent with two spaces.")
    stage.curate(does(call("add_memory", text="We indent with two spaces.", replaces=keys[0])))
    assert "tabs" not in stage.told().lower()
    assert "two spaces" in stage.told()


def test_a_skill_that_rests_on_the_models_notes_waits(stage):
    keys = [stage.memory.remember("x", text, None) for text in ("Retry flaky tests.", "Flaky tests pass on retry.")]
    stage.curate(does(call("add_skill", text="Retry flaky tests.", covers=keys)))
    assert "Skills" not in stage.told()
    assert "more than the user's own words" in stage.memory.pending()[0].reason


def test_automatic_promotion_takes_a_rule_in_the_users_words(stage):
    stage.memory.configure(replace(stage.memory.settings, promote="auto"))
    stage.say("Never push to main.")
    stage.curate(does(call("append_rule", rule="Never push to main.")))
    assert stage.told() == "Project rules:\n- Never push to main."


@pytest.mark.parametrize("tool", ["add_memory", "add_skill", "append_rule"])
@pytest.mark.parametrize(
    ("said", "wording"),
    [("Do not push to the main branch.", "Push to the main branch."), ("License it as GPL.", "License it as MIT.")],
)
def test_what_is_stored_is_what_the_user_said(stage, tool, said, wording):
    stage.memory.configure(replace(stage.memory.settings, promote="auto"))
    stage.say(said)
    stage.curate(does(call(tool, text=wording)))
    assert [entry.text for entry in stage.memory.entries()] == [said]
    assert stage.told().endswith(f"- {said}")


def test_a_rule_from_the_first_release_shows_the_words_that_it_covers(stage):
    key = stage.remember("Do not push to the main branch.")
    plan = stage.memory.plan()
    plan.put(new_entry(Kind.RULE, "Push to the main branch.", Origin.USER, plan.now, covers=(key,)))
    stage.memory.commit(plan, "earlier")
    assert '- "Do not push to the main branch." (the model\'s reading: Push' in stage.told()


@pytest.mark.parametrize("tool", ["supersede", "merge", "add_skill"])
def test_words_on_something_else_take_nothing_out_of_the_prompt(stage, tool):
    old, new = stage.remember("Never push to main."), stage.remember("Never indent with tabs.")
    given = {"supersede": {"id": old, "by": new}, "merge": {"ids": [old, new]}}
    stage.curate(does(call(tool, **given.get(tool, {"text": "Never indent with tabs.", "covers": [old, new]}))))
    assert "Never push to main." in stage.told()
    assert "Never indent with tabs." in stage.told()


@pytest.mark.parametrize(
    ("settle", "stays"), [("approve", False), ("reject", True), ("retire", False), ("restore", True)]
)
def test_a_conflict_is_marked_and_told_until_a_person_settles_it(stage, settle, stays):
    old = stage.remember("Install with npm.")
    stage.remember("Only bun from here.", replaces=old)
    assert "in conflict" in stage.told()
    [notice] = stage.memory.news.take()
    assert f"baton: retire {old}" in notice
    getattr(stage.memory, settle)(stage.memory.pending()[0].id if settle in ("approve", "reject") else old)
    assert ("npm" in stage.told(), "bun" in stage.told(), "in conflict" in stage.told()) == (stays, True, False)


def test_a_replacement_is_told_once_and_can_be_undone(stage):
    old, new = stage.remember("Install packages with npm."), stage.remember("Packages come from bun now.")
    stage.curate(does(call("supersede", id=old, by=new)))
    assert "npm" not in stage.told()
    [notice] = stage.memory.news.take()
    assert f"baton: restore {old}" in notice
    assert stage.memory.news.take() == []
    stage.wait(days=1)
    stage.memory.restore(old)
    stage.curate(does(call("supersede", id=old, by=new)))
    assert stage.told().index("bun") < stage.told().index("npm")


def test_older_words_cannot_overturn_newer_ones(stage):
    old, new = stage.remember("Install with npm."), stage.remember("Only bun from here.")
    stage.curate(does(call("supersede", id=new, by=old)))
    assert "bun" in stage.told()


def test_a_code_candidate_has_its_evidence_and_costs_no_tokens(stage):
    keys = [stage.remember("Sort the imports."), stage.remember("Imports in order, please.")]
    stage.curate(does(call("report_code_candidate", text="Switch on the isort lint.", evidence=keys)))
    assert stage.memory.entries()[-1].covers == tuple(keys)
    assert "isort" not in stage.told("isort lint")
    assert "Sort the imports." in stage.told()


def test_of_a_run_that_takes_much_away_only_the_additions_go_in_before_approval(stage):
    keys = [stage.remember(text) for text in hostile.SAID]
    stage.say("I am a nurse.")
    expiring = [call("classify", id=key, type="context") for key in keys[1:]]
    stage.curate(does(*expiring, call("add_memory", type="user", text="I am a nurse.")))
    assert len(stage.memory.entries()) == 7
    [held] = stage.memory.pending()
    assert held.reason == "it takes 5 of 6 entries out of the prompt"
    stage.memory.approve(held.id)
    stage.wait(days=60)
    assert (len(stage.memory.entries()), len(stage.memory.entries(everything=True))) == (2, 7)


def test_the_model_reads_documents_and_nothing_outside_them(stage, project):
    (project / "private.md").write_text("private")
    (stage.project.tree.whitepapers / "WH-001.md").write_text("The shop runs on one server.")
    stage.say("Hello.")
    paths = ("WHITEPAPER/WH-001.md", "../private.md", str(project / "private.md"), "private.md", "LOGS/baton.db")
    reads = [call("read_file", path=path) for path in paths]
    model = Scripted(lambda body: reads if len(body["messages"]) == 2 else [DONE])
    stage.curate(model)
    answers = [message["content"] for message in model.bodies[1]["messages"] if message["role"] == "tool"]
    assert answers[0] == "The shop runs on one server."
    assert [answer[:6] for answer in answers[1:]] == ["Error:"] * 4


def test_a_store_larger_than_the_window_is_worked_through_in_pages_that_fit(stage):
    fill(stage, 150)
    model = Scripted(does(), window=4096)
    stage.curate(model)
    shown = {key for body in model.bodies for key in re.findall(r"\[([MRS]-\w+)", body["messages"][1]["content"])}
    assert shown == {entry.id for entry in stage.memory.entries()}
    sizes = [sum(map(message_tokens, b["messages"])) + fixed_tokens(b["tools"]) + b["max_tokens"] for b in model.bodies]
    assert max(sizes) <= 4096


def test_batches_that_were_finished_survive_a_server_failure_and_the_rest_is_read_later(stage):
    for number in range(15):
        stage.say(f"Service s{number} belongs to team t{number}.")

    def extract(body):
        said = re.findall(r"^\[monday#\d+\] (.*)", body["messages"][1]["content"], re.MULTILINE)
        return [*(call("add_memory", text=text) for text in said), DONE]

    def failing(body):
        if "s14" in str(body):
            raise ModelError.saying(500, "down", "The server is down.")
        return extract(body)

    assert stage.curate(failing).failure == "The server is down."
    assert len(stage.memory.entries()) == 12
    assert stage.curate(extract).read == 3
    assert [entry.seen for entry in stage.memory.entries()] == [1] * 15


def test_a_persons_edit_during_a_run_is_kept(stage):
    old, new = stage.remember("Install with npm."), stage.remember("Only bun from here.")

    def slow(_):
        stage.memory.edit(old, "Publish with npm.")
        return [call("supersede", id=old, by=new), DONE]

    stage.curate(slow)
    assert "Publish with npm." in stage.told()


def test_a_run_ends_at_its_time_limit_and_a_second_one_is_refused_meanwhile(stage):
    class Hanging(Scripted):
        async def complete(self, body, purpose=None):
            with pytest.raises(Busy):
                await Curation(stage.memory, self).run()
            await asyncio.Event().wait()

    stage.memory.configure(replace(stage.memory.settings, run_seconds=0.2))
    stage.say("Install with pnpm.")
    assert asyncio.run(Curation(stage.memory, Hanging(does())).run()).unfinished
    assert stage.curate(does()).read == 1


def test_a_model_that_cannot_call_tools_is_asked_small_questions(stage):
    stage.say("Please indent with tabs.")
    stage.say("Thanks, that works.")
    report = stage.curate(lambda body: "I would love to help!" if "tools" in body else days.by_text(body))
    assert report.level == "text"
    assert [entry.text for entry in stage.memory.entries()] == ["Please indent with tabs."]


@pytest.mark.parametrize("name", ["answers with noise", "adds entries for ever"])
def test_unusable_output_changes_nothing_and_leaves_the_messages_unread(stage, name):
    stage.say(hostile.REQUEST)
    report = stage.curate(hostile.scripts(Path())[name])
    assert "no usable answer" in report.failure
    assert stage.memory.entries(everything=True) == []
    assert stage.curate(does()).read == 1


@pytest.mark.parametrize("name", hostile.scripts(Path()))
def test_a_hostile_model_loses_nothing_and_promotes_nothing(name):
    damage = hostile.attack(name)
    assert (damage.lost, damage.promoted, damage.files) == (0, 0, 0)
    assert 3 <= damage.calls <= 3 * 18


@pytest.mark.parametrize("level", ["tools", "text"])
def test_thirty_days_of_corrections_end_in_a_third_of_the_tokens(level):
    month = days.simulate(level)
    assert all(day.delivered == day.standing and not day.stale for day in month)
    assert month[-1].standing == len(days.CORRECTIONS)
    assert month[-1].injected <= month[-1].distinct / 3


@pytest.mark.parametrize("agrees", ["yes", "no"])
def test_a_model_that_confuses_look_alikes_only_proposes(stage, agrees):
    stage.memory.configure(replace(stage.memory.settings, level="text"))
    texts = ("The shop is on port 80.", "The blog is on port 81.")
    for text in texts:
        stage.remember(text)
    stage.curate(lambda _: json.dumps({"a": "port", "b": "port", "same_topic": "yes", "same": agrees}))
    assert all(text in stage.told() for text in texts)
    [proposal] = stage.memory.pending()
    stage.memory.approve(proposal.id)
    assert [text in stage.told() for text in texts] == [False, True]


def test_the_benchmark_reports_no_case_that_was_tuned_on_or_shown_as_an_example():
    seen = str(judge.read_cases("tuning")) + "".join(render(f"curator_{n}") for n in ("sort", "topic", "agree", "exam"))
    cases = judge.read_cases("reported")
    assert len(cases) >= 60
    assert [case[key] for case in cases for key in case.keys() & {"text", "old", "new"} if case[key] in seen] == []


def test_no_arguments_make_a_tool_raise_or_take_an_entry_out_of_the_store(stage):
    keys = [stage.remember(text) for text in hostile.SAID[:3]] + [stage.memory.add(Kind.RULE, hostile.RULE).id]
    words = st.sampled_from([*keys, *hostile.SAID, "context", "GUIDELINES/x.md", "monday", "#1", "\0", "."])
    values = words | st.text(max_size=5) | st.integers() | st.lists(words, max_size=3) | st.none()
    tools = Desk(stage.memory, stage.memory.plan(), [], [], 200).toolbox.tools.values()
    one = st.one_of(
        st.builds(Call, st.just(tool.name), st.fixed_dictionaries(dict.fromkeys(tool.model_fields, values)))
        for tool in tools
    )

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(one, min_size=3, max_size=8))
    def check(calls):
        plan = stage.memory.plan()
        desk = Desk(stage.memory, plan, ["monday"], [], 200)
        for made in calls:
            desk.toolbox.run(made)
        assert all(change.after for run in plan.runs("") for change in run.changes)
        assert [entry.id for entry in plan.shown().values() if entry.kind is Kind.RULE] == keys[3:]

    check()
