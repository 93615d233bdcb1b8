"""Fetches Kafka before the tests start, so that no test's time limit has to cover it."""

import sys

from kafkatui.demo import jars
from kafkatui.model.problem import Failure
from tests.rig.kafka import VERSION

if __name__ == "__main__":
    try:
        jars.find_java()
        jars.classpath(progress=print)
        jars.classpath(VERSION, tools=True, progress=print)
    except Failure as failure:
        sys.exit(str(failure))
