from contextlib import closing

import pytest

from bench.memory.stage import Stage


@pytest.fixture
def stage(project):
    with closing(Stage(project)) as opened:
        yield opened
