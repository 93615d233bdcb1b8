"""Each trap in a sentence, with the topic's own numbers."""

from kafkatui.model import traps
from kafkatui.model.units import duration, size


def trap_sentence(trap: traps.Trap) -> str:
    match trap:
        case traps.SizeIsPerPartition(limit, partitions, replicas):
            total = partitions * limit
            words = f"retention.bytes is per partition: {partitions:,} × {size(limit)} is"
            if replicas > 1:
                copies = f"{size(total * replicas)} with {replicas} replicas"
                return f"{words} {size(total)}, and {copies}."
            return f"{words} {size(total)}."
        case traps.FirstLimitWins(limit_ms, limit_bytes):
            return (
                f"Whichever comes first deletes: {duration(limit_ms)} is not kept once a "
                f"partition holds {size(limit_bytes)}."
            )
        case traps.TooManySegments(segment_ms, segment_bytes, count):
            amount = "ever more segments" if count is None else f"up to {count:,} segments"
            return (
                f"Rolling at {duration(segment_ms)} or {size(segment_bytes)} gives a busy "
                f"partition {amount}, each of three files or more."
            )
        case traps.SegmentOutlivesRetention(segment_ms, limit_ms):
            return (
                f"A segment can span {duration(segment_ms)} and goes only whole, so records can "
                f"stay for {duration(segment_ms + limit_ms)}, not {duration(limit_ms)}. "
                "Lower segment.ms to tighten that."
            )
        case traps.NoSpareReplica(needed, replicas):
            return (
                f"min.insync.replicas is {needed} with {replicas} replicas: acks=all writes fail "
                "as soon as one of them is down, if not before."
            )
        case traps.ThrottleLeft(side, value):
            return f"A {side} throttle is set ({value[:40]}). Remove it once moves end."
        case traps.LargeMessages(largest):
            return f"To send {size(largest)}, producers need max.request.size above 1 MiB too."
        case traps.StoredUncompressed():
            return "The newest batches are stored uncompressed: their producers do not compress."
