"""`python -m checkpoint.encoder.worker FOLDER SECONDS`: answers lines of JSON until it has been idle that long."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import orjson

from checkpoint.encoder.bert import Bert


def main(folder: Path, idle_seconds: float) -> None:
    writing, asked = threading.Lock(), threading.Event()
    lanes = {urgent: ThreadPoolExecutor(1) for urgent in (True, False)}
    model = lanes[True].submit(Bert, folder)

    def answer(number: int, texts: list[str]) -> None:
        try:
            reply = orjson.dumps([number, model.result().encode(texts)], option=orjson.OPT_SERIALIZE_NUMPY)
        except Exception as error:
            reply = orjson.dumps([number, f"{error} ({type(error).__name__})"])
        with writing:
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()
        asked.set()

    def listen() -> None:
        for line in sys.stdin.buffer:
            asked.set()
            number, urgent, texts = orjson.loads(line)
            lanes[urgent].submit(answer, number, texts)
        os._exit(0)  # the gateway has gone

    threading.Thread(target=listen, daemon=True).start()
    while asked.wait(idle_seconds):
        asked.clear()
        for lane in lanes.values():
            lane.submit(int).result()  # work in progress is no idleness
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
