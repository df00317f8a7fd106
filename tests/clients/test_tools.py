"""redis-cli and redis-benchmark."""

import csv
import re

from tests.harness.resp import Connection, encode_command
from tests.harness.servers import wait_until


def test_cli_follows_redirections(run_tool, cluster, keys_per_node):
    script = "".join(f"SET key:{n} value:{n}\nGET key:{n}\n" for n in range(30))
    output = run_tool("redis-cli", "-c", "-p", cluster.port, stdin=script.encode())

    replies = [line for line in output.splitlines() if not line.startswith("-> Redirected")]
    assert replies == [reply for n in range(30) for reply in ("OK", f"value:{n}")]
    assert all(keys_per_node())


def test_cli_checks_the_cluster(run_tool, cluster):
    run_tool("redis-cli", "-c", "-p", cluster.port, "SET", "key", "value")
    output = run_tool("redis-cli", "--cluster", "check", f"127.0.0.1:{cluster.port}")

    assert "[OK] 1 keys in 3 masters" in output
    assert "[OK] All nodes agree about slots configuration" in output
    assert "[OK] All 16384 slots covered" in output


def test_benchmark_drives_the_cluster(run_tool, cluster, keys_per_node):
    load = ("-t", "set,get,incr,mset", "-n", 3000, "-r", 1000, "-c", 6, "-P", 4)
    output = run_tool("redis-benchmark", "--cluster", "-p", cluster.port, "--csv", *load)

    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    assert [row["test"] for row in rows] == ["SET", "GET", "INCR", "MSET (10 keys)"]
    assert "WARN" not in output
    assert all(keys_per_node())


def test_cli_pipes_a_bulk_load(run_tool, node):
    load = b"".join(encode_command((b"SET", b"key:%d" % n, b"value")) for n in range(20_000))
    output = run_tool("redis-cli", "-p", node.port, "--pipe", stdin=load)

    assert "errors: 0, replies: 20000" in output
    assert run_tool("redis-cli", "-p", node.port, "DBSIZE") == "20000\n"


def test_cli_finds_big_keys(run_tool, node):
    members = [f"member:{n}" for n in range(500)]
    with Connection(node.port) as connection:
        connection.require("MSET", "small", "x", "large", "x" * 50_000)
        connection.require("RPUSH", "queue", *members)
        connection.require("SADD", "tags", *members[:7])
    by_length = run_tool("redis-cli", "-p", node.port, "--bigkeys")
    by_memory = run_tool("redis-cli", "-p", node.port, "--memkeys")

    assert 'string found "large" has 50000 bytes' in by_length
    assert 'list found "queue" has 500 items' in by_length
    assert 'set found "tags" has 7 members' in by_length
    assert 'string found "large" has' in by_memory


def test_cli_finds_hot_keys(run_tool, node):
    with Connection(node.port) as connection:
        connection.require("MSET", "hot", "x", *(f"cold:{n}" for n in range(20)))

        def hottest():
            list(connection.pipeline([(b"GET", b"hot")] * 200))
            output = run_tool("redis-cli", "-p", node.port, "--hotkeys")
            return re.findall(r'hot key found with counter: \d+\s+keyname: "(.*)"', output)[:1]

        # Frequencies are coarse, and rise only as time passes.
        wait_until(lambda: hottest() == ["hot"], "the hot key to lead")
