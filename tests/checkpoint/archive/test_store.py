from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlmodel import func, select

from aams.records import Source, Voice
from aams.tree import Tree
from checkpoint.archive import Archive, Category, Hit, Said
from checkpoint.archive.passages import PASSAGE, cut, join
from checkpoint.search.find import find
from checkpoint.storage.database import Database
from checkpoint.storage.tables import PassageRow

LOG = "".join(f"line {n}: worker {n % 7} finished its batch\n" for n in range(400))


@pytest.fixture
def tree(tmp_path: Path) -> Tree:
    tree = Tree(tmp_path)
    tree.set_up()
    return tree


@pytest.fixture
def db(tree):
    db = Database(tree.logs / "baton.db")
    assert db.problem is None
    yield db
    db.close()


@pytest.fixture
def archive(db, tree) -> Archive:
    return Archive(db, tree)


def said(number: int, text: str, voice: Voice = Voice.USER, chat: str = "c") -> Said:
    return Said(Source(chat, number), 1, voice, text, "2026-01-01T00:00:00Z")


def search(archive: Archive, query: str, most: int) -> list[Hit]:
    return find(archive, query, list(Category), most, undone=True)


def stored(db: Database) -> int:
    with db.read() as connection:
        return connection.exec(select(func.total(func.length(PassageRow.body)))).one()


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("call parseRetryHeader first", "retry header"),
        ("call parseRetryHeader first", "parse_retry_header"),
        ("set MAX_POOL_SIZE there", "maxPoolSize"),
        ("see src/billing/invoice.ts:40", "billing/invoice.ts"),
        (r"see C:\repo\billing\invoice.ts", "invoice.ts"),
        ("Die Größe der Puffer bleibt", "GROESSE"),
        ("Wir ändern die Datenbankverbindungen", "Datenbank"),
        ("Die Schlüssel liegen im Tresor", "Schlüssels"),
        ("数据库的端口是五千", "端口"),
        ("设置锁为独占", "锁"),
        ("タイムアウトは三十秒にします", "タイムアウト"),
        ("데이터베이스는 그대로 둡니다", "데이터베이스"),
        ("Порт сервера изменён", "порт"),
        ("pinned at 1.25.3 for now", "1.25.3"),
    ],
)
def test_finds_identifiers_paths_and_other_languages(archive, text, query):
    archive.add([said(1, "nothing of note"), said(2, text), said(3, "version 12.5 of something else")])
    assert search(archive, query, 5)[0].source == Source("c", 2)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters() | st.sampled_from("\"*^():-+{}' \0\ud800")) | st.sampled_from(["a NEAR b", "OR", "x:*"]))
def test_any_text_can_be_stored_and_asked_for(archive, text):
    archive.drop("c")
    archive.add([said(1, f"anchor {text}")])
    assert search(archive, f"anchor {text}", 3)[0].source == Source("c", 1)
    assert archive.read(Source("c", 1))[0].text == f"anchor {text}".encode(errors="replace").decode()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["word ", "x" * 90, ". ", "\n", "\n\n", ",", "。", "Satz"]), max_size=300).map("".join))
def test_passages_are_short_and_add_up_to_the_text(text):
    passages = list(cut(text))
    assert join(passages) == text
    assert all(len(body) <= PASSAGE for _, body in passages)


def test_a_name_and_its_value_share_a_passage_wherever_the_cut_falls():
    for offset in range(0, 400, 7):
        text = "pad " * (100 + offset // 4) + "the retry limit is 17 " + "pad " * 200
        assert any("retry limit is 17" in body for _, body in cut(text))


def test_resent_and_repeated_text_is_stored_once(archive, db):
    archive.add([said(1, "hello"), said(2, LOG, Voice.TOOL)])
    before = stored(db)
    archive.add(
        [said(1, "hello"), said(2, LOG, Voice.TOOL), said(9, LOG, Voice.TOOL), said(2, LOG, Voice.TOOL, "fork")]
    )
    assert stored(db) == before
    assert [one.source.number for one in archive.transcript("c")] == [1, 2, 9]
    archive.drop("c")
    assert archive.transcript("c") == []
    assert archive.read(Source("fork", 2))[0].text == LOG
    archive.drop("fork")
    assert stored(db) == 0
    assert search(archive, "worker", 5) == []


def test_undone_messages_leave_the_chat_but_stay_readable(archive):
    archive.add([said(1, "first"), said(2, "reply", Voice.ASSISTANT), said(3, "second thoughts")])
    archive.set_undone([Source("c", 3)], True)
    assert [one.text for one in archive.words("c")] == ["first"]
    assert search(archive, "thoughts", 1)[0].undone
    archive.set_undone([Source("c", 3)], False)
    assert [one.text for one in archive.words("c", after=1)] == ["second thoughts"]
    assert archive.chats() == {"c": 3}


def test_secrets_never_reach_the_database(archive):
    key = "sk-" + "proj-" + "Zq81xT4bLm0Vw7Rk2Hd9Yc5Nf3Js6Pa1Ue8Go4Bi"
    archive.add([said(1, f"the key is {key}")])
    assert key not in archive.read(Source("c", 1))[0].text


def test_forgetting_leaves_no_trace_on_disk_and_survives_a_resend(archive, tree):
    messages = [said(1, "My neighbour is Quillibrand."), said(2, f"{LOG}quillibrand\n{LOG}", Voice.TOOL)]
    archive.add(messages)
    for number in range(3, 60):
        archive.add([said(number, f"more talk, part {number}")])
    assert archive.forget("Quillibrand") == 2
    archive.add(messages[:1])
    assert search(archive, "Quillibrand", 5) == []
    assert search(archive, "neighbour", 5)[0].text == "My neighbour is [forgotten]."
    assert all(b"uillibrand" not in file.read_bytes() for file in tree.logs.glob("baton.db*"))


def test_two_common_terms_find_the_one_old_passage_that_has_both(archive):
    archive.add([said(1, "the billing timeout is 41")])
    archive.add([said(n, f"billing note {n}" if n % 2 else f"timeout note {n}") for n in range(2, 900)])
    assert search(archive, "timeout for billing", 1)[0].source.number == 1


def test_documents_are_searched_as_they_are_on_disk(archive, tree):
    file = tree.whitepapers / "WH-001-ARCH-queue.md"
    file.write_text("# Queue\n\nJobs wait in a spool folder.\n")
    assert search(archive, "spool", 5)[0].path == "WORKING/WHITEPAPER/WH-001-ARCH-queue.md"
    file.write_text("# Queue\n\nJobs wait in a table.\n")
    assert search(archive, "spool", 5) == []
    assert search(archive, "table", 5)
    file.unlink()
    assert search(archive, "table", 5) == []
