"""Topic settings in human units, and the traps: each where it applies, and only there."""

import pytest

from kafkatui.changes.plans.overrides import same
from kafkatui.model.config import Origin, Setting
from kafkatui.model.problem import Failure
from kafkatui.model.side_effects import side_effects
from kafkatui.model.snapshot import PartitionView, TopicView
from kafkatui.model.topology import Partition, Topic, TopicPartition
from kafkatui.model.traps import traps
from kafkatui.present import catalogue
from kafkatui.present.changes.side_effects import side_effect_note
from kafkatui.present.traps import trap_sentence
from kafkatui.settings import topic_values

DEFAULTS = {
    "cleanup.policy": "delete",
    "retention.ms": "604800000",
    "retention.bytes": "-1",
    "segment.ms": "604800000",
    "segment.bytes": "1073741824",
    "compression.type": "producer",
    "min.insync.replicas": "1",
    "max.message.bytes": "1048588",
    "leader.replication.throttled.replicas": "",
}


def values(line):
    return DEFAULTS | topic_values.assignments(line.split())


def found(line, partitions=1, replicas=1, size=0, plain=False):
    nodes = tuple(range(replicas))
    own = tuple(Partition(TopicPartition("t", p), 0, nodes, nodes) for p in range(partitions))
    views = tuple(PartitionView(each, size=size) for each in own)
    return [
        trap_sentence(t)
        for t in traps(TopicView(Topic("t", "", False, own), views), values(line), plain)
    ]


@pytest.mark.parametrize(
    ("line", "shape", "said"),
    [
        (
            "retention.bytes=1GiB retention.ms=-1",
            {"partitions": 10, "replicas": 3},
            "10 × 1.0 GiB is 10.0 GiB, and 30.0 GiB with 3 replicas",
        ),
        ("retention.bytes=1GiB", {}, "7 days is not kept once a partition holds 1.0 GiB"),
        ("segment.ms=1m", {}, "up to 10,080 segments"),
        ("segment.ms=1s retention.ms=-1", {}, "ever more segments"),
        ("segment.bytes=1MiB", {"size": 2 << 30}, "up to 2,048 segments"),
        ("segment.bytes=1MiB retention.bytes=4GiB retention.ms=-1", {}, "up to 4,096 segments"),
        ("retention.ms=1d", {}, "can stay for 8 days, not 1 day"),
        ("", {"plain": True}, "stored uncompressed"),
        ("min.insync.replicas=3", {"replicas": 3}, "is 3 with 3 replicas"),
        ("leader.replication.throttled.replicas=0:1", {}, "leader throttle is set (0:1)"),
        ("max.message.bytes=10MiB", {}, "max.request.size"),
    ],
)
def test_a_trap_is_told_with_the_topics_own_numbers(line, shape, said):
    (text,) = found(line, **shape)
    assert said in text


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("", {"partitions": 10, "replicas": 3}),
        ("retention.bytes=1GiB retention.ms=-1", {}),
        ("retention.bytes=1GiB retention.ms=1d cleanup.policy=compact", {"partitions": 10}),
        ("segment.ms=10s cleanup.policy=compact", {}),
        ("segment.ms=10s retention.ms=10m", {}),
        ("retention.ms=1d", {"size": 5 << 30}),
        ("retention.ms=1d segment.ms=1h", {}),
        ("compression.type=zstd", {"plain": True}),
        ("min.insync.replicas=2", {"replicas": 3}),
        ("max.message.bytes=1MiB", {}),
    ],
)
def test_no_trap_where_none_applies(line, shape):
    assert found(line, **shape) == []


COMPACT = "cleanup.policy=compact"
TIERED = "remote.storage.enable=true"


