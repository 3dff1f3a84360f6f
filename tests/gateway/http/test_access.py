import base64

import httpx
import pytest
from starlette.responses import JSONResponse

from gateway.config import ConfigSource
from gateway.errors import SetupError
from gateway.http.access import Access, check_binding

pytestmark = pytest.mark.anyio
CLIENTS = '[clients.all]\nkeys = ["key-for-all"]\n[clients.shop]\nkeys = ["key-for-shop"]\nprojects = ["shop"]\n'
EVERYWHERE = "0.0.0.0"  # only told to the middleware; nothing listens


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def inside(scope, receive, send):
    projects = scope["state"]["projects"]
    await JSONResponse({"projects": projects and sorted(projects)})(scope, receive, send)


@pytest.fixture
def source(tmp_path):
    def read(text=""):
        (tmp_path / "models.toml").write_text(text)
        return ConfigSource(tmp_path / "models.toml")

    return read


async def ask(source, headers, path="/v1/models", method="GET", host="127.0.0.1"):
    transport = httpx.ASGITransport(Access(inside, source, host))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:9") as client:
        return await client.request(method, path, headers=headers)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "LOCALHOST:9", "authorization": "Bearer anything"}, 200),
        ({"host": "[::1]:9"}, 200),
        ({"origin": "http://127.0.0.1:9"}, 200),
        ({"origin": "null", "sec-fetch-site": "same-origin"}, 200),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate", "sec-fetch-dest": "document"}, 200),
        ({"host": "page.test:9", "sec-fetch-site": "same-origin"}, 403),
        ({"host": "127.0.0.1.page.test"}, 403),
        ({"origin": "https://page.test"}, 403),
        ({"origin": "http://127.0.0.1:10"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors", "sec-fetch-dest": "script"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-mode": "navigate", "sec-fetch-dest": "iframe"}, 403),
    ],
)
async def test_programs_and_batons_own_pages_get_in_and_other_pages_do_not(source, headers, status):
    reply = await ask(source(), headers)
    assert reply.status_code == status
    assert status == 200 or "[access]" in reply.json()["error"]["message"]
    assert "access-control-allow-origin" not in reply.headers


async def test_a_listed_page_and_a_listed_name_get_in(source):
    listed = source('[access]\nhosts = ["Baton.test"]\norigins = ["https://page.test/"]\n' + CLIENTS)
    page = {"origin": "https://page.test", "host": "baton.test:9"}
    preflight = await ask(listed, {**page, "access-control-request-headers": "authorization"}, method="OPTIONS")
    assert (preflight.status_code, preflight.headers["access-control-allow-headers"]) == (204, "authorization")
    reply = await ask(listed, {**page, "x-api-key": "key-for-all"})
    assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "https://page.test")
    assert (await ask(listed, page)).status_code == 401


def basic(text):
    return {"authorization": f"Basic {base64.b64encode(text.encode()).decode()}"}


@pytest.mark.parametrize("host", ["127.0.0.1", EVERYWHERE])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"authorization": "bearer key-for-all"}, 200),
        ({"x-api-key": "key-for-all", "authorization": "Bearer unused"}, 200),
        (basic("anyone:key-for-all"), 200),
        ({}, 401),
        ({"authorization": "Bearer key-for-al"}, 401),
        ({"authorization": "Basic %%%a"}, 401),
        ({"x-api-key": "schlüssel".encode()}, 401),
        ({**basic(":key-for-all"), "origin": "https://page.test"}, 403),
    ],
)
async def test_a_client_key_is_taken_in_each_form(source, host, headers, status):
    reply = await ask(source(CLIENTS), headers, host=host)
    assert reply.status_code == status
    assert ("www-authenticate" in reply.headers) == (status == 401)


async def test_a_key_can_be_limited_to_projects(source):
    shop = {"x-api-key": "key-for-shop"}
    assert (await ask(source(CLIENTS), shop, "/p/shop/v1/models")).json() == {"projects": ["shop"]}
    for path in ("/p/other/v1/models", "/p/%6fther/v1/models", "/metrics"):
        assert (await ask(source(CLIENTS), shop, path)).status_code == 403


async def test_a_health_check_without_a_key_learns_nothing(source):
    assert (await ask(source(CLIENTS), {}, "/healthz", host=EVERYWHERE)).json() == {"status": "ok"}


@pytest.mark.parametrize("text", ["", '[clients.a]\nkeys = ["env:TEST_UNSET"]'])
async def test_without_a_usable_key_no_other_address_is_served(source, text):
    check_binding(source(text), "localhost")
    with pytest.raises(SetupError, match="BATON_CLIENT_KEY"):
        check_binding(source(text), EVERYWHERE)
    assert (await ask(source(text), {"authorization": "Bearer "}, host=EVERYWHERE)).status_code == 401


async def test_a_key_from_the_environment_needs_no_file(source, monkeypatch):
    monkeypatch.setenv("BATON_CLIENT_KEY", "from-the-environment")
    check_binding(source(), EVERYWHERE)
    assert (await ask(source(), {"x-api-key": "from-the-environment"}, host=EVERYWHERE)).status_code == 200
