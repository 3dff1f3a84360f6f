from contextlib import closing

import pytest

from tests.support.memory import Stage


@pytest.fixture
def stage(project):
    with closing(Stage(project)) as opened:
        yield opened
