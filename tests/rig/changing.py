"""What the tests of changes share: logs of a chosen shape, the journal, and printed commands."""

import contextlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import psutil
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from kafkatui.changes.apply import apply
from kafkatui.changes.journal import Journal
from kafkatui.changes.outcome import Refused
from kafkatui.changes.steps import plan_of
from kafkatui.demo.broker import JVM
from kafkatui.present.changes import plans
from kafkatui.settings.options import Options, resolve
from tests.rig.kafka import classpath, find_java, tool_class
from tests.rig.waiting import now_ms, until

HOUR = 3_600_000
KEEPS_ALL = {"retention.ms": -1, "segment.ms": 1000}
AT_ONCE = ("--settle", "0")
SCRIPTS = {
    "kafka-consumer-groups.sh": "ConsumerGroupCommand",
    "kafka-share-groups.sh": "ShareGroupCommand",
    "kafka-streams-groups.sh": "StreamsGroupCommand",
    "kafka-topics.sh": "TopicCommand",
    "kafka-delete-records.sh": "DeleteRecordsCommand",
    "kafka-configs.sh": "ConfigCommand",
}


class Planned:
    """A change of one step, taken through the same stages as by a command or a wizard."""

    def __init__(self, session, step):
        self.session, self.step = session, step
        self.plan = plan_of(session, [step])
        self.preview = plans.plan_preview(self.plan, session.settings)
        self.name_to_type = plans.confirmation(self.plan)

    def apply(self):
        return apply(self.session, self.plan, plans.summary)

    def result(self):
        """Applies it, and returns how its one step ended."""
        (result,) = self.apply().results
        return result

    def refused(self, cause):
        """Applies it in vain, and returns the change as it would be planned now."""
        result = self.result()
        assert isinstance(result, Refused), result
        assert re.search(cause, plans.refusal(result).message), plans.refusal(result)
        return Planned(self.session, result.fresh)


def planned_by(planner, session, request):
    return Planned(session, planner(session, request))


def aged(kafka, hours, config=None, partitions=1):
    """A topic whose partitions hold a record of each age. Every younger age starts a segment."""
    topic, now = kafka.topic({**KEEPS_ALL, **(config or {})}, partitions), now_ms()
    records = [
        {"key": f"k{i}", "value": f"v{i}", "timestamp": now - int(age * HOUR), "partition": p}
        for p in range(partitions)
        for i, age in enumerate(hours)
    ]
    kafka.produce(topic, records, batched=False)
    return topic


def earliest(kafka, topic, partitions=1):
    return kafka.offsets(topic, range(partitions), OffsetSpec.earliest())


def log_sizes(kafka, topic, partition=0):
    """The size of each live segment by its base offset."""
    while True:
        try:
            files = sorted((kafka.node.log_dir / f"{topic}-{partition}").glob("*.log"))
            return {int(file.stem): file.stat().st_size for file in files}
        except FileNotFoundError:
            continue


def whole_check(kafka):
    """Returns once a retention check has run from start to end."""
    canary = kafka.topic({"retention.ms": 1})
    for count in (1, 2, 3):
        kafka.produce(canary, [{"value": "x", "timestamp": now_ms() - HOUR}])
        until(lambda count=count: kafka.range(canary)[0] == count, "a retention check")


def overrides_become(kafka, topic, values):
    until(lambda: kafka.overrides(topic) == values, f"the overrides to be {values}")


def settled_overrides(values):
    return {key: str(value) for key, value in values.items()}


def commit_with_metadata(kafka, group, topic, partition, offset, metadata, epoch=-1):
    with kafka.consumer(group) as consumer:
        wanted = TopicPartition(topic, partition, offset, metadata, epoch)
        consumer.commit(offsets=[wanted], asynchronous=False)


def journal_dir():
    return Journal(resolve(Options(bootstrap_server="127.0.0.1:1"))).directory


def journal():
    """The entries as they are stored, oldest first."""
    stored = [json.loads(file.read_text()) for file in journal_dir().glob("*.json")]
    return sorted(stored, key=lambda entry: entry["at_ms"])


def run_printed(output, directory: Path):
    """Pastes the `$ ` lines of a preview into a shell that has Kafka's scripts."""
    java = shlex.join([find_java(), *JVM, "-cp", classpath()])
    for name, tool in SCRIPTS.items():
        if name not in output:
            continue  # An older Kafka may lack it.
        script = directory / name
        script.write_text(f'#!/bin/sh\n{java} {tool_class(tool)} "$@"\n')
        script.chmod(0o755)
    lines = [line[2:] for line in output.splitlines() if line.startswith("$ ")]
    assert lines, output
    done = subprocess.run(
        ["bash", "-ec", "\n".join(lines)],
        cwd=directory,
        env={**os.environ, "PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done


def guardians():
    """Those that commands in this process have started, and that still run."""
    found = []
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "kafkatui.changes.guardian" in " ".join(child.cmdline()):
                found.append(child)
    return found


def end_guardians():
    for guardian in guardians():
        guardian.kill()
    until(lambda: not guardians(), "the guardians to end")
