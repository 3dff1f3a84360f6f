import json

from bench.replay.replay import read_chat, replay
from tests.support.models import by_tools, filler
from tests.support.upstream import call


def recorded_chat():
    for task in range(5):
        yield {"role": "user", "content": f"Fix bug {task}."}
        for step in range(5):
            made = call("read", path=f"src/{task}/{step}.py")
            yield {"role": "assistant", "content": "Let me look.", "tool_calls": [made]}
            yield {"role": "tool", "tool_call_id": made["id"], "content": filler(200 * (1 + step) ** 2, made)}
        yield {"role": "assistant", "content": "Fixed."}


def test_a_recorded_chat_replays_behind_a_large_fixed_prompt(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text("\n".join(map(json.dumps, recorded_chat())))
    result = replay(read_chat(path), 16384, 7000, by_tools)
    assert result.ok, result
    assert (result.turns, round(result.fixed, -3)) == (30, 7000)
    assert result.sessions > 5


def test_a_prompt_that_the_server_refuses_fails_the_replay():
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hello."}]
    chat += [{"role": "tool", "tool_call_id": "nobody", "content": "?"}, {"role": "assistant", "content": "What?"}]
    assert not replay(chat, 16384, 7000, by_tools).ok
