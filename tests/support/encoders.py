"""Encoders that need no download: a tiny BERT with random weights, and one that is told which words mean the same."""

import json
import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import ascii_lowercase

import numpy as np

_MEANINGS = (
    "car automobile auto",
    "parked stands steht",
    "always never must every immer niemals",
    "thanks nice great weekend good",
)
_SAME = {word: group for group in _MEANINGS for word in group.split()}


def vector(text: str) -> list[float]:
    """A direction for each meaning, and a weaker one for each other word."""
    total = np.full(128, 1e-3)
    for word in re.findall(r"\w+", text.lower()):
        direction = np.random.default_rng(zlib.crc32(_SAME.get(word, word).encode())).normal(size=128)
        total += direction * (4 if word in _SAME else 1)
    return total.tolist()


class Thesaurus:
    is_loaded = True

    def __init__(self, version: str = "1") -> None:
        self.name, self.version = "thesaurus", version
        self.seen: list[str] = []

    def encode(self, texts: Sequence[str], urgent: bool = False) -> Future:
        self.seen += texts
        answer: Future = Future()
        answer.set_result(list(map(vector, texts)))
        return answer

    def close(self) -> None:
        pass


class Embedder(ThreadingHTTPServer):
    """`/v1/embeddings` with the thesaurus's vectors. A batch waits until `batches` is set."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.status, self.seen, self.batches = 200, [], threading.Event()
        self.batches.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.seen += texts
        if len(texts) > 1:
            self.server.batches.wait()
        body = json.dumps({"data": [{"index": at, "embedding": vector(text)} for at, text in enumerate(texts)]})
        self.send_response(self.server.status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def embedder() -> Iterator[Embedder]:
    with Embedder() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.batches.set()
            server.shutdown()


def tiny_bert(folder: Path, width: int = 16) -> Path:
    """A sentence-transformers folder whose tokens are single letters."""
    tokens = ["[UNK]", *ascii_lowercase, *(f"##{letter}" for letter in ascii_lowercase)]
    shapes = {f"embeddings.{name}_embeddings.weight": (64, width) for name in ("word", "position", "token_type")}
    layer = "encoder.layer.0."
    dense = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
    for name in (*dense, "intermediate.dense", "output.dense"):
        shapes |= {f"{layer}{name}.weight": (width, width), f"{layer}{name}.bias": (width,)}
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        shapes |= {f"{name}.LayerNorm.weight": (width,), f"{name}.LayerNorm.bias": (width,)}
    chance, layout, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = chance.normal(size=shape).astype("<f4").tobytes()
        layout[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
        data += values
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64}
    files = {
        "config.json": {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, **sizes},
        "1_Pooling/config.json": {"pooling_mode_cls_token": False},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {"type": "WordPiece", "vocab": {token: at for at, token in enumerate(tokens)}, **pieces},
        },
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    header = json.dumps(layout).encode()
    (folder / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    return folder
