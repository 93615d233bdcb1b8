"""What one look cannot know, from a real broker: headroom, rhythms, transactions and timelines."""

import itertools
import signal
import subprocess

import pytest
from confluent_kafka import Producer, TopicPartition

from kafkatui.model.history import Series
from kafkatui.model.scope import OUTLOOK
from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.records.commit_log import histories
from kafkatui.session.timeline import group_past
from kafkatui.session.verdict import judge
from tests.rig.kafka import KAFKATUI, is_before, repeating, unique
from tests.rig.waiting import now_ms, until
from tests.rig.watching import aged


@pytest.mark.parametrize("disk", [(), ("--no-disk",), ("--no-disk", "--no-probe")], ids=" ".join)
def test_headroom_is_known_however_far_off(kafka, disk):
    began_ms = now_ms()
    topic = aged(kafka, [5 * DAY, 3 * DAY, DAY], {"retention.ms": 7 * DAY})
    group = kafka.commit(topic, {0: 15})
    (row,) = kafka.cli("groups", group, "--json", *disk).rows
    assert 4 * DAY - (now_ms() - began_ms) <= row["headroom_ms"] <= 4 * DAY + 1
    assert row["headroom_certainty"] in (("bound", "exact") if disk else ("exact",))
    assert "○ stopped" in kafka.cli("groups", group, *disk).out


def test_groups_can_be_listed_by_headroom(kafka):
    topic = aged(kafka, [5 * DAY, 3 * DAY, DAY], {"retention.ms": 7 * DAY})
    groups = [kafka.commit(topic, {0: offset}) for offset in (5, 15, 25, 30)]
    rows = kafka.cli("groups", "--by-headroom", "--json").rows
    assert [row["group"] for row in rows if row["topic"] == topic] == groups


def test_a_stuck_group_is_dated_by_its_last_commit_on_the_first_run(kafka):
    topic = aged(kafka, [HOUR])
    before_ms = now_ms()
    group = kafka.commit(topic, {0: 3})
    after_ms = now_ms()
    with kafka.member(topic, group):
        kafka.cli("check", group, "--no-memory")
        (row,) = kafka.cli(
            "check", group, "--stuck", "5s", "--sample", "60s", "--json", code=1
        ).rows
    assert row["trend"] == "stuck" and before_ms <= row["still_since_ms"] <= after_ms


def test_an_open_transaction_is_named_and_the_member_is_not_blamed(kafka):
    topic, name = kafka.topic(), unique("ledger")
    kafka.produce(topic, ["x"] * 200)
    group = kafka.commit(topic, {0: 200})
    producer = Producer({**kafka.client, "transactional.id": name})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, "open", partition=0)
    producer.flush(60)
    kafka.produce(topic, ["x"] * 50)
    with kafka.member(topic, group, {"isolation.level": "read_committed"}):
        found = kafka.cli("groups", group, "--json")
    producer.abort_transaction(60)
    blocker = found.rows[0]["blocked_by"]
    assert blocker["offset"] == 200 and "open at offset 200" in found.err
    assert blocker["transactional_id"] == name or is_before("3.0")


def test_the_rhythm_of_a_job_without_members_is_read_from_the_commit_log(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 1000)
    group, offsets, session = kafka.commit(topic, {0: 0}), itertools.count(1), kafka.session()
    with kafka.consumer(group) as job:

        def commit():
            job.commit(offsets=[TopicPartition(topic, 0, next(offsets))], asynchronous=False)

        with repeating(commit, 6):
            until(lambda: kafka.committed(group, topic)[0] >= 2, "two commits")
    (stored,) = histories(session.brokers, [group])[group].commits.values()
    assert [each.offset for each in stored] == list(range(next(offsets)))
    reset = kafka.cli("reset", "--group", group, "--all-topics", "--to-earliest", "--settle", 0)
    assert "probably reads through assign()" in reset.out

    verdict = judge(session, group, OUTLOOK, sample_ms=0)
    past = group_past(session, verdict.snapshot, group, MINUTE)[Series(group, topic)]
    assert past[0].committed < past[-1].committed <= stored[-1].offset


def test_our_own_temporary_cut_puts_nobody_at_risk(kafka, tmp_path):
    topic = aged(kafka, [50 * HOUR, 90 * MINUTE], {"retention.ms": 7 * DAY})
    group = kafka.commit(topic, {0: 10})
    cut = ["set-config", topic, "retention.ms=2h", "--for", "10m", "--execute", "--yes"]
    with subprocess.Popen([*KAFKATUI, "-b", kafka.address, *cut]) as running:
        try:
            until(lambda: kafka.range(topic)[0] == 10, "the cut")
            until(lambda: kafka.cli("check", group, code=None).code == 0, "check to know of it")
            kafka.cli("check", group, "--journal", tmp_path / "another", code=1)
        finally:
            running.send_signal(signal.SIGINT)


def test_the_timeline_counts_what_was_written_when_and_flags_a_hot_partition(kafka):
    topic, now = kafka.topic({"retention.ms": -1}, partitions=3), now_ms()
    stamps = [now - hours * HOUR for hours in (30, 30, 30, 7, 7, 2) for _ in range(50)]
    kafka.produce(topic, [{"value": "v", "timestamp": stamp} for stamp in stamps])
    kafka.produce(topic, [{"value": "v", "timestamp": now - HOUR}], partition=1)
    stamps.append(now - HOUR)
    for options in ((), ("--since", "10h")):
        rows = kafka.cli("timeline", topic, "--json", *options).rows
        truth = [sum(row["from_ms"] <= each < row["to_ms"] for each in stamps) for row in rows]
        assert [row["offsets"] for row in rows] == truth and sum(truth) == (151 if options else 301)
    drawn = kafka.cli("timeline", topic)
    assert f"{topic}-0 is hot" in drawn.err
    assert max(map(len, drawn.out.splitlines()[1:])) <= 80


def test_deleted_records_are_unknown_on_the_timeline_and_not_zero(kafka):
    topic = aged(kafka, [9 * HOUR, HOUR])
    kafka.trim(topic, 10)
    counts = [
        row["offsets"] for row in kafka.cli("timeline", topic, "--since", "10h", "--json").rows
    ]
    assert counts[0] is None and counts[-1] == 0 and sum(filter(None, counts)) == 10
