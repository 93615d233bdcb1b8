"""The demo's broker, from its start to the removal of its files."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from kafkatui.demo.broker import Node, scratch_directory
from kafkatui.demo.world import client
from kafkatui.model.units import DAY
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import Settings

CHECK_INTERVAL_MS = 3000
"""Short, but long enough to see a segment marked as eligible before retention deletes it."""


CLOCK_TOPIC = "ticks"


class Stage(NamedTuple):
    node: Node
    settings: Settings


@contextlib.contextmanager
def stage(classpath: str, *, read_only: bool = False, log: str | None = None) -> Iterator[Stage]:
    with scratch_directory() as directory:
        node = Node(
            directory, classpath, {"log.retention.check.interval.ms": str(CHECK_INTERVAL_MS)}
        )
        try:
            node.format()
            node.start()
            _show_the_checks(node)
            journal = str(directory / "journal")
            options = Options(
                node.address, read_only=read_only, journal=journal, log=log, no_memory=True
            )
            yield Stage(node, replace(resolve(options), profile="demo"))
        finally:
            node.stop()


def _show_the_checks(node: Node) -> None:
    """Only a deletion tells when a broker checks. This one's file stays, for the countdown."""
    options = client(node.address)
    admin, producer = AdminClient(options), Producer(options)
    config = {"retention.ms": "1", "file.delete.delay.ms": str(DAY)}
    admin.create_topics([NewTopic(CLOCK_TOPIC, 1, 1, config=config)])[CLOCK_TOPIC].result()
    producer.produce(CLOCK_TOPIC, b"tick")
    producer.flush(CHECK_INTERVAL_MS / 1000)
