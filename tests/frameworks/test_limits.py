"""The rate limiters of `limits`, which are Lua scripts."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from limits import RateLimitItemPerDay
from limits.storage import storage_from_string
from limits.strategies import STRATEGIES

LIMIT = RateLimitItemPerDay(50)


@pytest.fixture(params=STRATEGIES)
def limiter(request, url):
    return STRATEGIES[request.param](storage_from_string(url))


def test_racing_clients_get_exactly_the_limit(limiter):
    with ThreadPoolExecutor(8) as pool:
        admitted = sum(pool.map(lambda _: limiter.hit(LIMIT, "ann"), range(200)))

    assert admitted == 50
    assert limiter.get_window_stats(LIMIT, "ann").remaining == 0
    assert limiter.test(LIMIT, "bob")


def test_clearing_and_resetting(limiter):
    assert all(limiter.hit(LIMIT, user, cost=50) for user in ("ann", "bob"))
    limiter.clear(LIMIT, "ann")
    assert (limiter.test(LIMIT, "ann"), limiter.test(LIMIT, "bob")) == (True, False)

    limiter.storage.reset()
    assert limiter.test(LIMIT, "bob")
