"""The records of `__transaction_state`."""

from typing import Any

from kafkatui.decoding.wire import Wire

_STATES = {
    0: "Empty",
    1: "Ongoing",
    2: "PrepareCommit",
    3: "PrepareAbort",
    4: "CompleteCommit",
    5: "CompleteAbort",
    6: "Dead",
    7: "PrepareEpochFence",
}


def read_key(key: bytes) -> dict[str, Any]:
    wire = Wire(key)
    wire.expect(newest=0, flexible_from=1)
    data = {"transactional_id": wire.string()}
    wire.end()
    return data


def read_value(key: bytes, value: bytes) -> dict[str, Any]:
    read_key(key)  # Another type of key would have another value.
    wire = Wire(value)
    wire.expect(newest=1, flexible_from=1)
    data: dict[str, Any] = {
        "producer_id": wire.int64(),
        "producer_epoch": wire.int16(),
        "timeout_ms": wire.int32(),
    }
    state = wire.int8()
    data["state"] = _STATES.get(state, state)
    data["partitions"] = wire.array(
        lambda: wire.closing({"topic": wire.string(), "partitions": wire.array(wire.int32)})
    )
    data["update_timestamp_ms"] = wire.int64()
    started = wire.int64()
    data["start_timestamp_ms"] = None if started < 0 else started
    wire.tags()
    wire.end()
    return data
