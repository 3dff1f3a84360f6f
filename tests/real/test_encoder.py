"""The default encoder, downloaded as a user would. BATON_TEST_HUB names a cache to keep it in between runs."""

import os

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, eventually
from tests.support.upstream import Reply, call

pytestmark = pytest.mark.real


def test_the_default_encoder_finds_across_languages(monkeypatch, project, launch, upstream):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HUB_CACHE", os.environ.get("BATON_TEST_HUB", os.environ["HF_HUB_CACHE"]))
    assert baton("encoder", "get", cwd=project, timeout=900).returncode == 0
    gateway = launch(process=True)
    assert "by meaning" in gateway.output
    chat = Chat(gateway)
    chat.say("What a lovely morning, I just came back from a walk.")
    chat.say("My bicycle is locked behind gate 7031.")

    def recalled() -> str:
        upstream.queue(Reply(calls=[call("baton_recall", query="Wo habe ich mein Fahrrad abgeschlossen?")]))
        Chat(gateway, tools=True).say("Look it up.")
        return upstream.turns[-1].last

    eventually(lambda: "7031" in recalled(), "the vectors", 60)
