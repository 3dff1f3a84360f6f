"""On the documents of the AAMS project itself, which barely follow its standard.

BATON_TEST_AAMS_TREE names a tarball of that repository's `WORKING/` and root files.
"""

import os
import re
import tarfile

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton
from tests.support.story import LASTING, decides, reach_session
from tests.support.upstream import Reply, call

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif("BATON_TEST_AAMS_TREE" not in os.environ, reason="Set BATON_TEST_AAMS_TREE to the tarball."),
]


def files_of(project):
    paths = (path for path in project.rglob("*") if path.is_file() and "LOGS" not in path.parts)
    return {path.relative_to(project).as_posix(): path.read_bytes() for path in paths}


def writes(**arguments):
    return Reply(calls=[call("baton_write", **arguments)])


def test_baton_resumes_searches_and_adds_and_changes_no_byte(project, launch, upstream):
    with tarfile.open(os.environ["BATON_TEST_AAMS_TREE"]) as tarball:
        tarball.extractall(project, filter="data")
    before = files_of(project)
    theirs = max(path.stem for path in project.glob("WORKING/WORKPAPER/WP-*.md"))
    assert baton("check", cwd=project).returncode == 0
    gateway = launch()

    chat = Chat(gateway, tools=True)
    upstream.queue(Reply(calls=[call("baton_recall", query="Guard-Pattern Zwei-Ebenen-Modell")]), "Gefunden.")
    chat.say("Wo waren wir stehen geblieben?")
    assert theirs in upstream.turns[0].system
    assert "WH-009" in upstream.turns[1].last
    assert files_of(project) == before

    upstream.queue(
        writes(doc="workpaper", topic=theirs, text="Die Issues sind geprüft."),
        writes(doc="whitepaper", topic="WH-009", text="Der Guard läuft vor jedem Schreiben."),
        decides(LASTING, lasting=True),
        "Notiert.",
    )
    chat.say(LASTING)
    reach_session(chat, 2)
    upstream.queue(writes(doc="workpaper", topic="Upgrade prüfen", text="Das Upgrade läuft.", kind="done"), "Fertig.")
    Chat(gateway, tools=True).say("Prüfe bitte das Upgrade.")
    assert LASTING in upstream.turns[-2].system
    gateway.stop()

    after = files_of(project)
    changed = {name for name in before if after[name] != before[name]}
    assert changed == {
        f"WORKING/WORKPAPER/{theirs}.md",
        "WORKING/WHITEPAPER/WH-009-guard-pattern.md",
        "WORKING/WHITEPAPER/INDEX.md",
        "WORKING/WORKPAPER/INDEX.md",
        "WORKING/MEMORY/ltm-index.md",
    }
    for name in changed:
        remaining = iter(after[name].splitlines(keepends=True))
        assert all(line in remaining for line in before[name].splitlines(keepends=True)), name
    assert re.search(rb"\| WH-011 .*\n\| WH-012 .*\| Aktiv \|\r?\n", after["WORKING/WHITEPAPER/INDEX.md"])
    rows = re.findall(rb"(?m)^ ?\| (\d+) \|", after["WORKING/MEMORY/ltm-index.md"])
    assert [int(number) - int(rows[-3]) for number in rows[-3:]] == [0, 1, 2]
    assert all(re.fullmatch(r"WORKING/[\w./-]+", name, re.ASCII) for name in after.keys() - before.keys())
    assert baton("check", cwd=project).returncode == 0
    assert (upstream.rejections, gateway.events("failure")) == ([], [])
