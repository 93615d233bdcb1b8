"""One topic of 2,000 partitions and 30 groups; a long journal; and the preview of a reset."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from confluent_kafka import Producer
from msgspec.structs import replace

from benchmarks.large import key_latency, steady
from benchmarks.peers import far_broker
from benchmarks.records import medians, row, run
from kafkatui.changes.journal import Journal, new_id
from tests.rig.kafka import KAFKATUI
from tests.rig.terminal import Terminal

PARTITIONS, GROUPS, ENTRIES = 2000, 30, 2000


def fill(kafka):
    kafka.topic(name="wide", partitions=PARTITIONS)
    producer = Producer(kafka.client)
    for number in range(5 * PARTITIONS):
        producer.produce("wide", b"record", partition=number % PARTITIONS)
    assert producer.flush(120) == 0
    for number in range(GROUPS):
        kafka.commit("wide", dict.fromkeys(range(PARTITIONS), number % 5), f"group-{number:02}")


def app(kafka):
    with Terminal([*KAFKATUI, "-b", kafka.address]) as screen:
        screen.see("group-00")
        screen.see("checked", gone=True, limit=300)
        time.sleep(10)
        shares = [steady(screen) for _ in range(2)]
        screen.press("2")
        share, memory = statistics.mean(each[0] for each in shares), shares[-1][2]
        row("The app, idle", f"{share:.1%} of a core", f"{memory:.0f} MiB")
        latency_ms = key_latency(screen, r"Segments · wide-(\d+)")
        row("Key to screen, 95%", f"{latency_ms:.0f} ms", "")


def commands(kafka):
    for words in (
        ["why", "wide"],
        ["set-config", "wide", "retention.ms=1s"],
        ["reset", "--group", "group-01", "--topic", "wide:0", "--to-earliest"],
    ):
        (took,) = medians([*KAFKATUI, "-b", kafka.address, *words], runs=3)
        times = f"{took.wall_s:.2f} s, {took.cpu_s:.2f} s of CPU, {took.lines} lines"
        row(f"`{words[0]}`", times, f"{took.peak_mib:.0f} MiB")


def journal(kafka, directory):
    """Each entry is the reset of 100 partitions."""
    small, command = kafka.topic(), [*KAFKATUI, "-b", kafka.address, "--journal"]
    reset = ["reset", "--group", "new", "--topic", "wide:0-99", "--to-latest", "--execute"]
    run([*command, directory, *reset])
    session = kafka.session(journal=str(directory))
    stored = Journal(session.settings)
    (entry,) = stored.history(session.cluster_id()).entries
    for number in range(1, ENTRIES):
        stored.write(replace(entry, id=new_id(entry.at_ms - 1000 * number)))
    places = directory, directory / "none"
    for label, took in zip(
        (f"{ENTRIES:,} journal entries", "none"),
        medians(*([*command, place, "partitions", small] for place in places)),
        strict=True,
    ):
        row(f"`partitions`, beside {label}", f"{took.wall_s:.2f} s", f"{took.peak_mib:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state, far_broker(0) as (kafka, _):
        os.environ["XDG_STATE_HOME"] = state
        fill(kafka)
        app(kafka)
        commands(kafka)
        journal(kafka, Path(state, "journal"))
