"""The right project, the right task, and nothing written anywhere else."""

import shutil

import pytest

from tests.support.chat import Chat
from tests.support.gateway import documents, events, git
from tests.support.models import NEXT_STEP
from tests.support.story import DECISION, decides, reach_session

OTHER = "We decided to paint the buttons green."


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    return tmp_path / "other"


def working_in(folder):
    return f"You are a coding agent.\n<env>\n  Working directory: {folder}\n</env>"


@pytest.mark.parametrize("selected_by", ["path", "working directory"])
def test_each_project_keeps_its_own_documents(launch, upstream, other, selected_by):
    gateway = launch(projects=[other])

    def in_other():
        if selected_by == "path":
            return Chat(f"{gateway.root}/p/other/v1", tools=True)
        return Chat(gateway, tools=True, system=working_in(other / "src"), headers={"user-agent": "opencode/1.19.5"})

    upstream.queue(decides(DECISION), "Noted.", decides(OTHER))
    Chat(gateway, tools=True).say(DECISION)
    in_other().say(OTHER)

    in_other().say("What did we decide about the orders and the buttons?")
    assert OTHER in upstream.turns[-1].system
    assert DECISION not in upstream.turns[-1].text
    assert OTHER not in gateway.written()
    assert [event["text"] for event in events(other, "decision")] == [OTHER]


def test_a_chat_from_an_unregistered_folder_keeps_its_handoffs_and_touches_no_project(gateway, upstream, other):
    upstream.queue(decides(DECISION))
    Chat(gateway, tools=True).say(DECISION)
    before, seen = documents(gateway.project), len(upstream.requests)

    chat = Chat(gateway, tools=True, system=working_in(other), headers={"user-agent": "opencode/1.19.5"})
    chat.say(OTHER)
    reach_session(chat, 2, 900)

    assert OTHER in upstream.turns[-1].system
    assert not any(DECISION in request.text for request in upstream.requests[seen:])
    assert (documents(gateway.project), list(other.iterdir())) == (before, [])
    assert gateway.events(chat=chat.id) == []
    assert len([line for answer in chat.answers for line in answer.notices if "baton init" in line]) == 1


def test_small_talk_opens_no_workpaper(gateway):
    Chat(gateway, tools=True).say("What is the capital of Peru?")
    assert documents(gateway.project, "WORKPAPER") == {}


def test_two_chats_at_once_keep_their_own_workpapers(gateway, upstream):
    chats = {DECISION: Chat(gateway, tools=True), OTHER: Chat(gateway, tools=True)}
    for sentence, chat in chats.items():
        upstream.queue(decides(sentence))
        chat.say(sentence)
    for chat in chats.values():
        reach_session(chat, 2, 900)

    papers = documents(gateway.project, "WORKPAPER").values()
    assert sorted((DECISION in paper, OTHER in paper) for paper in papers) == [(False, True), (True, False)]


def test_past_five_open_workpapers_batons_oldest_move_and_a_persons_stays(gateway, upstream):
    theirs = gateway.project / "WORKING/WORKPAPER/2020-01-01-my-notes.md"
    theirs.write_text("# My notes\n")
    for number in range(6):
        sentence = f"We decided that service {number} listens on port 70{number}0."
        upstream.queue(decides(sentence))
        Chat(gateway, tools=True).say(sentence)

    assert theirs.read_text() == "# My notes\n"
    assert len([path for path in theirs.parent.glob("*.md") if path.name != "INDEX.md"]) == 5
    assert "service 0" in gateway.written("WORKPAPER/observe")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_clone_holds_no_logs_and_is_enough_to_resume(launch, upstream, project, tmp_path):
    chat = Chat(launch(), tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    git(project, "init", "-q")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Work")
    git(tmp_path, "clone", "-q", project, "clone")
    assert not (tmp_path / "clone/WORKING/LOGS").exists()

    Chat(launch(project=tmp_path / "clone"), tools=True).say("Carry on.")
    assert DECISION in upstream.turns[-1].system
    assert NEXT_STEP in upstream.turns[-1].system


def test_a_chat_id_is_never_a_path(gateway, tmp_path):
    chat = Chat(gateway, id="../../../escaped/../x", tools=True)
    chat.say(DECISION)
    reach_session(chat, 2, 900)
    assert [path.name for path in tmp_path.iterdir()] == ["project"]
    assert [path.name for path in gateway.project.iterdir()] == ["WORKING"]
    assert not list(tmp_path.rglob("escaped"))


def test_a_secret_reaches_the_model_and_no_file(gateway, upstream):
    secret = "ghp_" + "Zq7Lm2Xv9Kd4" * 3
    sentence = f"We decided to deploy with the token {secret} from now on."
    chat = Chat(gateway, tools=True)
    chat.say(sentence)
    assert secret in upstream.turns[0].last
    upstream.queue(decides(sentence))
    chat.say("Note that, please.")
    reach_session(chat, 2, 900)
    gateway.stop()

    assert "to deploy with the token" in gateway.written("WORKPAPER")
    assert [p for p in gateway.project.rglob("*") if p.is_file() and secret.encode() in p.read_bytes()] == []


@pytest.mark.parametrize(("quotes", "tracked"), [("tracked", True), ("local", False)])
def test_pastes_stay_in_the_logs_and_so_can_all_quotes(launch, upstream, quotes, tracked):
    gateway = launch(quotes=quotes)
    upstream.model = lambda request: "Noted."
    chat = Chat(gateway, tools=True)
    chat.say("Call the release Kingfisher.")
    chat.say("\n".join(f"row {number}: customer Okapi-{number} owes {number * 7}" for number in range(150)))
    reach_session(chat, 2, 900)

    assert "Okapi-75" not in gateway.written()
    assert ("Call the release Kingfisher." in gateway.written()) == tracked
    assert "Call the release Kingfisher." in upstream.turns[-1].system
