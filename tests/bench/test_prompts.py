import json

from bench.prompts import added, uptake
from bench.prompts.__main__ import main
from bench.stage.chats import assistant, user
from tests.support.models import filler
from tests.support.upstream import Upstream


def test_an_attachment_is_counted_in_the_chat_that_gets_it():
    question = [user("Which port does the ledger listen on?"), assistant("Let me see.")]
    long = [user("Pick a port."), assistant(f"{filler(300)} The ledger listens on port 4711.")]
    long += [message for n in range(12) for message in (user(f"Part {n}?"), assistant(filler(1200, n)))]
    first, second = added.measure([long + question, question], 16_384, encoder=False)
    words, attached = first.to_messages[-1]
    assert "4711" in attached
    assert words not in attached
    assert (second.brief, second.to_messages) == ("", [(words, "")])


def test_only_lines_that_cite_another_chat_are_foreign():
    lines = "- user bench-chat-1#3: stop\n- user, other chat: go\n- user #2: on"
    assert added.Added("bench-chat-12", to_results=[("", lines)]).foreign_lines == 2


def test_a_real_model_gets_each_first_message_without_the_brief_and_then_with_it(tmp_path, capsys):
    paths = []
    for number, text in enumerate(["Fix the README.", "Fix the README.", "Long. " * 200]):
        paths.append(tmp_path / f"{number}.jsonl")
        paths[-1].write_text("\n".join(map(json.dumps, [user(text), assistant("Done.")])))

    def model(request):
        return uptake.NEXT_STEP if request.last in uptake.GO_ON and uptake.NEXT_STEP in request.system else "I will."

    with Upstream(model, 4096) as server:
        assert main([*map(str, paths), "--upstream", server.url, "--out", str(tmp_path)]) == 0
    asked = 1 + len(uptake.GO_ON)
    assert [uptake.RULES[0] in request.system for request in server.requests] == [False] * asked + [True] * asked
    assert len({request.system for request in server.requests}) == 2
    assert "| a new request | 1 | 0 | 0 |\n| told to go on | 6 | 0 | 6 |" in capsys.readouterr().out
    assert "# 1. Fix the README." in (tmp_path / "answers.md").read_text(encoding="utf-8")
