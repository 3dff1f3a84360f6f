import json

from typer.testing import CliRunner

from aams.documents import Documents
from aams.records import Draft, Passage, Voice
from aams.tree import Tree
from gateway.cli import build


def check(project, *options):
    return CliRunner().invoke(build(), ["check", "--project", str(project), *options])


def test_it_fails_on_a_leak_until_that_is_closed(project):
    documents = Documents(Tree(project))
    name = documents.open_workpaper("Orders", "", "chat").name
    entry = documents.decide(name, Draft("Use SQLite", "", Passage("", Voice.USER, None), lasting=True))
    leaking = check(project)
    assert leaking.exit_code == 1
    assert all(part in leaking.output for part in (entry.id, name, "no whitepaper"))
    assert [leak["kind"] for leak in json.loads(check(project, "--json").output)["leaks"]] == ["unpromoted"]
    documents.promote(entry.id, "Storage")
    assert check(project).exit_code == 0


def test_it_writes_nothing_into_a_folder_without_documents(project):
    assert check(project).exit_code == 0
    assert list(project.iterdir()) == []
