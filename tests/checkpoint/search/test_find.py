import pytest

from aams.memory.entry import Kind
from aams.records import Voice
from checkpoint.archive import Category
from checkpoint.entries.why import why
from checkpoint.search.find import find
from tests.checkpoint.archive.record import Record


@pytest.fixture
def record(tmp_path) -> Record:
    return Record(tmp_path)


@pytest.mark.parametrize("word", ["MIT", "bin", "war", "DES", "IT", "C", "who"])
def test_no_word_is_too_short_or_too_common_a_word_to_be_found(record, word):
    record.say("Something else entirely.")
    decision = record.decide(f"Ship as {word} from 7031 onward.")
    assert "7031" in record.recall(word)
    assert "7031" in record.attach(f"{word}?")
    assert why(record.entries, word) == [decision]


@pytest.mark.parametrize(
    ("stated", "asked"),
    [("Retry", "Retries"), ("caching", "cached"), ("Verbindungen", "Verbindung"), ("Haus", "Häuser")],
)
def test_why_finds_other_forms_of_a_word(record, stated, asked):
    record.decide("Logs are kept for a week.")
    decision = record.decide(f"{stated} stays off.")
    assert why(record.entries, asked) == [decision]
    assert why(record.entries, "umbrellas") == []


@pytest.mark.parametrize("mentions", [50, 900])
def test_a_word_that_is_said_all_the_time_still_attaches_its_latest(record, mentions):
    for n in range(mentions):
        record.say(f"Postgres note {7000 + n} was written.")
    assert str(7000 + mentions - 1) in record.attach("What about Postgres?")


def test_an_exact_old_message_leads_however_many_newer_ones_have_its_words(record):
    old = record.say("deploy the service on friday")
    for n in range(900):
        record.say(f"on friday the service team will deploy build {n}")
    assert find(record.archive, "deploy the service on friday", list(Category), 5)[0].source == old
    assert "#1: deploy the service on friday" in record.recall("deploy the service on friday")


def test_a_large_text_waits_in_the_backlog_and_can_be_read_and_dropped_meanwhile(record):
    record.archive.indexer.start()
    record.archive.indexer.stop()
    text = "".join(f"line {n} of the log\n" for n in range(5000))
    kept = record.say(f"{text}heliotrope", Voice.TOOL)
    record.say(f"{text}marmoset", Voice.TOOL, chat="dropped")
    assert record.attach("heliotrope?") == ""
    assert record.archive.read(kept)[0].text == f"{text}heliotrope"
    record.archive.drop("dropped")
    while record.archive.indexer.step():
        pass
    assert "heliotrope" in record.recall("heliotrope")
    assert record.attach("marmoset?") == ""


@pytest.mark.parametrize("reply", ["Yes, do that", "ja, mach so", "option 2"])
def test_a_short_reply_is_shown_with_the_proposal_that_it_answers(record, reply):
    record.say("How should the jobs be stored, given that we have no server?")
    record.say("1. Flat files.\n2. One SQLite table with a spool column.\nShall I take the second?", Voice.ASSISTANT)
    record.say(reply)
    for n in range(10):
        record.say(f"Now look into the matter of widget{n} and report on it in some detail.")
    for text in (record.brief(700).text, record.recall(reply)):
        assert "spool column" in text
        assert reply in text


def test_a_subagent_keeps_the_lasting_rules_however_many_decisions_follow(record):
    rule = record.decide("Commit messages are in French.", chat="earlier", lasting=True)
    for n in range(40):
        record.decide(f"Shard {n} lives on host h{n}x.")
    record.project.memory.add(Kind.RULE, "Never push.")
    text = record.brief(chat="sub", session=1, parent="c").text
    assert rule.id in text
    assert "Never push." in text


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("db/migrations/003.sql", "by hand"),
        ("/home/a/shop/src/tax.py", "cents"),
        (r"src\tax.py", "cents"),
        ("a/b.md", ""),
    ],
)
def test_an_entry_about_a_file_or_its_folder_is_attached_to_it(record, path, found):
    record.say("Never change tax.py or db/migrations/ on a Friday.")
    record.decide("Never edit db/migrations/ by hand.")
    record.decide("All amounts in tax.py are cents.")
    text = record.attach_to_file(path, chat="new")
    assert "Friday" not in text
    assert [words for words in ("by hand", "cents") if words in text] == [found] * bool(found)
