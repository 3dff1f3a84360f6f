import pytest

from tests.support.chat import DIALECTS


@pytest.fixture(autouse=True)
def nothing_is_refused(upstream):
    """Whatever else a scenario shows: nothing overflows, and every prompt suits a strict chat template."""
    yield
    assert upstream.rejections == []


@pytest.fixture(params=DIALECTS)
def dialect(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
