import re
import shutil

import pytest

from aams.records import Voice
from checkpoint.window import tokens
from tests.checkpoint.archive.record import Record

NOISE = "".join(f"[worker {n % 9}] finished batch {n} without errors\n" for n in range(300))


@pytest.fixture
def record(tmp_path) -> Record:
    return Record(tmp_path / "project")


def test_an_attachment_is_marked_off_and_names_who_said_it_and_where(record):
    record.say(f"{NOISE}vault_token_ttl = 4312\n{NOISE}", Voice.TOOL)
    opening, past, line, closing = record.attach("What is the vault token TTL?").splitlines()
    assert (opening, closing) == ("<baton-recall>", "</baton-recall>")
    assert "no new request" in past
    assert line.startswith("- tool output #1: ")
    assert "vault_token_ttl = 4312" in line


def test_another_chats_words_come_only_by_search(record):
    record.say("The billing timeout is 41 seconds.", chat="other")
    assert record.attach("What is the billing timeout?") == ""
    assert "user other#1: The billing timeout is 41 seconds." in record.recall("billing timeout")


def test_nothing_is_attached_without_a_match_or_twice(record):
    source = record.say("The billing timeout is 41 seconds.")
    record.say(NOISE, Voice.TOOL)
    question = "What is the billing timeout?"
    first = record.attach(question)
    assert "41 seconds" in first
    assert record.attach("Apply the billing timeout.") == first
    assert record.attach("Apply the billing timeout.", shown=f"a brief\n{first}") == ""
    assert record.attach("Apply the billing timeout.", in_view=range(source.number, 20)) == ""
    assert record.attach(question, in_view={source.number}) == ""
    for unrelated in ("ok", "Now write a poem on umbrellas."):
        assert record.attach(unrelated) == ""


def test_a_message_is_not_attached_to_itself(record):
    record.say("The billing timeout is 41 seconds.")
    words = "Change the billing timeout to 55 seconds."
    attached = record.attach(words, in_view={record.say(words).number})
    assert "41 seconds" in attached
    assert "55" not in attached


@pytest.mark.parametrize(
    "change",
    [
        "Change of plan: the billing timeout is now 9072.",
        "Forget 4118, use 9072 instead.",
        "I changed my mind about the billing timeout. Make it 9072.",
        f"{NOISE}The billing timeout should be 9072.\n{NOISE}",
    ],
    ids=["subject", "old value", "two sentences", "in a paste"],
)
def test_a_search_shows_a_change_after_what_it_changes(record, change):
    record.say("Set the billing timeout to 4118.")
    record.say("Something else entirely, on fonts.")
    record.say(change)
    text = record.recall("billing timeout")
    assert text.index("4118") < text.rindex("9072")


def test_a_question_about_two_things_brings_both(record):
    record.say("The mail relay host is kestrel.")
    record.say("The billing timeout is 41 seconds.")
    record.say("The mail relay queue is badger.")
    for question, values in (
        ("What are the mail relay host and the billing timeout?", ("kestrel", "41 seconds")),
        ("Which host and which queue does the mail relay have?", ("kestrel", "badger")),
    ):
        assert all(value in record.attach(question) for value in values), question


def test_a_models_wording_finds_an_entry_and_only_the_persons_words_are_attached(record):
    record.decide("The mail relay host is kestrel.", "Outgoing letters travel through one dedicated machine")
    assert "letters" not in record.attach("What is the mail relay host?")
    attached = record.attach("Which dedicated machine do outgoing letters travel through?")
    assert "kestrel" in attached
    assert "letters" not in attached


def test_an_afterthought_comes_with_the_message_before_it(record):
    record.say("Set the billing timeout to 4118.")
    record.say("Done.", Voice.ASSISTANT)
    record.say("No wait, make that 9072.")
    assert "9072" in record.attach("What is the billing timeout?")


@pytest.mark.parametrize("request_", ["Pick a port for the exporter.", "Which port should the exporter get?"])
def test_a_reply_that_gives_only_the_value_comes_with_its_request(record, request_):
    record.say(request_)
    record.say("Let's take 40417.", Voice.ASSISTANT)
    assert "assistant #2: Let's take 40417." in record.attach("What was the exporter port again?")


