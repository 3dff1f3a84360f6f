"""What the gateway attaches unasked, and how it comes by an encoder."""

import pytest

from gateway import encoder
from tests.support.chat import Chat
from tests.support.encoders import embedder, tiny_bert
from tests.support.gateway import baton, eventually
from tests.support.story import reads
from tests.support.upstream import Reply, call

STATEMENT, QUESTION = "The car is parked behind gate 7031.", "Wo steht mein Auto?"


@pytest.fixture
def served(launch, upstream):
    """A gateway whose encoder is a provider's, and that provider."""
    with embedder() as server:
        config = {
            "providers": {"chat": {"base_url": upstream.url}, "vectors": {"base_url": server.url}},
            "models": {"m": {"provider": "chat", "window": upstream.window}},
            "search": {"provider": "vectors", "encoder": "thesaurus"},
        }
        yield launch(upstream=None, config=config), server


def recalled(gateway, upstream, question: str) -> str:
    upstream.queue(Reply(calls=[call("baton_recall", query=question)]))
    Chat(gateway, tools=True).say("Look it up.")
    return upstream.turns[-1].last


def test_a_providers_embeddings_find_by_meaning_while_a_batch_hangs(served, upstream):
    gateway, server = served
    Chat(gateway).say(STATEMENT)
    eventually(lambda: "7031" in recalled(gateway, upstream, QUESTION), "the vectors")
    server.batches.clear()
    Chat(gateway).say("One sentence. And another.")
    eventually(lambda: "And another." in " ".join(server.seen), "the batch")
    assert "7031" in recalled(gateway, upstream, "Mein Auto steht wo genau?")


def test_an_encoder_that_fails_leaves_the_search_by_words_and_sees_no_secret(served, upstream):
    gateway, server = served
    key = "sk-" + "proj-" + "Zq81xT4bLm0Vw7Rk2Hd9Yc5Nf3Js6Pa1Ue8Go4Bi"
    Chat(gateway).say(STATEMENT)
    eventually(lambda: "7031" in recalled(gateway, upstream, f"{QUESTION} {key}"), "the vectors")
    server.status = 500
    assert "7031" in recalled(gateway, upstream, "Where is the car parked?")
    assert key[8:] not in " ".join(server.seen)
    assert gateway.events("failure") == []


def test_a_message_that_was_just_edited_away_is_not_recalled(gateway, upstream):
    chat = Chat(gateway, id="edited")
    chat.say("Let us talk about the billing service.")
    chat.say("The billing timeout is 4118.")
    chat.undo(2)
    chat.say("What is the billing timeout?")
    assert "4118" not in upstream.turns[-1].text


def test_a_tool_result_gets_the_entries_about_its_file_and_no_other_words(gateway, upstream):
    chat, other = Chat(gateway, tools=True, run=lambda call: "total = 0"), Chat(gateway)
    chat.say("Hello.")
    other.say("Stop touching orders.py!")
    other.say("baton: remember All amounts in orders.py are cents.")
    other.say("baton: remember Orders ship on Fridays.")
    upstream.queue(reads("src/orders.py"), reads("src/orders.py"))
    chat.say("Go ahead.")
    first, second, third = upstream.turns[-3:]
    assert ["are cents" in turn.last for turn in (first, second, third)] == [False, True, False]
    assert "Stop touching" not in third.text and "Fridays" not in third.text
    assert third.extends(second)


def test_serve_says_how_it_searches(launch, tmp_path):
    without = launch(process=True)
    assert "Search: by words alone. `baton encoder get`" in without.output
    without.stop()
    assert (
        "with tiny." in launch(process=True, config={"search": {"encoder": str(tiny_bert(tmp_path / "tiny"))}}).output
    )


def test_a_download_without_a_network_names_the_cause_and_the_fix(project):
    result = baton("encoder", "get", cwd=project)
    assert result.returncode == 2
    assert "can't be downloaded" in result.stderr
    assert "baton encoder get" in result.stderr


def test_init_tries_the_download_once_and_works_without(project, upstream):
    first, second = (baton("init", "--yes", "--upstream", upstream.url, "--window", "8k", cwd=project) for _ in "12")
    assert (first.returncode, second.returncode) == (0, 0)
    assert "search goes by words" in first.stderr
    assert "encoder" not in second.stderr
    assert encoder.downloaded() is None
