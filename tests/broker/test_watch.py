"""`kafkatui watch`. An overdue deletion needs a broker that skips checks, so it is elsewhere."""

from kafkatui.model.units import HOUR, MINUTE
from tests.rig.waiting import now_ms
from tests.rig.watching import aged, remembering, view_of, watching


def test_a_segments_life_is_told_from_roll_to_unlink(kafka):
    topic = aged(kafka, [30 * MINUTE], {"retention.ms": HOUR, "file.delete.delay.ms": 6000})
    group = kafka.commit(topic, {0: 4})
    with watching(kafka, topic) as stream:
        stream.expect("announced", start_offset=0, end_offset=10, reason="time")
        kafka.produce(topic, [{"value": "v", "timestamp": now_ms()}] * 20)
        stream.expect("rolled", start_offset=10)
        kafka.configure(topic, {"retention.ms": 10 * MINUTE})
        changes = stream.expect("config_changed")["changes"]
        assert changes == {"retention.ms": {"old": "3600000", "new": "600000"}}
        deleted = stream.expect("deleted", start_offset=0, end_offset=10, size_bytes=690)
        stream.expect("overtaken", group=group, lost={group: 6})
        kafka.commit(topic, {0: 30}, group)
        skipped = stream.expect("skipped", group=group, start_offset=10, end_offset=30)
        stream.expect("unlinked", start_offset=0, end_offset=10, size_bytes=690)
        assert not stream.of("trimmed")
        kafka.trim(topic, 15)
        stream.expect("trimmed", start_offset=10, end_offset=15, lost={})
    # The check can come before the new limit has been read, and then no cause is known.
    assert deleted["reason"] in ("time", None) and deleted["lost"] == {group: 6}
    assert skipped["message"].endswith(f"--topic {topic}:0 --to-offset 10")
    assert len(stream.of("deleted")) == 1 and not stream.of("compacted")


def test_each_deletion_has_its_own_limit_as_cause(kafka):
    timed, sized = (
        kafka.topic({"retention.ms": 5000}),
        aged(kafka, [HOUR], {"retention.bytes": 1000}),
    )
    with watching(kafka, timed) as by_time, watching(kafka, sized) as by_size:
        kafka.produce(timed, ["v"])
        kafka.produce(sized, ["v" * 1000])
        assert by_time.expect("deleted")["reason"] == "time"
        assert by_size.expect("deleted")["reason"] == "size"
    assert by_time.rows[0]["type"] == "announced"
    assert not by_time.of("trimmed") + by_size.of("trimmed")


def test_without_files_no_cause_is_given(kafka):
    topic = aged(kafka, [HOUR, 0])
    group = kafka.commit(topic, {0: 4})
    with watching(kafka, topic, "--no-disk", "--no-probe") as stream:
        kafka.trim(topic, 10)
        stream.expect("earliest_moved", end_offset=10, reason=None, lost={group: 6})
    assert {row["type"] for row in stream.rows} == {"earliest_moved", "overtaken"}
    assert "Only offsets are watched." in "".join(stream.remarks)


def test_compaction_is_not_called_deletion(kafka):
    config = {"cleanup.policy": "compact", "segment.ms": 1000, "min.compaction.lag.ms": 2 * HOUR}
    topic = kafka.topic(config)
    stamps = [now_ms() - HOUR + n * 2000 for n in range(4)]
    kafka.produce(
        topic, [{"key": "k", "value": "v", "timestamp": t} for t in stamps], batched=False
    )
    kafka.commit(topic, {0: 0})
    with watching(kafka, topic) as stream:
        kafka.configure(topic, {"min.compaction.lag.ms": 0})
        stream.expect("compacted")
    assert {row["type"] for row in stream.rows} <= {"config_changed", "compacted"}


def test_a_topic_made_again_starts_afresh(kafka):
    topic = aged(kafka, [HOUR, 0])
    kafka.commit(topic, {0: 0})
    with watching(kafka, topic) as stream:
        kafka.delete_topic(topic)
        kafka.topic({"retention.ms": HOUR}, name=topic)
        kafka.produce(topic, ["v"] * 100)
        stream.expect("announced")
    assert [row["type"] for row in stream.rows] == ["topic_deleted", "topic_created", "announced"]


def test_a_namesake_inherits_no_rate(kafka):
    topic, session = aged(kafka, [0]), remembering(kafka.session())
    view_of(session, topic)
    kafka.delete_topic(topic)
    kafka.produce(kafka.topic(name=topic), ["v"] * 100)
    assert [latest for _, latest in view_of(session, topic).writes.samples] == [100]
