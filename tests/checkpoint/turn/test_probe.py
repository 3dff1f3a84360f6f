"""What the trial ritual finds out about a model."""

import pytest

from checkpoint.settings import Settings
from checkpoint.turn import probe
from gateway.config import ConfigSource
from gateway.providers import Upstreams
from tests.support.lmstudio import READS_PER_SECOND, THOUGHTS, LMStudio


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("keeps_cache", [True, False])
async def test_the_trial_finds_the_thinking_the_speed_and_a_lost_cache(tmp_path, monkeypatch, keeps_cache):
    with LMStudio() as server:
        monkeypatch.setattr(probe, "monotonic", lambda: server.clock)
        server.winds_back = keeps_cache
        config = tmp_path / "models.toml"
        config.write_text(
            f'[providers.local]\nbase_url = "{server.url}"\n[models.m]\nprovider = "local"\nritual_thinking = "keep"\n'
        )
        async with Upstreams(ConfigSource(config, None, None, tmp_path)) as upstreams:
            trial = await probe.try_ritual(await upstreams.route("m"), Settings())

    assert (trial.level, trial.decisions, trial.failure, trial.keeps_cache) == ("tools", 1, None, keeps_cache)
    assert trial.thinking == pytest.approx(THOUGHTS["xhigh"], rel=0.1)
    assert trial.seconds_per_token == pytest.approx(1 / READS_PER_SECOND, rel=0.5)
