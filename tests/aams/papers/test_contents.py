"""What is carried over from one write to the next must be what a fresh read of the files gives."""

import random

import pytest

from aams.disk.file_stamps import one_look
from aams.documents import Documents
from aams.records import Draft, Passage, Source, Voice
from aams.tree import Tree


def state(documents):
    by_id = [documents.decision(decision.id) for decision in documents.decisions()]
    return documents.decisions(), by_id, documents.workpapers(), documents.workpapers("open"), documents.whitepapers()


@pytest.mark.parametrize("seed", range(3))
def test_a_running_project_and_a_fresh_one_read_the_same(tmp_path, seed):
    chance, tree = random.Random(seed), Tree(tmp_path)
    tree.set_up()
    documents = Documents(tree)
    for step in range(30):
        chat = f"chat-{chance.randrange(7)}"
        name = documents.open_workpaper(f"Task of {chat}", "TASK", chat).name
        known = [decision.id for decision in documents.decisions()]
        old = chance.choice(known) if known and chance.random() < 0.3 else None
        text = f"Queue {chance.randrange(15)} is durable."
        draft = Draft(text, "", Passage(text, Voice.USER, Source(chat, step)), lasting=step % 4 == 0)
        decision = documents.decide(name, draft)
        if old:
            documents.supersede(old, decision.id)
        assert state(documents) == state(Documents(tree))
        match chance.randrange(6):
            case 0:
                documents.close(name, "Done.")
            case 1:
                documents.withdraw([documents.decision(decision.id)], True)
            case 2:
                documents.note(name, f"Note {step}")
            case 3:
                documents.withdraw([chance.choice(documents.decisions())], step % 2 == 0)
            case 4:
                documents.promote(decision.id, "Queues")
        assert state(documents) == state(Documents(tree))


def test_within_one_look_batons_own_write_shows_at_once_and_a_persons_afterwards(tmp_path):
    tree = Tree(tmp_path)
    tree.set_up()
    documents = Documents(tree)
    with one_look():
        paper = documents.open_workpaper("Task", "TASK", "chat")
        assert documents.workpapers() == [paper]
        paper.path.unlink()
        assert documents.workpapers() == [paper]
        with tree.lock():  # another process may have held it
            assert documents.workpapers() == []
    assert documents.workpapers() == []
