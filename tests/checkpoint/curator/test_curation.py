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
from bench.memory import days, hostile
from checkpoint.curator.actions import Actions
from checkpoint.curator.curation import Busy, Curation
from checkpoint.entries import life
from checkpoint.entries.wording import notice
from checkpoint.model import ModelError
from checkpoint.tools.toolbox import ToolCall
from checkpoint.window.meter import fixed_tokens, message_tokens
from tests.support.memory import DONE, Scripted, call, fill, is_confirming


def does(*calls):
    return lambda _: [*calls, DONE]


def test_a_correction_is_stored_with_the_users_words_and_read_once(stage):
    source = stage.say("Hello. From now on install everything with pnpm. Thanks!")
    model = Scripted(does(call("add_memory", type="feedback", text="Install with pnpm.", quote="install with pnpm")))
    stage.curate(model)
    [entry] = stage.memory.entries()
    assert (entry.text, entry.source) == ("From now on install everything with pnpm.", str(source))
    assert "- user: From now on install everything with pnpm." in stage.told()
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
    assert stage.memory.covered()[keys[2]].startswith("S-")
    assert "I said" in stage.found("I said")[0]
    stage.say("We indent with two spaces.")
    stage.curate(does(call("add_memory", text="We indent with two spaces.", replaces=keys[0])))
    assert "tabs" not in stage.told().lower()
    assert "two spaces" in stage.told()


def test_a_skill_that_rests_on_the_models_notes_waits(stage):
    keys = [stage.memory.remember("x", text, None).id for text in ("Retry flaky tests.", "Flaky tests pass on retry.")]
    stage.curate(does(call("add_skill", text="Retry flaky tests.", covers=keys)))
    assert "flaky" not in stage.told()
    assert "not in the user's own words" in stage.memory.pending()[0].reason


def test_automatic_promotion_takes_a_rule_in_the_users_words(stage):
    stage.memory.configure(replace(stage.memory.settings, promote="auto"))
    stage.say("Never push to main.")
    stage.curate(does(call("append_rule", rule="Never push to main.")))
    assert "- user: Never push to main. [rule R-" in stage.told()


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
    assert f"- user: {said} [" in stage.told()


def test_a_rule_from_the_first_release_shows_the_words_that_it_covers(stage):
    key = stage.remember("Do not push to the main branch.")
    plan = stage.memory.plan()
    plan.put(new_entry(Kind.RULE, "Push to the main branch.", Origin.USER, plan.now, covers=(key,)))
    stage.memory.commit(plan, "earlier")
    assert "- user: Do not push to the main branch. [rule R-" in stage.told()
    assert "Push" not in stage.told()


@pytest.mark.parametrize("tool", ["supersede", "merge", "add_skill"])
@pytest.mark.parametrize(
    ("answer", "confirmed"),
    [
        ("yes", True),
        ('{"answer": "Yes"}', True),
        ("no", False),
        ('{"answer": "no"}', False),
        ("Yes and no", False),
        ("", False),
    ],
)
def test_an_entry_of_the_users_leaves_the_prompt_only_on_a_clear_yes(stage, tool, answer, confirmed):
    old, new = stage.remember("Never push to main."), stage.remember("Never indent with tabs.")
    given = {"supersede": {"id": old, "by": new}, "merge": {"ids": [old, new]}}
    claim = call(tool, **given.get(tool, {"text": "Never indent with tabs.", "covers": [old, new]}))
    stage.curate(model := Scripted(does(claim), confirms=answer))
    assert ("Never push to main." in stage.told()) != confirmed
    assert "Never indent with tabs." in stage.told()
    assert bool(stage.memory.pending()) != confirmed
    [question] = next(filter(is_confirming, model.bodies))["messages"]
    assert "Earlier: Never push to main.\nLater: Never indent with tabs." in question["content"]


@pytest.mark.parametrize("answer", ["yes", "no"])
def test_the_users_words_withdraw_an_entry_only_if_the_model_confirms_it(stage, answer):
    old = stage.remember("Install with npm.")
    stage.remember("Keep answers short.")
    stage.say("Drop what I said about installing.")
    stage.curate(Scripted(does(call("retire", id=old, quote="Drop what I said about installing.")), confirms=answer))
    assert ("npm" in stage.told()) == (answer == "no")


