import pytest

from aams.memory.entry import Kind
from aams.records import DocumentError
from tests.support.memory import DONE, call


def holders(stage, word):
    return [p.name for p in stage.project.tree.root.rglob("*") if p.is_file() and word in p.read_bytes().lower()]


def test_forgetting_an_entry_leaves_no_trace_of_it_or_its_earlier_wordings(stage):
    old = stage.remember('My "diagnosis" is quxitis.', "user")
    key = stage.remember("The diagnosis is now zorbitis.", "user", replaces=old)
    stage.remember("Install with pnpm.")
    stage.curate(lambda _: [call("append_rule", text="The diagnosis is now zorbitis.", covers=[key]), DONE])
    stage.project.log.event("monday", 1, "document", doc="memory", text='My "diagnosis" is quxitis.')
    assert holders(stage, b"quxit")
    assert stage.memory.pending()

    stage.memory.forget(key)

    assert holders(stage, b"quxit") == holders(stage, b"zorbit") == []
    assert [entry.text for entry in stage.memory.entries(everything=True)] == ["Install with pnpm."]
    assert [event["text"] for event in stage.project.log.read()] == ["[forgotten]"]
    assert "pnpm" in stage.told()
    assert stage.memory.undo().changes[0].entry.text == "Install with pnpm."


def test_forgetting_words_finds_them_in_any_case_and_names_a_persons_file_that_keeps_them(stage):
    stage.remember("The client is Zorblax Ltd.", "context")
    stage.say("Did ZORBLAX answer?")
    stage.project.tree.guidelines.mkdir()
    (stage.project.tree.guidelines / "mine.md").write_text("Be nice to Zorblax.")
    result = stage.memory.forget("zorblax")
    assert (len(result.entries), result.messages) == (1, 2)
    assert "mine.md is your own file" in result.left[0]
    assert (stage.project.tree.guidelines / "mine.md").read_text() == "Be nice to Zorblax."
    assert [said.text for said in stage.project.archive.words("monday")] == ["[forgotten]", "Did [forgotten] answer?"]


def test_a_file_that_is_named_after_the_words_is_pointed_out(stage):
    (stage.project.tree.workpapers / "WP-2030-01-07-TASK-write-to-zorblax.md").write_text("# Write to Zorblax\n")
    result = stage.memory.forget("Zorblax")
    assert result.files == ["WORKING/WORKPAPER/WP-2030-01-07-TASK-write-to-zorblax.md"]
    assert result.left[0].startswith(f"the name of {result.files[0]}")


def test_an_entry_that_was_undone_can_still_be_forgotten(stage):
    key = stage.memory.add(Kind.USER, "My nickname is Zorblax.").id
    stage.memory.undo()
    stage.memory.forget(key)
    assert holders(stage, b"zorblax") == []


@pytest.mark.parametrize(("what", "said"), [("a", "at least 4"), ("M-0123456789", "No entry has the ID")])
def test_a_slip_forgets_nothing(stage, what, said):
    stage.remember("Always ask a person.")
    with pytest.raises(DocumentError, match=said):
        stage.memory.forget(what)
    assert "Always ask a person." in stage.told()
