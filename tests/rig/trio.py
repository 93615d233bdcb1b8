"""Three real brokers."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

from kafkatui.demo.broker import Node, new_cluster_id, scratch_directory
from tests.rig.kafka import Kafka, classpath, unique
from tests.rig.waiting import until


@contextlib.contextmanager
def three_brokers(properties=None):
    with scratch_directory() as directory, contextlib.ExitStack() as running:
        cluster_id = new_cluster_id()
        nodes = [
            Node(directory / f"node {n}", classpath(), properties, node_id=n, cluster_id=cluster_id)
            for n in (1, 2, 3)
        ]
        voters = ",".join(f"{node.id}@127.0.0.1:{node.controller_port}" for node in nodes)
        for node in nodes:
            node.properties["controller.quorum.voters"] = voters
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.format, nodes))
        for node in nodes:
            running.callback(node.stop)
            node.launch()
        for node in nodes:
            node.wait_until_ready()
        cluster = Kafka(*nodes)
        until(lambda: len(cluster.admin.list_topics(timeout=30).brokers) == 3, "three brokers")
        yield cluster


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
