"""The records of `__consumer_offsets`. The key's type says what the value is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kafkatui.decoding import scalars
from kafkatui.decoding.wire import Wire, topic_id
from kafkatui.model.problem import Code, Failure

Json = dict[str, Any]
_MEMBER_STATES = {0: "stable", 1: "unrevoked_partitions", 2: "unreleased_partitions"}


def read_key(key: bytes) -> Json:
    wire = Wire(key)
    kind = _kind(wire)
    data: Json = {"type": kind.name, "group": wire.string()}
    for name in kind.key_fields:
        data[name] = wire.int32() if name == "partition" else wire.string()
    wire.end()
    return data


def read_value(key: bytes, value: bytes) -> Json:
    kind, wire = _kind(Wire(key)), Wire(value)
    data = kind.read_value(wire)
    wire.end()
    return data


def _kind(key: Wire) -> "_Kind":
    if key.version not in _KINDS:
        message = f"Its type, {key.version}, is not known. A newer kafkatui may read it."
        raise Failure(Code.UNSUPPORTED, message)
    return _KINDS[key.version]


def _commit(wire: Wire) -> Json:
    wire.expect(newest=4, flexible_from=4)
    data: Json = {"offset": wire.int64()}
    epoch = wire.int32() if wire.version >= 3 else -1
    data["leader_epoch"] = None if epoch < 0 else epoch
    data["metadata"] = wire.string()
    data["commit_timestamp_ms"] = wire.int64()
    if wire.version == 1:
        data["expire_timestamp_ms"] = wire.int64()
    if identity := wire.tags().get(0):
        data["topic_id"] = topic_id(identity)
    return data


def _classic_group(wire: Wire) -> Json:
    wire.expect(newest=4, flexible_from=4)
    data: Json = {
        "protocol_type": wire.string(),
        "generation": wire.int32(),
        "protocol": wire.string(),
        "leader": wire.string(),
        "state_timestamp_ms": wire.int64() if wire.version >= 2 else None,
    }
    data["members"] = wire.array(lambda: _classic_member(wire, data["protocol_type"] == "consumer"))
    return wire.closing(data)


def _classic_member(wire: Wire, is_consumer: bool) -> Json:
    member: Json = {
        "member_id": wire.string(),
        "instance_id": wire.string() if wire.version >= 3 else None,
        "client_id": wire.string(),
        "client_host": wire.string(),
        "rebalance_timeout_ms": wire.int32() if wire.version >= 1 else None,
        "session_timeout_ms": wire.int32(),
    }
    for name, read in (("subscription", _subscription), ("assignment", _assignment)):
        blob = wire.blob()
        # Clients write these bytes, and the broker does not check them.
        try:
            member[name] = read(Wire(blob)) if is_consumer else scalars.binary(blob)
        except Failure:
            member[name] = scalars.binary(blob)
    return wire.closing(member)


def _subscription(wire: Wire) -> list[str | None]:
    return wire.array(wire.string)


def _assignment(wire: Wire) -> list[Json]:
    return wire.array(lambda: {"topic": wire.string(), "partitions": wire.array(wire.int32)})


def _epoch(wire: Wire) -> Json:
    wire.expect(newest=0, flexible_from=0)
    return wire.closing({"epoch": wire.int32()})


def _member(wire: Wire) -> Json:
    wire.expect(newest=0, flexible_from=0)
    member = {
        "instance_id": wire.string(),
        "rack_id": wire.string(),
        "client_id": wire.string(),
        "client_host": wire.string(),
        "subscription": wire.array(wire.string),
        "subscription_regex": wire.string(),
        "rebalance_timeout_ms": wire.int32(),
        "server_assignor": wire.string(),
    }
    return wire.closing(member)


def _partitions(wire: Wire) -> list[Json]:
    return wire.array(
        lambda: wire.closing({"topic_id": wire.topic_id(), "partitions": wire.array(wire.int32)})
    )


def _target(wire: Wire) -> Json:
    wire.expect(newest=0, flexible_from=0)
    return wire.closing({"assignment": _partitions(wire)})


def _current(wire: Wire) -> Json:
    wire.expect(newest=0, flexible_from=0)
    data: Json = {"member_epoch": wire.int32(), "previous_member_epoch": wire.int32()}
    state = wire.int8()
    data["state"] = _MEMBER_STATES.get(state, state)
    data["assignment"] = _partitions(wire)
    data["pending_revocation"] = _partitions(wire)
    return wire.closing(data)


def _unread(wire: Wire) -> Json:
    return {"version": wire.version, "base64": scalars.binary(wire.rest())}


class _Kind(NamedTuple):
    name: str
    key_fields: tuple[str, ...] = ()
    """Those after the group."""
    read_value: Callable[[Wire], Json] = _unread


_MEMBER = ("member_id",)
_KINDS = {
    0: _Kind("offset_commit", ("topic", "partition"), _commit),
    1: _Kind("offset_commit", ("topic", "partition"), _commit),
    2: _Kind("group_metadata", (), _classic_group),
    3: _Kind("consumer_group_metadata", (), _epoch),
    4: _Kind("consumer_group_partition_metadata"),
    5: _Kind("consumer_group_member_metadata", _MEMBER, _member),
    6: _Kind("consumer_group_target_assignment_metadata", (), _epoch),
    7: _Kind("consumer_group_target_assignment_member", _MEMBER, _target),
    8: _Kind("consumer_group_current_member_assignment", _MEMBER, _current),
    10: _Kind("share_group_member_metadata", _MEMBER),
    11: _Kind("share_group_metadata"),
    12: _Kind("share_group_target_assignment_metadata"),
    13: _Kind("share_group_target_assignment_member", _MEMBER),
    14: _Kind("share_group_current_member_assignment", _MEMBER),
    15: _Kind("share_group_state_partition_metadata"),
    16: _Kind("consumer_group_regular_expression", ("regular_expression",)),
    17: _Kind("streams_group_metadata"),
    19: _Kind("streams_group_member_metadata", _MEMBER),
    20: _Kind("streams_group_target_assignment_metadata"),
    21: _Kind("streams_group_target_assignment_member", _MEMBER),
    22: _Kind("streams_group_current_member_assignment", _MEMBER),
    23: _Kind("streams_group_topology"),
}
