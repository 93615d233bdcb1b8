"""The large cluster: 2,000 topics of 5 partitions with 3 records each, and groups on two each."""

import contextlib

from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic
from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition

from benchmarks.peers import far_broker

TOPICS, PARTITIONS = 2000, 5
DELAY_S = 0.05


def topic(number):
    return f"topic-{number % TOPICS:04}"


@contextlib.contextmanager
def large_cluster():
    """Gives the cluster, and an address at which it is 50 ms away."""
    with far_broker(DELAY_S) as (kafka, far):
        fill(kafka)
        add_groups(kafka, 0, 1000)
        yield kafka, far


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
