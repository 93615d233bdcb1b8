"""What a real broker's files say, whole and damaged, by a true and by a skewed clock."""

import os
import shutil

import pytest
from kafka import KafkaProducer

from kafkatui.collect import brokers
from kafkatui.model.scope import NAMES, Counting, Depth, Files, Scope
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig.kafka import is_before
from tests.rig.waiting import now_ms, until
from tests.rig.watching import ANY_TIMESTAMP, aged, remembering, view_of

A_DAY = {"retention.ms": DAY}
MEGABYTE = 1_000_000
REFRESH = Depth(topology=False, files=Files.ALL, counting=Counting.ALL, sparing=True)


@pytest.fixture(params=["local", "docker"])
def disk(request):
    return {"docker": request.getfixturevalue("container")} if request.param == "docker" else {}


def copy_of(kafka, topic, tmp_path):
    """A log directory with one partition, to damage without the broker knowing."""
    shutil.copy(kafka.node.log_dir / "meta.properties", tmp_path)
    return shutil.copytree(kafka.node.log_dir / f"{topic}-0", tmp_path / f"{topic}-0")


def test_segments_gives_each_file_its_fate(kafka, disk):
    config = {"file.delete.delay.ms": HOUR}
    before = now_ms()
    topic = aged(kafka, [2 * DAY, 2 * HOUR, 0], config)
    kafka.configure(topic, A_DAY)  # Any sooner, a check could take half of the first segment.
    directory = kafka.node.log_dir / f"{topic}-0"
    until(lambda: list(directory.glob("*.log.deleted")), "the deletion")
    flags = [word for name in disk.values() for word in ("--docker", name)]
    gone, closed, active = rows = kafka.cli("segments", topic, "--json", *flags).rows
    assert [(row["topic"], row["partition"], row["base_offset"], row["state"]) for row in rows] == [
        (topic, 0, 0, "deleted"),
        (topic, 0, 10, "closed"),
        (topic, 0, 20, "active"),
    ]
    sizes = [path.stat().st_size for path in sorted(directory.glob("*.log*"))]
    assert [row["size_bytes"] for row in rows] == sizes
    assert before <= active["largest_timestamp_ms"] == closed["largest_timestamp_ms"] + 2 * HOUR
    assert closed["eligible_at_ms"] == closed["largest_timestamp_ms"] + DAY + 1
    assert closed["eligible_at_ms"] <= closed["deletes_from_ms"] < closed["deletes_by_ms"]
    assert [(row["reason"], row["certainty"]) for row in rows] == [
        (None, "exact"),
        ("time", "exact"),
        ("time", "estimate"),
    ]
    assert gone["eligible_at_ms"] is None


def test_records_without_timestamps_go_by_the_files_age(kafka):
    topic = kafka.topic({**A_DAY, "segment.bytes": 9 << 20})
    producer = KafkaProducer(bootstrap_servers=kafka.address, enable_idempotence=False)
    for _ in range(12):
        producer.send(topic, b"v" * 900_000, timestamp_ms=-1).get(60)
    producer.close()
    closed, active = view_of(kafka.session(), topic).log.live
    assert (closed.stamp, active.stamp) == ("mtime", "mtime")
    old = (now_ms() - DAY + 5 * MINUTE) // 1000
    path = kafka.node.log_dir / f"{topic}-0" / closed.files[0].name
    os.utime(path, (old, old))
    fate = view_of(kafka.session(), topic).fates[0]
    assert (fate.eligible_ms, fate.certainty) == (old * 1000 + DAY + 1, "estimate")
    os.utime(path, (old - 600, old - 600))
    until(lambda: kafka.range(topic)[0] == active.base_offset, "the broker to agree")


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "untrimmed": lambda path: os.truncate(path, 12 * 1000),
    "torn": lambda path: os.truncate(path, 7),
    "ones": lambda path: path.write_bytes(b"\xff" * 24),
    "far future": lambda path: path.write_bytes(b"\x7f" * 8 + bytes(4)),
    "foreign offset": lambda path: path.write_bytes(bytes(7) + b"\x01" + b"\x7f" * 4),
}


def test_a_damaged_time_index_gives_the_records_date_as_an_estimate(kafka, tmp_path):
    topic = aged(kafka, [HOUR, 0], A_DAY)
    true = view_of(kafka.session(), topic).fates[0]
    index = copy_of(kafka, topic, tmp_path) / f"{0:020}.timeindex"
    whole = index.read_bytes()
    for name, damage in DAMAGE.items():
        index.write_bytes(whole)
        damage(index)
        fate = view_of(kafka.session(log_dirs=str(tmp_path)), topic).fates[0]
        assert (fate.eligible_ms, fate.certainty) == (true.eligible_ms, "estimate"), name
    index.with_suffix(".log").write_bytes(b"\xff" * 500)
    rows = kafka.cli("segments", topic, "--json", "--log-dirs", tmp_path).rows
    assert [(row["eligible_at_ms"], row["certainty"]) for row in rows] == [(None, "unknown")] * 2


def test_the_cleaners_swap_is_not_taken_for_a_deletion(kafka, tmp_path):
    topic = aged(kafka, [HOUR, 0])
    first = copy_of(kafka, topic, tmp_path) / f"{0:020}.log"
    session = kafka.session(log_dirs=str(tmp_path))
    remembered = session.subscribe()
    before = view_of(session, topic).log
    shutil.copy(first, f"{first}.swap")
    first.rename(f"{first}.deleted")
    assert view_of(session, topic).log == before
    assert remembered.snapshot.events == ()


