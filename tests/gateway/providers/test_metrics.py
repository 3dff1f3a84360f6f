from prometheus_client.parser import text_string_to_metric_families

from gateway.providers.metrics import SERIES, Metrics


def samples(metrics, name):
    families = text_string_to_metric_families(metrics.render()[0].decode())
    found = (sample for family in families for sample in family.samples if sample.name == name)
    return [(sample.labels, sample.value) for sample in found]


def test_tokens_are_counted_by_chat_model_and_key_with_batons_share_apart():
    metrics, chat = Metrics(), 'a"} 1\nforged 2'
    for purpose in (None, None, "soft"):
        assert (
            metrics.usage({"prompt_tokens": 10, "completion_tokens": "?"}, "shop", chat, "p", "m", "env:K", purpose)
            == 10
        )
    by_key = {"provider": "p", "model": "m", "key": "env:K", "type": "prompt"}
    assert samples(metrics, "baton_tokens_total") == [
        ({**by_key, "purpose": "turn"}, 20),
        ({**by_key, "purpose": "soft"}, 10),
    ]
    by_chat = {"project": "shop", "chat": chat, "type": "prompt"}
    assert samples(metrics, "baton_chat_tokens_total") == [
        ({**by_chat, "share": "user"}, 20),
        ({**by_chat, "share": "baton"}, 10),
    ]


def test_old_chats_drop_out_and_the_totals_stay():
    metrics = Metrics()
    for number in range(SERIES + 50):
        metrics.usage({"prompt_tokens": 1}, "shop", str(number), "p", "m", None, None)
    assert len(samples(metrics, "baton_chat_tokens_total")) == SERIES
    assert samples(metrics, "baton_tokens_total")[0][1] == SERIES + 50


def test_requests_and_rituals_are_counted():
    metrics = Metrics()
    metrics.request("chat", 200, 0.5)
    metrics.event("shop", {"event": "ritual", "ritual": "hard", "level": "text", "seconds": 3})
    assert samples(metrics, "baton_requests_total") == [({"dialect": "chat", "status": "200"}, 1)]
    assert samples(metrics, "baton_rituals_total") == [({"project": "shop", "ritual": "hard", "level": "text"}, 1)]
