"""python -m bench.importing FOLDER: the CPU time of `baton import` on real Claude Code transcripts.

The `*.jsonl` files below FOLDER are copied until there is enough. In each copy the letters of all text are moved
along the alphabet, so that the archive can't store a text once for all, and the index has new words to learn.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from aams.text.plain import with_strings

_STRUCTURE = {"type", "role", "name", "model"}
_NEEDED = ("type", "uuid", "parentUuid", "cwd", "timestamp", "message", "isMeta", "isCompactSummary")


def write_store(originals: list[Path], folder: Path, project: Path, size: int, bare: bool) -> None:
    folder.mkdir(parents=True)
    for copy in count():
        step = copy // len(originals) % len(ascii_lowercase)
        table = str.maketrans(ascii_lowercase, ascii_lowercase[step:] + ascii_lowercase[:step])
        with (folder / f"chat-{copy}.jsonl").open("wb") as file:
            for line in originals[copy % len(originals)].read_bytes().splitlines():
                record = json.loads(line) | {"cwd": str(project), "sessionId": f"chat-{copy}"}
                if "message" in record:
                    record["message"] = _shifted(record["message"], table)
                if bare:
                    record = {key: record[key] for key in _NEEDED if key in record}
                size -= file.write(json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
        if size <= 0:
            return


def _shifted(message: object, table: dict[int, int]) -> object:
    return with_strings(message, lambda text: text.translate(table), lambda key, _: key in _STRUCTURE)


def timed(project: Path, environment: dict[str, str]) -> tuple[float, dict]:
    command = [sys.executable, "-m", "gateway", "import", "--json", "--client", "claude", "--project", str(project)]
    before = os.times()
    done = subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return seconds, json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--bare", action="store_true", help="drop most of what is no message, for more text a byte")
    options = parser.parse_args()
    if not (originals := sorted(options.folder.rglob("*.jsonl"))):
        parser.error(f"{options.folder} holds no *.jsonl file")
    with TemporaryDirectory(prefix="baton-bench-") as scratch:
        (project := Path(scratch, "project").resolve()).mkdir()
        folder = Path(scratch, "claude", "projects", re.sub(r"[^A-Za-z0-9]", "-", str(project)))
        write_store(originals, folder, project, int(options.megabytes * 1e6), options.bare)
        started = time.process_time()
        lines = sum(bool(json.loads(line)) for path in folder.iterdir() for line in path.read_bytes().splitlines())
        parsing = time.process_time() - started
        environment = {"CLAUDE_CONFIG_DIR": str(folder.parents[1]), "BATON_HOME": str(Path(scratch, "home"))}
        (first, report), (second, again) = timed(project, environment), timed(project, environment)
        stored = sum(path.stat().st_size for path in project.glob("WORKING/LOGS/baton.db*"))
    [found] = report["found"]
    print(f"{found['bytes'] / 1e6:.0f} MB in {found['chats']} chats, {lines:,} lines; {len(report['skipped'])} skipped")
    print(f"first run: {first:.1f} s of CPU for {report['messages']:,} messages, stored in {stored / 1e6:.0f} MB")
    print(f"second run: {second:.1f} s of CPU for {again['messages']:,} messages")
    print(f"the first run takes {first / parsing:.0f} times as long as parsing the lines ({parsing:.1f} s)")


if __name__ == "__main__":
    main()