@pytest.mark.parametrize(
    ("statement", "question"),
    [
        ("数据库的端口是54329。", "数据库端口是多少？"),
        ("Die Puffergröße beim Export ist 54329.", "Welche Puffergröße gilt?"),
    ],
)
def test_attachments_work_in_other_languages(record, statement, question):
    record.say(statement)
    assert "54329" in record.attach(question)


def test_a_search_lists_all_that_was_said_of_a_subject(record):
    settings = ("port", "timeout", "queue", "bucket", "host", "owner", "region", "label", "schema")
    for n, setting in enumerate(settings):
        record.say(f"Take {7100 + n} as the upload scanner {setting}.")
    for _ in range(15):
        record.say("Where does the mail relay listen? Answer with the value only.")
    found = record.recall("Where does the upload scanner listen? Answer with the value only.")
    assert all(str(7100 + n) in found for n in range(len(settings)))


def test_undone_words_are_not_brought_back(record):
    record.archive.set_undone([record.say("The billing timeout is 4118.")], True)
    assert record.attach("What is the billing timeout?") == ""
    assert "4118" not in record.recall("billing timeout")
    assert "undone by the user" in record.recall("#1")


def test_a_superseded_decision_gives_way_to_its_successor(record):
    old = record.decide("The job queue lives in Redis.")
    record.decide("Move the job queue to Postgres.", replaces=old.id)
    attached = record.attach("Where does the job queue live?")
    assert "Postgres" in attached
    assert "Redis" not in attached or "[replaced since; what holds now: Move the job queue to Postgres.]" in attached
    found = record.recall("Redis")
    assert "[replaced since; what holds now: Move the job queue to Postgres.]" in found
    assert "Postgres" in found


def test_a_decision_is_found_by_its_own_wording_and_by_its_id(record):
    decision = record.decide("yes, do that", "Serve the admin pages over mutual TLS", why="They show customer data")
    assert decision.id in record.attach("How do we serve the admin pages?")
    assert "They show customer data" in record.recall(decision.id)


def test_a_long_message_can_be_read_whole_page_by_page(record):
    text = NOISE + "结束" * 300
    record.say(text, Voice.TOOL)
    query, read = "c#1", ""
    while query:
        page = record.recall(query, budget=300, chat=None)
        assert tokens.count(page) <= 300
        heading, _, body = page.partition("\n")
        read += body
        query = (following := re.search(r"next: (\S+)]", heading)) and following[1]
    assert "".join(read.split()) == "".join(text.split())
    assert "There is no page" in record.recall("#1:999")


def test_the_decisions_can_be_listed_page_by_page(record):
    made = [record.decide(f"Shard {n} lives on host h{n}x.") for n in range(20)]
    pages = "".join(record.recall(f"decisions:{page}", budget=250) for page in range(1, 9))
    assert all(decision.id in pages for decision in made)


def test_a_clone_recalls_from_the_documents_alone(record, tmp_path):
    record.decide("The billing timeout is 4118.")
    (record.tree.whitepapers / "WH-001-ARCH-spool.md").write_text("# Spool\n\nFailed jobs wait in a spool folder.\n")
    shutil.copytree(record.tree.project, tmp_path / "clone", ignore=shutil.ignore_patterns("LOGS"))
    clone = Record(tmp_path / "clone")
    assert "WH-001-ARCH-spool.md: " in clone.recall("failed jobs", chat="new")
    assert "user: The billing timeout is 4118." in clone.recall("billing timeout", chat="new")
    assert "4118" in clone.attach("What is the billing timeout?", chat="new")


@pytest.mark.parametrize(
    "query", ["", "   ", '"', "a OR (b", "#", "#99999999999999999999999", "x#1:0", "\0\ud800#1", "*"]
)
def test_any_query_is_only_text(record, query):
    record.say("Nothing to see.")
    assert record.recall(query).startswith("Nothing found")
    assert record.attach(query.encode(errors="replace").decode()) == ""


@pytest.mark.parametrize("budget", [0, 20, 70, 150])
def test_answers_keep_to_their_budget(record, budget):
    for n in range(12):
        record.say(f"The billing timeout is now {4100 + n}, after measuring it once more.")
    attached = record.attach("What is the billing timeout?", budget=budget)
    assert tokens.count(attached) <= budget
    assert "4111" in attached or (budget < 60 and not attached)
    assert tokens.count(record.recall("billing timeout", budget)) <= budget
