"""RQ, with a worker that forks for each job."""

import operator
import subprocess
import sys

import pytest
from redis import Redis
from rq import Queue, Retry, Worker


@pytest.fixture
def connection(url):
    with Redis.from_url(url) as connection:
        yield connection


def work_off(url, *queues):
    argv = [sys.executable, "-m", "rq.cli", "worker", "--burst", "--url", url, *queues]
    subprocess.run(argv, check=True, timeout=120)


def test_jobs_from_several_queues(connection, url):
    queues = [Queue(name, connection) for name in ("high", "low")]
    jobs = [queues[n % 2].enqueue(operator.mul, n, n) for n in range(10)]
    work_off(url, "high", "low")

    assert [job.return_value() for job in jobs] == [n * n for n in range(10)]
    assert [queue.finished_job_registry.count for queue in queues] == [5, 5]
    assert Worker.count(connection) == 0


def test_a_job_waits_for_the_one_it_depends_on(connection, url):
    queue = Queue(connection=connection)
    first = queue.enqueue(operator.add, 1, 2)
    second = queue.enqueue(operator.add, 3, 4, depends_on=first)
    assert second.get_status() == "deferred"
    work_off(url)

    assert (first.return_value(), second.return_value()) == (3, 7)


def test_a_failing_job_is_retried_and_kept(connection, url):
    queue = Queue(connection=connection)
    job = queue.enqueue(operator.truediv, 1, 0, retry=Retry(max=2))
    work_off(url)
    job.refresh()

    assert job.retries_left == 0
    assert "ZeroDivisionError" in job.latest_result().exc_string
    assert queue.failed_job_registry.get_job_ids() == [job.id]
