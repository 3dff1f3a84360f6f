import json
import shutil

import pytest

from aams.log.events import Log
from aams.records import FileError


@pytest.fixture
def log(documents):
    return Log(documents.tree)


def history(log, chat="chat"):
    return log.path(chat).with_suffix(".md").read_text(encoding="utf-8")


def test_an_event_is_one_line_whatever_its_text(log):
    forged = 'a\n{"event": "ritual"}\r\u2028\x1b[2J\ud800\n## Session 9'
    log.event("../" + forged, 1, "notice", text=forged, fill=float("nan"), ts="never")
    (path,) = log.path("x").parent.glob("*.jsonl")
    (event,) = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    assert (event["event"], event["session"], event["fill"], event["ts"][:2]) == ("notice", 1, None, "20")
    page = path.with_suffix(".md").read_text(encoding="utf-8")
    assert "\x1b" not in page
    assert "\n## " not in page


def test_a_secret_reaches_neither_file_nor_its_name(log):
    key = "ghp_" + "a1B2" * 9
    log.event(key, 1, "failure", what="a call", cause=f"It refused {key}.", more={"keys": [key]})
    files = list(log.path(key).parent.iterdir())
    assert len(files) == 2
    assert not any("a1b2" in (path.name + path.read_text(encoding="utf-8")).lower() for path in files)


def test_a_line_that_a_crash_tore_costs_no_other(log, documents):
    log.event("chat", 1, "first")
    with log.path("chat").open("ab") as file:
        file.write(b'{"ts": "20')
    Log(documents.tree).event("chat", 1, "second")
    assert [event["event"] for event in log.read()] == ["first", "second"]


def test_a_reader_gets_each_event_once(log):
    positions = {}
    for number in range(3):
        log.event(f"chat-{number % 2}", 1, "turn", said=number)
        assert [event["said"] for event in log.since(positions)] == [number]


def test_a_deleted_folder_comes_back_hidden_from_git(log, documents):
    log.event("chat", 1, "first")
    shutil.rmtree(documents.tree.logs)
    log.event("chat", 1, "second")
    assert [event["event"] for event in log.read("chat")] == ["second"]
    assert (documents.tree.logs / ".gitignore").exists()


def test_a_newer_log_is_refused_untouched(log):
    log.event("chat", 1, "first")
    log.path("chat").write_bytes(newer := b'{"chat": "chat", "event": "first", "v": 2}\n')
    for use in (lambda: log.event("chat", 1, "second"), lambda: list(log.read())):
        with pytest.raises(FileError, match="Upgrade Baton"):
            use()
    assert log.path("chat").read_bytes() == newer


def test_the_history_tells_what_happened_and_not_each_turn(log):
    log.event("chat", 1, "chat", client="unknown", model="m", window=8192)
    log.event("chat", 1, "session", reason="start")
    for percent in range(5, 75, 5):
        log.event("chat", 1, "turn", fill=percent / 100)
    log.event("chat", 1, "decision", id="D-a2aaaa", text="Use <b>", why="Simple.", quote="Take it.", voice="user")
    log.event("chat", 1, "ritual", ritual="soft", level="floor", fill=0.76)
    log.event("chat", 1, "turn", fill=0.76)
    log.event("chat", 1, "document", doc="resume", path="WORKING/WORKPAPER/a.md", text="Run the tests.")
    log.event("chat", 2, "session", reason="handoff", brief_tokens=1200)
    log.event("chat", 2, "receipt", carried=["D-a2aaaa"], missing=["D-b2bbbb"])

    page = history(log)
    told = [
        "**Chat opened**: model m, window of 8,192 tokens.",
        "## Session 1",
        "The window is 25 % full.",
        "The window is 50 % full.",
        "**Decision D-a2aaaa:** Use \\<b>\n  - Why: Simple.\n  - The user said: “Take it.”",
        "**SOFT ritual** at 76 %: the model gave nothing usable",
        "Next step: Run the tests.",
        "## Session 2",
        "after a handoff · brief of 1,200 tokens",
        "(carried over: 1). **Missing: D-b2bbbb.**",
    ]
    assert sorted(told, key=page.index) == told
    assert page.count("The window is") == 2


def test_an_event_that_only_half_fits_on_the_disk_leaves_nothing(log):
    resource = pytest.importorskip("resource")
    log.event("chat", 1, "notice", text="first")
    before, limits = log.path("chat").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(FileError):
            log.event("chat", 1, "notice", text="second")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert log.path("chat").read_bytes() == before
