"""Holds headroom against real deletions, and the time to catch up against a real consumer."""

import statistics
import time

from confluent_kafka import Producer

from tests.conftest import lone_broker
from tests.rig.kafka import repeating
from tests.rig.waiting import now_ms

CHECK_MS, GROUPS, SEGMENTS, EACH = 3000, 60, 20, 6
FIRST_LOSS_MS, APART_MS, RETENTION_MS = 30_000, 1100, 3_600_000
WAYS = {"Files": (), "Probes": ("--no-disk",), "Neither": ("--no-disk", "--no-probe")}
BACKLOG, READS, WRITES = 12_000, 400, 100


def losses(kafka):
    topic = kafka.topic({"retention.ms": RETENTION_MS, "segment.ms": 1000})
    first_ms = now_ms() - RETENTION_MS + FIRST_LOSS_MS
    stamps = [first_ms + n * APART_MS + i * 50 for n in range(SEGMENTS) for i in range(EACH)]
    kafka.produce(topic, [{"value": "v", "timestamp": each} for each in stamps], batched=False)
    commits = {kafka.commit(topic, {0: 2 * n}): 2 * n for n in range(GROUPS)}
    forecasts = {way: run_out_ms(kafka, options) for way, options in WAYS.items()}
    began = {}
    while len(began) < GROUPS:
        earliest, at_ms = kafka.range(topic)[0], now_ms()
        began = {group: at_ms for group, at in commits.items() if at < earliest} | began
        time.sleep(0.01)
    print("| Segments from | Groups | Early | Delay: least, median, most |\n|---|--:|--:|--:|")
    for way, ends in forecasts.items():
        delays = sorted(began[group] - end_ms for group, end_ms in ends.items())
        figures = f"{delays[0]:,}, {statistics.median(delays):,.0f}, {delays[-1]:,} ms"
        print(f"| {way} | {len(delays)} | {sum(each < 0 for each in delays)} | {figures} |")


def run_out_ms(kafka, options):
    rows = kafka.cli("groups", "--outlook", "--json", "--no-memory", *options).rows
    at_ms = now_ms()
    return {row["group"]: at_ms + row["headroom_ms"] for row in rows}


def catching_up(kafka):
    topic, producer = kafka.topic(), Producer(kafka.client)
    kafka.produce(topic, ["v"] * BACKLOG)
    group, started, done = kafka.commit(topic, {0: 0}), time.monotonic(), [0, 0]
    with kafka.consumer(group, {"enable.auto.commit": True}) as consumer:
        consumer.subscribe([topic])
        caught_up = []

        def step():
            elapsed_s = time.monotonic() - started
            for _ in range(int(elapsed_s * WRITES) - done[0]):
                producer.produce(topic, "v")
                done[0] += 1
            done[1] += len(consumer.consume(max(1, int(elapsed_s * READS) - done[1]), 0.02))
            if BACKLOG + done[0] - done[1] < WRITES / 5:
                caught_up.append(time.monotonic())

        with repeating(step, 0.02):
            estimates = []
            for _ in range(2):
                (row,) = kafka.cli("groups", group, "--sample", "12s", "--json").rows
                estimates.append((time.monotonic(), row["catch_up_ms"] / 1000))
            while not caught_up:
                time.sleep(0.1)
    producer.flush()
    for at, estimate_s in estimates:
        print(
            f"To catch up: {estimate_s:.1f} s were forecast, and it took {caught_up[0] - at:.1f} s."
        )


if __name__ == "__main__":
    with lone_broker({"log.retention.check.interval.ms": str(CHECK_MS)}) as cluster:
        losses(cluster)
        catching_up(cluster)
