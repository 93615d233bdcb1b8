"""Where a key belongs."""

from kafka.partitioner.default import murmur2

_WITHOUT_SIGN_BIT = 0x7FFFFFFF


def partition_for(key: bytes, partitions: int) -> int:
    """Where Java's default partitioner puts this key."""
    return int(murmur2(key) & _WITHOUT_SIGN_BIT) % partitions if partitions > 1 else 0
