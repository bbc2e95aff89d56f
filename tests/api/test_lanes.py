"""Which of a server's operations run at once, and in which order."""

import asyncio
import threading

import anyio.to_thread

from teamlore_api import lanes
from teamlore_api.lanes import in_lane


def test_reads_beyond_the_first_few_start_in_order_of_arrival_and_writes_pass_them(monkeypatch):
    monkeypatch.setattr(lanes, "_SLICE", 60)
    started, may_end = [], threading.Semaphore(0)

    def read(number):
        started.append(number)
        assert may_end.acquire(timeout=60)
        return 1 / number

    async def until_started(count):
        while len(started) < count:
            await asyncio.sleep(0.001)

    async def run():
        reads = [asyncio.create_task(in_lane("recall", lambda n=n: read(n))) for n in range(10)]
        await until_started(lanes._READS_AT_ONCE)
        assert await in_lane("add", lambda: len(started)) == lanes._READS_AT_ONCE
        for count in range(lanes._READS_AT_ONCE, 10):
            may_end.release()
            await until_started(count + 1)
        may_end.release(10)
        return await asyncio.gather(*reads, return_exceptions=True)

    failed, *results = asyncio.run(asyncio.wait_for(run(), 60))

    assert started[lanes._READS_AT_ONCE :] == list(range(lanes._READS_AT_ONCE, 10))
    assert isinstance(failed, ZeroDivisionError)
    assert results == [1 / number for number in range(1, 10)]


def test_slow_reads_give_their_places_to_others_and_free_none_twice():
    answered = threading.Event()

    async def run():
        slow = [asyncio.create_task(in_lane("export", lambda: answered.wait(60))) for _ in range(8)]
        await asyncio.sleep(0)
        await in_lane("recall", answered.set)
        return await asyncio.gather(*slow), lanes._lanes.get()._places._value

    assert asyncio.run(run()) == ([True] * 8, lanes._READS_AT_ONCE)


def test_stalled_reads_leave_threads_for_admitting_other_requests(monkeypatch):
    monkeypatch.setattr(lanes, "_SLICE", 0.001)
    started, may_end = [], threading.Event()

    def stall():
        started.append(1)
        may_end.wait(60)

    async def run():
        reads = [asyncio.create_task(in_lane("recall", stall)) for _ in range(lanes._READERS + 5)]
        try:
            while len(started) < lanes._READERS:
                await asyncio.sleep(0.001)
            return await asyncio.wait_for(anyio.to_thread.run_sync(lambda: len(started)), 20)
        finally:
            may_end.set()
            await asyncio.gather(*reads)

    assert asyncio.run(run()) == lanes._READERS
