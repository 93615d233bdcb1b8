"""Seeded random logs on a real broker, and what their files say, read without our own code."""

import random
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from confluent_kafka import Producer

from kafkatui.model.units import DAY, HOUR
from tests.rig.kafka import unique
from tests.rig.waiting import now_ms, until
from tests.rig.watching import ANY_TIMESTAMP

MIB = 1 << 20
PARTITIONS = range(4)
KEPT_MS = 3000 * DAY
"""Every segment has a date, and none is due."""


@dataclass(frozen=True)
class Kind:
    config: dict = field(default_factory=dict)
    later: dict = field(default_factory=dict)
    """Settings that change midway."""
    record_bytes: tuple = (100, 100)
    """At the start and at the end."""
    records: int = 1200
    batch: int = 5
    shuffled: bool = False
    transactions: bool = False
    trimmed: bool = False
    compacted: bool = False

    @property
    def is_orderly(self):
        return not (self.later or self.shuffled or self.compacted)


BY_TIME, BY_SIZE = {"segment.ms": 6 * HOUR}, {"segment.bytes": MIB}
KINDS = {
    "jitter": Kind({**BY_TIME, "segment.jitter.ms": 3 * HOUR}),
    "size": Kind(BY_SIZE, record_bytes=(300, 6000), batch=20),
    "large": Kind({"segment.ms": 12 * HOUR}, record_bytes=(2500, 4000), records=1500, batch=2),
    "shuffled": Kind(BY_TIME, shuffled=True, trimmed=True),
    "transactions": Kind(BY_TIME, transactions=True, records=200),
    "trimmed": Kind({**BY_TIME, **BY_SIZE}, record_bytes=(4000, 500), batch=10, trimmed=True),
    "compacted": Kind(BY_TIME, compacted=True, records=400),
    "changed": Kind(
        {"segment.ms": 4 * HOUR, **BY_SIZE},
        {"segment.ms": 16 * HOUR, "segment.bytes": 2 * MIB},
        record_bytes=(3000, 3000),
        batch=4,
    ),
    "doubled": Kind(
        {"segment.ms": 6 * HOUR}, {"segment.ms": 12 * HOUR}, (2000, 2000), records=6000, batch=1
    ),
}


class FileSegment(NamedTuple):
    base_offset: int
    next_offset: int | None
    size: int
    largest_ms: int | None


def in_files(directory):
    paths = sorted(directory.glob("*.log"))
    bases = [int(path.stem) for path in paths]
    found = []
    for path, base, end in zip(paths, bases, [*bases[1:], None], strict=True):
        data, at, stamps = path.read_bytes(), 0, []
        while at < len(data):
            stamps.append(struct.unpack_from(">q", data, at + 35)[0])
            at += 12 + struct.unpack_from(">i", data, at + 8)[0]
        found.append(FileSegment(base, end, len(data), max(stamps, default=None)))
    return found


def _records(chance, kind, partition, start_ms):
    """Over about two days, at random intervals."""
    count = int(kind.records * chance.uniform(0.6, 1.2))
    stamp, (first, last) = start_ms, kind.record_bytes
    for index in range(count):
        stamp += int(chance.expovariate(kind.records / (2 * DAY)))
        size = int((first + (last - first) * index / count) * chance.uniform(0.7, 1.3))
        astray = 0
        if kind.shuffled and chance.random() < 0.05:
            astray = int(chance.gauss(0, 3 * HOUR))
        key = str(chance.randrange(150))
        yield {
            "key": key,
            "value": bytes(size),
            "timestamp": stamp + astray,
            "partition": partition,
        }


def _in_transactions(kafka, chance, topic, records):
    """Each marker is stamped with the present, so the records are stamped later than that."""
    producer = Producer({**kafka.client, "transactional.id": unique("writer"), "linger.ms": 0})
    producer.init_transactions(60)
    records.sort(key=lambda record: record["timestamp"])
    while records:
        count = chance.randint(10, 60)
        producer.begin_transaction()
        for record in records[:count]:
            producer.produce(topic, **record)
        producer.flush(60)
        chance.choice([producer.commit_transaction, producer.abort_transaction])(60)
        del records[:count]


def _compact(kafka, topic):
    """Afterwards the policy is delete again, so that the gaps stay as they are."""
    rule = {"min.cleanable.dirty.ratio": 0.01, "cleanup.policy": "compact"}
    kafka.configure(topic, rule)
    checkpoint = kafka.node.log_dir / "cleaner-offset-checkpoint"
    until(lambda: checkpoint.read_text().count(topic) == len(PARTITIONS), "the cleaner")
    kafka.configure(topic, {"cleanup.policy": "delete"})


def build(kafka, name, seed):
    kind, chance = KINDS[name], random.Random(f"{name} {seed}")
    config = {"retention.ms": KEPT_MS, **ANY_TIMESTAMP, **kind.config}
    topic = kafka.topic(config, len(PARTITIONS), unique(name))
    start_ms = now_ms() + DAY if kind.transactions else now_ms() - 30 * DAY
    own = [list(_records(chance, kind, partition, start_ms)) for partition in PARTITIONS]
    batching = {"batch.num.messages": kind.batch}
    if kind.transactions:
        _in_transactions(kafka, chance, topic, [each for records in own for each in records])
        return topic
    middles = [chance.randrange(len(records)) for records in own]
    early = [each for records, cut in zip(own, middles, strict=True) for each in records[:cut]]
    late = [each for records, cut in zip(own, middles, strict=True) for each in records[cut:]]
    if kind.later:
        kafka.produce(topic, early, config=batching)
        kafka.configure(topic, kind.later)
        kafka.produce(topic, late, config=batching)
    else:
        kafka.produce(topic, early + late, config=batching)
    if kind.compacted:
        _compact(kafka, topic)
    if kind.trimmed:
        for partition, records in enumerate(own):
            kafka.trim(topic, chance.randrange(len(records) // 2), partition)
        until(lambda: all(_is_tidy(kafka, topic, each) for each in PARTITIONS), "a check")
    return topic


def _is_tidy(kafka, topic, partition):
    """No file lies wholly below the log start any more."""
    paths = sorted((kafka.node.log_dir / f"{topic}-{partition}").glob("*.log"))
    return len(paths) == 1 or int(paths[1].stem) > kafka.range(topic, partition)[0]
