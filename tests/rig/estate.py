"""A well-kept cluster as a company has it: three brokers, and 40 topics with long names."""

import contextlib

from confluent_kafka.admin import NewTopic

from tests.rig.changing import HOUR
from tests.rig.trio import three_brokers
from tests.rig.waiting import now_ms, until

SEGMENTS, PARTITIONS = 6, 2
STREAMS = [
    f"prod.{team}.{entity}-{kind}.v2"
    for team, entities in {
        "checkout": ("order-lifecycle", "payment-authorisation", "basket"),
        "logistics": ("shipment-tracking", "warehouse-inventory", "returns"),
        "marketing": ("campaign-attribution", "newsletter", "click-stream"),
    }.items()
    for entity in entities
    for kind in ("events", "events-enriched", "commands", "dead-letters")
]
CHANGELOGS = [
    f"fraud-scoring-v2-KSTREAM-AGGREGATE-STATE-STORE-00000000{n}-changelog" for n in (13, 17, 21)
]
TOPICS = [*STREAMS, *CHANGELOGS, "_schemas"]
BEHIND = "console-consumer-48213"
_BROKERS = {
    "offsets.topic.replication.factor": "3",
    "min.insync.replicas": "2",
    "broker.session.timeout.ms": "15000",
}


@contextlib.contextmanager
def estate():
    """Each record is an hour newer than the last, and a segment. `BEHIND` has read one of each."""
    with three_brokers(_BROKERS) as kafka:
        stream = {"segment.ms": str(HOUR // 2), "file.delete.delay.ms": "0"}
        configs = {t: stream if t in STREAMS else {"cleanup.policy": "compact"} for t in TOPICS}
        wanted = [NewTopic(name, PARTITIONS, 3, config=configs[name]) for name in TOPICS[:-1]]
        for future in kafka.admin.create_topics(wanted, request_timeout=60).values():
            future.result()
        kafka.topic(configs[TOPICS[-1]], name=TOPICS[-1], replication_factor=3)
        in_sync(kafka)
        now = now_ms()
        records = [
            {
                "topic": name,
                "partition": partition,
                "value": b"x" * (4000 + 500 * (number % 9)),
                "timestamp": now - age * HOUR - number * 1000,
            }
            for age in range(SEGMENTS, 0, -1)
            for number, name in enumerate(STREAMS)
            for partition in range(PARTITIONS)
        ]
        kafka.produce(None, records, batched=False)
        for name in STREAMS:
            kafka.commit(name, {0: SEGMENTS, 1: SEGMENTS - 2}, f"{name.split('.')[1]}-service")
        for name in STREAMS[:3]:
            kafka.commit(name, {0: 1, 1: 1}, BEHIND)
        in_sync(kafka)
        yield kafka


def in_sync(kafka):
    def is_so():
        topics = kafka.admin.list_topics(timeout=30).topics.values()
        partitions = [each for topic in topics for each in topic.partitions.values()]
        return all(each.leader >= 0 and len(each.isrs) == len(each.replicas) for each in partitions)

    until(is_so, "every replica to be in sync", 120)
