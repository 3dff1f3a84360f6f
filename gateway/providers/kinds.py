"""Each kind of server's quirks: where it tells its windows, and what it needs changed in a request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import quote

from checkpoint.model import Json
from gateway.codec import count, dig, objects

Get = Callable[[str], Awaitable[Any]]  # the JSON at a path under the server's root, or None
ANY_MODEL = "*"  # the listing of a server that answers to every name


@dataclass
class Listing:
    """What a server says about one model."""

    entry: Json = field(default_factory=dict)  # as in its /v1/models
    window: int | None = None  # what it is loaded with
    maximum: int | None = None  # what it could be loaded with
    loaded: bool | None = None  # None: the server doesn't say
    template: str | None = None


Catalog = dict[str, Listing]


def read_catalog(reply: Any) -> Catalog:
    """The models of a /v1/models reply, with the window under whichever name the server gives it."""
    catalog = {}
    for entry in objects(reply if isinstance(reply, list) else dig(reply, "data")):
        if isinstance(entry.get("id"), str):
            names = ("loaded_context_length", "max_model_len", "context_length", "context_window", "max_context_length")
            window = next(filter(None, (count(entry.get(name)) for name in names)), None)
            catalog[entry["id"]] = Listing(entry, window)
    return catalog


class ServerKind:
    """Any OpenAI-compatible server. Nothing is changed for it."""

    name = "compatible"
    start = "Start the server"
    reloads = False  # its windows can change from one minute to the next
    unloaded_window: int | None = None  # to assume until a model is loaded, where not even its maximum is told
    thinking_off: ClassVar[Json] = {}
    hosted = False

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        """Add what the server's own API tells to `catalog`. False: it isn't a server of this kind."""
        return True

    def adapt(self, body: Json) -> None:
        """Change a request, a shallow copy, into what this server accepts."""

    def find(self, catalog: Catalog, model: str) -> Listing | None:
        return catalog.get(model) or catalog.get(ANY_MODEL)

    def switch_keeps_cache(self, listing: Listing | None) -> bool:
        """Whether the template shows that switching thinking off changes only the prompt's end."""
        template = (listing and listing.template) or ""
        return template.find("enable_thinking") > template.rfind("add_generation_prompt")


class _SelfHosted(ServerKind):
    reloads = True

    def adapt(self, body: Json) -> None:
        # Most chat templates know no `developer`, and drop or refuse the message.
        messages = body.get("messages")
        if isinstance(messages, list) and any(dig(m, "role") == "developer" for m in messages):
            body["messages"] = [{**m, "role": "system"} if dig(m, "role") == "developer" else m for m in messages]


class LMStudio(_SelfHosted):
    name = "lmstudio"
    start = "Start LM Studio's server (its Developer tab, or `lms server start`)"
    thinking_off: ClassVar[Json] = {"reasoning_effort": "none"}

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        # An unknown path gives 200 with an `error` string, so only the shape tells that a path exists.
        models = dig(await get("/api/v1/models"), "models")
        if isinstance(models, list):
            for model in objects(models):
                self._add(catalog, model)
            return True
        older = [m for m in objects(dig(await get("/api/v0/models"), "data")) if isinstance(m.get("id"), str)]
        older = [m for m in older if m.keys() & {"state", "loaded_context_length"}]
        for model in older:
            listing = catalog.setdefault(model["id"], Listing())
            listing.window = count(model.get("loaded_context_length"))
            listing.maximum = count(model.get("max_context_length"))
            listing.loaded = model.get("state", "loaded") == "loaded"
        return bool(older)

    @staticmethod
    def _add(catalog: Catalog, model: Json) -> None:
        instances = objects(model.get("loaded_instances"))
        named = [(each.get("id"), count(dig(each, "config", "context_length"))) for each in instances]
        smallest = min((window for _, window in named if window), default=None)
        for name, window in [(model.get("key"), smallest), *named]:
            if isinstance(name, str):
                listing = catalog.setdefault(name, Listing())
                listing.window, listing.loaded = window, bool(instances)
                listing.maximum = count(model.get("max_context_length"))
        if isinstance(variants := model.get("variants"), list) and model.get("key") in catalog:
            for variant in variants:  # named `key@variant`
                catalog.setdefault(str(variant), catalog[model["key"]])

    def adapt(self, body: Json) -> None:
        super().adapt(body)
        if name := dig(body, "tool_choice", "function", "name"):  # only the three words are accepted
            body["tools"] = [tool for tool in objects(body.get("tools")) if dig(tool, "function", "name") == name]
            body["tool_choice"] = "required"


