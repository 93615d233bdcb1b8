"""Logs of a chosen shape on a real broker, and `kafkatui watch` as a process to listen to."""

import contextlib
import json
import signal
import subprocess
import threading

from kafkatui.model.topology import Selection
from kafkatui.session.topics import look_at_topic
from tests.rig.kafka import KAFKATUI, is_before
from tests.rig.waiting import now_ms, until

ANY_TIMESTAMP = {} if is_before("3.6") else {"message.timestamp.after.max.ms": 2**63 - 1}


def aged(kafka, ages, config=None, each=10):
    """A topic with a segment of `each` records for every age, oldest first and seconds apart."""
    topic = kafka.topic({"retention.ms": -1, "segment.ms": 1000, **(config or {})})
    now = now_ms()
    stamps = [now - age for age in ages for _ in range(each)]
    kafka.produce(topic, [{"value": "v", "timestamp": stamp} for stamp in stamps], batched=False)
    return topic


def view_of(session, topic, partition=0, **options):
    return look_at_topic(session, Selection(topic, (partition,)), **options).topic.partitions[0]


def remembering(session):
    """Each look goes on from the one before, as it does in the app, but no lane runs."""
    session.subscribe()
    return session


class Stream:
    def __init__(self, process):
        self.rows, self.remarks = [], []
        self.readers = [
            threading.Thread(target=self._collect, args=each, daemon=True)
            for each in (
                (process.stdout, self.rows, json.loads),
                (process.stderr, self.remarks, str),
            )
        ]
        for reader in self.readers:
            reader.start()

    @staticmethod
    def _collect(pipe, into, parse):
        for line in pipe:
            into.append(parse(line))

    def of(self, kind, **fields):
        wanted = {"type": kind, **fields}.items()
        return [row for row in self.rows if wanted <= row.items()]

    def expect(self, kind, **fields):
        try:
            return until(lambda: self.of(kind, **fields), f"{kind} {fields}")[0]
        except AssertionError as error:
            error.add_note("\n".join([row["message"] for row in self.rows] + self.remarks))
            raise


@contextlib.contextmanager
def watching(kafka, *arguments):
    command = [*KAFKATUI, "-b", kafka.address, "watch", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True) as process:
        try:
            stream = Stream(process)
            until(lambda: "Watching.\n" in stream.remarks, "watch to begin")
            yield stream
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
            for reader in stream.readers:
                reader.join()
            assert "Unexpected" not in "".join(stream.remarks)
        finally:
            process.kill()
