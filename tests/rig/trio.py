"""Clusters of several real brokers."""

import contextlib
import itertools

from tests.rig import nodes
from tests.rig.kafka import VERSION, Kafka, unique
from tests.rig.waiting import until


@contextlib.contextmanager
def brokers(count, properties=None, version=VERSION):
    with nodes.unstarted(count, properties, version) as unstarted:
        nodes.start(unstarted)
        cluster = Kafka(*unstarted)
        until(lambda: len(cluster.admin.list_topics(timeout=30).brokers) == count, "the brokers")
        yield cluster


def three_brokers(properties=None):
    return brokers(3, properties)


def commits_partition(group, partitions=3):
    """Where Kafka keeps a group: by Java's `String.hashCode`."""
    code = 0
    for letter in group:
        code = (31 * code + ord(letter)) & 0xFFFFFFFF
    return abs(code - (code >> 31 << 32)) % partitions


def coordinator(cluster, group):
    stored = cluster.admin.list_topics(timeout=30).topics["__consumer_offsets"]
    return stored.partitions[commits_partition(group)].leader


def group_on(cluster, broker):
    """The name of a new group that this broker would coordinate."""
    names = (unique("group") for _ in itertools.repeat(None, 200))
    return next(name for name in names if coordinator(cluster, name) == broker)
