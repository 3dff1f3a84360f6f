import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from checkpoint.model import Json, ModelError
from gateway.dialects.responses import ResponsesExchange, ResponseStore
from gateway.dialects.responses.store import FILE, FORGOTTEN
from tests.gateway.dialects.edge import call, completion, finish, say, think

SECRET = "sk-" + "aB3dE6gH9jK2mN5p" * 3
store_in = cache(ResponseStore)  # one for a project, as in a gateway


def prepared(folder: Path, **fields: object) -> ResponsesExchange:
    exchange = ResponsesExchange({"model": "m", "input": "Next.", **fields})
    exchange.recall(store_in(folder))
    return exchange


def respond(folder: Path, *script: Json, **fields: object) -> Json:
    return prepared(folder, **fields).whole(completion([*(script or [say("Noted.")]), *finish()]))


def texts(folder: Path, response: Json) -> list[str]:
    return [message["content"] for message in prepared(folder, previous_response_id=response["id"]).body["messages"]]


def on_disk(folder: Path) -> bytes:
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_a_chain_of_responses_is_the_history_that_a_client_would_have_resent(edge, openai_sdk):
    edge.scripts.extend([[think("Hm."), say("Reading."), call(0, "read", "{}"), *finish()], finish(), finish()])
    with openai_sdk.responses.stream(model="m", input="Go.", instructions="Not kept.") as events:
        first = events.get_final_response()
    result = {"type": "function_call_output", "call_id": "call_0", "output": "A"}
    openai_sdk.responses.create(model="m", input=[result], previous_response_id=first.id)
    openai_sdk.responses.create(model="m", input=[{"role": "user", "content": "Go."}, *first.output, result])
    assert [message["role"] for message in edge.bodies[1]["messages"]] == ["user", "assistant", "tool"]
    assert edge.bodies[1] == edge.bodies[2]


def test_forks_do_not_see_each_other(tmp_path):
    root = respond(tmp_path, input="Root.")
    left, right = (respond(tmp_path, input=side, previous_response_id=root["id"]) for side in ("Left.", "Right."))
    assert texts(tmp_path, left) == ["Root.", "Noted.", "Left.", "Noted.", "Next."]
    assert texts(tmp_path, right) == ["Root.", "Noted.", "Right.", "Noted.", "Next."]


def test_an_item_reference_stands_for_a_stored_output(tmp_path):
    output = respond(tmp_path, think("Hm."), say("Yes."))["output"]
    references = [{"type": "item_reference", "id": output[0]["id"]}, {"id": output[1]["id"]}]
    assert prepared(tmp_path, input=references).body == prepared(tmp_path, input=output).body
    with pytest.raises(ModelError, match=r"`input\[0\].id` is `msg_1`"):
        prepared(tmp_path, input=[{"id": "msg_1"}])


def test_a_secret_stays_in_the_running_chat_but_only_its_marker_survives_a_restart(tmp_path):
    response = respond(tmp_path, say(f"Got {SECRET}"), input=f"Use {SECRET} now.", instructions=SECRET)
    assert SECRET.encode() not in on_disk(tmp_path)
    assert texts(tmp_path, response) == [f"Use {SECRET} now.", f"Got {SECRET}", "Next."]
    script = (
        "import json, pathlib, sys; from gateway.dialects.responses import ResponseStore;"
        "print(json.dumps(ResponseStore(pathlib.Path(sys.argv[1])).history(sys.argv[2])))"
    )
    later = subprocess.run([sys.executable, "-c", script, tmp_path, response["id"]], capture_output=True, check=True)
    asked, _ = json.loads(later.stdout)
    assert asked["content"].startswith("Use ") and asked["content"].endswith(" now.")
    assert SECRET.encode() not in later.stdout


def test_an_image_is_stored_unchanged(tmp_path):
    url = "data:image/png;base64,AAAA/" + "AKIA" + "Q7" * 8 + "/AAAA"
    respond(tmp_path, input=[{"role": "user", "content": [{"type": "input_image", "image_url": url}]}])
    assert url.encode() in on_disk(tmp_path)


@pytest.mark.parametrize("resend", [True, False])
def test_the_disk_grows_with_new_text_only(tmp_path, resend):
    fixed = {"instructions": "rule " * 4000, "tools": [{"type": "function", "name": "f", "description": "x" * 20000}]}
    history, previous = [], None
    for turn in range(30):
        history = [*(history if resend else []), {"role": "user", "content": f"{turn} " + "word " * 2000}]
        response = respond(tmp_path, input=history, previous_response_id=previous, **fixed)
        history += response["output"]
        previous = None if resend else response["id"]
    assert len(texts(tmp_path, response)) == 61
    assert len(on_disk(tmp_path)) < 1.5 * (30 * 10_000 + 40_000)


