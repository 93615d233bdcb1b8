"""Values for tests of the pure rules: logs of 100 offsets and 1,000 bytes a segment."""

from kafkatui.model.config import Retention
from kafkatui.model.pace import Pace
from kafkatui.model.schedule import Schedule
from kafkatui.model.segments import File, Log, Segment, SegmentState
from kafkatui.model.topology import Partition, TopicPartition

NOW = 1_800_000_000_000
TP = TopicPartition("orders", 0)
PARTITION = Partition(TP, 1, (1,), (1,))
SCHEDULE = Schedule(check_ms=300_000, assumed=False)


def retention(policy="delete", **values):
    """`retention_ms=5` stands for `retention.ms=5`."""
    named = {key.replace("_", "."): str(value) for key, value in values.items()}
    return Retention.of({"cleanup.policy": policy, **named})


def segments(*ages, start=0):
    """One for each age of a newest record; the last is active."""
    bases = range(start, start + 100 * len(ages), 100)
    found = [
        Segment(
            base,
            1000,
            SegmentState.CLOSED,
            None if age is None else NOW - age,
            next_offset=base + 100,
        )
        for base, age in zip(bases, ages, strict=True)
    ]
    return (*found[:-1], found[-1]._replace(state=SegmentState.ACTIVE, next_offset=None))


def renamed(segment, at_ms=NOW):
    file = File(f"{segment.base_offset:020}.log.deleted", segment.size, at_ms, at_ms)
    return segment._replace(state=SegmentState.DELETED, files=(file,))


def log(live, deleted=(), broker=1):
    return Log(TP, broker, "/logs/orders-0", tuple(live), tuple(deleted))


def pace(last, per_second, seconds=30):
    """A counter that rose evenly to `last`, seen once a second until now."""
    found = Pace()
    for ago in range(seconds, -1, -1):
        found = found.add(NOW - ago * 1000, last - int(ago * per_second))
    return found
