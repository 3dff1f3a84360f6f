import asyncio

import pytest

from checkpoint.threads import in_thread, unless


def test_work_that_runs_out_of_an_iterator_fails_and_does_not_hang():
    with pytest.raises(RuntimeError):
        asyncio.run(in_thread(lambda: next(iter(()))))


@pytest.mark.parametrize(("work", "interruption", "finished"), [(0, 60, True), (60, 0, False)])
def test_whichever_task_is_slower_is_cancelled(work, interruption, finished):
    async def race():
        tasks = [asyncio.create_task(asyncio.sleep(seconds)) for seconds in (work, interruption)]
        return await unless(*tasks), [task.cancelled() for task in tasks]

    assert asyncio.run(race()) == (finished, [not finished, finished])