def test_nothing_is_written_for_a_client_that_declines(tmp_path):
    response = respond(tmp_path, store=False)
    with pytest.raises(ModelError) as raised:
        texts(tmp_path, response)
    assert (raised.value.status, raised.value.body["error"]["code"]) == (400, "previous_response_not_found")
    assert (response["store"], list(tmp_path.iterdir())) == (False, [])


@pytest.mark.parametrize("odd", ["../responses.db", "' OR 1=1 --", "resp_%", "\ud800", "a\0b", "x" * 9999])
def test_an_odd_id_is_simply_unknown(tmp_path, odd):
    respond(tmp_path)
    for action in (store_in(tmp_path).get, store_in(tmp_path).delete):
        with pytest.raises(ModelError) as raised:
            action(odd)
        assert raised.value.status == 404


@pytest.mark.parametrize("script", [[think("Hm."), say("Yes.")], [say("")]])
def test_a_stored_response_reads_back_as_it_was_sent(tmp_path, script):
    response = respond(tmp_path, *script, instructions="Be brief.", metadata={"a": "b"})
    assert store_in(tmp_path).get(response["id"]) == response


def test_deleting_removes_text_from_the_disk_once_nothing_builds_on_it(tmp_path):
    store, first = store_in(tmp_path), respond(tmp_path, input="The quince.")
    second = respond(tmp_path, previous_response_id=first["id"])
    assert store.delete(first["id"]) == {"id": first["id"], "object": "response", "deleted": True}
    with pytest.raises(ModelError, match="no stored response"):
        store.get(first["id"])
    assert texts(tmp_path, second)[0] == "The quince."
    store.delete(second["id"])
    assert b"quince" not in on_disk(tmp_path)


def test_pruning_goes_by_age(tmp_path):
    store, new = store_in(tmp_path), respond(tmp_path, input="The pear.")
    old = new | {"id": "resp_old", "created_at": new["created_at"] - 31 * 86400}
    store.put(old, [{"role": "user", "content": "The quince."}])
    assert store.prune() == 1
    assert b"quince" not in on_disk(tmp_path)
    assert texts(tmp_path, new) == ["The pear.", "Noted.", "Next."]


def test_forgotten_text_is_gone_from_disk_and_memory_and_is_not_stored_again(tmp_path):
    said = f'Call it "quince" and use {SECRET}'
    response = respond(tmp_path, call(0, "write", json.dumps({"text": 'a "quince"'})), input=said)
    assert store_in(tmp_path).forget('"quince"') == 2
    respond(tmp_path, input=said)
    messages = prepared(tmp_path, previous_response_id=response["id"]).body["messages"]
    assert messages[0]["content"].startswith(f"Call it {FORGOTTEN} and")
    assert json.loads(messages[1]["tool_calls"][0]["function"]["arguments"]) == {"text": f"a {FORGOTTEN}"}
    assert b"quince" not in on_disk(tmp_path)
    assert SECRET.encode() not in on_disk(tmp_path)


def test_parallel_turns_are_all_stored(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda number: respond(tmp_path, input=str(number)), range(12)))
    assert [texts(tmp_path, response)[0] for response in responses] == [str(number) for number in range(12)]


def test_a_damaged_store_costs_no_answer_and_is_explained_when_it_is_needed(tmp_path):
    (tmp_path / FILE).write_bytes(b"not a database" * 99)
    response = respond(tmp_path)
    assert (response["status"], response["store"]) == ("completed", False)
    with pytest.raises(ModelError, match=f"{FILE} can't be used.*delete it"):
        texts(tmp_path, response)


def test_a_link_in_place_of_the_store_is_not_followed(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (logs / FILE).symlink_to(tmp_path / "elsewhere")
    assert respond(logs)["store"] is False
    assert not (tmp_path / "elsewhere").exists()


def test_the_file_carries_its_format_and_a_newer_one_is_refused_untouched(tmp_path):
    store, path = store_in(tmp_path), tmp_path / "responses.db"
    empty = dict.fromkeys(("previous_response_id", "instructions", "tools"))
    response = {"id": "resp_1", "created_at": 0, "output": [], **empty}
    store.put(response, [{"role": "user", "content": "Hello."}])
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
        db.executescript("UPDATE alembic_version SET version_num = '0002'")
    before = path.read_bytes()
    for use in (lambda: store.get("resp_1"), lambda: store.put(response, []), store.prune):
        with pytest.raises(ModelError, match="upgrade Baton"):
            use()
    assert path.read_bytes() == before


def test_a_file_of_the_first_releases_is_read_and_added_to(tmp_path):
    first = respond(tmp_path, input="The quince.")
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.executescript("DROP TABLE alembic_version; PRAGMA user_version = 1")
    second = respond(tmp_path, input="The pear.", previous_response_id=first["id"])
    assert texts(tmp_path, second) == ["The quince.", "Noted.", "The pear.", "Noted.", "Next."]
