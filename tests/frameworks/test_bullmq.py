"""BullMQ. Its scripts touch undeclared keys, which cross slots unless the name is tagged."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from bullmq import FlowProducer, Queue, Worker

pytestmark = pytest.mark.parametrize("name", ["jobs", "{jobs}"])


@asynccontextmanager
async def closing(resource):
    try:
        yield resource
    finally:
        await resource.close()


async def work_off(name, url, process, jobs, concurrency=1):
    """Runs a worker until that many jobs have completed, and returns their results in order."""
    results = asyncio.Queue()
    options = {"connection": url, "concurrency": concurrency}
    async with closing(Worker(name, process, options)) as worker, asyncio.timeout(60):
        worker.on("completed", lambda _, result: results.put_nowait(result))
        return [await results.get() for _ in range(jobs)]


async def echo(job, _token):
    await job.updateProgress(50)
    return job.data


def test_concurrent_jobs(name, url):
    async def scenario():
        async with closing(Queue(name, {"connection": url})) as queue:
            await queue.addBulk([{"name": "echo", "data": {"n": n}} for n in range(50)])
            results = await work_off(name, url, echo, jobs=50, concurrency=4)

            assert sorted(result["n"] for result in results) == list(range(50))
            counts = await queue.getJobCounts("completed", "active", "failed")
            assert counts == {"completed": 50, "active": 0, "failed": 0}

    asyncio.run(scenario())


def test_priorities_and_delays(name, url):
    async def scenario():
        async with closing(Queue(name, {"connection": url})) as queue:
            await queue.add("echo", {"is": "low"}, {"priority": 5})
            await queue.add("echo", {"is": "high"}, {"priority": 1})
            await queue.add("echo", {"is": "late"}, {"priority": 9, "delay": 300})
            results = await work_off(name, url, echo, jobs=3)

            assert [result["is"] for result in results] == ["high", "low", "late"]

    asyncio.run(scenario())


def test_retries(name, url):
    async def fail_twice(job, _token):
        if job.attemptsMade < 2:
            raise RuntimeError("not yet")
        return job.attemptsMade

    async def scenario():
        async with closing(Queue(name, {"connection": url})) as queue:
            await queue.add("flaky", {}, {"attempts": 3, "backoff": 20})
            assert await work_off(name, url, fail_twice, jobs=1) == [2]

    asyncio.run(scenario())


def test_a_parent_waits_for_its_children(name, url):
    async def add_up(job, _token):
        return job.data["n"] + sum((await job.getChildrenValues()).values())

    def part(n):
        return {"name": "sum", "queueName": name, "data": {"n": n}}

    async def scenario():
        async with closing(FlowProducer({"connection": url})) as flows:
            await flows.add(part(100) | {"children": [part(1), part(2)]})
            assert await work_off(name, url, add_up, jobs=3) == [1, 2, 103]

    asyncio.run(scenario())
