"""What probes cost, what they refuse to call exact, and when they stop."""

from types import SimpleNamespace

import pytest

from kafkatui.changes.config import plan_config
from kafkatui.changes.plans.config import ConfigRequest
from kafkatui.cluster.fetch import THROTTLED
from kafkatui.collect.probes import budget, prober, wire
from kafkatui.disk.batches import whole_batches
from kafkatui.model.scope import Depth, Files, Scope
from kafkatui.model.topology import Selection, TopicPartition
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.session.topics import Probing
from tests.rig.app import open_app
from tests.rig.kafka import is_before
from tests.rig.random_logs import MIB, in_files
from tests.rig.waiting import eventually, now_ms, until
from tests.rig.watching import aged, view_of, watching

LISTS = is_before("4.0")
PREDICTS = pytest.mark.skipif(LISTS, reason="this broker lists its segments")


@pytest.fixture
def fetched(monkeypatch):
    """The offset, the size asked for and the answer's size, of each fetch that a probe makes."""
    found, real = [], wire.fetch

    def noting(brokers, offsets, size, **options):
        answers = real(brokers, offsets, size, **options)
        for partition, offset in offsets.items():
            found.append((offset, size, len(answers[partition.tp].data)))
        return answers

    monkeypatch.setattr(wire, "fetch", noting)
    return found


def steady(kafka, config, count, size, every_ms, batch=4):
    topic, first = kafka.topic({"retention.ms": 300 * DAY, **config}), now_ms() - count * every_ms
    records = [{"value": bytes(size), "timestamp": first + n * every_ms} for n in range(count)]
    kafka.produce(topic, records, config={"batch.num.messages": batch})
    return topic, in_files(kafka.node.log_dir / f"{topic}-0")


@pytest.fixture(scope="module")
def weekly(kafka):
    """Two closed segments of 7 MB, rolled by Kafka's default segment.ms."""
    return steady(kafka, {}, 16_000, 1000, 86_400)


def listed(session, topic):
    return view_of(session, topic, readers=False, probing=Probing.ALL).log


def test_a_time_roll_is_exact_for_a_small_part_of_its_bytes_and_only_once(kafka, weekly, fetched):
    (topic, files), session = weekly, kafka.session(no_disk=True)
    closed = listed(session, topic).live[:2]
    assert [(each.next_offset, each.largest_ms, each.exact) for each in closed] == [
        (each.next_offset, each.largest_ms, True) for each in files[:2]
    ]
    assert {each.found_by for each in closed} == {"broker" if LISTS else "probe"}
    assert all(abs(a.size / b.size - 1) < 0.02 for a, b in zip(closed, files, strict=False))
    assert sum(size for offset, _, size in fetched if offset < files[1].base_offset) < MIB
    fetched.clear()
    kafka.produce(topic, ["more"])
    assert listed(session, topic).live[:2] == closed
    assert all(offset >= files[2].base_offset for offset, *_ in fetched)


def test_a_group_that_the_bound_alarms_a_week_early_is_safe(kafka, weekly):
    topic, _ = weekly
    kafka.configure(topic, {"retention.ms": 12 * DAY})
    line = "check", kafka.commit(topic, {0: 5}), "--no-disk"
    assert kafka.cli(*line).out.startswith("OK")
    assert "may lose" in kafka.cli(*line, "--no-probe", code=1).out


def test_nothing_is_fetched_where_the_bound_clears_every_group(kafka, fetched):
    group = kafka.commit(aged(kafka, [2 * HOUR, HOUR, 0], {"retention.ms": DAY}), {0: 5})
    kafka.cli("check", group, "--no-disk")
    assert fetched == []


def test_the_profile_key_turns_probing_off(kafka, weekly, fetched, tmp_path):
    (tmp_path / "profiles.toml").write_text("[profiles.billed]\nno_probe = true\n")
    said = kafka.cli("segments", weekly[0], "--no-disk", "--profile", "billed", code=1)
    assert "Probing is turned off" in said.err and fetched == []


