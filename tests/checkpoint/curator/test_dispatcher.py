import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from checkpoint.curator import dispatcher
from checkpoint.model import ModelError
from tests.support.memory import DONE, Scripted, Stage, call


class Server(Scripted):
    def __init__(self, loaded=True):
        super().__init__(lambda _: [call("add_memory", text="Install with pnpm."), DONE])
        self.loaded, self.busy = loaded, False
        self.waits, self.names = [], []
        self.wanted = asyncio.Event()
        self.cancelled = False

    async def complete(self, body, purpose=None):
        if self.busy:
            self.wanted.set()
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled, self.busy = True, False
                self.wanted = asyncio.Event()
        return await super().complete(body, purpose)

    async def wait_idle(self, seconds):
        self.waits.append(seconds)
        return self.loaded

    async def wait_wanted(self):
        await self.wanted.wait()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(dispatcher, "_POLL", 0.05)


@pytest.fixture
def queued(stage):
    stage.say("Install with pnpm.")
    stage.memory.jobs.add("monday", "small")
    return stage


def dispatch(stage, server, until, **settings):
    async def model_for(name):
        server.names.append(name)
        return server

    async def run():
        task = asyncio.create_task(dispatcher.dispatch(stage.project, model_for))
        async with asyncio.timeout(20):
            while not until():
                assert not task.done()
                await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])

    stage.memory.configure(replace(stage.memory.settings, **settings))
    asyncio.run(run())


def is_drained(stage):
    return lambda: not stage.memory.jobs.due(1e18)


def test_a_job_survives_a_restart_and_waits_for_minutes_of_idleness(queued, project):
    queued.close()
    with closing(Stage(project)) as stage:
        dispatch(stage, server := Server(), is_drained(stage))
        assert (server.names, server.waits) == (["small"], [600])
        assert "pnpm" in stage.told()


def test_the_curator_may_have_its_own_model(queued):
    dispatch(queued, server := Server(), is_drained(queued), model="large")
    assert server.names == ["large"]


def test_a_model_is_loaded_only_at_the_set_time(queued):
    server = Server(loaded=False)
    at = f"{queued.moment.astimezone():%H:%M}"
    queued.wait(hours=22)
    dispatch(queued, server, lambda: len(server.waits) >= 2, at=at)
    assert server.bodies == []
    queued.wait(hours=2)
    dispatch(queued, server, is_drained(queued))
    assert "pnpm" in queued.told()


def test_it_gives_way_to_a_user_and_takes_effect_once_afterwards(queued):
    server = Server()
    server.busy = True
    dispatch(queued, server, is_drained(queued))
    assert server.cancelled
    assert [entry.seen for entry in queued.memory.entries()] == [1]


def test_a_failure_is_reported_and_the_job_is_tried_again_later(queued):
    def down(_):
        raise ModelError.saying(500, "down", "The server is down.")

    server = Server()
    server.script = down
    dispatch(queued, server, lambda: queued.memory.failure)
    assert "The server is down" in queued.memory.problems()[0]
    assert queued.memory.jobs.due(queued.moment.timestamp()) == []
    queued.wait(minutes=6)
    dispatch(queued, Server(), is_drained(queued))
    assert queued.memory.problems() == []


def test_a_chat_that_moves_during_a_run_stays_queued(queued):
    jobs = queued.memory.jobs.due(0)
    queued.memory.jobs.add("monday", "small")
    queued.memory.jobs.finish(jobs)
    assert len(queued.memory.jobs.due(0)) == 1
