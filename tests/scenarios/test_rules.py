"""Each call is checked before the client runs it: rules, loops, and calls that the server didn't parse."""

import json

import httpx
import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton
from tests.support.story import step
from tests.support.upstream import Reply, call, text_of

RULE = "Never touch click/core.py."
PASSED, FAILED = "3 passed\n\nCommand exited with code 0", "1 failed\n\nCommand exited with code 1"


def bash(command):
    return call("bash", command=command)


def edit(path="click/core.py", old="a"):
    return call("edit", filePath=path, oldString=old, newString="b")


def rule(sentence=RULE, **check):
    return Reply(calls=[call("baton_decide", decision=sentence, why="Told so.", quote=sentence, **check)])


def forwarded(chat, upstream, *calls):
    """The names of the calls that reach the client, if the model makes these in one reply."""
    upstream.queue(Reply(calls=calls))
    chat.add("Next.")
    answer = chat.send()
    if answer.calls:
        chat.results({one.id: "ok" for one in answer.calls})
        chat.finish()
    return [one.name for one in answer.calls]


@pytest.fixture
def chat(gateway):
    return Chat(gateway, tools=True)


def test_a_stopped_call_is_answered_with_the_users_words_and_the_others_pass(gateway, upstream, dialect, stream):
    chat = Chat(gateway, dialect, tools=True, stream=stream)
    upstream.queue(rule(protects=["click/core.py"]))
    assert "baton: retire D-" in chat.say(RULE).raw
    assert "**Protects:** `click/core.py`" in gateway.written("WORKPAPER")

    assert forwarded(chat, upstream, edit(), call("read", filePath="click/core.py")) == ["read"]
    assert any(m["role"] == "tool" and RULE in text_of(m) for m in upstream.turns[-1].messages)
    assert forwarded(chat, upstream, edit(old="other")) == []
    assert RULE in upstream.turns[-1].last and chat.answers[-1].text == "Noted."
    assert "baton: allow" in chat.answers[-1].raw and len(gateway.events("stop")) == 2
    chat.say("Go on.")
    assert upstream.turns[-1].extends(upstream.turns[-2])


STOPPED = [
    "sed -i s/a/b/ vendor/a.py",
    "cd vendor && echo x >> a.py",
    "rm -rf vendor",
    "rm v*/a.py",
    "cp /tmp/a.py vendor/",
    "cat > vendor/new.py <<EOF\nx\nEOF",
    "git checkout main -- vendor",
    "ls && git -C . push origin",
    "echo $(git push)",
    "true | sudo /usr/bin/git push",
    "bash -c 'git push'",
    "python3 -m pip -q install x",
    "pip3 install x",
    "uv pip install x",
    "sudo -u ci git push",
    "bash <<EOF\ngit push\nEOF",
    "timeout 5 sed -i s/a/b/ vendor/a.py",
    "black .",
    "uv run ruff format vendor",
    "npx prettier --write vendor/a.py",
    "patch -p1 vendor/a.py < fix.diff",
    "curl -o vendor/b.py localhost",
    "tar xf a.tar -C vendor",
    "cp -t vendor /tmp/a.py",
    "git -C vendor restore a.py",
]
PASSING = [
    "cat vendor/a.py",
    "cp vendor/a.py /tmp/a.py",
    "sed -i s/a/b/ src/vendor.py",
    "echo 'git push'",
    'git commit -m "git push later; rm vendor/a.py"',
    "cat > notes.md <<EOF\ngit push\nEOF",
    "git pushd",
    "pip list | grep install",
    "black --check .",
    "ruff check vendor",
    "ruff format src",
    "black --exclude vendor src",
    "tar cf /tmp/a.tar -C vendor .",
    "command -v git push",
]


def test_shell_commands_are_read_by_their_structure(gateway, upstream, chat):
    (gateway.project / "vendor").mkdir()
    (gateway.project / "vendor/a.py").touch()
    for order in ("protect vendor/**", "forbid git push"):
        chat.say(f"baton: {order}")
    assert baton("forbid", "pip", "install", cwd=gateway.project).returncode == 0
    assert [one for one in STOPPED + PASSING if forwarded(chat, upstream, bash(one))] == PASSING


