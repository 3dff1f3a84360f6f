"""Search takes a higher ID for a later statement. An import stores old chats late, so it has the IDs set right."""

from aams.records import Voice
from checkpoint.archive import texts
from checkpoint.archive.records import Shelf
from checkpoint.archive.store import Archive

_BATCH = 500  # rows in one transaction


def put_in_order(archive: Archive) -> None:
    """Store anew, by time, all from the first text on that stands before an older one. It may be stopped anywhere.

    Only the person's words can replace a statement, so only their passages get new IDs, and are indexed again.
    """
    while late := _out_of_order(archive):
        for start in range(0, len(late), _BATCH):
            with archive.db.write() as db:
                for key, text_id, voice in late[start : start + _BATCH]:
                    renew = "UPDATE archive_said SET id = (SELECT max(id) + 1 FROM archive_said) WHERE id = ?"
                    if db.execute(renew, (key,)).rowcount and voice == Voice.USER:
                        text = texts.load(db, text_id)
                        for content in ("", text):
                            texts.rewrite(db, text_id, content, Shelf.of(Voice.USER, len(text)))
    archive.indexer.wake()


def _out_of_order(archive: Archive) -> list[tuple[int, int, str]]:
    """Within a chat the numbers tell the order, whatever a clock said."""
    with archive.db.read() as db:
        rows = db.execute(
            "SELECT id, text, voice FROM (SELECT *, max(at) OVER (PARTITION BY chat ORDER BY number) AS reached"
            " FROM archive_said) ORDER BY reached, chat, number, id"
        ).fetchall()
    return next((rows[at:] for at in range(1, len(rows)) if rows[at][0] < rows[at - 1][0]), [])
