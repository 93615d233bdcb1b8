"""The large cluster: 2,000 topics of 5 partitions with 3 records each, and groups on two each."""

import contextlib
import subprocess
import sys

from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition

from kafkatui.demo.broker import Node, free_port, scratch_directory
from tests.rig.kafka import Kafka, classpath

TOPICS, PARTITIONS = 2000, 5
DELAY_S = 0.05


def topic(number):
    return f"topic-{number % TOPICS:04}"


@contextlib.contextmanager
def large_cluster():
    """Gives the cluster, and an address at which it is 50 ms away."""
    with scratch_directory() as directory:
        real, relayed = free_port(), free_port()
        quiet = {"log.retention.check.interval.ms": "300000", "log.cleaner.backoff.ms": "15000"}
        node = Node(directory, classpath(), quiet, heap="3g")
        node.properties["listeners"] += f",FAR://127.0.0.1:{real}"
        node.properties["advertised.listeners"] += f",FAR://127.0.0.1:{relayed}"
        node.properties["listener.security.protocol.map"] = (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,FAR:PLAINTEXT"
        )
        node.format()
        node.start()
        relay = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.peers", *map(str, (relayed, real, DELAY_S))]
        )
        try:
            kafka = Kafka(node)
            fill(kafka)
            add_groups(kafka, 0, 1000)
            yield kafka, f"127.0.0.1:{relayed}"
        finally:
            relay.kill()
            node.stop()


def fill(kafka):
    for start in range(0, TOPICS - 1, 200):
        numbers = range(start, min(start + 200, TOPICS - 1))
        wanted = [NewTopic(topic(number), PARTITIONS, 1) for number in numbers]
        for future in kafka.admin.create_topics(wanted).values():
            future.result()
    # The broker is still making their directories, and a write to one that it lacks would fail.
    kafka.topic(name=topic(TOPICS - 1), partitions=PARTITIONS)
    kafka.commit(topic(0), {0: 1}, "group-00000")

    errors = []
    producer = Producer({**kafka.client, "on_delivery": lambda error, _: errors.append(error)})
    for number in range(TOPICS):
        for index in range(3 * PARTITIONS):
            producer.produce(topic(number), b"record", partition=index % PARTITIONS)
    assert producer.flush(300) == 0 and not any(errors), set(map(str, errors))


def add_groups(kafka, start, end):
    with KafkaAdminClient(bootstrap_servers=kafka.address) as admin:
        for number in range(start, end):
            tps = [
                TopicPartition(topic(2 * number + n), p) for n in (0, 1) for p in range(PARTITIONS)
            ]
            results = admin.alter_group_offsets(
                f"group-{number:05}", dict.fromkeys(tps, OffsetAndMetadata(1, "", -1))
            )
            assert not any(error.errno for error in results.values())
