"""redis-py: `RedisCluster` against three nodes, and client-side caching against one."""

import pytest
import redis
from redis.cache import CacheConfig

from tests.harness.servers import wait_until

ITEMS = {f"key:{number}": f"value:{number}" for number in range(300)}


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def client(request, cluster):
    options = {"protocol": request.param, "decode_responses": True}
    with redis.RedisCluster("127.0.0.1", cluster.port, **options) as client:
        yield client


def test_finds_every_primary(client, cluster):
    assert sorted(node.port for node in client.get_primaries()) == list(cluster.ports)
    assert len(client.cluster_shards()) == len(client.cluster_nodes()) == 3


def test_spreads_keys_over_the_nodes(client, keys_per_node):
    for key, value in ITEMS.items():
        client.set(key, value, ex=1000)

    assert {key: client.get(key) for key in ITEMS} == ITEMS
    assert sum(keys_per_node()) == len(ITEMS)
    assert min(keys_per_node()) > 50


def test_pipelines_across_nodes(client):
    pipeline = client.pipeline()
    for key in ITEMS:
        pipeline.incrby(key, 2).get(key)

    assert pipeline.execute() == [2, "2"] * len(ITEMS)


def test_commands_that_span_the_cluster(client, keys_per_node):
    client.mset_nonatomic(ITEMS)

    assert client.mget_nonatomic(list(ITEMS)) == list(ITEMS.values())
    assert set(client.scan_iter(count=17)) == set(ITEMS)
    assert client.delete(*list(ITEMS)[:100]) == 100
    assert client.dbsize(target_nodes=client.PRIMARIES) == 200
    client.flushall()
    assert keys_per_node() == [0, 0, 0]


def test_hash_tags_keep_keys_together(client):
    client.mset({"{user}:name": "ann", "{user}:city": "oslo"})
    slot = client.keyslot("user")

    assert client.cluster_keyslot("{user}:name") == slot
    assert client.cluster_countkeysinslot(slot) == 2
    assert sorted(client.cluster_get_keys_in_slot(slot, 10)) == ["{user}:city", "{user}:name"]


def test_transactions_scripts_and_locks(client):
    with client.pipeline(transaction=True) as transaction:
        assert transaction.incr("{t}a").rpush("{t}b", "x", "y").execute() == [1, 2]
    assert client.eval("return redis.call('INCR', KEYS[1])", 1, "{t}a") == 2
    with client.lock("lock", timeout=100):
        assert not client.lock("lock").acquire(blocking=False)
    assert not client.exists("lock")


def test_a_message_reaches_a_subscriber_from_every_node(client):
    with client.pubsub(node=client.get_primaries()[0]) as subscriber:
        subscriber.subscribe("news")
        assert subscriber.get_message(timeout=20)["type"] == "subscribe"

        def hears(node):
            client.publish("news", node.name, target_nodes=node)
            message = subscriber.get_message(timeout=1)
            return message and message["data"] == node.name

        for node in client.get_primaries():
            wait_until(lambda node=node: hears(node), f"a message from {node.name}")


def test_client_side_cache_is_invalidated(node):
    with (
        redis.Redis("127.0.0.1", node.port) as writer,
        redis.Redis("127.0.0.1", node.port, protocol=3, cache_config=CacheConfig()) as reader,
    ):
        writer.set("key", "old")
        assert reader.get("key") == b"old"
        assert reader.get_cache().size == 1

        writer.set("key", "new")
        wait_until(lambda: reader.get("key") == b"new", "the invalidation")
