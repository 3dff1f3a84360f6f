"""A sentence-transformers folder with a BERT or XLM-RoBERTa model, run in NumPy."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

_LONGEST = 256  # tokens of a text that are read
_BATCH = 192  # tokens
_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_WORDS = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if config["model_type"] not in ("bert", "xlm-roberta") or config["hidden_act"] != "gelu":
            raise ValueError(f"it is a {config['model_type']} model, and only BERT and XLM-RoBERTa can be run")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._first_place = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
        self._longest = min(_LONGEST, config["max_position_embeddings"] - self._first_place)
        self._by_first = json.loads((folder / "1_Pooling" / "config.json").read_bytes())["pooling_mode_cls_token"]
        self._tokens = _tokenizer(folder)
        self._file = folder / "model.safetensors"
        with self._file.open("rb") as file:
            size = int.from_bytes(file.read(8), "little")
            self._layout, self._data = json.loads(file.read(size)), 8 + size
        used = (name for name in self._layout if name.startswith(("embeddings.", "encoder.")) and name != _WORDS)
        self._weights = {name: self._read(name) for name in used if self._layout[name]["dtype"] in _TYPES}
        for name in (name for name in self._weights if name.startswith("encoder.")):
            self._weights[name] = self._weights[name].T.copy()  # in this order, a short query takes half the time

    def encode(self, texts: Sequence[str]) -> Matrix:
        batches: list[list[list[int]]] = [[]]
        for text in texts:
            *tokens, last = self._tokens(text)
            if sum(map(len, batches[-1])) >= _BATCH:
                batches.append([])
            batches[-1].append([*tokens[: self._longest - 1], last])
        return np.concatenate(list(map(self._run, batches)))

    def _run(self, texts: list[list[int]]) -> Matrix:
        """The tokens of all texts are the rows of one matrix, so none needs padding. Only attention parts them."""
        weights, ends = self._weights, np.cumsum(list(map(len, texts)))[:-1]
        places = np.concatenate([np.arange(len(text)) for text in texts]) + self._first_place
        # The vocabulary is nine tenths of the model, and is read from the file as it is needed.
        x = self._read(_WORDS, [token for text in texts for token in text])
        x += weights["embeddings.position_embeddings.weight"][places]
        x += weights["embeddings.token_type_embeddings.weight"][0]
        x = self._normed(x, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            parts = (self._dense(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
            mixed = np.concatenate(list(map(self._attend, *(np.split(part, ends) for part in parts))))
            x = self._normed(x + self._dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
            wide = self._dense(x, f"{layer}.intermediate.dense")
            wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
            x = self._normed(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return np.array([text[0] if self._by_first else text.mean(axis=0) for text in np.split(x, ends)])

    def _attend(self, *parts: Matrix) -> Matrix:
        """Self-attention within one text, from its queries, keys and values."""
        query, key, value = (part.reshape(len(part), self._heads, -1).swapaxes(0, 1) for part in parts)
        attention = query @ key.swapaxes(1, 2) * query.shape[-1] ** -0.5
        attention = np.exp(attention - attention.max(axis=-1, keepdims=True))
        mixed: Matrix = attention @ value / attention.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(parts[0].shape)

    def _dense(self, x: Matrix, name: str) -> Matrix:
        product: Matrix = x @ self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
        return product

    def _normed(self, x: Matrix, name: str) -> Matrix:
        """In place."""
        x -= x.mean(axis=1, keepdims=True)
        x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + self._epsilon)
        x *= self._weights[f"{name}.LayerNorm.weight"]
        x += self._weights[f"{name}.LayerNorm.bias"]
        return x

    def _read(self, name: str, rows: Sequence[int] | slice = slice(None)) -> Matrix:
        """The safetensors library can't give bfloat16 to NumPy: it is the upper half of a float32."""
        place = self._layout[name]
        start = self._data + place["data_offsets"][0]
        stored = np.asarray(np.memmap(self._file, _TYPES[place["dtype"]], "r", start, tuple(place["shape"])))[rows]
        if place["dtype"] == "BF16":
            return (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float32)


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    # XLM-RoBERTa's vocabulary takes 55 MB in SentencePiece, and 330 MB as a `tokenizer.json`.
    if (pieces := folder / "sentencepiece.bpe.model").exists():
        from sentencepiece import SentencePieceProcessor

        split = SentencePieceProcessor(model_file=str(pieces)).encode
        # The model numbers them one higher, after its own <s>, <pad>, </s> and <unk>.
        return lambda text: [0, *(piece + 1 if piece else 3 for piece in split(text)), 2]
    from tokenizers import Tokenizer

    compiled = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    return lambda text: list(compiled.encode(text, padding=None, truncation=None).ids)
