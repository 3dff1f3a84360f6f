from contextlib import closing

import psutil
import pytest

from checkpoint.encoder import EncoderError
from checkpoint.encoder.local import LocalEncoder
from tests.support.encoders import tiny_bert
from tests.support.gateway import eventually


def test_a_text_has_one_vector_whatever_it_is_encoded_with(tmp_path):
    with closing(LocalEncoder("tiny", tiny_bert(tmp_path))) as encoder:
        together = encoder.encode(["abc", "a longer text", "cba", "x " * 500]).result()
        (alone,) = encoder.encode(["cba"], urgent=True).result()
    assert alone == pytest.approx(together[2], abs=1e-4)
    assert alone != pytest.approx(together[0], abs=1e-2)


def test_a_query_does_not_wait_behind_a_batch(tmp_path):
    with closing(LocalEncoder("tiny", tiny_bert(tmp_path))) as encoder:
        encoder.encode(["load"]).result()
        batch = encoder.encode(["some words " * 6] * 40_000)
        assert encoder.encode(["query"], urgent=True).result()
        assert not batch.done()


def test_an_idle_encoder_ends_its_process_and_starts_another_when_asked(tmp_path):
    before = set(psutil.Process().children())
    with closing(LocalEncoder("tiny", tiny_bert(tmp_path), idle_seconds=0.5)) as encoder:
        answer = encoder.encode(["abc"])
        (worker,) = set(psutil.Process().children()) - before
        first = answer.result()
        eventually(lambda: not worker.is_running(), "the worker to end")
        assert encoder.encode(["abc"]).result() == first


def test_a_damaged_model_is_named_with_the_fix(tmp_path):
    (tiny_bert(tmp_path) / "model.safetensors").write_bytes(b"version https://git-lfs")
    with closing(LocalEncoder("tiny", tmp_path)) as encoder, pytest.raises(EncoderError, match="baton encoder get"):
        encoder.encode(["abc"]).result()
