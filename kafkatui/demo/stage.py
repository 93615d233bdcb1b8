"""The demo's broker, from its start to the removal of its files."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kafkatui.demo.broker import Node, scratch_directory
from kafkatui.settings.options import Options, resolve
from kafkatui.settings.settings import Settings

CHECK_INTERVAL_MS = 3000
"""Short, but long enough to see a segment marked as eligible before retention deletes it."""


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
            journal = str(directory / "journal")
            options = Options(
                node.address, read_only=read_only, journal=journal, log=log, no_memory=True
            )
            yield Stage(node, replace(resolve(options), profile="demo"))
        finally:
            node.stop()
