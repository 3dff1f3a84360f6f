"""A value that was seen as a secret is masked everywhere, and one in doubt stays on this machine."""

import gc
import shutil
import threading

import pytest

from aams.check import report
from aams.documents import Documents
from aams.memory.entry import Change, Kind, Origin, new_entry
from aams.memory.store import Store
from aams.records import Draft, Item, Passage, Source, Touch, Voice
from aams.secrets import redact
from aams.sweep import take_in
from aams.tree import Tree


def write_everywhere(documents, text, chat="chat"):
    """Through each path into a tracked file."""
    passage = Passage(text, Voice.USER, Source(chat, 1))
    name = documents.open_workpaper(text, text, chat).name
    decision = documents.decide(name, Draft(f"So: {text}", text, passage, rejected=(text,), lasting=True))
    documents.promote(decision.id, text)
    documents.state(text, text)
    documents.note(name, text)
    documents.set_resume(name, text)
    items = [Item("open", text, None), Item("failing", text, passage.source)]
    documents.write_floor(name, [passage], [Touch(text, "written")], chat, items)
    documents.diary(name, text)
    entries = [new_entry(kind, text, Origin.USER, "2030-01-01T00:00:00Z") for kind in (Kind.USER, Kind.RULE)]
    Store(documents.tree).apply([Change(None, entry) for entry in entries])
    return decision


def holding(tree, part, logs=False):
    files = [path for path in tree.root.rglob("*") if path.is_file() and (logs or tree.logs not in path.parents)]
    return [path.name for path in files if part.lower() in (path.name + path.read_text(encoding="utf-8")).lower()]


def read_env(tree, line):
    return take_in(tree, [(line, Voice.TOOL)])


@pytest.mark.parametrize("value", ["Zq7<mVt|56xk", "Kp4&#vRt91\\wq"])
def test_a_value_in_doubt_is_in_no_tracked_file_and_reads_as_it_was_said(documents, tmp_path, value):
    text = f"Weka nenosiri {value} kwa hifadhidata"
    decision = write_everywhere(documents, text)
    assert holding(documents.tree, value[4:7]) == []

    restarted = Documents(Tree(documents.tree.project))
    assert restarted.decision(decision.id).passage.text == restarted.workpapers()[0].resume == text
    assert {entry.text for entry in Store(restarted.tree).load().entries.values()} == {text}

    shutil.copytree(documents.tree.project, tmp_path / "clone", ignore=shutil.ignore_patterns("LOGS"))
    clone = Documents(Tree(tmp_path / "clone"))
    cloned = clone.decision(decision.id)
    assert cloned.text.startswith("So: Weka nenosiri [withheld in LOGS ")
    assert not cloned.edited
    assert Store(clone.tree).load().broken == {}
    assert report(clone) == ([], [])


def test_a_models_wording_loses_the_value_without_the_words_that_gave_it_away(documents):
    said = "Set the db password to otter417"
    assert take_in(documents.tree, [(said, Voice.USER)]) == [said]
    assert write_everywhere(documents, "The replica takes otter417 too").why == "The replica takes otter417 too"
    assert holding(documents.tree, "otter417") == []


def test_a_known_value_is_masked_after_a_restart_and_stored_nowhere(tmp_path):
    assert read_env(Tree(tmp_path), "DB_PW=Heron.4471") == ["DB_PW=[redacted password]"]
    gc.collect()
    assert redact("Heron.4471") == "Heron.4471"
    tree = Tree(tmp_path)
    for text in ("Try {}.", "密码{}吧", "run -p{}", '"a\\n{}"'):
        assert redact(text.format("Heron.4471")) == text.format("[redacted password]")
    assert holding(tree, "heron", logs=True) == []


def test_a_value_is_masked_in_the_message_that_comes_before_its_name(documents):
    said = [("It is lynx90210", Voice.ASSISTANT), ("SMTP_PASS=lynx90210", Voice.TOOL)]
    assert take_in(documents.tree, said) == ["It is [redacted password]", "SMTP_PASS=[redacted password]"]


def test_an_ordinary_word_that_serves_as_a_password_stays_a_word(documents):
    read_env(documents.tree, "POSTGRES_PASSWORD=postgres\nDB_NAME=warehouse\nDB_PASSWORD=warehouse")
    write_everywhere(documents, "Keep the warehouse in postgres")
    assert holding(documents.tree, "withheld") == holding(documents.tree, "redacted") == []


def test_what_baton_wrote_loses_a_value_that_turns_out_to_be_a_secret(documents):
    tree, text = documents.tree, "The release is called Vb7kQz42mXw"
    (theirs := tree.workpapers / "mine.md").write_text(f"# Mine\n\n{text}\n")
    documents.decide("mine", Draft(f"Yes. {text}", text, Passage(text, Voice.USER, Source("other", 1))))
    decision = write_everywhere(documents, text)
    assert len(holding(tree, "vb7kqz")) == 9

    read_env(tree, "DB_PASSWORD=Vb7kQz42mXw")
    assert holding(tree, "vb7kqz") == ["mine.md"]
    assert theirs.read_text().count("Vb7kQz42mXw") == 1
    after = documents.decision(decision.id)
    assert (after.text, after.edited) == ("So: The release is called [redacted password]", False)
    assert after.workpaper in tree.workpaper_index.read_text()
    documents.write_floor(after.workpaper, [], [], "chat", items=[], resume="Ship it.")
    assert documents.workpaper(after.workpaper).progress == ()
    assert documents.workpaper(after.workpaper).resume == "Ship it."


def test_a_value_in_doubt_is_no_longer_put_back_once_it_is_certain(documents):
    decision = write_everywhere(documents, "Nenosiri ni Rw8(nHt37yq sasa")
    read_env(documents.tree, "DB_PASSWORD=Rw8(nHt37yq")
    assert holding(documents.tree, "nHt37", logs=True) == ["quotes.md"]  # a command, as the archive has it
    assert Documents(documents.tree).decision(decision.id).why == "Nenosiri ni [redacted password] sasa"


def test_busy_documents_hold_nothing_up_and_are_swept_with_the_next_message(documents):
    write_everywhere(documents, "The release is called Gd5wPz83kTn")
    with documents.tree.lock():
        reader = threading.Thread(target=read_env, args=(documents.tree, "DB_PASSWORD=Gd5wPz83kTn"))
        reader.start()
        reader.join()
    assert holding(documents.tree, "Gd5wPz")
    take_in(documents.tree, [])
    assert holding(documents.tree, "Gd5wPz") == []


def test_batons_own_ids_and_sources_are_never_in_doubt(documents):
    write_everywhere(documents, "Hash each password before the login", chat="Xk7Qp2ZvB9wLm4")
    assert holding(documents.tree, "withheld") == []


def test_a_title_is_not_cut_in_the_middle_of_a_value(documents):
    documents.open_workpaper("数" * 108 + "密码是Hs6(tBq29vw" + "吧" * 9, "", "chat")
    assert holding(documents.tree, "Hs6") == []
