"""Reading a 500 MiB partition, beside Kafka's DumpLogSegments and kcat.

Run as `python -m benchmarks.records`. It starts its own broker and deletes its data afterwards.
"""

import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil
from confluent_kafka import Producer

from kafkatui.demo import jars
from kafkatui.demo.broker import Node, scratch_directory
from tests.rig.kafka import KAFKATUI, Kafka, classpath
from tests.rig.terminal import Terminal

RECORDS = 2_000_000
RUNS = 5
NEEDLE, NEEDLE_EVERY = "REFUNDED", 10_000
MEMORY_LIMIT_MIB = 200
# A child's peak memory starts from its parent's, so a small process does the starting.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float
    lines: int


def build_partition(kafka, records=RECORDS):
    """One segment of JSON orders, in the Java producer's 16 KiB batches. Returns the topic."""
    topic = kafka.topic({"retention.ms": -1})
    producer = Producer(
        {**kafka.client, "batch.size": 16_384, "linger.ms": 100, "acks": 1, "max.in.flight": 5}
    )
    dice = random.Random(1)
    notes = [dice.randbytes(94).hex().encode() for _ in range(1009)]
    for number in range(records):
        status = b"PAID" if number % NEEDLE_EVERY else NEEDLE.encode()
        value = b'{"order": %d, "status": "%s", "note": "%s"}' % (
            1_000_000 + number,
            status,
            notes[number % len(notes)],
        )
        while True:
            try:
                producer.produce(topic, value, b"customer-%07d" % (number % 50_000), 0)
                break
            except BufferError:
                producer.poll(0.05)
    assert producer.flush(120) == 0 and kafka.range(topic) == (0, records)
    return topic


def segment_of(kafka, topic):
    return kafka.node.log_dir / f"{topic}-0" / f"{0:020}.log"


def run(command):
    with tempfile.NamedTemporaryFile("r") as figures, tempfile.TemporaryFile() as output:
        launcher = [sys.executable, "-S", "-c", LAUNCHER, figures.name]
        subprocess.run([*launcher, *map(str, command)], stdout=output, check=True)
        wall, cpu, peak = map(float, figures.read().split())
        output.seek(0)
        unit = 1 << 20 if sys.platform == "darwin" else 1 << 10
        return Run(wall, cpu, peak / unit, sum(1 for _ in output))


def medians(*commands, runs=RUNS):
    """The commands take turns, so that a busy moment falls on all alike."""
    rounds = [[run(command) for command in commands] for _ in range(runs)]
    return [
        Run(*map(statistics.median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)
    ]


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def judged(work, ours, peer, target, met):
    row(work, ours, peer, target, "yes" if met else "**no**")
    return met


def race(work, ours, peer, peer_name, factor):
    def times(each):
        return f"{each.wall_s:.2f} s ({each.cpu_s:.2f} s CPU)"

    speed = peer.wall_s / ours.wall_s
    target = f"{factor}× as fast; is {speed:.1f}×"
    return judged(work, times(ours), f"{peer_name}: {times(peer)}", target, speed >= factor)


def memory(work, whole, tenth):
    """Allocators are not exact, so a twentieth more counts as the same."""
    met = whole.peak_mib < min(MEMORY_LIMIT_MIB, tenth.peak_mib * 1.05)
    ours = f"{whole.peak_mib:.0f} MiB; a tenth of the records: {tenth.peak_mib:.0f} MiB"
    return judged(f"Peak memory, {work}", ours, "", f"under {MEMORY_LIMIT_MIB} MiB, level", met)


def first_page(kafka, topic):
    """From Enter on the segment until its batches are on screen, in an app just started."""
    runs = []
    for _ in range(RUNS):
        with Terminal([*KAFKATUI, "-b", kafka.address]) as screen:
            screen.see(r"Topics \(2")
            screen.press("/", topic, "enter", "3")
            screen.see(f"Segments · {topic}(.|\n)*active")
            pressed = time.perf_counter()
            screen.press("enter")
            time.sleep(2)
            shown = next(at for at in screen.replay() if "Enter shows a batch" in screen.current())
            memory = psutil.Process(screen.process.pid).memory_info().rss / 2**20
            runs.append((shown - pressed, memory))
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def measure(kafka, whole, tenth):
    def dump(topic):
        return [*KAFKATUI, "dump", "--json", segment_of(kafka, topic)]

    def grep(topic):
        return [*KAFKATUI, "-b", kafka.address, "records", topic, "--grep", NEEDLE]

    segment = segment_of(kafka, whole)
    print(f"{RECORDS:,} records, {segment.stat().st_size / 2**20:.0f} MiB; {os.cpu_count()} cores;")
    print(f"medians of {RUNS} runs of whole processes, with the file in the page cache.\n")
    row("Work", "kafkatui", "Peer", "Target", "Met")
    row("---", "--:", "--:", "---", "---")

    # The JVM options are those of kafka-dump-log.sh.
    java = [jars.find_java(), "-Xmx256M", "-server", "-XX:+UseG1GC", "-cp", classpath()]
    tool = [*java, "org.apache.kafka.tools.DumpLogSegments", "--files", segment]
    dumped, peer, small_dump = medians(dump(whole), tool, dump(tenth))
    assert abs(dumped.lines - peer.lines) <= 2, "both list every batch"
    met = [race("`dump --json`, with CRCs", dumped, peer, "`DumpLogSegments`", 2.5)]

    kcat = shlex.join(["kcat", "-C", "-b", kafka.address, "-t", whole, "-e", "-q"])
    pipeline = ["sh", "-c", f"{kcat} | grep {NEEDLE}"]
    found, peer, small_grep = medians(grep(whole), pipeline, grep(tenth))
    assert found.lines == peer.lines == RECORDS // NEEDLE_EVERY, "both find every match"
    met.append(race("`records --grep`", found, peer, "`kcat \\| grep`", 1.3))

    met += [memory("`dump`", dumped, small_dump), memory("`records --grep`", found, small_grep)]
    (page, used), (small_page, _) = (first_page(kafka, topic) for topic in (whole, tenth))
    ours = f"{page * 1000:.0f} ms, in {used:.0f} MiB; a tenth: {small_page * 1000:.0f} ms"
    met.append(judged("A segment's first page on screen", ours, "", "within 0.3 s", page < 0.3))
    return all(met)


def main():
    if not shutil.which("kcat"):
        sys.exit("This benchmark needs kcat (Debian: apt install kcat; macOS: brew install kcat).")
    began = time.monotonic()
    with scratch_directory() as directory:
        node = Node(directory, classpath())
        node.format()
        node.start()
        try:
            kafka = Kafka(node)
            met = measure(kafka, build_partition(kafka), build_partition(kafka, RECORDS // 10))
        finally:
            node.stop()
    print(f"The benchmark took {time.monotonic() - began:.0f} s.", file=sys.stderr)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
