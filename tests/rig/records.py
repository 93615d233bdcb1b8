"""Writing and reading records as other clients do."""

import contextlib
import subprocess

from confluent_kafka import KafkaError, Producer, TopicPartition

from kafkatui.model.records import Record
from tests.rig.kafka import KAFKATUI, unique
from tests.rig.waiting import until

COMPACT_AT_ONCE = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0}


def consume(kafka, topic, partitions=(0,), isolation="read_uncommitted"):
    """All that librdkafka reads, by partition and offset."""
    config = {"enable.partition.eof": True, "isolation.level": isolation, "fetch.wait.max.ms": 10}
    found, waiting = [], set(partitions)
    with kafka.consumer(unique("oracle"), config) as consumer:
        consumer.assign([TopicPartition(topic, partition, -2) for partition in partitions])
        while waiting:
            message = consumer.poll(60)
            assert message is not None, f"gave up reading {topic}"
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                waiting.discard(message.partition())
                continue
            stamp, headers = message.timestamp()[1], tuple(message.headers() or ())
            place = message.partition(), message.offset(), None if stamp == -1 else stamp
            found.append(Record(*place, message.key(), message.value(), headers))
    return sorted(found, key=lambda record: record[:2])


class Transactor:
    def __init__(self, kafka, topic, config=None):
        self.kafka, self.topic = kafka, topic
        own = {"transactional.id": unique("writer"), "retry.backoff.ms": 10}
        self.producer = Producer({**kafka.client, **own, **(config or {})})
        self.producer.init_transactions(60)
        self.producer.list_topics(topic, 60)

    def begin(self, *records):
        self.producer.begin_transaction()
        for record in records:
            fields = record if isinstance(record, dict) else {"value": record}
            self.producer.produce(self.topic, partition=0, **fields)
        assert self.producer.flush(60) == 0
        return self

    def end(self, how):
        """Returns once the marker is in the log, which is after the coordinator has answered."""
        before = self.kafka.range(self.topic)[1]
        getattr(self.producer, f"{how}_transaction")(60)
        until(lambda: self.kafka.range(self.topic)[1] > before, "the marker")


def directory_of(kafka, topic, partition=0):
    return kafka.node.log_dir / f"{topic}-{partition}"


@contextlib.contextmanager
def running(kafka, *arguments):
    command = [*KAFKATUI, "-b", kafka.address, *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
