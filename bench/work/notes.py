"""A real model writes the notes for stretches of real bug hunts: python -m bench.work.notes RUN... --upstream URL

A stretch ends just before the run's first edit, when the cause is known and the next step is clear.
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx

from aams.documents import Documents
from aams.tree import Tree
from bench.stage.coding_agent import frame
from bench.stage.model import RealModel
from bench.stage.server import Stage, played_by
from bench.work.chats import load
from checkpoint.window.shortening import head_and_tail, shortened
from tests.support.gateway import Gateway
from tests.support.upstream import Json, Reply, Request, text_of

_EXCHANGES = 5  # a CPU reads slowly, so a stretch is short, and its messages are cut
_TOKENS = {"user": 250, "assistant": 170, "tool": 100}


def stretch(run: list[Json]) -> tuple[list[Json], Json]:
    """The messages, with their thoughts as text, and the edit that came next."""
    replies = [at for at, message in enumerate(run) if message["role"] == "assistant"]
    end = next(at for at in replies if any(c["function"]["name"] == "edit" for c in run[at].get("tool_calls", ())))
    start = [at for at in replies if at < end][-_EXCHANGES:][0]
    issue = text_of(run[0]).rpartition("Issue Description:")[2].strip()
    messages = [{"role": "user", "content": head_and_tail(issue, _TOKENS["user"], " … ")}]
    for message in run[start:end]:
        spoken = {**message, "content": f"{message.get('reasoning', '')}\n{text_of(message)}".strip()}
        spoken.pop("reasoning", None)
        messages.append(shortened(spoken, _TOKENS[message["role"]], None, False))
    return messages, run[end]


def notes_for(model: RealModel, path: Path) -> str:
    messages, edit = stretch(load(path))
    real, fixed = played_by(model), frame(messages, 200)

    def side(request: Request) -> Reply | str:
        return real(request) if "notes for your successor" in request.text else ""

    with (
        tempfile.TemporaryDirectory() as folder,
        Stage(8192, side) as stage,
        Gateway(
            Path(folder), stage.url, stage.window, capture=False, ritual_seconds=3000, ritual_tokens=400
        ) as gateway,
        httpx.Client(base_url=gateway.root, timeout=3600, trust_env=False) as http,
    ):
        stage.script({"content": head_and_tail(edit.get("reasoning") or text_of(edit) or "I see.", 170, " … ")})
        body = {"model": "m", "tools": fixed["tools"], "messages": messages}
        http.post("/v1/chat/completions", json=body, headers={"x-baton-chat": "hunt"}).raise_for_status()
        http.post("/api/chats/hunt/handoff", json={}).raise_for_status()
        (paper,) = Documents(Tree(Path(folder))).workpapers()
    written = "\n".join([*paper.handover, paper.resume]).strip() or "(none)"
    following = edit["tool_calls"][0]["function"]["arguments"][:900]
    return f"# {path.stem}: {paper.title}\n\n{written}\n\nThe run's next call: {following}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="transcripts of pi")
    parser.add_argument("--upstream", required=True, metavar="URL")
    parser.add_argument("--model", default="model")
    parser.add_argument("--parallel", type=int, default=1, help="as many as the server has slots")
    parser.add_argument("--out", type=Path, default=Path(".cache/notes"), help="for its replies; default: %(default)s")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.parallel) as pool:
        for notes in pool.map(
            partial(notes_for, RealModel(options.upstream, options.model, options.out)), options.runs
        ):
            print(notes, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="baton-home-") as home:
        os.environ["BATON_HOME"] = home
        main()