@pytest.mark.parametrize(
    ("before", "change", "words", "destroys"),
    [
        ("", "retention.ms=1d", [], False),
        (COMPACT, "cleanup.policy=delete", ["holds state by key"], False),
        ("", COMPACT, ["records that have no key", "Time and size retention stop"], True),
        ("", "cleanup.policy=compact,delete", ["not immediate"], True),
        ("retention.ms=-1", "retention.bytes=1GiB", ["set to keep every record"], False),
        (COMPACT, "retention.ms=1d", ["no effect under cleanup.policy=compact"], False),
        ("", "delete.retention.ms=1h", ["no effect under cleanup.policy=delete"], False),
        ("", "min.cleanable.dirty.ratio=0.1", ["no effect under cleanup.policy=delete"], False),
        ("", "local.retention.ms=1h", ["no effect under remote.storage.enable="], False),
        (TIERED, "local.retention.ms=1h", [], False),
        ("", "compression.zstd.level=9", ["no effect under compression.type=producer"], False),
        ("compression.type=zstd", "compression.zstd.level=9", [], False),
        (
            "message.timestamp.type=LogAppendTime",
            "message.timestamp.after.max.ms=1h",
            ["no effect under message.timestamp.type=LogAppendTime"],
            False,
        ),
        (f"{COMPACT} min.compaction.lag.ms=1d", "min.compaction.lag.ms=1h", ["younger"], True),
        (f"{COMPACT} min.compaction.lag.ms=1h", "min.compaction.lag.ms=1d", [], False),
        (f"{COMPACT} delete.retention.ms=1d", "delete.retention.ms=1h", ["Tombstones"], True),
        (
            f"{COMPACT} min.cleanable.dirty.ratio=0.5",
            "min.cleanable.dirty.ratio=0.1",
            ["sooner"],
            False,
        ),
        (COMPACT, "segment.ms=1h", ["runs sooner"], False),
        (
            "message.timestamp.type=LogAppendTime",
            "message.timestamp.type=CreateTime",
            ["goes early"],
            False,
        ),
        (TIERED, "remote.storage.enable=false", ["only in remote storage"], False),
        ("", "unclean.leader.election.enable=true", ["those records are lost"], False),
        ("", "min.insync.replicas=2", [], False),
        ("", "min.insync.replicas=3", ["acks=all writes to them fail"], False),
    ],
)
def test_the_side_effects_of_a_change(before, change, words, destroys):
    two_of_three_in_sync = Partition(TopicPartition("t", 0), 1, (1, 2, 3), (1, 2))
    topic = TopicView.unseen(Topic("t", "", False, (two_of_three_in_sync,)))
    after = values(before) | topic_values.assignments([change])
    effects = side_effects(topic, values(before), after)
    for expected, effect in zip(words, effects, strict=True):
        assert expected in side_effect_note(effect).text
    assert any(effect.destroys for effect in effects) is destroys


@pytest.mark.parametrize(
    ("key", "typed", "raw", "shown"),
    [
        ("retention.ms", "7d", "604800000", "7 days"),
        ("retention.ms", "604,800,000", "604800000", "7 days"),
        ("retention.ms", "forever", "-1", "unlimited"),
        ("delete.retention.ms", "unlimited", str(2**63 - 1), "unlimited"),
        ("local.retention.ms", "-2", "-2", "as retention.ms"),
        ("retention.bytes", "1GiB", "1073741824", "1.0 GiB"),
        ("retention.bytes", "0", "0", "0 B"),
        ("cleanup.policy", "[compact,delete]", "compact,delete", "compact,delete"),
        ("cleanup.policy", "", "", "(empty)"),
    ],
)
def test_units(key, typed, raw, shown):
    assert (topic_values.raw(key, typed), catalogue.human(key, raw)) == (raw, shown)


@pytest.mark.parametrize("line", ["retention.ms", "=1", "retention.ms=1GiB", "a.ms=1 a.ms=2"])
def test_bad_assignments(line):
    with pytest.raises(Failure):
        topic_values.assignments(line.split())


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("retention_ms", "retention.ms"),
        ("log.retention.minutes", "retention.ms"),
        ("log.segment.bytes", "segment.bytes"),
        ("log.roll.hours", "segment.ms"),
        ("message.max.bytes", "max.message.bytes"),
        ("colour", "--all"),
    ],
)
def test_a_mistyped_key_gets_the_right_one(key, meant):
    assert meant in str(topic_values.unknown_key(key, DEFAULTS)).partition(". ")[2]


def test_a_sensitive_value_is_masked():
    secret = Setting("plugin.key", "hunter2", Origin.TOPIC, "plugin.key", sensitive=True)
    table = catalogue.config_table({secret.name: secret}, everything=False)
    assert [column.cell(secret).text for column in table.columns][2] == "(hidden)"


def test_values_are_compared_as_the_broker_respells_them():
    for typed, stored in [(".50", "0.5"), ("02", "2"), ("1e-1", "0.1"), ("TRUE", "true")]:
        assert same({"k": typed}, {"k": stored})
    for one, other in [("", None), ("0", ""), (str(2**63 - 1), str(2**63 - 2))]:
        assert not same({"k": one}, {"k": other})