def test_the_background_goes_on_where_it_paused(kafka, weekly, fetched, monkeypatch):
    (topic, files), clock = weekly, [0.0]
    slow = budget.Allowance(100_000, budget.BACKGROUND_PER_S, lambda: clock[0])
    monkeypatch.setattr("kafkatui.collect.probes.prober.Allowance", lambda *_: slow)
    monkeypatch.setattr(budget, "BACKGROUND_S", 600)
    monkeypatch.setattr(budget, "KEPT_FOR_THE_NEXT", 0)
    session, tp = kafka.session(no_disk=True), TopicPartition(topic, 0)
    snapshot = session.look(Scope([Selection(topic)]), Depth(settings=True, offsets=True))
    depth = Depth(topology=False, files=Files.ALL, probes=True, paced=True)
    while True:
        snapshot = session.look(Scope([Selection(topic)], listed={tp}), depth, snapshot)
        spent = sum(size for *_, size in fetched)
        assert spent <= clock[0] * budget.BACKGROUND_PER_S + 400_000 and clock[0] < 500
        if snapshot.partition(tp).log.probe_problem is None:
            break
        clock[0] += 1
    assert [each.base_offset for each in snapshot.partition(tp).log.live] == [
        each.base_offset for each in files
    ]
    samples = [each for each in fetched if each[1] > 1]
    assert len(samples) == len(set(samples)) and clock[0] > 0


def test_a_look_gets_further_however_slow_its_timestamp_queries_are(kafka, weekly, monkeypatch):
    clock, ask = [0.0], wire.ProbeWire.first_from

    def slowly(self, time_ms):
        clock[0] += 1e9
        return ask(self, time_ms)

    monkeypatch.setattr(wire.ProbeWire, "first_from", slowly)
    for module in (wire, prober):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    session = kafka.session(no_disk=True)
    logs = (view_of(session, weekly[0], probing=Probing.NEXT).log for _ in range(40))
    assert any(log and log.live[0].largest_ms for log in logs)


@PREDICTS
def test_a_size_roll_that_may_hide_another_clears_nobody(kafka, fetched):
    """The segments were half as large when they rolled, so every second end is where predicted."""
    topic, files = steady(kafka, {"segment.bytes": 9 * MIB}, 2100, 10_000, MINUTE)
    kafka.configure(topic, {"segment.bytes": 18 * MIB})
    first = kafka.cli("segments", topic, "--no-disk", "--json").rows[0]
    assert (first["next_offset"], first["boundaries"]) == (files[2].base_offset, "may_hide")
    assert first["certainty"] == "estimate"
    assert sum(size for *_, size in fetched) < budget.PER_PARTITION
    group = kafka.commit(topic, {0: 0})
    limit = now_ms() - files[0].largest_ms - HOUR
    (row,) = kafka.cli("set-config", topic, f"retention.ms={limit}", "--no-disk", "--json").rows
    assert row["certainty"] != "exact" and row["lost"][group] >= files[0].next_offset
    preview = kafka.cli("set-config", topic, f"retention.ms={limit}", "--no-disk", "--no-probe")
    assert "that frees up to ~9." in " ".join(preview.out.split())
    kafka.configure(topic, {"retention.ms": limit + 90 * MINUTE})
    assert "may lose" in kafka.cli("check", group, "--no-disk", "--sample", "0s", code=1).out


@PREDICTS
def test_a_roll_in_a_pause_between_writes_proves_nothing(kafka, monkeypatch):
    """Each burst is a segment, so the roll that the new segment.ms predicts is there too."""
    monkeypatch.setattr("kafkatui.collect.probes.walk.PER_PARTITION", MIB)
    topic, now = kafka.topic({"segment.ms": MINUTE}), now_ms()
    stamps = [now - hours * HOUR + n for hours in (5, 4, 3, 2) for n in range(200)]
    records = [{"value": bytes(10_000), "timestamp": stamp} for stamp in stamps]
    kafka.produce(topic, records, batched=False)
    kafka.configure(topic, {"segment.ms": 90 * MINUTE})
    first = listed(kafka.session(no_disk=True), topic).live[0]
    assert (first.next_offset, first.boundaries) == (400, "may_hide")


@PREDICTS
def test_rolls_at_a_fraction_of_segment_ms_are_not_taken_for_one(kafka):
    topic, files = steady(kafka, {"segment.ms": DAY}, 7500, 3000, 86_400, batch=1)
    for days in (2, 7):
        kafka.configure(topic, {"segment.ms": days * DAY})
        first = view_of(kafka.session(no_disk=True), topic, probing=Probing.NEXT).log.live[0]
        assert not first.exact or first.next_offset == files[0].next_offset


def test_weighing_keeps_a_proven_end(kafka, weekly):
    (topic, files), session = weekly, kafka.session(no_disk=True)
    before = listed(session, topic).live[0]
    plan_config(session, ConfigRequest(topic, {"retention.bytes": "1000"}))
    after = listed(session, topic).live[0]
    assert before.exact and after.exact and after.next_offset == files[0].next_offset


