"""Share and streams groups on a real broker. Where confluent-kafka has no call, bytes are sent."""

import contextlib
import io
import socket
import struct

import pytest
from confluent_kafka import AcknowledgeType, KafkaException, ShareConsumer

from tests.rig.kafka import is_before, unique
from tests.rig.scripted import framed, read_frame
from tests.rig.waiting import until

needs_group_types = pytest.mark.skipif(
    is_before("4.2"), reason="Share and streams groups are on by default from Kafka 4.2"
)
NULL = NO_TAGS = b"\0"
NO_STRUCT = b"\xff"
_COORDINATOR_NOT_READY = (14, 15, 16)
_STREAMS_HEARTBEAT, _DESCRIBE_SHARE_OFFSETS, _ALTER_SHARE_OFFSETS = 88, 90, 91


def _int(number):
    return struct.pack(">i", number)


def _text(text):
    return bytes([len(text) + 1]) + text.encode()


def _list(*items):
    return bytes([len(items) + 1]) + b"".join(items)


def _ask(kafka, key, body):
    """Version 0 of a request. Gives the answer from after its throttle time."""
    request = struct.pack(">hhih", key, 0, 1, -1) + NO_TAGS + body + NO_TAGS
    with socket.create_connection(("127.0.0.1", kafka.node.port), 60) as broker:
        broker.sendall(framed(request))
        return read_frame(broker)[9:]


def _write(kafka, key, group, body):
    def accepted():
        answer = _ask(kafka, key, _text(group) + body)
        (error,) = struct.unpack_from(">h", answer)
        assert error in (0, *_COORDINATOR_NOT_READY), answer
        return error == 0

    if "__consumer_offsets" not in kafka.admin.list_topics(timeout=30).topics:
        with contextlib.suppress(KafkaException):
            kafka.committed(group, "none")  # The search for a coordinator makes that topic.
    kafka.unlisted_groups.add(group)
    until(accepted, "the coordinator")


def share_group(kafka, topic, starts):
    """A new share group with these `{partition: start offset}`."""
    group = unique("share")
    partitions = [struct.pack(">iq", *each) + NO_TAGS for each in starts.items()]

    def stored():
        _write(
            kafka, _ALTER_SHARE_OFFSETS, group, _list(_text(topic) + _list(*partitions) + NO_TAGS)
        )
        return share_starts(kafka, group, topic, starts) == list(starts.values())

    until(stored, f"the start offsets of {group}")
    return group


def share_starts(kafka, group, topic, partitions=(0,)):
    wanted = _text(topic) + _list(*map(_int, partitions)) + NO_TAGS
    answer = io.BytesIO(
        _ask(kafka, _DESCRIBE_SHARE_OFFSETS, _list(_text(group) + _list(wanted) + NO_TAGS))
    )
    topic_id_bytes = 16
    answer.read(len(_list(_text(group)) + _list(_text(topic))) + topic_id_bytes + 1)
    found = {}
    for _ in partitions:
        partition, start, _, error = struct.unpack(">iqih", answer.read(18))
        assert error == 0, answer.getvalue()
        answer.read(max(0, answer.read(1)[0] - 1) + len(NO_TAGS))
        found[partition] = None if start < 0 else start
    return [found[partition] for partition in partitions]


@contextlib.contextmanager
def share_member(kafka, group, topic):
    """Gives `read(count)`, which finishes that many records and returns their offsets."""
    settings = {"group.id": group, "client.id": "worker", "share.acknowledgement.mode": "explicit"}
    consumer = ShareConsumer({**kafka.client, **settings})

    def read(count, released=()):
        """Those in `released` are handed back unfinished."""
        offsets = []

        def enough():
            for record in consumer.poll(0.2):
                offsets.append(record.offset())
                unfinished = record.offset() in released
                how = AcknowledgeType.RELEASE if unfinished else AcknowledgeType.ACCEPT
                consumer.acknowledge(record, how)
            consumer.commit_sync()
            return len(offsets) >= count

        until(enough, f"{count} records")
        return offsets

    try:
        consumer.subscribe([topic])
        yield read
    finally:
        consumer.close()


@contextlib.contextmanager
def streams_member(kafka, group, topic):
    """Joins as an application would that repartitions `topic` and counts it in a store.

    Gives `heartbeat()`, by which the member stays and takes its tasks.
    """

    def internal(name):
        return _list(_text(f"{group}-{name}") + _int(0) + b"\0\0" + _list() + NO_TAGS)

    none, sink = _list(), _list(_text(f"{group}-repartition"))
    reading = _text("0") + _list(_text(topic)) + none * 2 + sink + none * 2
    counting = _text("1") + none * 2 + internal("changelog") + none + internal("repartition") + none
    topology = b"\1" + _int(0) + _list(reading + NO_TAGS, counting + NO_TAGS) + NO_TAGS

    def send(epoch, topology_and_tasks):
        member = _text("member") + _int(epoch) + _int(0) + NULL * 2 + _int(300_000)
        process = _text("process") + NO_STRUCT + NULL * 3 + b"\0"
        _write(kafka, _STREAMS_HEARTBEAT, group, member + topology_and_tasks + process)

    def heartbeat():
        send(0, topology + none * 3)

    heartbeat()
    try:
        yield heartbeat
    finally:
        send(-1, NO_STRUCT + NULL * 3)


def streams_group(kafka, topic, commits):
    """A new streams group that has stopped at these `{partition: offset}`."""
    group = kafka.commit(topic, commits, unique("streams"))
    with streams_member(kafka, group, topic):
        return group