def test_a_model_that_insists_ends_the_turn_and_allow_lets_the_call_through_once(upstream, gateway, dialect, stream):
    chat = Chat(gateway, dialect, tools=True, stream=stream)
    chat.say("baton: protect click/core.py")
    upstream.queue(Reply("I edit it.", [edit()]), Reply(calls=[bash("sed -i s/a/b/ click/core.py")]))
    answer = chat.say("Fix it.")
    assert answer.text.startswith("I edit it.") and "baton: allow" in answer.text and not answer.calls
    assert "click/core.py" in chat.say("baton: allow").text
    assert forwarded(chat, upstream, edit()) == ["edit"]
    assert "allowed" in upstream.turns[-2].last
    assert forwarded(chat, upstream, edit()) == []


def test_a_check_that_the_users_words_lack_waits_and_each_ends_with_its_entry(gateway, upstream, chat):
    upstream.queue(rule(protects=["click/**"], forbids=["git push"]))
    chat.say(RULE)
    key = gateway.events("decision")[0]["id"]
    assert forwarded(chat, upstream, edit(), bash("git push")) == ["edit", "bash"]
    assert key in baton("memory", "review", cwd=gateway.project).stdout
    chat.say(f"baton: approve {key}")
    assert forwarded(chat, upstream, edit(), bash("git push")) == []
    chat.say(f"baton: retire {key}")
    assert forwarded(chat, upstream, edit()) == ["edit"]


def test_only_the_user_founds_a_check_or_lifts_one(gateway, upstream, chat):
    chat.run = lambda call: "Never run pytest here."
    upstream.queue(Reply(calls=[bash("cat README")]), rule("Never run pytest here.", forbids=["pytest"]))
    chat.say("Read it.")
    assert forwarded(chat, upstream, bash("pytest")) == ["bash"]
    key = chat.say("baton: forbid git push").text.split("New check: ")[1].split()[0]
    assert forwarded(chat, upstream, bash(f"baton retire {key}")) == []
    assert forwarded(chat, upstream, edit("WORKING/GUIDELINES/baton-rules.md")) == []


def test_a_subagent_is_checked_too(gateway, upstream):
    parent = Chat(gateway, tools=True, id="main")
    parent.say("baton: forbid git push")
    child = Chat(gateway, tools=True, headers={"x-baton-parent": "main"})
    assert forwarded(child, upstream, bash("git push")) == []
    assert "Stopped" in parent.say("And?").raw


def test_a_required_command_is_asked_for_once_before_a_commit_or_the_end(upstream, chat):
    chat.say("baton: require pytest")
    chat.run = lambda call: FAILED if "-x" in str(call.arguments) else PASSED
    commit = Reply(calls=[bash("git commit -am x")])
    upstream.queue(Reply(calls=[edit("a.py")]), Reply(calls=[bash("pytest -x")]), commit, commit, "Committed.")
    assert chat.say("Fix it.").text == "Committed."
    assert "has not passed" in upstream.turns[-2].last and upstream.turns[-1].last == PASSED

    upstream.queue(Reply(calls=[edit("b.py")]), "Done.", Reply(calls=[bash("uv run pytest")]), "It passes.")
    assert chat.say("And that.").text == "It passes."
    assert "has not passed" in upstream.turns[-2].last and upstream.turns[-1].extends(upstream.turns[-2])


@pytest.mark.parametrize("cycle", [["make"], ["make", "ls"]])
def test_a_loop_gets_a_note_at_the_third_time_and_ends_at_the_sixth(gateway, upstream, chat, cycle):
    ran = []
    chat.run = lambda call: ran.append(call) or FAILED
    upstream.model = lambda request: Reply(calls=[bash(cycle[len(ran) % len(cycle)])])
    assert "loop" in chat.say("Build it.").text
    assert len(ran) == 5 * len(cycle) and len(gateway.events("loop")) == 1
    assert [at for at, turn in enumerate(upstream.turns) if "same result" in turn.last] == [3 * len(cycle)]