def test_what_is_known_does_not_outlive_a_compaction_or_a_roll(kafka):
    topic = kafka.topic({"segment.ms": 1000, "segment.bytes": MIB})
    stamps = [now_ms() - hours * HOUR for hours in (3, 2, 1) for _ in range(10)]
    records = [{"key": "k", "value": "v", "timestamp": stamp} for stamp in stamps]
    kafka.produce(topic, records, batched=False)
    session, directory = kafka.session(no_disk=True), kafka.node.log_dir / f"{topic}-0"
    assert len(listed(session, topic).live) == 3
    kafka.configure(topic, {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0.01})
    until(lambda: len(list(directory.glob("*.log"))) == 2, "the cleaner")
    kafka.configure(topic, {"cleanup.policy": "delete"})
    assert [each.base_offset for each in listed(session, topic).live] == [0, 20]
    kafka.produce(topic, [{"value": bytes(100_000), "timestamp": stamps[-1]}] * 15)
    assert not view_of(session, topic, readers=False).log.live[-1].exact


def test_a_trimmed_record_that_dates_its_segment_is_noticed(kafka):
    topic, now = kafka.topic({"segment.ms": DAY}), now_ms()
    stamps = [now - HOUR, now - 9 * HOUR, now - 8 * HOUR]
    kafka.produce(topic, [{"value": "v", "timestamp": stamp} for stamp in stamps], batched=False)
    kafka.trim(topic, 1)
    (row,) = kafka.cli("set-config", topic, "retention.ms=5h", "--no-disk", "--json").rows
    assert row["certainty"] != "exact"


def test_a_broker_that_sends_whole_batches_gives_the_bound(kafka, weekly, monkeypatch):
    real = wire.fetch

    def uncut(*arguments, **options):
        return {
            tp: each._replace(data=b"".join(whole for _, whole in whole_batches(each.data)))
            for tp, each in real(*arguments, **options).items()
        }

    monkeypatch.setattr(wire, "fetch", uncut)
    (row,) = kafka.cli("why", weekly[0], "--no-disk", "--json").rows
    assert "this is a bound" in row["next"] and "does not store logs as Apache" in row["next"]


def test_a_throttled_probe_backs_off(kafka, weekly, monkeypatch):
    calls = []

    def throttled(brokers, offsets, size, **options):
        calls.append(size)
        return {partition.tp: THROTTLED for partition in offsets}

    monkeypatch.setattr(wire, "fetch", throttled)
    session = kafka.session(no_disk=True)
    for _ in range(3):
        view = view_of(session, weekly[0], readers=False, probing=Probing.ALL)
        assert "throttles this client" in view.segments_problem.message
    assert len(calls) == 1


@PREDICTS
def test_a_compacted_topic_is_not_probed(kafka, fetched):
    topic = kafka.topic({"cleanup.policy": "compact,delete"})
    kafka.produce(topic, [{"key": "k", "value": "v"}])
    assert "The cleaner rewrites" in kafka.cli("segments", topic, "--no-disk", code=1).err
    assert fetched == []
    session = kafka.session(no_disk=True)
    assert listed(session, topic) is None
    kafka.configure(topic, {"cleanup.policy": "delete"})
    assert listed(session, topic).live[0].exact


def test_watch_announces_and_explains_without_files(kafka):
    topic = aged(kafka, [5 * HOUR, 3 * HOUR, HOUR], {"retention.ms": DAY})
    group = kafka.commit(topic, {0: 4})
    with watching(kafka, topic, "--no-disk") as stream:
        stream.expect("announced", start_offset=0, end_offset=10, certainty="exact")
        kafka.configure(topic, {"retention.ms": 4 * HOUR})
        stream.expect("deleted", end_offset=10, size_bytes=690, reason="time", lost={group: 6})
        kafka.trim(topic, 15)
        stream.expect("trimmed", start_offset=10, end_offset=15)
        kafka.trim(topic, 20)
        stream.expect("earliest_moved", start_offset=15, end_offset=20, reason=None)
    assert len(stream.of("deleted")) == 1 and stream.remarks == ["Watching.\n"]


async def test_the_pane_shows_probed_segments_or_gives_its_room_away(kafka):
    topic = aged(kafka, [5 * HOUR, 3 * HOUR, HOUR], {"retention.ms": DAY})
    async with open_app(kafka.address, no_disk=True) as person:
        await person.choose("1", topic)
        await person.see("no disk.*0–9 690 B 5 h closed retention.ms in 1[89] h")
        await person.see("No visible group")
        await eventually(lambda: person.panes.segments.size.height == 7, "three rows and a note")
    async with open_app(kafka.address, no_disk=True, no_probe=True) as person:
        await person.choose("1", topic)
        await person.see("Probing is turned off")
        await eventually(lambda: person.panes.segments.size.height == 5, "the room to go")
