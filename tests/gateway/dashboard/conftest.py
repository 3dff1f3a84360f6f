from collections.abc import Iterator

import pytest

from tests.gateway.dashboard.reading import Html, Site, fill
from tests.support.gateway import Gateway
from tests.support.models import by_tools
from tests.support.upstream import Upstream


@pytest.fixture
def site(gateway: Gateway) -> Iterator[Site]:
    opened = Site(gateway)
    with opened.http:
        yield opened


@pytest.fixture(scope="package")
def filled(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[Site, Upstream]]:
    """Shared, so only for tests that change nothing."""
    with pytest.MonkeyPatch.context() as patch, Upstream(by_tools) as upstream:
        patch.setenv("BATON_HOME", str(tmp_path_factory.mktemp("home")))
        with Gateway(tmp_path_factory.mktemp("shop"), upstream.url, upstream.window, capture=False) as gateway:
            fill(gateway, upstream)
            opened = Site(gateway)
            with opened.http:
                yield opened, upstream


@pytest.fixture(scope="package")
def pages(filled: tuple[Site, Upstream]) -> dict[str, Html]:
    site = filled[0]
    return site.crawl() | site.crawl("/search?q=onerror+receipt")
