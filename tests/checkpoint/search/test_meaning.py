"""Search by vectors, and the brief's choice of standing instructions."""

from concurrent.futures import Future

import pytest
from checkpoint.search.decisions import why

from aams.records import Voice
from checkpoint.archive import vectors
from tests.checkpoint.archive.record import Record
from tests.support.encoders import Thesaurus

QUESTION = "Wo steht mein Auto?"


def encode(record: Record, encoder: Thesaurus | None = None) -> Thesaurus:
    record.archive.indexer.use(encoder := encoder or Thesaurus())
    while record.archive.indexer.step():
        pass
    return encoder


@pytest.fixture
def record(tmp_path) -> Record:
    record = Record(tmp_path, on_disk=True)
    record.say("The car is parked behind gate 7031.")
    for n in range(300):
        record.say(f"Note {n} concerns topic{n}.", Voice.ASSISTANT)
    return record


def test_a_question_that_shares_no_word_is_answered_only_with_the_encoder(record):
    assert record.attach(QUESTION) == ""
    encode(record)
    assert "7031" in record.attach(QUESTION)
    assert "7031" in record.recall(QUESTION)
    assert record.attach("Compose something on umbrellas.") == ""


def test_a_decision_is_found_by_meaning(record):
    decision = record.decide("Our automobile stands outside.")
    assert why(record.archive, record.documents, QUESTION) == []
    encode(record)
    assert why(record.archive, record.documents, QUESTION) == [decision]


def test_the_persons_words_are_encoded_first_and_tool_output_never(record):
    record.say("exit status 3", Voice.TOOL)
    record.say("Said last of all.")
    seen = encode(record).seen
    assert seen.index("Said last of all.") < seen.index("Note 0 concerns topic0.")
    assert "exit status 3" not in seen


def test_vectors_are_kept_for_one_encoder_and_made_anew_for_another(record):
    encode(record)
    assert encode(record).seen == []
    assert "Note 0 concerns topic0." in encode(record, Thesaurus("2")).seen
    assert "7031" in record.attach(QUESTION)


def test_what_is_forgotten_is_not_found_by_its_vector(record):
    encode(record)
    record.archive.forget("car is parked")
    encode(record)
    assert record.attach(QUESTION) == ""


def test_an_encoder_that_hangs_holds_up_one_search_and_words_still_find(record, monkeypatch):
    monkeypatch.setattr(vectors, "_PATIENCE", 0.01)
    asked = []
    encode(record).encode = lambda texts, urgent: asked.append(texts) or Future()
    assert all("7031" in record.attach("Where is the car?") for _ in range(3))
    assert len(asked) == 1


def small_talk(record: Record, chat: str = "c") -> None:
    for n in range(40):
        record.say(f"Thanks, nice work on part{chr(97 + n % 26)}{chr(97 + n // 26)}, have a great weekend.", chat=chat)


@pytest.mark.parametrize(
    ("rule", "encoded"), [("Prefix each helper with x_ please.", False), ("Helpers must always be private.", True)]
)
def test_a_rule_said_once_outlasts_small_talk_and_reaches_later_chats_and_subagents(tmp_path, rule, encoded):
    record = Record(tmp_path)
    small_talk(record)
    record.say(f"{'Well, that was quite a week for all of us here. ' * 4}{rule} See you tomorrow.")
    small_talk(record)
    if encoded:
        encode(record)
    assert rule in record.brief(300).text
    assert rule in record.brief(chat="a week later", session=1).text
    assert rule in record.brief(chat="sub", session=1, parent="other").text


def test_a_later_version_of_a_rule_comes_with_it(tmp_path):
    record = Record(tmp_path)
    record.say("Prefix each helper function with x_ please.")
    small_talk(record)
    record.say("Helper functions get a capital as their prefix now.", chat="later")
    text = record.brief(chat="new", session=1).text
    assert text.index("x_") < text.index("a capital")


def test_a_gateway_searches_by_words_while_the_encoder_loads(record):
    encoder, loading = encode(record), Future()
    encoder.is_loaded, encoder.encode = False, lambda texts, urgent: loading
    loading.result = lambda timeout: pytest.fail("The search waited for the encoder.")
    record.archive.indexer.start()
    try:
        assert "7031" in record.recall("Where is the car?")
    finally:
        record.archive.indexer.stop()
