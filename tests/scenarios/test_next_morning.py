"""The workpaper is true whenever a chat goes quiet, and another chat goes on in it."""

import shutil
from pathlib import Path

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, documents
from tests.support.models import filler, nonsense
from tests.support.story import FAILURE, TODOS, hand_off, opencode, pytest_run, step, todos
from tests.support.upstream import Reply, call


def workpapers(project):
    return [name for name in documents(project, "WORKPAPER") if "/WP-" in name]


def section(gateway, heading):
    return gateway.written("WORKPAPER").partition(f"## {heading}")[2].partition("\n## ")[0]


@pytest.fixture
def evening(gateway, upstream):
    upstream.model = nonsense
    chat = opencode(gateway)
    step(chat, upstream, todos("completed", "in_progress", "pending"), "ok", "Build the order export.")
    step(chat, upstream, call("write", filePath="export.py", content="pass"), "ok")
    step(chat, upstream, pytest_run(), FAILURE)
    return chat


def test_the_workpaper_has_the_working_state_long_before_any_ritual(evening, gateway):
    paper = gateway.written("WORKPAPER")
    assert gateway.rituals() == []
    assert f"- [x] {TODOS[0]}" in paper and f"- [ ] {TODOS[2]}" in paper and "**Failing:** pytest (local" in paper
    assert "AssertionError" not in paper
    assert section(gateway, "Next steps").strip() == ""


def test_the_workpaper_points_at_a_request_that_is_still_open(gateway, upstream):
    chat = Chat(gateway, id="checkout", tools=True)
    for _ in range(4):
        step(chat, upstream, call("write", filePath="export.py", content="pass"), "ok")
    upstream.queue(Reply(calls=[pytest_run()]))
    chat.add("Now test it.")
    chat.send()
    assert "latest request (checkout#17)" in gateway.written("WORKPAPER")


def test_the_models_next_step_stands_and_code_adds_what_has_happened_since(evening, gateway, upstream):
    upstream.queue(Reply(calls=[call("baton_write", doc="workpaper", topic="Export", text="Round up.", kind="resume")]))
    evening.say("Note where we are.")
    evening.say("Good night.")
    assert "the todo list changed" not in gateway.written("WORKPAPER")
    step(evening, upstream, todos("completed", "completed", "pending"), "ok")
    assert "Round up." in section(gateway, "Next steps") and "the todo list changed" in gateway.written("WORKPAPER")


def test_a_line_that_a_person_changed_stays(evening, gateway, upstream, project):
    path = project / "WORKING" / workpapers(project)[0]
    path.write_text(path.read_text().replace(f"- [ ] {TODOS[2]}", f"- [ ] Ask about VAT\n- [x] {TODOS[2]}"))
    step(evening, upstream, pytest_run(), "3 passed\n\nCommand exited with code 0")
    paper = path.read_text()
    assert "- [ ] Ask about VAT" in paper and f"- [x] {TODOS[2]}" in paper and paper.count(TODOS[2]) == 1
    assert "Failing" not in paper


@pytest.mark.parametrize("cloned", [False, True], ids=["here", "in a clone"])
@pytest.mark.parametrize("by", ["the command", "the topic", "the todos", "the form"])
def test_a_new_chat_that_goes_on_joins_the_workpaper(evening, gateway, launch, upstream, tmp_path, cloned, by):
    if cloned:
        shutil.copytree(gateway.project, tmp_path / "clone", ignore=shutil.ignore_patterns("LOGS"))
        gateway = launch(project=tmp_path / "clone")
    (name,) = workpapers(gateway.project)
    chat, before = Chat(gateway, "messages", tools=True), len(upstream.turns)
    if by == "the command":
        assert "order-export" in chat.say("baton: continue").text
    if by == "the topic":
        upstream.queue(Reply(calls=[call("baton_write", doc="workpaper", topic=Path(name).stem, text="Going on.")]))
    if by == "the todos":
        step(chat, upstream, todos("completed", "in_progress", "pending"), "ok", "Go on.")
    step(chat, upstream, call("write", filePath="money.py", content="pass"), "ok", "Go on.")
    if by == "the form":
        upstream.queue('{"continues": "yes", "decisions": []}', purpose="soft")
        chat.say("baton: checkpoint")
    brief = upstream.turns[before].system
    assert all(text in brief for text in ("Build the order export.", *TODOS[1:], "pytest"))
    assert ("AssertionError" in brief) == ("tests/test_orders.py" in brief) != cloned
    assert [one for one in workpapers(gateway.project) if "closed" not in one] == [name]
    assert "money.py" in documents(gateway.project)[name]
    brief = hand_off(chat, upstream).system
    assert TODOS[2] in brief and "Build the order export." in brief


