"""Which sentence encoder search uses: the default in Hugging Face's cache, a folder, or a provider's embeddings."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from checkpoint.archive import Archive
from checkpoint.encoder import Encoder, EncoderError, Vector
from checkpoint.encoder.local import LocalEncoder
from gateway.config import Config
from gateway.config.schema import Provider
from gateway.errors import SetupError

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
MEGABYTES = 220
_FILES = ("config.json", "1_Pooling/config.json", "model.safetensors")
_DEFAULT_FILES = (*_FILES, "sentencepiece.bpe.model")
_TIMEOUT = 60.0  # seconds for a provider's batch
_STAYS_LOADED = 300.0  # seconds, after which Ollama unloads an idle model


def downloaded() -> Path | None:
    """The default encoder's folder. Found as `huggingface_hub` would, whose import costs the gateway 20 MB."""
    user = Path(os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface"))
    cache = Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE") or user / "hub")).expanduser()
    snapshots = sorted(cache.glob(f"models--{DEFAULT.replace('/', '--')}/snapshots/*"))
    return next((folder for folder in snapshots if all((folder / name).is_file() for name in _DEFAULT_FILES)), None)


def download() -> Path:
    """Fetch what the cache lacks of the default encoder, with a progress bar. A second try goes on where one broke."""
    from huggingface_hub import hf_hub_download

    try:
        config, *_ = [hf_hub_download(DEFAULT, name) for name in _DEFAULT_FILES]
    except Exception as error:  # the library passes on those of its HTTP client, and of the disk
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise SetupError(
            f"The encoder {DEFAULT} can't be downloaded: {cause}. "
            "Run `baton encoder get` when huggingface.co can be reached, or name a folder under [search]."
        ) from error
    return Path(config).parent


class ChosenEncoder:
    """The encoder that a configuration names, if it is there. It starts no work before it is first used."""

    def __init__(self, config: Config) -> None:
        self.encoder: Encoder | None = None
        self.fix = ""  # what to do, if search goes by words though the user didn't ask for that
        wanted, named = config.search.encoder, config.search.provider
        if wanted == "off":
            return
        if named and not config.any_model:  # with `--upstream`, no other address is contacted
            provider = config.providers[named]
            self.fix = provider.blocked or ""
            self.encoder = None if provider.blocked else Embeddings(provider, wanted)
        elif wanted and not named:
            folder = Path(wanted)
            if missing := [name for name in _FILES if not (folder / name).is_file()]:
                self.fix = (
                    f"{folder} has no {missing[0]}. Name a sentence-transformers folder as `encoder` in [search]."
                )
            else:
                self.encoder = LocalEncoder(folder.name, folder, version=str((folder / _FILES[-1]).stat().st_mtime))
        elif default := downloaded():
            self.encoder = LocalEncoder(DEFAULT, default, version=default.name)
        else:
            self.fix = f"`baton encoder get` downloads the encoder ({MEGABYTES} MB) to search by meaning too."

    @property
    def state(self) -> str:
        return f"by words and by meaning, with {self.encoder.name}." if self.encoder else "by words alone."

    def fault(self) -> str:
        """Try the encoder. Empty if it works, or if there is none."""
        try:
            if self.encoder:
                self.encoder.encode(["A trial."]).result()
        except EncoderError as error:
            return str(error)
        return ""

    def close(self) -> None:
        if self.encoder:
            self.encoder.close()


class Encoders:
    """One encoder for all of a gateway's projects. It changes only if what the configuration says of it does."""

    def __init__(self) -> None:
        self._grounds: object = None
        self._choice: ChosenEncoder | None = None

    def chosen(self, config: Config) -> ChosenEncoder:
        grounds = (config.search, config.providers.get(config.search.provider))
        if self._choice is None or grounds != self._grounds:
            self.close()
            self._grounds, self._choice = grounds, ChosenEncoder(config)
        return self._choice

    def close(self) -> None:
        if self._choice:
            self._choice.close()


@contextmanager
def searching(archive: Archive, config: Config) -> Iterator[None]:
    """Let a command search by meaning, with the vectors that the gateway has stored."""
    with closing(ChosenEncoder(config)) as choice:
        archive.indexer.use(choice.encoder)
        yield


class Embeddings:
    """A provider's `/v1/embeddings`."""

    def __init__(self, provider: Provider, model: str) -> None:
        import httpx

        self.name, self.version = f"{model} at {provider.name}", ""
        self._model, self._url = model, f"{provider.hosts[0]}/embeddings"
        headers = {"authorization": f"Bearer {provider.keys[0].secret}"} if provider.keys else {}
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT, trust_env=not provider.local)
        self._lanes = {urgent: ThreadPoolExecutor(2, "baton-embeddings") for urgent in (True, False)}
        self._answered: float | None = None

    @property
    def is_loaded(self) -> bool:
        return self._answered is not None and time.monotonic() - self._answered < _STAYS_LOADED

    def encode(self, texts: Sequence[str], urgent: bool = False) -> Future[list[Vector]]:
        return self._lanes[urgent].submit(self._ask, texts)

    def close(self) -> None:
        self._client.close()

    def _ask(self, texts: Sequence[str]) -> list[Vector]:
        import httpx

        try:
            reply = self._client.post(self._url, json={"model": self._model, "input": texts}).raise_for_status()
            vectors = {row["index"]: [float(value) for value in row["embedding"]] for row in reply.json()["data"]}
            self._answered = time.monotonic()
            return [vectors[place] for place in range(len(texts))]
        except httpx.HTTPStatusError as error:
            cause = f"it answered {error.response.status_code}"  # not its words, which may quote the key
        except (httpx.HTTPError, RuntimeError, ValueError, LookupError, TypeError) as error:
            cause = f"{error} ({type(error).__name__})"
        raise EncoderError(f"{self._url} gives no vectors for {self._model}: {cause}. Check [search] in models.toml.")
