"""The oldest Kafka that we support, with ZooKeeper and two brokers."""

import pytest

from tests.rig.changing import AT_ONCE, HOUR, journal
from tests.rig.kafka import java, kafkatui, unique
from tests.rig.nodes import OLDEST
from tests.rig.trio import brokers
from tests.rig.waiting import now_ms, until


@pytest.fixture(scope="module")
def pair():
    with brokers(2, version=OLDEST) as cluster:
        yield cluster


def test_each_broker_can_be_the_way_in_to_create_and_delete(pair):
    for node in pair.nodes:
        at, name = ("-b", node.address), unique("topic")
        line = "create-topic", name, "--partitions", 2, "--replication-factor", 2, "--execute"
        kafkatui(*at, *line)
        made = until(lambda name=name: pair.admin.list_topics(timeout=30).topics.get(name), "it")
        assert len(made.partitions) == 2
        kafkatui(*at, "delete-topic", name, "--execute")
        until(lambda name=name: name not in pair.admin.list_topics(timeout=30).topics, "it to go")
    assert [entry["state"] for entry in journal()] == ["applied"] * 4


def test_lag_check_and_every_change_of_a_group(pair):
    topic = pair.topic({"retention.ms": 2 * HOUR}, partitions=2)
    for partition in (0, 1):
        pair.produce(topic, [{"value": "v", "timestamp": now_ms() - 3 * HOUR // 2}] * 5, partition)
    behind, done = pair.commit(topic, {0: 1, 1: 5}), pair.commit(topic, {0: 5, 1: 5})

    words = "--bootstrap-server", pair.address, "--describe", "--group", behind
    described = java("ConsumerGroupCommand", *words, version=OLDEST).stdout.splitlines()
    theirs = sorted(line.split()[2:6] for line in described if topic in line)
    keys = "partition", "committed", "latest", "lag"
    ours = pair.cli("groups", behind, "--json").rows
    assert [[str(row[key]) for key in keys] for row in ours] == theirs
    assert {row["topic"]: row["groups"] for row in pair.cli("topics", "--json").rows}[topic] == 2
    assert pair.cli("check", "--sample", "0s", code=1).out.startswith(f"AT RISK: {behind}\n")
    assert "Who loses by it" in pair.cli("why", topic).out

    pair.cli("reset", "--group", behind, "--all-topics", "--to-latest", *AT_ONCE, "--execute")
    assert pair.committed(behind, topic, (0, 1)) == [5, 5] and pair.cli("check").out[:2] == "OK"
    pair.cli("undo", *AT_ONCE, "--execute")
    pair.cli("delete-offsets", "--group", behind, "--topic", f"{topic}:1", *AT_ONCE, "--execute")
    assert pair.committed(behind, topic, (0, 1)) == [1, None]
    pair.cli("delete-group", done, *AT_ONCE, "--execute")
    assert pair.committed(done, topic) == [None]


def test_records_and_settings(pair):
    topic = pair.topic(partitions=2, replication_factor=2)
    pair.cli("produce", topic, "--format", "lines", "--partition", 1, "--execute", stdin="a\nb\n")
    pair.cli("trim", f"{topic}:1", "--to-offset", 1, "--execute")
    assert [line["value"] for line in pair.cli("records", topic, "--json").lines] == ["b"]
    pair.cli("set-config", topic, "retention.ms=1d", "--execute")
    pair.cli("set-config", topic, "retention.ms=2d", "--for", "1ms", "--execute")
    assert pair.overrides(topic) == {"retention.ms": str(24 * HOUR)}
    assert len(pair.cli("segments", topic, "--json").rows) == 2


def test_topics_without_ids():
    with brokers(1, {"inter.broker.protocol.version": "2.7"}, OLDEST) as kafka:
        topic = kafka.topic()
        kafka.produce(topic, "ab")
        assert kafka.cli("topics", "--json").rows[0]["topic_id"] == ""
        assert "no topic ids" in kafka.cli("trim", topic, "--to-offset", 1, "--execute").text
        assert kafka.range(topic) == (1, 2)
        kafka.cli("delete-topic", topic, "--execute")
        assert topic not in kafka.admin.list_topics(timeout=30).topics
