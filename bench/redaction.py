"""What redaction costs beside counting tokens, and what it hits: `python -m bench.redaction CHAT.jsonl.gz`."""

import gzip
import json
import re
import sys
import time
from collections.abc import Callable

from aams.secrets import redact
from checkpoint.window.tokens import encoding


def seconds(work: Callable[[str], object], texts: list[str]) -> float:
    """CPU time, the best of three."""
    runs = []
    for _ in range(3):
        started = time.process_time()
        for text in texts:
            work(text)
        runs.append(time.process_time() - started)
    return min(runs)


def main(path: str) -> None:
    with gzip.open(path) as lines:
        messages = [json.loads(line) for line in lines]
    texts = [message.get("content") or "" for message in messages]
    texts += [call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or []]
    size = sum(map(len, texts))
    redacting, counting = seconds(redact, texts), seconds(encoding().encode_ordinary, texts)
    hits = [hit for text in texts for hit in re.findall(r".{0,40}\[redacted [^]]*]", redact(text))]
    print(f"{size:,} characters at {size / redacting / 1e6:.0f} million a second")
    print(f"{redacting / counting:.2f} of the time that counting their tokens takes")
    print(f"{len(hits)} values redacted", *hits, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