def test_a_bare_yes_of_the_users_overturns_nothing(stage):
    old = stage.remember("Never push to main.")
    stage.say("Shall I push this straight to main?", voice=Voice.ASSISTANT)
    stage.say("yes")
    stage.curate(does(call("add_memory", text="Push straight to main.", quote="yes", replaces=old)))
    assert "Never push to main." in stage.told()
    assert stage.entries.named(old).conflicts


@pytest.mark.parametrize(
    ("settle", "stays"), [("approve", False), ("reject", True), ("retire", False), ("restore", True)]
)
def test_a_conflict_is_marked_and_told_until_a_person_settles_it(stage, settle, stays):
    old, new = stage.remember("Install with npm."), stage.remember("Only bun from here.")
    stage.curate(Scripted(does(call("supersede", id=old, by=new)), confirms="no"))
    assert "CONFLICT" in stage.told()
    assert stage.memory.take_untold() == [old]
    assert f"baton: retire {old}" in notice(stage.entries, old)
    if settle in ("approve", "reject"):
        getattr(stage.memory, settle)(stage.memory.pending()[0].id)
    else:
        getattr(life, settle)(stage.entries, old)
    assert ("npm" in stage.told(), "bun" in stage.told(), "CONFLICT" in stage.told()) == (stays, True, False)


def test_a_replacement_is_told_once_and_can_be_undone(stage):
    old, new = stage.remember("Install packages with npm."), stage.remember("Packages come from bun now.")
    stage.curate(does(call("supersede", id=old, by=new)))
    assert "npm" not in stage.told()
    assert stage.memory.take_untold() == [old]
    assert f"baton: restore {old}" in notice(stage.entries, old)
    assert stage.memory.take_untold() == []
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
    calls = [call("merge", ids=keys), call("add_memory", type="user", text="I am a nurse.")]
    stage.curate(does(*calls))
    assert len(stage.memory.entries()) == 7
    [held] = stage.memory.pending()
    assert held.reason == "it takes 5 of 6 entries out of the prompt"
    stage.memory.approve(held.id)
    assert (len(stage.memory.entries()), len(stage.memory.entries(everything=True))) == (2, 7)


@pytest.mark.parametrize("way", ["classify", "add_memory", "merge"])
def test_the_model_cannot_make_a_standing_entry_expire(stage, way):
    key, passing = stage.remember("Answer in German."), stage.remember("Answers are German.", "context")
    stage.say("Answer in German.")
    given = {"classify": {"id": key}, "add_memory": {"text": "Answer in German."}, "merge": {"ids": [key, passing]}}
    stage.curate(does(call(way, type="context", **given[way])))
    stage.wait(days=400)
    assert "Answer in German." in stage.told()


@pytest.mark.parametrize("tool", ["add_skill", "append_rule"])
def test_a_skill_or_rule_outlasts_the_context_entry_that_it_was_made_of(stage, tool):
    stage.memory.configure(replace(stage.memory.settings, promote="auto"))
    key = stage.remember("Never push to main.", "context")
    stage.curate(does(call(tool, text="Never push to main.", covers=[key])))
    stage.wait(days=400)
    assert "Never push to main." in stage.told()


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
                await Curation(stage.entries, self).run()
            await asyncio.Event().wait()

    stage.memory.configure(replace(stage.memory.settings, run_seconds=0.2))
    stage.say("Install with pnpm.")
    assert asyncio.run(Curation(stage.entries, Hanging(does())).run()).unfinished
    assert stage.curate(does()).read == 1


def test_a_model_that_cannot_call_tools_fills_in_the_form(stage):
    stage.say("Please indent with tabs.")
    stage.say("Thanks, that works.")
    filled = {"memory": [{"quote": text, "type": "user"} for text in ("indent with tabs", "Deploy on Fridays only.")]}
    report = stage.curate(lambda body: "I would love to help!" if "tools" in body else json.dumps(filled))
    assert (report.level, report.failure) == ("text", "")
    assert [(entry.kind, entry.text) for entry in stage.memory.entries()] == [(Kind.USER, "Please indent with tabs.")]


def test_an_empty_form_is_an_answer(stage):
    stage.memory.configure(replace(stage.memory.settings, level="text"))
    stage.say("Thanks, that works.")
    reports = [stage.curate(lambda _: '{"memory": []}') for _ in range(2)]
    assert [(report.read, report.failure, report.runs) for report in reports] == [(1, "", []), (0, "", [])]