def test_a_preallocated_log_counts_its_valid_bytes(kafka, disk):
    topic = kafka.topic({**A_DAY, "preallocate": "true", "segment.bytes": 32 << 20})
    session = remembering(kafka.session(**disk))
    assert view_of(session, topic).log.size == 0
    stamp = now_ms() - HOUR
    kafka.produce(
        topic, [{"value": "v" * 3000, "timestamp": stamp + n} for n in range(50)], batched=False
    )
    reported = view_of(kafka.session(no_disk=True), topic).size
    for each in (kafka.session(**disk), session):
        (active,) = view_of(each, topic).log.live
        assert (active.size, active.largest_ms) == (reported, stamp + 49)
        assert active.files[0].size == 32 << 20


def spy_on_reads(session, monkeypatch):
    source, reads = session.sources.log_reader(1).source, []
    read = source.read
    monkeypatch.setattr(source, "read", lambda asked: (reads.extend(asked), read(asked))[1])
    return source, reads


def test_a_large_active_segment_is_dated_without_reading_it_all(kafka, disk, monkeypatch):
    topic, stamp = kafka.topic(A_DAY), now_ms() - HOUR
    records = [{"value": "v" * 50_000, "timestamp": stamp - (n != 100) * n} for n in range(1, 241)]
    kafka.produce(topic, records, batched=False)
    session = kafka.session(**disk)
    session.look(Scope([Selection(topic)]), NAMES)
    _, reads = spy_on_reads(session, monkeypatch)
    (active,) = view_of(session, topic).log.live
    assert (active.largest_ms, active.stamp) == (stamp, "records")
    assert sum(read.length for read in reads) < MEGABYTE < active.size / 10


def test_timestamps_outside_any_calendar_break_no_command(kafka):
    topic = kafka.topic({**A_DAY, **ANY_TIMESTAMP, "segment.ms": 1000})
    stamps = [now_ms(), 2**62, 2**63 - 1]
    kafka.produce(topic, [{"value": "v", "timestamp": stamp} for stamp in stamps], batched=False)
    rows = kafka.cli("segments", topic, "--json").rows
    assert [row["largest_timestamp_ms"] for row in rows] == stamps
    assert [row["certainty"] for row in rows] == ["exact", "estimate", "estimate"]
    assert "beyond any calendar" in kafka.cli("segments", topic).out
    assert "outside any calendar" in kafka.cli("why", topic).out


@pytest.mark.parametrize("wrong_by", [-3 * HOUR, 3 * HOUR])
@pytest.mark.parametrize("access", ["local", "docker", "none"])
def test_a_wrong_clock_is_measured_and_allowed_for(kafka, request, monkeypatch, access, wrong_by):
    if access == "none" and is_before("3.0"):
        pytest.skip("the newest timestamp can be asked for from Kafka 3.0 on")
    topic = aged(kafka, [30 * MINUTE, 0], {"retention.ms": HOUR})
    group = kafka.commit(topic, {0: 0})
    container = request.getfixturevalue("container") if access == "docker" else None
    options = Options(bootstrap_server=kafka.address, docker=container, no_disk=access == "none")
    session = remembering(Session(resolve(options), HOUR, lambda: now_ms() + wrong_by))

    def measured():
        # Each source of time must do by itself: a file that changes, a shell's date, a commit.
        if access == "local":
            kafka.produce(topic, ["v"])
        elif access == "none":
            kafka.commit(topic, {0: 0}, group)
        view = view_of(session, topic)
        return abs(view.schedule.skew_ms + wrong_by) < MINUTE and view

    if access != "none":
        monkeypatch.setattr(brokers, "commit_times", lambda *_: ())
    until(measured, "the skew")
    view = view_of(session, topic)
    outlook = view.readings[group].outlook
    assert (outlook.status, outlook.certainty) == ("at_risk", "estimate")
    assert abs(outlook.at_ms - session.now() - 30 * MINUTE) < 3 * MINUTE
    assert {fate.certainty for fate in view.fates} == (set() if access == "none" else {"estimate"})


@pytest.mark.parametrize("many", [500, pytest.param(5000, marks=pytest.mark.long)])
def test_refreshing_many_segments_reads_no_closed_one_again(kafka, container, monkeypatch, many):
    topic = kafka.topic({"retention.ms": DAY, "segment.ms": 1, "segment.index.bytes": 1024})
    start, last, later = now_ms() - HOUR, many - 1, 2 * many + 500
    try:
        records = [{"value": "v", "timestamp": start + 2 * n} for n in range(many)]
        for first in range(0, many, 500):
            kafka.produce(topic, records[first : first + 500], batched=False)
        session, tp = remembering(kafka.session(docker=container)), TopicPartition(topic, 0)
        assert len(view_of(session, topic, counting=Counting.ALL).fates) == many
        source, reads = spy_on_reads(session, monkeypatch)
        for stamps, changed in (([], set()), ([2 * last], {last}), ([later], {last, many + 1})):
            kafka.produce(topic, [{"value": "v", "timestamp": start + each} for each in stamps])
            calls = source.calls
            reads.clear()
            snapshot = session.look(Scope([tp.selection]), REFRESH)
            assert source.calls - calls == 1 + bool(changed)
            assert {int(os.path.basename(read.path)[:20]) for read in reads} == changed
        log = snapshot.partition(tp).log
        assert (len(log.live), log.records, log.live[-1].largest_ms) == (
            many + 1,
            many + 2,
            start + later,
        )
    finally:
        kafka.delete_topic(topic)
