"""Django's cache backend, in database 1 as is its custom."""

import pytest
from django.core.cache.backends.redis import RedisCache

from tests.harness.servers import wait_until


@pytest.fixture
def cache(url):
    return RedisCache(f"{url}/1", {})


def test_single_keys(cache):
    cache.set("user", {"name": "ann", "photo": bytes(100_000)})

    assert cache.get("user") == {"name": "ann", "photo": bytes(100_000)}
    assert not cache.add("user", "other")
    assert cache.get_or_set("visits", 10) == 10
    assert (cache.incr("visits", 5), cache.decr("visits")) == (15, 14)
    assert cache.delete("user")
    assert not cache.has_key("user")


def test_many_keys_across_slots(cache):
    items = {f"page:{number}": [number] for number in range(200)}
    cache.set_many(items, timeout=1000)

    assert cache.get_many([*items, "absent"]) == items
    cache.delete_many(list(items)[1:])
    assert cache.get_many(items) == {"page:0": [0]}


def test_entries_expire(cache):
    cache.set("kept", "value", timeout=1000)
    cache.set_many({"brief": "value"}, timeout=1)

    assert cache.touch("kept", timeout=None)
    wait_until(lambda: cache.get("brief") is None, "the entry to expire")
    assert cache.get("kept") == "value"


def test_clear_spares_other_databases(cache, url):
    other = RedisCache(f"{url}/2", {})
    cache.set("key", "mine")
    other.set("key", "theirs")
    cache.clear()

    assert (cache.get("key"), other.get("key")) == (None, "theirs")
