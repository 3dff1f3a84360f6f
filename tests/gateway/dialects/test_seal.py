import base64
import json

import pytest

from gateway.dialects.messages import MessagesExchange
from gateway.dialects.responses import ResponsesExchange, ResponseStore
from gateway.dialects.seal import Seal
from tests.gateway.dialects.edge import delta, finish, parsed, play, say


def resent(*blocks):
    return MessagesExchange({"model": "m", "messages": [{"role": "assistant", "content": list(blocks)}]}).body


def sealed(value):
    return base64.b64encode(b"baton" + json.dumps(value).encode()).decode()


def test_reasoning_goes_back_under_the_name_that_it_came_with():
    exchange = MessagesExchange({"model": "m", "messages": [{"role": "user", "content": "Hi"}]})
    message = {"role": "assistant", "content": "Hello.", "reasoning": "Greet."}
    blocks = exchange.whole({"choices": [{"message": message}]})["content"]
    assert [block["type"] for block in blocks] == ["thinking", "text"]
    assert resent(*blocks)["messages"] == [message]


def test_empty_fields_add_no_block():
    exchange = ResponsesExchange({"model": "m", "input": "Hi"})
    script = [delta(content="a", reasoning="", reasoning_details=[], other=None), say("b"), *finish()]
    assert [item["type"] for item in parsed(*play(exchange, script))[-1]["response"]["output"]] == ["message"]


@pytest.mark.parametrize(
    "signature",
    [
        "EqQBCkYIBRgC",
        "not base64 ü",
        sealed([1]),
        sealed({"fields": {"role": "system", "content": 1}, "calls": {"c": {"function": 3}}, "names": 5}),
        sealed({"fields": {"deep": json.loads("[" * 300 + "]" * 300)}}),
    ],
    ids=["another's", "no base64", "no object", "wrong shapes", "too deep"],
)
def test_a_signature_that_is_no_seal_changes_nothing(signature):
    blocks = {"type": "thinking", "thinking": "Hm.", "signature": signature}, {"type": "text", "text": "Yes."}
    assert resent(*blocks)["messages"] == [{"role": "assistant", "content": "Yes.", "reasoning_content": "Hm."}]


def test_a_stored_seal_holds_no_secret_and_can_forget(tmp_path):
    exchange, secret = ResponsesExchange({"model": "m", "input": "Hi"}), "ghp_" + "aB3dE6gH9jK2" * 3
    exchange.recall(ResponseStore(tmp_path))
    details = [{"text": f"Okapi uses {secret}", "signature": "S"}]
    response = exchange.whole({"choices": [{"message": {"content": "Yes.", "reasoning_details": details}}]})
    store = ResponseStore(tmp_path)

    def on_disk():
        return Seal.read(store.get(response["id"])["output"][0]["encrypted_content"]).fields["reasoning_details"][0]

    assert ("Okapi" in on_disk()["text"], secret in on_disk()["text"]) == (True, False)
    store.forget("Okapi")
    assert ("Okapi" in on_disk()["text"], on_disk()["signature"]) == (False, "S")
