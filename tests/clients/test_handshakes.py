"""What Java, Go and .NET clients send as they connect, and what they need from the replies."""

import re

import pytest
from redis.crc import key_slot

from tests.harness.resp import Connection
from tests.harness.servers import SLOTS

NODES_LINE = re.compile(
    r"(?P<id>[0-9a-f]{40}) (?P<host>[^: ]+):(?P<port>\d+)@\d+\S* (?P<flags>\S+) - "
    r"\d+ \d+ \d+ connected(?P<ranges>( \d+(-\d+)?)+)"
)


@pytest.fixture(params=range(3), ids=lambda index: f"node{index}")
def port(request, cluster):
    return cluster.ports[request.param]


@pytest.fixture
def connection(port):
    with Connection(port) as connection:
        yield connection


def introduce(connection, library):
    assert connection.call("CLIENT", "SETINFO", "LIB-NAME", library).text == b"OK"
    assert connection.call("CLIENT", "SETINFO", "LIB-VER", "1.2.3").text == b"OK"


def info(connection, *sections):
    text = connection.require("INFO", *sections).text.decode()
    return dict(re.findall(r"^(\w+):(.*)\r$", text, re.MULTILINE))


def ranges_from_slots(connection):
    for entry in connection.require("CLUSTER", "SLOTS").items:
        first, last, primary = entry.items[:3]
        assert 2 <= len(primary.items) <= 4
        host, port = primary.items[:2]
        assert (first.kind, last.kind, host.kind, port.kind) == (":", ":", "$", ":")
        yield int(first.text), int(last.text), host.text.decode(), int(port.text)


def ranges_from_nodes(connection):
    text = connection.require("CLUSTER", "NODES").text.decode().removeprefix("txt:")
    nodes = [NODES_LINE.fullmatch(line) for line in text.splitlines()]
    assert all(nodes), text
    assert sorted(node["flags"] for node in nodes) == ["master", "master", "myself,master"]
    [myself] = (node for node in nodes if "myself" in node["flags"])
    assert myself["id"] == connection.require("CLUSTER", "MYID").text.decode()
    for node in nodes:
        for bounds in (text.split("-") for text in node["ranges"].split()):
            yield int(bounds[0]), int(bounds[-1]), node["host"], int(node["port"])


def check_routing(connection, port, ranges):
    """Each slot has one owner, and the node serves or redirects as its own map says."""
    owners = []
    for first, last, host, owner_port in sorted(ranges):
        assert (first, host) == (len(owners), "127.0.0.1")
        owners += [owner_port] * (last - first + 1)
    assert len(owners) == SLOTS

    keys = [b"key:%d" % number for number in range(100)]
    for key, reply in zip(keys, connection.pipeline((b"EXISTS", key) for key in keys), strict=True):
        slot = key_slot(key)
        moved = b"MOVED %d 127.0.0.1:%d" % (slot, owners[slot])
        assert reply.text == (b"0" if owners[slot] == port else moved)


def test_go_redis(connection, port):
    assert connection.require("HELLO", "3").kind == "%"
    introduce(connection, "go-redis(,go1.24)")
    # It may be refused, but must leave the connection usable.
    connection.call("CLIENT", "MAINT_NOTIFICATIONS", "ON", "moving-endpoint-type", "internal-ip")
    commands = {entry.items[0].text: entry.items for entry in connection.require("COMMAND").items}

    assert {len(entry) for entry in commands.values()} <= {6, 7, 10}
    assert [field.text for field in commands[b"mset"][3:6]] == [b"1", b"-1", b"2"]
    assert b"readonly" in [flag.text for flag in commands[b"get"][2].items]
    check_routing(connection, port, ranges_from_slots(connection))


@pytest.mark.parametrize("protocol", ["2", "3"])
def test_jedis(connection, port, protocol):
    hello = connection.require("HELLO", protocol).as_dict()
    introduce(connection, "jedis")

    assert hello[b"proto"].encode() == f":{protocol}\r\n".encode()
    assert (hello[b"mode"].text, hello[b"role"].text) == (b"cluster", b"master")
    check_routing(connection, port, ranges_from_slots(connection))


def test_lettuce(connection, port):
    hello = connection.require("HELLO", "3", "SETNAME", "lettuce#ClusterTopologyRefresh").as_dict()
    introduce(connection, "Lettuce")
    fields = info(connection)

    assert hello[b"id"].kind == ":"
    assert re.fullmatch(rb"\d+\.\d+\.\d+", hello[b"version"].text)
    assert int(fields["connected_clients"]) >= 1
    assert connection.call("READONLY").text == b"OK"
    check_routing(connection, port, ranges_from_nodes(connection))


def test_redisson(connection, port):
    assert connection.call("PING").text == b"PONG"
    assert connection.call("READONLY").text == b"OK"
    check_routing(connection, port, ranges_from_nodes(connection))

    script = "return {struct.unpack('dLc0', struct.pack('dLc0', 7, 2, 'hi'))}"
    unpacked = connection.require("EVAL", script, "0").items
    assert [item.text for item in unpacked[:2]] == [b"7", b"hi"]


def test_redisson_tells_the_two_ports_apart(cluster, node):
    probe = ("EVAL", "return 1", "2", "test1", "test2")
    with Connection(cluster.port) as clustered, Connection(node.port) as plain:
        assert clustered.call(*probe).text.startswith(b"CROSSSLOT")
        assert plain.call(*probe).text == b"1"


def test_stackexchange_redis(connection, port):
    assert connection.call("CLIENT", "SETNAME", "host(SE.Redis-v2.8)").text == b"OK"
    introduce(connection, "SE.Redis")
    assert connection.call("CLIENT", "ID").kind == ":"
    for setting in (b"timeout", b"databases"):
        assert connection.require("CONFIG", "GET", setting).as_dict()[setting].text.isdigit()
    assert connection.require("CONFIG", "GET", "slave-read-only").kind == "*"
    assert connection.call("SENTINEL", "MASTERS").is_error
    server = info(connection, "server")

    assert info(connection, "replication")["role"] == "master"
    assert re.fullmatch(r"\d+\.\d+\.\d+", server["redis_version"])
    assert server["redis_mode"] == "cluster"
    assert re.fullmatch(r"[0-9a-f]{40}", server["run_id"])
    check_routing(connection, port, ranges_from_nodes(connection))
    assert connection.call("ECHO", b"\0\xff\r\ntracer").text == b"\0\xff\r\ntracer"
    subscribed = connection.call("SUBSCRIBE", "__Booksleeve_MasterChanged").items
    assert (subscribed[0].text, subscribed[2].text) == (b"subscribe", b"1")
