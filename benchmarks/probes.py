"""What it costs to find one closed segment without disk access.

Run as `python -m benchmarks.probes`. It writes 3 GiB, one topic at a time.
"""

import random

from confluent_kafka import Producer

from kafkatui.collect.probes import wire
from kafkatui.model.scope import Depth, Files, Scope
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.model.units import DAY
from tests.conftest import lone_broker
from tests.rig.kafka import VERSION
from tests.rig.random_logs import MIB
from tests.rig.waiting import now_ms

RECORD_BYTES, BATCH_BYTES = 1000, 16_384
CASES = {
    "10 MiB, rolled by time": (10 * MIB, True),
    "900 MiB, rolled by time": (900 * MIB, True),
    "8 MiB, rolled by size": (8 * MIB, False),
    "100 MiB, rolled by size": (100 * MIB, False),
    "1 GiB, rolled by size": (1024 * MIB, False),
}


def written(kafka, size, by_time):
    """One closed segment, and a fifth as much after it. Record sizes vary by half."""
    config = {"retention.ms": -1} if by_time else {"retention.ms": -1, "segment.bytes": size}
    topic, chance = kafka.topic(config), random.Random(1)
    count = size // RECORD_BYTES
    step_ms, start_ms = (7 if by_time else 1) * DAY / count, now_ms() - 10 * DAY
    producer = Producer({**kafka.client, "batch.size": BATCH_BYTES})
    for index in range(count * 6 // 5):
        value = bytes(chance.randint(RECORD_BYTES // 2, RECORD_BYTES * 3 // 2))
        producer.produce(topic, value, timestamp=start_ms + int(index * step_ms))
        if index % 10_000 == 0:
            producer.flush(120)
    producer.flush(120)
    return topic


def cost(kafka, topic, **wanted):
    session, selection = kafka.session(no_disk=True), Selection(topic)
    snapshot = session.look(Scope([selection]), Depth(settings=True, offsets=True, sizes=True))
    before, sizes, fetch = session.brokers.sent.total(), [], wire.fetch

    def noting(*arguments, **options):
        answers = fetch(*arguments, **options)
        sizes.extend(len(each.data) for each in answers.values())
        return answers

    wire.fetch = noting
    try:
        depth = Depth(topology=False, files=Files.ALL, probes=True)
        snapshot = session.look(Scope([selection], **wanted), depth, snapshot)
    finally:
        wire.fetch = fetch
    first = snapshot.select(selection).partitions[0].log.live[0]
    requests = session.brokers.sent.total() - before
    return first, f"{requests} requests, {sum(sizes) / MIB:.1f} MiB: `{first.boundaries}`"


def main():
    print(f"| Kafka {VERSION} | Next deletion | All segments | End is off by | Size is off by |")
    print("|---|---|---|--:|--:|")
    with lone_broker({"log.segment.delete.delay.ms": "0"}) as kafka:
        for name, (size, by_time) in CASES.items():
            topic = written(kafka, size, by_time)
            files = sorted((kafka.node.log_dir / f"{topic}-0").glob("*.log"))
            rough, light = cost(kafka, topic)
            first, listed = cost(kafka, topic, listed={TopicPartition(topic, 0)})
            end, size = int(files[1].stem), files[0].stat().st_size
            misses = " / ".join(f"{abs(each.next_offset / end - 1):.2%}" for each in (rough, first))
            print(f"| {name} | {light} | {listed} | {misses} | {abs(first.size / size - 1):.1%} |")
            kafka.delete_topic(topic)


if __name__ == "__main__":
    main()
