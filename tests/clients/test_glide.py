"""valkey-glide's cluster client against three nodes."""

from contextlib import closing

import pytest
from glide_sync import (
    AdvancedGlideClusterClientConfiguration,
    ClusterBatch,
    ClusterScanCursor,
    GlideClusterClient,
    GlideClusterClientConfiguration,
    NodeAddress,
    ProtocolVersion,
)

ITEMS = {b"key:%d" % number: b"value:%d" % number for number in range(300)}


@pytest.fixture(params=[ProtocolVersion.RESP2, ProtocolVersion.RESP3], ids=["resp2", "resp3"])
def client(request, cluster):
    configuration = GlideClusterClientConfiguration(
        [NodeAddress("127.0.0.1", cluster.port)],
        protocol=request.param,
        client_name="glide-test",
        request_timeout=20_000,
        advanced_config=AdvancedGlideClusterClientConfiguration(connection_timeout=20_000),
    )
    with closing(GlideClusterClient.create(configuration)) as client:
        yield client


def test_splits_commands_over_the_nodes(client, keys_per_node):
    client.mset(ITEMS)

    assert client.mget(list(ITEMS)) == list(ITEMS.values())
    assert client.dbsize() == sum(keys_per_node()) == len(ITEMS)
    assert min(keys_per_node()) > 50
    assert client.client_getname() == b"glide-test"


def test_scans_the_whole_cluster(client):
    client.mset(ITEMS)
    cursor, found = ClusterScanCursor(), set()
    while not cursor.is_finished():
        cursor, keys = client.scan(cursor, count=17)
        found.update(keys)

    assert found == set(ITEMS)


def test_pipelines_across_nodes(client):
    batch = ClusterBatch(is_atomic=False)
    for key in ITEMS:
        batch.incrby(key, 2).get(key)

    assert client.exec(batch, raise_on_error=True) == [2, b"2"] * len(ITEMS)


def test_transaction_on_collections(client):
    batch = ClusterBatch(is_atomic=True)
    batch.hset("{t}hash", {"f": "v"}).hgetall("{t}hash")
    batch.zadd("{t}zset", {"m": 1.5}).zscore("{t}zset", "m")

    assert client.exec(batch, raise_on_error=True) == [1, {b"f": b"v"}, 1, 1.5]
