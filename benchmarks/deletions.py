"""How well deletions are foreseen: live ones, with the broker's own log as the oracle.

Run as `python -m benchmarks.deletions [files] [no-disk] [tiered]`; the default is all three. The
exit status is 1 if a promise was broken.
"""

import os
import random
import re
import sys
import time
from collections import defaultdict
from datetime import datetime
from statistics import median, quantiles
from typing import NamedTuple

from confluent_kafka import Producer

from kafkatui.model.events import EventKind
from kafkatui.model.forecast import Certainty, Fate, Reason
from kafkatui.model.topology import TopicPartition
from kafkatui.present.fates import NARROW_MS
from kafkatui.session.scheduler import REFRESH_S, Focus
from tests.conftest import lone_broker
from tests.rig.kafka import VERSION, repeating
from tests.rig.tiered import tiered_broker
from tests.rig.waiting import now_ms, until

CHECK_MS, WRITE_S, DRAIN_S = 10_000, 75, 35
TOPICS = {
    "steady": {"retention.ms": 20_000, "segment.ms": 4000},
    "shuffled": {"retention.ms": 15_000, "segment.ms": 5000},
    "sized": {"retention.ms": -1, "retention.bytes": 15_000, "segment.ms": 5000},
}
PARTITIONS = 3
NOTICE_MS = 1000
"""The countdown that is judged is the one on show this long before the deletion."""
STAMPED_LOG = (
    "-Dorg.slf4j.simpleLogger.showDateTime=true "
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd_HH:mm:ss.SSSXXX"
)
DELETION = re.compile(
    r"^(\S+) .*partition=(\S+)-(\d+),.* Deleting segment LogSegment\(baseOffset=(\d+),"
    r".* due to .*retention (time|size)",
    re.M,
)
REMOTE_DELETION = re.compile(
    r"^(\S+) .*About to delete remote log segment .*?:([a-z]+)-(\d+), id=(\S+?)\}"
    r" due to retention (time|size)",
    re.M,
)
UPLOAD = re.compile(r"Copied (\d+)\.log to remote storage with segment-id: .*?id=(\S+?)\}")
TIERING = {"remote.storage.enable": "true", "local.retention.ms": 1000}
Key = tuple[TopicPartition, int]


class Deletion(NamedTuple):
    at_ms: int
    reason: str


class Shown(NamedTuple):
    at_ms: int
    fate: Fate
    phased: bool


def write(kafka, seconds):
    chance, producer = random.Random(1), Producer({**kafka.client, "enable.idempotence": False})

    def step():
        topic = chance.choice(list(TOPICS))
        stamp = now_ms() + (chance.randint(-4000, 2000) if topic == "shuffled" else 0)
        producer.produce(topic, "v" * 100, partition=chance.randrange(PARTITIONS), timestamp=stamp)
        producer.poll(0)

    with repeating(step, 0.02):
        time.sleep(seconds)
    producer.flush(30)


def observe(kafka, *, no_disk):
    """Every forecast that was on show for each segment, and every event."""
    subscription, events = kafka.session(no_disk=no_disk).subscribe(), []
    shown: dict[Key, list[Shown]] = defaultdict(list)
    tps = tuple(TopicPartition(name, index) for name in TOPICS for index in range(PARTITIONS))

    def note():
        snapshot, now = subscription.snapshot, now_ms()
        for view in filter(None, map(snapshot.partition, tps)):
            for segment, fate in zip(view.log.live if view.fates else (), view.fates, strict=True):
                history = shown[view.tp, segment.base_offset]
                if not history or history[-1].fate != fate:
                    phase = view.remote_phase if view.tiers else view.schedule.phase_ms
                    history.append(Shown(now, fate, phase is not None))

    subscription.on_change(note)
    subscription.on_event(events.append)
    subscription.look_at(Focus(detailed=tuple(TOPICS), logs=tps, listed=tps))
    subscription.start()
    try:
        until(lambda: len(shown) == len(tps), "the first forecasts")
        write(kafka, WRITE_S)
        time.sleep(DRAIN_S)
    finally:
        subscription.stop()
    return shown, events, now_ms()