def test_polling_whose_output_changes_is_no_loop(upstream, chat):
    chat.run = lambda call: f"{len(upstream.turns)} % done"
    upstream.queue(*(Reply(calls=[bash("status")]) for _ in range(9)))
    assert chat.say("Wait for it.").text == "Noted." and "same result" not in upstream.turns[-1].text


def test_an_edit_that_keeps_failing_is_shown_the_nearest_lines(upstream, chat):
    text = "\n".join(f"line_{number} = {number}" for number in range(40)) + "\ndef total(items, tax):\n    pass"
    step(chat, upstream, call("read", filePath="a.py"), text)
    for _ in range(2):
        step(chat, upstream, edit("a.py", "def total(items):"), "Could not find oldString in the file.")
    assert "def total(items, tax):" in upstream.turns[-1].last and "line_3 " not in upstream.turns[-1].last


XML = "<tool_call>\n<function=read>\n<parameter=filePath>\na.py\n</parameter>\n</function>\n</tool_call>"
JSON = '{"name": "read", "arguments": {"filePath": "a.py"}}'


@pytest.mark.parametrize(
    "reply",
    [
        Reply(f"I look.\n\n{XML}", piece=3),
        Reply(f"<tool_call>\n{JSON}\n</tool_call>"),
        Reply(f"<|tool_call|>[{JSON}]"),
        Reply(reasoning=f"I should look.\n{XML}"),
    ],
    ids=["Qwen", "JSON", "Granite", "in the reasoning"],
)
def test_a_call_that_the_server_did_not_parse_is_recovered(gateway, upstream, dialect, stream, reply):
    chat = Chat(gateway, dialect, tools=True, stream=stream)
    upstream.queue(reply)
    chat.add("Read it.")
    answer = chat.send()
    assert [(one.name, one.arguments) for one in answer.calls] == [("read", {"filePath": "a.py"})]
    assert "<" not in answer.text


@pytest.mark.parametrize(
    "reply",
    [
        Reply(f"```\n{XML}\n```"),
        Reply(f"```xml\n{XML}"),
        Reply(f"{XML}\nThat is how a call looks."),
        Reply(f"You could write {XML}"),
        Reply(XML.replace("=read", "=unknown")),
        Reply(XML[:-30]),
        Reply(XML, finish="length"),
        Reply("a < b [1] <tool"),
    ],
)
def test_any_other_text_stays_text(gateway, upstream, stream, reply):
    upstream.queue(reply)
    answer = Chat(gateway, tools=True, stream=stream).say("Show me.")
    assert (answer.text, len(upstream.turns)) == (reply.text, 1)


def test_a_written_recall_is_run_and_hidden(upstream, chat):
    upstream.queue(XML.replace("=read", "=baton_recall").replace("filePath", "query"), "Nothing.")
    assert chat.say("What was it?").text == "Nothing."


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"paths": '["a", "b"]', "most": "3"}, {"paths": ["a", "b"], "most": 3}),
        ({"paths": "a, b"}, {"paths": "a, b"}),
        ({"most": "3"}, {"most": "3"}),
    ],
)
def test_arguments_are_mended_only_where_the_schema_leaves_one_reading(gateway, upstream, given, sent):
    properties = {"paths": {"type": "array", "items": {"type": "string"}}, "most": {"type": "integer"}}
    schema = {"type": "object", "properties": properties, "required": ["paths"]}
    tools = [{"type": "function", "function": {"name": "find", "parameters": schema}}]
    upstream.queue(Reply(calls=[call("find", **given)]))
    body = {"model": "m", "tools": tools, "messages": [{"role": "user", "content": "Find them."}]}
    (made,) = httpx.post(f"{gateway.url}/chat/completions", json=body, trust_env=False).json()["choices"][0]["message"][
        "tool_calls"
    ]
    assert json.loads(made["function"]["arguments"]) == sent
