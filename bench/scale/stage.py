"""Turns on a real project, without sockets, timed in CPU so that a busy machine matters little."""

import gc
import random
import time
from itertools import accumulate
from pathlib import Path

import orjson
import psutil

from aams.pages import ledger, workpaper
from aams.pages.page import Page, PaperSection, usual
from aams.records import Draft, Passage, Source, Voice
from bench.overhead.loads import TOOLS, VOCABULARY, ZIPF
from checkpoint.archive.records import CHATS, Category
from checkpoint.entries.why import why
from checkpoint.entries.wording import remembered
from checkpoint.project import Project
from checkpoint.search.find import find
from checkpoint.settings import Settings
from checkpoint.turn.idle import Idle
from checkpoint.turn.turn import Turn
from gateway.clients import recognise
from gateway.dashboard.search import MOST_HITS
from tests.support.upstream import call

_CUMULATIVE = list(accumulate(ZIPF))


def prose(seed: object, words: int) -> str:
    chosen = random.Random(str(seed)).choices(VOCABULARY, cum_weights=_CUMULATIVE, k=words)
    return " ".join(" ".join(chosen[start : start + 12]) + "." for start in range(0, words, 12))


class Scripted:
    """Answers with `words` of prose, and records the person's sentence as a decision when `deciding` is one."""

    name, window = "m", 4096

    def __init__(self) -> None:
        self.words, self.deciding, self.replacing, self.replies = 10, None, None, 0

    async def complete(self, body, purpose=None):
        self.replies += 1
        message = {"role": "assistant", "content": "{}" if purpose else prose(self.replies, self.words)}
        if purpose and body["messages"][-1]["content"].endswith("Answer yes or no."):
            message["content"] = "yes"
        if self.deciding and not purpose:
            said, link = self.deciding, {"replaces": self.replacing} if self.replacing else {}
            decide = call("baton_decide", decision=said, why="The user said so.", quote=said, **link)
            message, self.deciding = {"role": "assistant", "content": None, "tool_calls": [decide]}, None
        return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


class Stage:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        settings = Settings(capture=False, notices=False)
        self.project, self.model, self.idle = Project("scale", folder, lambda: settings), Scripted(), Idle()
        self.said = 0  # bytes of new text

    async def turn(self, chat, history, text, parsed=True):
        """One more message. Returns the CPU ms, the session that answered, and the request's size."""
        history.append({"role": "user", "content": text})
        body = {"model": "m", "messages": history, "tools": TOOLS}
        data = orjson.dumps(body) if parsed else b""
        started = time.process_time()
        conversation = recognise({"x-baton-chat": chat}, orjson.loads(data) if parsed else body)
        turn = await Turn.begin(self.project, conversation, self.model, self.idle)
        async for _ in turn.run():
            pass
        spent = 1000 * (time.process_time() - started)
        history.append(turn.whole()["choices"][0]["message"])
        self.said += len(text) + len(history[-1]["content"])
        return spent, turn.number, len(data)

    def add_workpapers(self, numbers):
        """Closed tasks with a decision each, written as a git pull would bring them."""
        for number in numbers:
            text, source = f"{prose(f'decision {number}', 10)} {number}", Source(f"old-{number}", 1)
            page = Page(workpaper.new(f"Task {number}", "", source.chat, "2026-01-01", usual([])))
            draft, key = (
                Draft(text, "It is simple.", Passage(text, Voice.USER, source)),
                ledger.ids_for(text, source)[0],
            )
            page.add(PaperSection.DECISIONS, ledger.entry_lines(key, text, draft, text, "2026-01-01T00:00:00Z"))
            (self.project.tree.closed / f"WP-2026-01-01-TASK-{number}.md").write_text(page.text, encoding="utf-8")

    def search(self, query):
        """The CPU ms of what the dashboard's search page looks up."""
        project, started = self.project, time.process_time()
        find(project.archive, query, (*CHATS, Category.DOCUMENTS), MOST_HITS, undone=True)
        why(project.entries, query)
        remembered(project.entries, query, 5)
        return 1000 * (time.process_time() - started)

    def disk_per_byte(self):
        with self.project.db.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return sum(path.stat().st_size for path in self.project.tree.logs.rglob("*") if path.is_file()) / self.said


def megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6