def test_a_chat_that_joins_gets_the_last_command_though_the_client_told_no_exit_status(gateway, upstream):
    upstream.model = nonsense
    evening = Chat(gateway, tools=True)
    step(evening, upstream, todos("completed", "in_progress", "pending"), "ok", "Build the order export.")
    step(evening, upstream, call("bash", command="pytest | tail -1"), "1 failed, 3 passed")
    gateway.restart()
    morning = Chat(gateway, tools=True)
    morning.say("baton: continue")
    morning.say("Go on.")
    assert "exit status unknown, in an earlier chat" in upstream.turns[-1].system
    assert "1 failed, 3 passed" in upstream.turns[-1].system


def test_no_count_of_words_joins_a_task(evening, gateway, upstream, project):
    step(Chat(gateway, tools=True), upstream, call("write", filePath="logo.svg", content="x"), "ok", "Logo!")
    assert len(workpapers(project)) == 2


def test_continue_names_the_open_tasks_if_it_finds_none(evening, gateway):
    answer = Chat(gateway).say("baton: continue the other one").text
    assert "No open task is named the other one" in answer and "order-export" in answer


def test_a_new_chat_with_a_task_of_its_own_opens_its_own(evening, gateway, upstream, project):
    step(Chat(gateway, tools=True), upstream, call("write", filePath="logo.svg", content="x"), "ok", "Draw a logo.")
    assert len(workpapers(project)) == 2


def test_a_subagent_neither_closes_the_task_nor_changes_its_state(evening, gateway, upstream, project):
    before, subagent = section(gateway, "Next steps"), opencode(gateway, "ses_2", parent="ses_1")
    ends = [
        call("baton_write", doc="workpaper", topic="Search", text=f"A {kind}.", kind=kind)
        for kind in ("resume", "done")
    ]
    upstream.queue(Reply(calls=ends))
    subagent.say("Find the rounding.")
    step(subagent, upstream, call("todowrite", todos=[{"content": "Grep", "status": "pending"}]), "ok")
    assert "closed" not in workpapers(project)[0] and section(gateway, "Next steps") == before
    assert "Grep" not in gateway.written("WORKPAPER") and TODOS[2] in gateway.written("WORKPAPER")


@pytest.mark.parametrize("by", ["name", "title", "name, in a clone"])
def test_close_takes_a_tasks_name(evening, gateway, upstream, project, by):
    (first,) = workpapers(project)
    step(Chat(gateway, tools=True), upstream, call("write", filePath="logo.svg", content="x"), "ok", "Draw a logo.")
    gateway.stop()
    if "clone" in by:
        shutil.rmtree(project / "WORKING" / "LOGS")
    words = ["build the order export"] if by == "title" else [first, "It", "works."]
    assert baton("close", *words, cwd=project).returncode == 0
    assert [name for name in workpapers(project) if "closed" in name] == [first.replace("/", "/closed/")]


def test_an_unknown_name_closes_nothing_and_lists_the_open_tasks(evening, project):
    answer = evening.say("baton: close WP-2020-nothing")
    assert "No open task is named WP-2020-nothing" in answer.text and "order-export" in answer.text
    assert "closed" not in workpapers(project)[0]


def test_a_workpaper_is_named_for_its_task_and_has_no_empty_section_that_it_could_do_without(
    gateway, upstream, project
):
    chat = Chat(gateway, tools=True)
    chat.say("Good morning, I hope you slept well! How are you doing today?")
    statement = f"Build the invoice export for the accountant. {filler(150)} Send it by Friday."
    step(chat, upstream, call("write", filePath="export.py", content="pass"), "ok", statement)
    (name,), paper = workpapers(project), gateway.written("WORKPAPER")
    assert "TASK-build-the-invoice-export" in name and f"## Scope\n\n> {statement}\n" in paper
    assert "Running log" not in paper and "Results" not in paper
    before = set(paper.split("\n"))
    step(chat, upstream, call("write", filePath="export.py", content="pass"), "ok")
    assert len(before ^ set(gateway.written("WORKPAPER").split("\n"))) <= 3
