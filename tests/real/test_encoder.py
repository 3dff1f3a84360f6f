"""The default encoder, downloaded as a user would. BATON_TEST_HUB names a cache to keep it in between runs."""

import os

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, eventually

pytestmark = pytest.mark.real


def test_the_default_encoder_finds_across_languages_and_tells_rules_from_small_talk(
    monkeypatch, project, launch, upstream
):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.setenv("HF_HUB_CACHE", os.environ.get("BATON_TEST_HUB", os.environ["HF_HUB_CACHE"]))
    assert baton("encoder", "get", cwd=project, timeout=900).returncode == 0
    gateway = launch(process=True)
    assert "by meaning" in gateway.output
    chat = Chat(gateway)
    chat.say("What a lovely morning, I just came back from a walk.")
    chat.say("Fehlermeldungen müssen immer auf Englisch sein.")
    chat.say("My bicycle is locked behind gate 7031.")

    def prompt() -> str:
        Chat(gateway).say("Wo habe ich mein Fahrrad abgeschlossen?")
        return upstream.turns[-1].text

    eventually(lambda: "7031" in prompt(), "the vectors", 60)
    eventually(lambda: prompt() and "auf Englisch" in upstream.turns[-1].system, "the rule", 30)
    assert "lovely morning" not in upstream.turns[-1].system
