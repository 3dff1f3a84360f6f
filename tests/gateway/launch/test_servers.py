import pytest

from gateway.errors import SetupError
from gateway.launch.servers import candidates, chat_windows, choose_model, find_server


def test_the_first_address_that_lists_a_model_is_found(upstream):
    elsewhere = upstream.url.replace("/v1", "/other/v1")
    assert find_server([*candidates(), elsewhere, upstream.url]) == upstream.url


def test_llama_cpp_is_looked_for_on_both_of_its_ports(monkeypatch):
    monkeypatch.delenv("BATON_SERVERS")
    assert {"http://127.0.0.1:9931/v1", "http://127.0.0.1:8080/v1"} < set(candidates())


def test_without_a_server_the_error_says_what_was_tried():
    with pytest.raises(SetupError, match=f"{candidates()[0]} doesn't answer.*--upstream"):
        find_server(candidates())


def test_a_loaded_chat_model_is_chosen():
    listed = [
        {"id": "text-embedding", "context_length": 512, "loaded": True},
        {"id": "idle", "context_length": 8192, "loaded": False},
        {"id": "busy", "context_length": 8192, "loaded": True},
    ]
    assert choose_model(chat_windows(listed), None) == "busy"


@pytest.mark.parametrize(
    ("windows", "wanted", "fix"),
    [({}, None, "load one"), ({"coder": 8192}, "codr", "coder"), ({"coder": None}, None, "--window")],
)
def test_a_model_that_cannot_be_used_is_refused_with_the_fix(windows, wanted, fix):
    with pytest.raises(SetupError, match=fix):
        choose_model(windows, wanted)
