"""Exporting and loading records, near and far, beside kcat and a plain confluent-kafka loop.

Run as `python -m benchmarks.moving`. It starts its own broker and deletes its data afterwards.
"""

import os
import shutil
import sys

from benchmarks.peers import PLAIN_CONSUMER, PLAIN_PRODUCER, far_broker
from benchmarks.records import (
    MEMORY_LIMIT_MIB,
    RECORDS,
    build_partition,
    judged,
    medians,
    row,
    run,
)
from kafkatui.demo.broker import scratch_directory
from tests.rig.kafka import KAFKATUI

RUNS = 3
ROUND_TRIP_S = 0.3
FAR_PARTITIONS, FAR_RECORDS = 200, 2000


def spread(kafka, partitions, records):
    topic = kafka.topic({"retention.ms": -1}, partitions)
    for start in range(0, records, 50_000):
        numbers = range(start, min(records, start + 50_000))
        kafka.produce(
            topic, [{"value": b"%0200d" % n, "partition": n % partitions} for n in numbers]
        )
    return topic


def within(work, ours, peer, peer_name, most):
    ratio = ours.wall_s / peer.wall_s
    target = f"{most}× its time; is {ratio:.2f}×"
    return judged(
        work, f"{ours.wall_s:.1f} s", f"{peer_name}: {peer.wall_s:.1f} s", target, ratio <= most
    )


def measure(kafka, far, directory):
    path = directory / "export.jsonl"
    journal = "--journal", directory / "journal"

    def export(topic, address=kafka.address):
        return [
            *KAFKATUI,
            "-b",
            address,
            "--no-disk",
            "export",
            topic,
            "-o",
            path,
            "--overwrite",
            "--force",
        ]

    def load(partitions=1):
        topic = kafka.topic({"retention.ms": -1}, partitions)
        line = "-b", kafka.address, *journal, "produce", topic, path, "--format", "records"
        done = run([*KAFKATUI, *line, "--execute"])
        assert sum(kafka.range(topic, n)[1] for n in range(partitions)) == lines_saved() - 2
        kafka.delete_topic(topic)
        return done

    def lines_saved():
        with path.open("rb") as file:
            return sum(1 for _ in file)

    row("Work", "kafkatui", "Peer", "Target", "Met")
    row("---", "--:", "--:", "---", "---")
    wide = spread(kafka, FAR_PARTITIONS, FAR_RECORDS)
    plain = [sys.executable, "-c", PLAIN_CONSUMER, far, wide, FAR_PARTITIONS, FAR_RECORDS]
    ours, peer = medians(export(wide, far), plain, runs=RUNS)
    assert lines_saved() == FAR_RECORDS + 2
    met = [within("Export from 200 partitions, 300 ms away", ours, peer, "a plain Consumer", 3)]

    whole = build_partition(kafka)
    kcat = ["kcat", "-C", "-b", kafka.address, "-t", whole, "-e", "-q", "-J"]
    saved, peer = medians(export(whole), kcat, runs=RUNS)
    assert lines_saved() - 2 == peer.lines == RECORDS
    met.append(within(f"Export {RECORDS:,} records", saved, peer, "`kcat -J`", 1))

    loaded = sorted(load() for _ in range(RUNS))[RUNS // 2]
    target = kafka.topic()
    peer = run([sys.executable, "-c", PLAIN_PRODUCER, kafka.address, target, path])
    kafka.delete_topic(target)
    floor = f"json and a plain Producer: {peer.wall_s:.1f} s"
    met.append(
        judged("Load them again", f"{loaded.wall_s:.1f} s", floor, "22 s", loaded.wall_s <= 22.25)
    )

    peaks = {"export": saved.peak_mib, "load": loaded.peak_mib}
    peaks["a tenth: export"] = run(export(build_partition(kafka, RECORDS // 10))).peak_mib
    peaks["a tenth: load"] = load().peak_mib
    peaks["2,000 partitions: export"] = run(export(spread(kafka, 2000, RECORDS // 2))).peak_mib
    peaks["2,000 partitions: load"] = load(2000).peak_mib
    for work, peak in peaks.items():
        limit = f"under {MEMORY_LIMIT_MIB} MiB"
        met.append(
            judged(f"Peak memory, {work}", f"{peak:.0f} MiB", "", limit, peak < MEMORY_LIMIT_MIB)
        )
    return all(met)


def main():
    if not shutil.which("kcat"):
        sys.exit("This benchmark needs kcat (Debian: apt install kcat; macOS: brew install kcat).")
    print(f"{os.cpu_count()} cores; medians of {RUNS} runs of whole processes.\n")
    with far_broker(ROUND_TRIP_S) as (kafka, far), scratch_directory() as directory:
        return int(not measure(kafka, far, directory))


if __name__ == "__main__":
    sys.exit(main())