class LlamaCpp(_SelfHosted):
    name = "llamacpp"
    start = "Start llama-server"
    thinking_off: ClassVar[Json] = {"chat_template_kwargs": {"enable_thinking": False}}

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        props = await get("/props")
        if dig(props, "role") == "router":
            for name, listing in catalog.items():
                listing.loaded = dig(listing.entry, "status", "value") == "loaded"
                if listing.loaded:
                    self._read(await get(f"/props?model={quote(name, safe='')}&autoload=false"), listing)
            return True
        if not self._read(props, any_model := Listing()):
            return False
        for listing in catalog.values():
            self._read(props, listing)
        catalog[ANY_MODEL] = any_model
        return True

    @staticmethod
    def _read(props: Any, listing: Listing) -> bool:
        listing.window = count(dig(props, "default_generation_settings", "n_ctx")) or count(dig(props, "n_ctx"))
        listing.maximum = count(dig(listing.entry, "meta", "n_ctx_train"))
        listing.loaded = not dig(props, "is_sleeping")
        listing.template = template if isinstance(template := dig(props, "chat_template"), str) else None
        return listing.window is not None


class Ollama(_SelfHosted):
    name = "ollama"
    start = "Start Ollama (`ollama serve`)"
    unloaded_window = 32768
    thinking_off: ClassVar[Json] = {"reasoning_effort": "none"}

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        running = dig(await get("/api/ps"), "models")
        if not isinstance(running, list):
            return False
        for listing in catalog.values():
            listing.loaded = False
        for model in objects(running):
            if isinstance(name := model.get("name") or model.get("model"), str):
                listing = catalog.get(name.removesuffix(":latest")) or catalog.setdefault(name, Listing())
                listing.window, listing.loaded = count(model.get("context_length")), True
        return True

    def find(self, catalog: Catalog, model: str) -> Listing | None:
        return catalog.get(model) or catalog.get(f"{model}:latest")

    def adapt(self, body: Json) -> None:
        super().adapt(body)
        if body.get("max_completion_tokens") and not body.get("max_tokens"):  # it ignores the newer name
            body["max_tokens"] = body.pop("max_completion_tokens")


class VLLM(_SelfHosted):
    name = "vllm"
    start = "Start vLLM"
    thinking_off: ClassVar[Json] = {"chat_template_kwargs": {"enable_thinking": False}}

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        for listing in catalog.values():  # a LoRA adapter has its base model's window
            if listing.window is None and (parent := catalog.get(str(listing.entry.get("parent")))):
                listing.window = parent.window
        return any("max_model_len" in listing.entry for listing in catalog.values())


class OpenAI(ServerKind):
    name = "openai"
    start = "Check the network"
    hosted = True
    thinking_off: ClassVar[Json] = {"reasoning_effort": "none"}

    def adapt(self, body: Json) -> None:
        if "max_tokens" in body:  # its reasoning models refuse the older name
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))


class OpenRouter(ServerKind):
    name = "openrouter"
    start = "Check the network"
    hosted = True
    thinking_off: ClassVar[Json] = {"reasoning": {"effort": "none"}}

    async def inspect(self, get: Get, catalog: Catalog) -> bool:
        for listing in catalog.values():  # the provider that will answer may hold less than the model could
            listing.maximum = listing.window
            listing.window = count(dig(listing.entry, "top_provider", "context_length")) or listing.window
        return True

    def find(self, catalog: Catalog, model: str) -> Listing | None:
        return catalog.get(model) or catalog.get(model.rpartition(":")[0])  # `:nitro` and the like aren't listed


COMPATIBLE = ServerKind()
KINDS = {kind.name: kind for kind in (LMStudio(), LlamaCpp(), Ollama(), VLLM(), OpenAI(), OpenRouter(), COMPATIBLE)}
DETECTABLE = [kind for kind in KINDS.values() if kind.reloads]
BY_HOSTNAME = {"api.openai.com": KINDS["openai"], "openrouter.ai": KINDS["openrouter"]}
