"""Everything around the gateway fails. Chats are answered, the cause is named, and nothing is overwritten."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat import Chat
from tests.support.gateway import baton, documents, git
from tests.support.models import by_tools, filler
from tests.support.story import DECISION, LASTING, chatter, decides, in_order, meanwhile, reach_fill, reach_session

OTHER = "We decided to paint the buttons green."
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def mounting(script, folder):
    """A wrapper that runs a command after `script`, whose mounts nothing else sees and which end with the command."""
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{script} && exec "$@"', str(folder)]
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux's unprivileged namespaces; bench/crashes injects the same errors")
    return wrapper


def notices(chat):
    return "\n".join(line for answer in chat.answers for line in answer.notices)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def decided(gateway, upstream, sentence=DECISION, **more):
    upstream.queue(decides(sentence, **more))
    chat = Chat(gateway, tools=True)
    chat.say(sentence)
    return chat


def test_a_full_disk(launch, upstream, project):
    gateway = launch(process=True, wrapper=mounting('mount -t tmpfs -o size=8m small "$0"', project))
    disk = Path(f"/proc/{gateway.child.pid}/root{project}")
    chat = decided(gateway, upstream)
    before = documents(disk)
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        (disk / "ballast").write_bytes(bytes(9 << 20))

    chat.say("The staging port is 48213.")
    chat.say(f"{filler(400, 1)}\nThe Marmoset cluster's rollout token is 91c4e7.\n{filler(400, 2)}")
    reach_session(chat, 3, 900)
    assert {answer.text for answer in chat.answers} == {"Noted."}
    assert "space" in notices(chat) or "disk is full" in notices(chat)
    assert documents(disk) == before
    assert DECISION in upstream.turns[-1].system
    assert "48213" in upstream.turns[-1].system

    (disk / "ballast").unlink()
    reach_session(chat, 4, 900)
    chat.say("What was the rollout token of the Marmoset cluster?")
    assert "91c4e7" in upstream.turns[-1].text
    assert "48213" in "".join(documents(disk).values())
    assert "Traceback" not in gateway.output


def test_a_read_only_tree(launch, upstream, project):
    first = launch()
    decided(first, upstream)
    first.stop()
    before = contents(project)
    gateway = launch(process=True, wrapper=mounting('mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"', project))

    chat = decided(gateway, upstream, OTHER)
    reach_session(chat, 3, 900)
    assert {answer.text for answer in chat.answers} == {"Noted."}
    assert "read-only" in notices(chat).lower()
    assert DECISION in upstream.turns[-1].system
    assert OTHER in upstream.turns[-1].system
    assert contents(project) == before
    assert "Traceback" not in gateway.output


def test_a_file_where_the_tree_belongs(launch, upstream, project):
    (project / "WORKING").write_text("Mine.")
    chat = Chat(launch(), tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    assert "WORKING" in notices(chat)
    assert DECISION in upstream.turns[-1].system
    assert contents(project) == {project / "WORKING": b"Mine."}


def test_a_tree_that_is_a_link_to_somewhere_else(launch, project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (project / "WORKING").symlink_to(tmp_path / "elsewhere")
    chat = Chat(launch(), tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    assert "link" in notices(chat)
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.parametrize("where", ["header", "pages"])
def test_a_corrupt_database_is_kept_and_replaced(gateway, upstream, where):
    chat = decided(gateway, upstream)
    reach_session(chat, 2, 900)
    gateway.stop()
    (database,) = gateway.project.glob("WORKING/LOGS/*.db")
    sound = database.read_bytes()[: 0 if where == "header" else 8192]
    database.write_bytes(sound.ljust(database.stat().st_size, b"?"))
    gateway.start()

    for _ in range(12):
        assert chatter(chat, 900).text == "Noted."
    assert "damaged" in notices(chat)
    assert DECISION in upstream.turns[-1].system
    assert len(gateway.events("decision")) == 1
    assert any(b"?" * 4096 in path.read_bytes() for path in database.parent.glob("*damaged*"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows deletes no open database.")
@pytest.mark.parametrize("gone", ["LOGS/*.db*", "LOGS", ""], ids=["database", "logs", "tree"])
def test_files_deleted_in_mid_chat(gateway, upstream, gone):
    chat = decided(gateway, upstream)
    reach_fill(chat, 0.72)
    for path in list(gateway.project.glob(f"WORKING/{gone}".rstrip("/"))):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    assert reach_session(chat, 2).text == "Noted."
    assert "deleted" in notices(chat)
    assert DECISION in upstream.turns[-1].system
    assert DECISION in gateway.written("WORKPAPER")
    assert gateway.rituals()[-2:] == in_order(1)[1:]
    assert gateway.rituals().count((1, "soft")) <= 1
    assert "*" in (gateway.project / "WORKING/LOGS/.gitignore").read_text().split()


@needs_git
def test_a_checkout_in_mid_chat_and_the_merge_of_two_branches_that_each_gained_decisions(gateway, upstream, project):
    git(project, "init", "-qb", "main")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    git(project, "checkout", "-qb", "orders")
    chat = decided(gateway, upstream)
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Orders")
    git(project, "checkout", "-q", "main")

    Chat(gateway, tools=True).say("Hello")
    assert DECISION not in upstream.turns[-1].system
    upstream.queue(decides(OTHER))
    assert chat.say(OTHER).text == "Noted."
    assert OTHER in gateway.written("WORKPAPER")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Buttons")
    git(project, "merge", "-q", "--no-edit", "orders")

    assert len({event["id"] for event in gateway.events("decision")}) == 2
    Chat(gateway, tools=True).say("Hello")
    assert DECISION in upstream.turns[-1].system
    assert OTHER in upstream.turns[-1].system
    assert baton("check", cwd=project).returncode == 0


def test_a_workpaper_with_conflict_markers_is_named_and_left_alone(gateway, upstream):
    chat = decided(gateway, upstream)
    (workpaper,) = gateway.project.glob("WORKING/WORKPAPER/WP-*.md")
    conflicted = workpaper.read_bytes() + b"<<<<<<< HEAD\nOurs\n=======\nTheirs\n>>>>>>> other\n"
    workpaper.write_bytes(conflicted)

    chat.say(OTHER)
    assert reach_session(chat, 2, 900).text == "Noted."
    assert workpaper.read_bytes() == conflicted
    assert "merge conflict" in notices(chat)
    assert workpaper.name in notices(chat)
    assert DECISION in upstream.turns[-1].system
    assert OTHER in upstream.turns[-1].system
    assert "<<<<<<<" not in upstream.turns[-1].text


def test_two_gateways_on_one_project(launch, upstream):
    def model(request):
        asked = request.last.rpartition("Note this: ")
        return decides(asked[2].split("\n")[0], lasting=True) if asked[1] and not request.purpose else by_tools(request)

    upstream.model = model
    gateways = launch(), launch(process=True)

    def work(gateway, name):
        chat = Chat(gateway, tools=True)
        said = [LASTING.replace("prices", f"{name} prices of shop {number}") for number in range(8)]
        for sentence in said:
            chat.say(f"Note this: {sentence}\n{filler(900, sentence)}")
        reach_session(chat, chat.answers[-1].session + 1, 900)
        return said

    working = [meanwhile(work, gateway, name) for gateway, name in zip(gateways, ("net", "gross"), strict=True)]
    said = [sentence for each in working for sentence in each.result(120)]

    assert sorted(event["text"] for event in gateways[0].events("decision")) == sorted(said)
    assert all(sentence in gateways[0].written(folder) for sentence in said for folder in ("WORKPAPER", "WHITEPAPER"))
    assert gateways[0].events("failure") == []


def test_one_chat_that_moves_between_two_gateways_has_each_ritual_once(launch, upstream):
    gateways = launch(), launch()
    chat = decided(gateways[0], upstream)
    for turn in range(20):
        chat.url = gateways[turn % 2].url
        answer = chatter(chat, 800)
    assert answer.session >= 3
    assert gateways[0].rituals() == in_order(answer.session)[: len(gateways[0].rituals())]
    assert DECISION in upstream.turns[-1].system
