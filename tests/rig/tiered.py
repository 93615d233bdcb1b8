"""A real broker with tiered storage. The store is Kafka's own, which keeps files in a directory."""

import contextlib

from kafkatui.model.units import DAY, HOUR
from tests.rig import nodes
from tests.rig.kafka import VERSION, Kafka, is_before
from tests.rig.maven import fetched_jar
from tests.rig.waiting import until
from tests.rig.watching import aged

AVAILABLE = not is_before("3.9")
"""Kafka calls tiered storage ready for production from then on."""


def store_jar(progress=lambda _: None):
    classifier = "test" if is_before("4.4") else "test-fixtures"
    return fetched_jar(f"org.apache.kafka:kafka-storage:jar:{classifier}:{VERSION}", progress)


@contextlib.contextmanager
def tiered_broker(properties=None):
    settings = {
        "remote.log.storage.system.enable": "true",
        "remote.log.storage.manager.class.name": (
            "org.apache.kafka.server.log.remote.storage.LocalTieredStorage"
        ),
        "remote.log.metadata.manager.listener.name": "PLAINTEXT",
        "remote.log.manager.task.interval.ms": "500",
        "rlmm.config.remote.log.metadata.topic.replication.factor": "1",
        "rlmm.config.remote.log.metadata.topic.min.isr": "1",
        "rlmm.config.remote.log.metadata.topic.num.partitions": "1",
        **(properties or {}),
    }
    with nodes.unstarted(1, settings, more_jars=[store_jar()]) as (node,):
        node.properties["rsm.config.dir"] = str(node.directory / "remote")
        nodes.start([node])
        yield Kafka(node)


def local_bases(kafka, topic, partition=0):
    directory = kafka.node.log_dir / f"{topic}-{partition}"
    return sorted(int(path.stem) for path in directory.glob("*.log"))


def remote_sizes(kafka, topic):
    """Of partition 0's files in the store, by base offset."""
    paths = (kafka.node.directory / "remote").glob(f"**/{topic}-0-*/*.log")
    return {int(path.name[:20]): path.stat().st_size for path in paths}


def in_both_tiers(kafka):
    """Segments of 10 records: three in remote storage alone, two in both tiers, one active.

    They are 50, 40, 30, 20, 10 and 0 hours old.
    """
    rule = {"remote.storage.enable": "true", "retention.ms": 7 * DAY}
    topic = aged(kafka, [hours * HOUR for hours in range(50, -1, -10)], rule)
    # Only now, or a check would roll an old active segment while it is being written.
    kafka.configure(topic, {"local.retention.ms": DAY})
    until(lambda: local_bases(kafka, topic) == [30, 40, 50], "three local copies to go")

    def is_uploaded():
        (row,) = kafka.cli("segments", topic, "--no-probe", "--json").rows[-2:-1]
        return row["tier"] == "both"

    until(is_uploaded, "the uploads")
    return topic
