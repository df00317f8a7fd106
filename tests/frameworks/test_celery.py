"""Celery, with the node as both broker and result store."""

import pytest
from celery import Celery, chain, chord
from celery.contrib.testing.worker import start_worker

from tests.harness.servers import wait_until

TIMEOUT_S = 60


def add(left, right):
    return left + right


def total(numbers):
    return sum(numbers)


def fail_twice(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0.1)
    return task.request.retries


@pytest.fixture
def app(url):
    with Celery(broker=f"{url}/0", backend=f"{url}/1") as app:
        app.task(add, name="add")
        app.task(total, name="total")
        app.task(fail_twice, name="fail_twice", bind=True)
        options = {"queues": ["celery", "urgent"], "pool": "threads", "concurrency": 2}
        with start_worker(app, perform_ping_check=False, shutdown_timeout=TIMEOUT_S, **options):
            yield app


def test_tasks_from_several_queues(app):
    queues = ["celery", "urgent"] * 10
    results = [app.send_task("add", (n, n), queue=queue) for n, queue in enumerate(queues)]

    assert [result.get(TIMEOUT_S) for result in results] == [2 * n for n in range(20)]


def test_a_chord_followed_by_a_chain(app):
    sums = chord([app.signature("add", (n, 1)) for n in range(10)], app.signature("total"))

    assert chain(sums, app.signature("add", (100,)))().get(TIMEOUT_S) == 155


def test_retries_and_failures(app):
    assert app.send_task("fail_twice").get(TIMEOUT_S) == 2
    with pytest.raises(TypeError):
        app.send_task("add", (1, "text")).get(TIMEOUT_S)


def test_the_worker_answers_a_broadcast(app):
    wait_until(lambda: app.control.ping(limit=1), "an answer over pub/sub")
    [registered] = app.control.inspect(limit=1, timeout=TIMEOUT_S).registered().values()

    assert {"add", "total"} <= set(registered)
