"""A small live world of real producers and consumers, run in a child process.

It starts with almost a minute of history, so that retention soon has something to delete.
"""

import contextlib
import json
import random
import time
from collections.abc import Iterator
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from kafkatui.records.child import Child

ROLLING = {"segment.ms": "8000", "file.delete.delay.ms": "12000"}
TOPICS = {
    "orders": (2, {"retention.ms": "60000", **ROLLING}),
    "payments": (3, {"retention.ms": "600000", "segment.ms": "60000"}),
    "prices": (1, {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.3", **ROLLING}),
    "sensors": (1, {"retention.ms": "-1", "retention.bytes": "131072", **ROLLING}),
}
STEP_S = 0.25
HISTORY_S = 57
PER_STEP = 5
"""Orders for each partition."""
LEAST_BEHIND_S, MOST_BEHIND_S = 22, 46
"""The slow group falls behind to the most, then catches up to the least, and repeats."""
SLOW_QUOTA, FAST_QUOTA = 7, 16
"""Records that the slow group reads in a step, while it falls behind and while it catches up."""


def client(address: str, **more: Any) -> dict[str, Any]:
    return {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 1000, **more}


def commit(address: str, group: str, offsets: list[TopicPartition]) -> None:
    """Retries, because a new broker's coordinator takes a moment to load."""
    consumer = Consumer(client(address, **{"group.id": group, "enable.auto.commit": False}))
    try:
        for attempts_left in range(50, -1, -1):
            try:
                consumer.commit(offsets=offsets, asynchronous=False)
                return
            except KafkaException:
                if not attempts_left:
                    raise
                time.sleep(0.2)
    finally:
        consumer.close()


@contextlib.contextmanager
def living(address: str) -> Iterator[None]:
    """Waits until the history is written, so that this burst is not measured as the write rate."""
    child = Child(_run, address)
    reports = iter(child)
    try:
        next(reports)
        yield
    finally:
        child.cancel()
        next(reports, None)


def _run(address: str) -> Iterator[str]:
    admin = AdminClient(client(address))
    wanted = [NewTopic(name, count, 1, config=config) for name, (count, config) in TOPICS.items()]
    for future in admin.create_topics(wanted).values():
        future.result()
    shop = _Shop(Producer(client(address, **{"linger.ms": 0, "message.timeout.ms": 10_000})))
    began, steps = time.time(), int(HISTORY_S / STEP_S)
    for step in range(steps):
        shop.trade(began - HISTORY_S + step * STEP_S)
        if step % 8 == 7:
            shop.producer.flush()  # Segments roll only between batches.
    shop.producer.flush()
    for group, behind_s in (
        ("audit", HISTORY_S - 13),
        ("billing", LEAST_BEHIND_S),
        ("shipping", 1),
    ):
        offset = int((HISTORY_S - behind_s) / STEP_S) * PER_STEP
        commit(
            address, group, [TopicPartition("orders", partition, offset) for partition in (0, 1)]
        )
    shipping = _consumer(
        address, "shipping", ["orders", "payments"], **{"group.protocol": "consumer"}
    )
    # Small fetches, so that it takes from its partitions in turn.
    billing = _consumer(address, "billing", ["orders"], **{"max.partition.fetch.bytes": 1024})
    yield "running"
    quota, due = SLOW_QUOTA, time.monotonic()
    while True:
        due = max(due + STEP_S, time.monotonic())
        time.sleep(max(0.0, due - time.monotonic()))
        with contextlib.suppress(KafkaException, BufferError):
            shop.trade(time.time())
            shipping.consume(500, 0)
            quota = _read_slowly(billing, quota)


def _consumer(address: str, group: str, topics: list[str], **more: Any) -> Consumer:
    options = {"auto.offset.reset": "earliest", "auto.commit.interval.ms": 1000, **more}
    consumer = Consumer(
        client(address, **{"group.id": group, "client.id": f"{group}-1"}, **options)
    )
    consumer.subscribe(topics)
    return consumer


def _read_slowly(consumer: Consumer, quota: int) -> int:
    """Reads a step's quota, and gives the next step's quota."""
    stamps = [each.timestamp()[1] for each in consumer.consume(quota, 0) if not each.error()]
    if not stamps:
        return quota
    behind_s = time.time() - min(stamps) / 1000
    if behind_s < LEAST_BEHIND_S:
        return SLOW_QUOTA
    if behind_s > MOST_BEHIND_S:
        return FAST_QUOTA
    return quota


class _Shop:
    def __init__(self, producer: Producer) -> None:
        self.producer, self._random, self._order = producer, random.Random(7), 1000

    def trade(self, at: float) -> None:
        pick, stamp = self._random, int(at * 1000)

        def send(topic: str, key: str, value: object, partition: int = -1) -> None:
            self.producer.produce(
                topic, json.dumps(value), key, partition=partition, timestamp=stamp
            )

        for index in range(2 * PER_STEP):
            self._order += 1
            item = pick.choice(("kettle", "lamp", "notebook", "teapot", "umbrella"))
            order = {"order": self._order, "item": item, "quantity": pick.randint(1, 4)}
            send("orders", f"order-{self._order}", order, index % 2)
        send(
            "payments",
            f"order-{self._order}",
            {"order": self._order, "cents": pick.randint(500, 9900)},
        )
        send("prices", item, {"item": item, "cents": pick.randint(900, 1100)})
        for sensor in "ABCDEFGH":
            send("sensors", f"sensor-{sensor}", {"celsius": round(pick.gauss(21, 2), 1)})
        self.producer.poll(0)
