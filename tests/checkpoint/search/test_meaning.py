"""Search by vectors."""

from concurrent.futures import Future

import pytest

from aams.records import Voice
from checkpoint.archive import vectors
from checkpoint.entries.why import why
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
    record = Record(tmp_path)
    record.say("The car is parked behind gate 7031.")
    for n in range(300):
        record.say(f"Note {n} concerns topic{n}.", Voice.ASSISTANT)
    return record


def test_a_question_that_shares_no_word_is_answered_only_with_the_encoder(record):
    assert "7031" not in record.recall(QUESTION)
    encode(record)
    assert "7031" in record.recall(QUESTION)
    assert "7031" not in record.recall("Compose something on umbrellas.")


def test_a_decision_is_found_by_meaning(record):
    decision = record.decide("Our automobile stands outside.")
    assert why(record.entries, QUESTION) == []
    encode(record)
    assert why(record.entries, QUESTION) == [decision]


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
    assert "7031" in record.recall(QUESTION)


def test_what_is_forgotten_is_not_found_by_its_vector(record):
    encode(record)
    record.archive.forget("car is parked")
    encode(record)
    assert "7031" not in record.recall(QUESTION)


def test_an_encoder_that_hangs_holds_up_one_search_and_words_still_find(record, monkeypatch):
    monkeypatch.setattr(vectors, "_PATIENCE", 0.01)
    asked = []
    encode(record).encode = lambda texts, urgent: asked.append(texts) or Future()
    assert all("7031" in record.attach("Where is the car?") for _ in range(3))
    assert len(asked) == 1


def test_a_gateway_searches_by_words_while_the_encoder_loads(record):
    encoder, loading = encode(record), Future()
    encoder.is_loaded, encoder.encode = False, lambda texts, urgent: loading
    loading.result = lambda timeout: pytest.fail("The search waited for the encoder.")
    record.archive.indexer.start()
    try:
        assert "7031" in record.recall("Where is the car?")
    finally:
        record.archive.indexer.stop()
