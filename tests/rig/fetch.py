"""Fetches what the tests run before they start, so that no time limit has to cover it."""

import sys

from kafkatui.demo import jars
from kafkatui.model.problem import Failure
from tests.rig import jvm, msk, nodes, registry, tiered
from tests.rig.kafka import VERSION, tool_class


def exercises(node):
    """The tools that the tests call most."""
    at = "--bootstrap-server", node.address
    reset = "--reset-offsets", "--group", "g", "--topic", "t", "--to-latest", "--execute"
    produce = "--topic", "t", "--num-records", "1", "--throughput", "-1", "--record-size", "1"
    return [
        (tool_class("TopicCommand"), *at, "--create", "--topic", "t"),
        (
            tool_class("ProducerPerformance"),
            *produce,
            "--producer-props",
            f"bootstrap.servers={at[1]}",
        ),
        (tool_class("ConsumerGroupCommand"), *at, *reset),
    ]


if __name__ == "__main__":
    try:
        jars.find_java()
        jars.classpath(progress=print)
        jars.classpath(VERSION, tools=True, progress=print)
        jars.classpath(nodes.OLDEST, tools=True, progress=print)
        msk.library(progress=print)
        if tiered.AVAILABLE:
            tiered.store_jar(progress=print)
        jvm.make_archive(exercises)
        if registry.find_java():
            registry.fetch(progress=print)
    except Failure as failure:
        sys.exit(str(failure))