def deletions(log, *, remote):
    found = DELETION.findall(log)
    if remote:
        bases = {segment_id: base for base, segment_id in UPLOAD.findall(log)}
        found = [(*at, bases[id_], reason) for *at, id_, reason in REMOTE_DELETION.findall(log)]
    return {
        (TopicPartition(topic, int(partition)), int(base)): Deletion(
            round(datetime.fromisoformat(stamp).timestamp() * 1000), reason
        )
        for stamp, topic, partition, base, reason in found
    }


def covering(events, kinds, key):
    tp, base = key
    return [
        event
        for event in events
        if event.kind in kinds and (event.topic, event.partition) == tp
        if event.start <= base < event.end
    ]


def report(way, deleted, shown, events, end_ms):
    leads, errors, windows, early, miscalled = [], [], [], 0, 0
    for key, deletion in deleted.items():
        told = covering(events, (EventKind.ANNOUNCED, EventKind.ELIGIBLE), key)
        if told and told[0].at_ms < deletion.at_ms:
            leads.append(deletion.at_ms - told[0].at_ms)
        before = [each for each in shown[key] if each.at_ms <= deletion.at_ms]
        dated = [each.fate for each in before if each.fate.eligible_ms and not each.fate.projected]
        early += any(deletion.at_ms < fate.eligible_ms for fate in dated)
        causes = {event.reason for event in covering(events, (EventKind.DELETED,), key)}
        miscalled += causes != {deletion.reason} and deletion.at_ms < end_ms - 5000
        last = [each for each in before if each.at_ms <= deletion.at_ms - NOTICE_MS][-1:]
        if deletion.reason == Reason.TIME and last and last[0].phased:
            fate = last[0].fate
            if fate.by_ms - fate.from_ms <= NARROW_MS:
                errors.append(abs((fate.from_ms + fate.by_ms) / 2 - deletion.at_ms))
            else:
                windows.append(not fate.from_ms <= deletion.at_ms <= fate.by_ms)
    exact = [
        (fate, deleted.get(key))
        for key, history in shown.items()
        for fate in {each.fate for each in history}
        if fate.certainty is Certainty.EXACT and fate.reason and fate.by_ms < end_ms
    ]
    failed = sum(not gone or not fate.from_ms <= gone.at_ms <= fate.by_ms for fate, gone in exact)
    timed = sum(each.reason == Reason.TIME for each in deleted.values())
    close = sum(error <= REFRESH_S * 1000 for error in errors)
    worst = quantiles(errors, n=20)[-1]
    rows = {
        "Deletions": f"{len(deleted)} ({timed} by time, {len(deleted) - timed} by size)",
        "Unannounced": len(deleted) - len(leads),
        "Before their eligible moment": early,
        "Exact forecasts that failed": f"{failed} of {len(exact)}",
        "Reported without their cause, or with another": miscalled,
        "Lead time, least / median": f"{min(leads) / 1000:.1f} s / {median(leads) / 1000:.1f} s",
        "Countdown error, median / 95th percentile": f"{median(errors):.0f} ms / {worst:.0f} ms",
        "Countdowns within one refresh": f"{close} of {len(errors)}",
        "Shown as a window over two checks; missed it": f"{len(windows)}; {sum(windows)}",
    }
    print(f"| {way}: Kafka {VERSION}, every {CHECK_MS // 1000} s | Result |\n|---|--:|")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()), flush=True)
    broken = len(deleted) - len(leads) + early + failed + miscalled + sum(windows)
    return len(deleted) >= 100 and not broken and close >= 0.95 * len(errors)


def run(way):
    is_tiered, properties = way == "tiered", {"log.retention.check.interval.ms": str(CHECK_MS)}
    if is_tiered:
        properties = {"remote.log.manager.task.interval.ms": str(CHECK_MS)}
    with tiered_broker(properties) if is_tiered else lone_broker(properties) as kafka:
        for name, config in TOPICS.items():
            kafka.topic({**config, **TIERING} if is_tiered else config, PARTITIONS, name)
        shown, events, end_ms = observe(kafka, no_disk=way != "files")
        deleted = deletions(kafka.node.output.read_text(), remote=is_tiered)
    return report(way, deleted, shown, [each for each in events if not each.local_only], end_ms)


def main():
    os.environ["JAVA_TOOL_OPTIONS"] = STAMPED_LOG
    kept = [run(way) for way in sys.argv[1:] or ("files", "no-disk", "tiered")]
    return 0 if all(kept) else 1


if __name__ == "__main__":
    sys.exit(main())
