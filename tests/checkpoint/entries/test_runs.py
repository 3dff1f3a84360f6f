import itertools
from contextlib import closing, contextmanager

import pytest

from aams.disk import atomic
from aams.memory.entry import Kind
from aams.records import DocumentError
from checkpoint.storage.database import Database
from tests.support.memory import DONE, Stage, call


def test_undo_restores_the_files_run_by_run(stage):
    path = stage.project.tree.memory / "feedback.json"
    old = stage.remember("Install with npm.")
    before = path.read_bytes()
    stage.say("Install with bun from here.")
    stage.curate(lambda _: [call("add_memory", text="Install with bun from here.", replaces=old), DONE])
    assert "npm" not in stage.told()
    stage.memory.undo()
    assert path.read_bytes() == before
    stage.memory.undo()
    assert stage.memory.entries(everything=True) == []
    with pytest.raises(DocumentError, match="nothing to undo"):
        stage.memory.undo()


def test_an_undo_can_be_undone(stage):
    stage.remember("Install with npm.")
    stage.memory.undo(stage.memory.undo().id)
    assert "npm" in stage.told()


def test_undo_never_overwrites_a_later_edit(stage):
    key = stage.remember("Install with npm.")
    stage.memory.edit(key, "Install with bun.")
    with pytest.raises(DocumentError, match=f"{key} has changed"):
        stage.memory.undo(1)
    assert "bun" in stage.told()


def test_a_rule_waits_until_it_is_approved_and_a_rejected_one_is_not_proposed_again(stage):
    keys = [stage.remember("Never push to main."), stage.remember("Sign every commit.")]
    rules = [call("append_rule", text=f"{stage.memory.plan().get(key).text}!", covers=[key]) for key in keys]
    stage.curate(lambda _: [*rules, DONE])
    assert not stage.project.tree.guidelines.exists()
    first, second = stage.memory.pending()
    stage.memory.approve(first.id)
    stage.memory.reject(second.id)
    assert [entry.text for entry in stage.memory.entries() if entry.kind is Kind.RULE] == ["Never push to main."]
    assert stage.told().count("Never push") == 1
    stage.say("Carry on.")
    stage.curate(lambda _: [*rules, DONE])
    assert stage.memory.pending() == []
    with pytest.raises(DocumentError, match="is rejected"):
        stage.memory.approve(second.id)


class Killed(BaseException):
    """No handler of the product sees this, and nothing is written after it."""


@contextmanager
def killed_at(moment):
    """Stop before the `moment`th file write or database commit. Yields a list that says whether it came to that."""
    operations, reached = itertools.count(), []
    replace, write = atomic._swap, Database.write

    def tick():
        if next(operations) >= moment:
            reached.append(True)
            raise Killed

    @contextmanager
    def counted(self):
        with write(self) as connection:
            yield connection
            tick()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(atomic, "_swap", lambda *arguments: tick() or replace(*arguments))
        patch.setattr(Database, "write", counted)
        try:
            yield reached
        except Killed:
            return


def test_a_kill_at_any_moment_leaves_a_run_applied_once_or_not_at_all(tmp_path):
    def state(stage):
        entries = [(e.text, e.status, e.seen) for e in stage.memory.entries(everything=True)]
        return entries, stage.told(), (stage.project.tree.memory / "ltm-index.md").read_text().count("| M-")

    states = []
    for moment in itertools.count():
        (folder := tmp_path / str(moment)).mkdir()
        with closing(Stage(folder)) as stage:
            old = stage.remember("Install with npm.")
            stage.remember("Keep answers short.")
            stage.curate(lambda _: [DONE])
            for text in ("Install with bun from here.", "Keep answers short.", "I am a nurse."):
                stage.say(text)
            calls = [
                call("add_memory", text="Install with bun from here.", replaces=old),
                call("add_memory", text="Keep answers short."),
                call("add_memory", type="user", text="I am a nurse."),
                DONE,
            ]

            def script(body, calls=calls):
                return calls if "has said since" in body["messages"][1]["content"] else [DONE]

            before = state(stage)
            with killed_at(moment) as reached:
                stage.curate(script)
        with closing(Stage(folder)) as restarted:
            restarted.wait(hours=1)
            survived = state(restarted)
            restarted.curate(script)
            states.append((survived, state(restarted)))
        if not reached:
            break
    after = states[-1][0]
    assert ("Keep answers short.", "in force", 2) in after[0]
    assert all(survived in (before, after) and finished == after for survived, finished in states)
    assert states[0][0] == before
    assert len(states) > 8


def test_a_change_that_could_not_be_written_is_reported_and_finished_later(stage):
    stage.remember("Install with npm.")
    path = stage.project.tree.memory / "feedback.json"
    path.chmod(0o444)
    with pytest.raises(DocumentError, match="read-only"):
        stage.remember("Use tabs.")
    assert "npm" in stage.told()
    assert "waiting to be written" in stage.memory.problems()[0]
    path.chmod(0o644)
    assert "tabs" in stage.told()