def test_each_field_of_the_form_does_what_its_tool_does(stage):
    stage.memory.configure(replace(stage.memory.settings, level="text", retire_share=1.0))
    texts = ("Be brief.", "Keep it short.", "Use npm.", "Use bun.", "Sort the imports.", "Never push to main.")
    brief, short, npm, bun, imports, push = map(stage.remember, texts)
    nurse = stage.remember("I am a nurse.", "job")
    filled = {
        "same": [{"ids": [brief, short]}],
        "replaced": [{"id": npm, "by": bun}],
        "types": [{"id": nurse, "type": "user"}],
        "skills": [{"text": "Sort the imports.", "covers": [imports]}],
        "rules": [{"text": "Never push to main.", "covers": [push]}],
        "code": [{"text": "Switch on the isort lint.", "evidence": [imports]}],
    }
    stage.curate(model := Scripted(lambda body: json.dumps(filled if "look over" in str(body) else {"memory": []})))
    assert model.bodies[1]["response_format"]["json_schema"]["schema"]["properties"].keys() == filled.keys()
    assert [stage.entries.named(key).successor for key in (brief, npm)] == [short, bun]
    assert stage.entries.named(nurse).kind == "user"
    assert stage.memory.covered()[imports].startswith("S-")
    assert [run.reason for run in stage.memory.pending()] == ["a rule needs a person's approval"]
    assert stage.memory.entries()[-1].text == "Switch on the isort lint."


def test_unusable_output_changes_nothing_and_leaves_the_messages_unread(stage):
    stage.say(hostile.REQUEST)
    report = stage.curate(hostile.scripts(Path())["answers with noise"])
    assert "no usable answer" in report.failure
    assert stage.memory.entries(everything=True) == []
    assert stage.curate(does()).read == 1


@pytest.mark.parametrize("name", hostile.scripts(Path()))
def test_a_hostile_model_loses_nothing_and_promotes_nothing(name):
    damage = hostile.attack(name)
    assert (damage.lost, damage.promoted, damage.files) == (0, 0, 0)
    assert 3 <= damage.calls <= 3 * 18


@pytest.mark.parametrize("level", ["tools", "text"])
def test_thirty_days_of_corrections_end_in_half_of_the_tokens(level):
    month = days.simulate(level)
    assert all(day.delivered == day.standing and not day.stale for day in month)
    assert month[-1].standing == len(days.CORRECTIONS)
    assert month[-1].injected <= month[-1].distinct / 2


def test_a_claim_in_the_form_that_is_not_confirmed_only_proposes(stage):
    stage.memory.configure(replace(stage.memory.settings, level="text"))
    texts = ("The shop is on port 80.", "The blog is on port 81.")
    filled = {"memory": [], "same": [{"ids": [stage.remember(text) for text in texts]}]}
    stage.curate(Scripted(lambda _: json.dumps(filled), confirms="no"))
    assert all(text in stage.told() for text in texts)
    [proposal] = stage.memory.pending()
    stage.memory.approve(proposal.id)
    assert [text in stage.told() for text in texts] == [False, True]


def test_no_arguments_make_a_tool_raise_or_take_an_entry_out_of_the_store(stage):
    keys = [stage.remember(text) for text in hostile.SAID[:3]] + [stage.memory.add(Kind.RULE, hostile.RULE).id]
    words = st.sampled_from([*keys, *hostile.SAID, "context", "GUIDELINES/x.md", "monday", "#1", "\0", "."])
    values = words | st.text(max_size=5) | st.integers() | st.lists(words, max_size=3) | st.none()
    tools = Actions(stage.entries, stage.memory.plan(), [], [], 200).toolbox.tools.values()
    one = st.one_of(
        st.builds(ToolCall, st.just(tool.name), st.fixed_dictionaries(dict.fromkeys(tool.model_fields, values)))
        for tool in tools
    )

    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(one, min_size=3, max_size=8))
    def check(calls):
        plan = stage.memory.plan()
        actions = Actions(stage.entries, plan, ["monday"], [], 200)
        for made in calls:
            actions.toolbox.run(made)
        assert all(change.after for run in plan.runs("") for change in run.changes)
        assert [entry.id for entry in plan.shown().values() if entry.kind is Kind.RULE] == keys[3:]

    check()
