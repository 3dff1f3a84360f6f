from tests.gateway.dashboard.reading import Site
from tests.support.chat import Chat
from tests.support.upstream import Upstream

KEYS = ("plain-first-key-alpha-1234", "plain-other-key-omega-9876")


def rows(page):
    return [" ".join(row.text.split()) for row in page.all("tr")]


def test_keys_are_masked_and_counted(launch, upstream, monkeypatch):
    monkeypatch.setenv("FIRST_KEY", KEYS[0])
    provider = {"base_url": upstream.url, "keys": ["env:FIRST_KEY", KEYS[1]]}
    gateway = launch(upstream=None, config={"providers": {"pool": provider}})
    Chat(gateway).say("Hello")
    page = Site(gateway).get("/providers")
    assert any(row.startswith("…1234 env:FIRST_KEY ready 1 0 ") for row in rows(page))
    assert any(row.startswith("…9876 ") for row in rows(page))
    assert "alpha" not in page.response.text and "omega" not in page.response.text


def test_servers_are_asked_on_demand_and_one_that_is_down_is_shown_so(launch, upstream):
    upstream.tells_window = True
    with Upstream() as stopped:
        providers = {"desk": {"base_url": upstream.url}, "gone": {"base_url": stopped.url}}
    models = {"m": {"provider": "desk", "window": 32768}}
    site = Site(launch(upstream=None, window=None, config={"providers": providers, "models": models}))
    assert site.get("/providers").text.count("not asked yet") == 2
    page = site.post("/providers/check")
    assert f"{upstream.url} up" in page.text and f"{stopped.url} down" in page.text
    assert "m desk listed 8,192 32,768 8,192 –" in rows(page)
