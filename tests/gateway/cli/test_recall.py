import json

from typer.testing import CliRunner

from gateway.cli import build
from gateway.errors import SetupError
from tests.checkpoint.archive.record import Record


def run(*arguments: object):
    return CliRunner().invoke(build(), ["recall", *map(str, arguments)])


def test_prints_what_was_said_as_plain_text_or_json(tmp_path):
    record = Record(tmp_path)
    record.say("Run it with --dry-run \x1b[31mfirst.")
    record.db.close()
    printed = run("--dry-run", "--project", tmp_path).output
    assert "user c#1: Run it with --dry-run" in printed
    assert "\x1b" not in printed
    assert json.loads(run("dry", "run", "--json", "--project", tmp_path).output)["hits"][0]["source"] == "c#1"


def test_searches_a_tree_without_writing_to_it(tmp_path):
    paper = tmp_path / "WORKING" / "WHITEPAPER" / "WH-001-spool.md"
    paper.parent.mkdir(parents=True)
    paper.write_text("# Spool\n\nFailed jobs wait here.\n")
    assert "Failed jobs wait here." in run("failed jobs", "--project", tmp_path).output
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [paper]


def test_a_folder_that_is_no_project_gets_the_fix(tmp_path):
    error = run("anything", "--project", tmp_path).exception
    assert isinstance(error, SetupError)
    assert "--project" in str(error)
