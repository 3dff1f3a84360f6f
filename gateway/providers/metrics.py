"""Prometheus metrics. `purpose="turn"` is the user's share; every other purpose is Baton's own."""

from collections.abc import Callable, Iterator
from typing import Any

from cachetools import Cache, LRUCache
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from aams.text.plain import printable
from checkpoint.model import Json
from gateway.codec import dig

SERIES = 4000  # for each metric whose labels come from requests
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)


class _Recent(Collector):
    """A counter that keeps only its most recently used series: chats never stop coming."""

    def __init__(self, name: str, about: str, labels: tuple[str, ...]) -> None:
        self._name, self._about, self._labels = name, about, labels
        self._values: LRUCache[tuple[str | None, ...], int] = LRUCache(SERIES)

    def add(self, amount: int, *labels: str | None) -> None:
        self._values[labels] = self._values.get(labels, 0) + amount

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._about, labels=self._labels)
        for labels in list(self._values):
            value = Cache.__getitem__(self._values, labels)  # a scrape is no use of a series
            family.add_metric([printable(label or "") for label in labels], value)
        yield family


class _Gauges(Collector):
    def __init__(self, providers: Callable[[], list[Json]]) -> None:
        self._providers = providers

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily(
            "baton_host_up", "Whether a host worked when it was last seen.", labels=("provider", "host")
        )
        busy = GaugeMetricFamily("baton_host_calls", "Calls in flight.", labels=("provider", "host"))
        keys = GaugeMetricFamily("baton_key_state", "1 for each key's state.", labels=("provider", "key", "state"))
        for provider in self._providers():
            for host in provider["hosts"]:
                busy.add_metric((provider["name"], host["url"]), host["busy"])
                if host["up"] is not None:
                    up.add_metric((provider["name"], host["url"]), host["up"])
            for key in provider["keys"]:
                keys.add_metric((provider["name"], key["source"], key["state"]), 1)
        yield from (up, busy, keys)


class Metrics:
    def __init__(self, providers: Callable[[], list[Json]] = list) -> None:
        r = self._registry = CollectorRegistry()
        self._requests = _Recent("baton_requests", "Clients' requests.", ("dialect", "status"))
        self._upstream = _Recent("baton_upstream_calls", "Calls to model servers.", ("provider", "key", "status"))
        self._fallbacks = _Recent("baton_fallbacks", "Requests that a fallback took over.", ("model", "fallback"))
        self._tokens = _Recent(
            "baton_tokens", "Tokens, as servers report them.", ("provider", "model", "key", "purpose", "type")
        )
        self._chats = _Recent("baton_chat_tokens", "Tokens of recent chats.", ("project", "chat", "share", "type"))
        for collector in (self._requests, self._upstream, self._fallbacks, self._tokens, self._chats):
            r.register(collector)
        r.register(_Gauges(providers))
        self._events = Counter("baton_events", "Events in the projects' logs.", ("project", "event"), registry=r)
        self._rituals = Counter("baton_rituals", "Finished rituals.", ("project", "ritual", "level"), registry=r)
        self._seconds = Histogram("baton_request_seconds", "Time to serve.", ("dialect",), buckets=_SECONDS, registry=r)
        self._ritual_seconds = Histogram(
            "baton_ritual_seconds", "Time that rituals took.", ("ritual",), buckets=_SECONDS, registry=r
        )

    def render(self) -> tuple[bytes, str]:
        """The body of /metrics, and its content type."""
        return generate_latest(self._registry), CONTENT_TYPE_LATEST

    def request(self, dialect: str, status: int, seconds: float) -> None:
        self._requests.add(1, dialect, str(status))
        self._seconds.labels(dialect).observe(seconds)

    def event(self, project: str | None, record: dict[str, Any]) -> None:
        """Count an event of a project's log. Any thread may call this."""
        self._events.labels(project or "", record.get("event")).inc()
        if record.get("event") == "ritual":
            self._rituals.labels(project or "", record.get("ritual"), record.get("level")).inc()
            self._ritual_seconds.labels(record.get("ritual")).observe(record.get("seconds") or 0)

    def upstream(self, provider: str, key: str | None, status: int) -> None:
        self._upstream.add(1, provider, key, str(status))

    def fallback(self, model: str, fallback: str) -> None:
        self._fallbacks.add(1, model, fallback)

    def usage(
        self,
        usage: Any,
        project: str | None,
        chat: str | None,
        provider: str,
        model: str,
        key: str | None,
        purpose: str | None,
    ) -> int:
        """Count the `usage` of one reply, and return its total."""
        if not isinstance(usage, dict):
            return 0
        amounts = {
            "prompt": usage.get("prompt_tokens") or usage.get("input_tokens"),
            "completion": usage.get("completion_tokens") or usage.get("output_tokens"),
            "cached": dig(usage, "prompt_tokens_details", "cached_tokens"),  # a part of `prompt`
        }
        total = 0
        for kind, amount in amounts.items():
            if type(amount) is int and 0 < amount < 1 << 40:
                self._tokens.add(amount, provider, model[:200], key, purpose or "turn", kind)
                if kind != "cached":
                    total += amount
                    if chat:
                        self._chats.add(amount, project, chat[:200], "baton" if purpose else "user", kind)
        return total
