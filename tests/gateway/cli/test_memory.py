import json
import sys

import pytest

from gateway.cli import main
from tests.support.chat import Chat
from tests.support.gateway import eventually
from tests.support.upstream import Reply, call, failure

PNPM = "From now on install everything with pnpm."


@pytest.fixture
def baton(project, monkeypatch, capsys):
    """Runs a command in this process, in the project's folder. Returns its exit code and all that it printed."""
    monkeypatch.chdir(project)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["baton", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return ended.value.code, out if "--json" in arguments else out + err

    return run


@pytest.fixture
def server(upstream):
    return "--upstream", upstream.url, "--window", "8k"


def remembers(text, tool="add_memory"):
    return Reply(calls=[call(tool, type="feedback", text=text), call("done")])


def test_mondays_correction_reaches_fridays_chat_and_goes_with_undo(baton, launch, upstream, server):
    gateway = launch()
    Chat(gateway).say(PNPM)
    upstream.queue(remembers(PNPM), remembers(PNPM), purpose="curate")

    assert "This was a dry run" in baton("curate", *server, "--dry-run")[1]
    assert baton("memory", "list", "--json") == (0, "[]\n")
    code, said = baton("curate", *server)
    assert code == 0
    assert "Reading messages 1 to 1 of 1" in said
    assert f": {PNPM}" in said
    assert "Nothing is new" in baton("curate", *server)[1]

    Chat(gateway).say("Add a settings page.")
    assert PNPM in upstream.turns[-1].system
    assert baton("memory", "undo")[0] == 0
    Chat(gateway).say("Add a login page.")
    assert PNPM not in upstream.turns[-1].system
    assert upstream.rejections == []


def test_an_idle_gateway_curates_by_itself(launch, upstream, project):
    upstream.queue(remembers(PNPM), purpose="curate")
    Chat(launch(idle_seconds=0.05, config={"memory": {"idle_minutes": 0.002}})).say(PNPM)
    path = project / "WORKING" / "MEMORY" / "feedback.json"
    eventually(lambda: path.exists() and PNPM in path.read_text(encoding="utf-8"), "the curator")


def test_a_chat_goes_on_over_a_broken_memory_file(baton, launch, upstream, project, server):
    baton("memory", "add", "--type", "rule", "Never push to main.")
    path = project / "WORKING" / "MEMORY" / "user.json"
    path.write_text('{\n  "a": oops\n}')
    Chat(launch()).say(PNPM)
    assert "Never push to main." in upstream.turns[-1].system
    assert "user.json, line 2" in baton("memory", "list")[1]
    assert baton("curate", *server)[0] == 2
    assert path.read_text() == '{\n  "a": oops\n}'


def test_add_edit_search_retire(baton):
    key = baton("memory", "add", "Use", "[bold]tabs\x1b[2J.")[1].split()[0]
    assert "Use [bold]tabs." in baton("memory", "list")[1]
    assert baton("memory", "edit", key.lower(), "Use spaces.", "--type", "USER") == (0, f"{key} (user): Use spaces.\n")
    assert key in baton("memory", "search", 'spaces" OR (')[1]
    assert "- user: Use spaces." in baton("memory", "show")[1]
    baton("memory", "retire", key)
    assert key not in baton("memory", "list")[1]
    assert "retired" in baton("memory", "list", "--all")[1]
    assert len(json.loads(baton("memory", "runs", "--json")[1])) == 4  # the text and the type are a run each


def test_forget_clears_what_a_real_chat_left_behind(baton, launch, upstream, project):
    words = "My landlord is called Zorblax Quux."
    gateway = launch()
    writes = [
        call("baton_write", doc="memory", topic="user", text=words),
        call("baton_decide", decision=words, why="Said so.", quote=words),
    ]
    first = call("baton_write", doc="workpaper", topic="letter", text="Drafting a letter.")
    upstream.queue(Reply(calls=[first]), "Noted.", Reply(calls=writes), "Noted.")
    chat = Chat(gateway, tools=True)
    chat.say("Help me with a letter.")
    chat.say(words)
    Chat(gateway, tools=True).say("Who is my landlord?")
    assert words in upstream.turns[-1].system
    gateway.stop()

    [entry] = json.loads(baton("memory", "list", "--json")[1])
    assert baton("memory", "forget", entry["id"])[0] == 0
    assert [
        path.name for path in project.rglob("*") if path.is_file() and b"zorblax" in path.read_bytes().lower()
    ] == []


def test_import_uses_the_servers_only_model_and_a_rule_waits_for_review(baton, upstream, project, server):
    (project / "CLAUDE.md").write_text("# Notes\r\n- Never push to main.\r\n", encoding="utf-16")
    upstream.queue(remembers("Never push to main.", "append_rule"), purpose="curate")
    assert "waits for approval" in baton("memory", "import", "CLAUDE.md", *server)[1]
    assert "Nothing is new" in baton("memory", "import", "CLAUDE.md", *server)[1]
    [run] = json.loads(baton("memory", "review", "--json")[1])
    assert baton("memory", "review", "--approve", run["id"])[0] == 0
    assert "- user: Never push to main. [rule R-" in baton("memory", "show")[1]


def test_a_server_that_fails_or_has_several_models_is_named(baton, upstream, project, server):
    (project / "notes.txt").write_text("Use tabs.")
    upstream.model = lambda _: failure(400, "No such luck.")
    code, said = baton("memory", "import", "notes.txt", *server)
    assert (code, "No such luck" in said) == (2, True)
    upstream.windows["other"] = 8192
    code, said = baton("memory", "import", "notes.txt", *server)
    assert (code, "--model" in said) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("list", "--project", ".."), "has no WORKING folder"),
        (("list", "--project", "nowhere"), "is not a folder"),
        (("add", "x", "--type", "fact"), "must be one of"),
        (("add", " "), "has no text"),
        (("add", "x" * 2000), "Split or shorten"),
        (("add", "x", "--personal"), "no personal layer"),
        (("edit", "M-1", "x"), "No memory entry"),
        (("undo", "9" * 30), "There is no run"),
    ],
)
def test_bad_input_gets_its_cause(baton, project, arguments, said):
    (project / "WORKING").mkdir()
    code, output = baton("memory", *arguments)
    assert (code, said in output) == (2, True), output
