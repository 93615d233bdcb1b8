"""Share groups on a real broker, with kafka-share-groups.sh and a real consumer as oracles."""

import dataclasses

import pytest

from kafkatui.cluster import messages, shares
from kafkatui.model.scope import Depth, Scope
from kafkatui.model.topology import Selection
from tests.rig.changing import AT_ONCE, aged, journal, run_printed
from tests.rig.group_types import needs_group_types, share_group, share_member, share_starts
from tests.rig.kafka import is_before, repeating
from tests.rig.waiting import until

pytestmark = needs_group_types


def rows(kafka, *words, code=0):
    return kafka.cli(*words, "--json", code=code).rows


def standing(kafka, group):
    (row,) = rows(kafka, "groups", group)
    return row


def stopped(kafka, group):
    until(lambda: standing(kafka, group)["state"] == "Empty", f"{group} to be empty")


def filled(kafka, count=10, partitions=1):
    topic = kafka.topic({"retention.ms": -1}, partitions)
    for partition in range(partitions):
        produce(kafka, topic, count, partition)
    return topic


def produce(kafka, topic, count, partition=0):
    """As one batch, which the broker hands to a member whole."""
    one_batch = {"linger.ms": 60_000, "batch.num.messages": count}
    kafka.produce(topic, ["record"] * count, partition, config=one_batch)


def caught_up(kafka):
    """A stopped group that has finished all 10 records, and whose start offset is still 0."""
    topic = filled(kafka)
    group = share_group(kafka, topic, {0: 0})
    with share_member(kafka, group, topic) as read:
        read(10)
        until(lambda: standing(kafka, group)["lag"] == 0, "the acknowledgements")
    stopped(kafka, group)
    assert share_starts(kafka, group, topic) == [0]
    return topic, group


def test_a_healthy_group_is_safe_though_its_start_offset_is_deleted(kafka):
    topic = filled(kafka)
    group = share_group(kafka, topic, {0: 0})
    with share_member(kafka, group, topic) as read:
        read(10)
        until(lambda: standing(kafka, group)["lag"] == 0, "the acknowledgements")
        (row,) = rows(kafka, "trim", topic, "--to-offset", 8, "--execute", "--yes")
        assert (row["lost"], row["groups_partial"]) == ({}, False)
        row = standing(kafka, group)
        assert (row["type"], row["members"], row["client_id"]) == ("share", 1, "worker")
        assert (row["start_offset"], row["earliest"], row["committed"]) == (0, 8, 10)
        assert (row["lost"], row["status"], row["certainty"]) == (0, "safe", "exact")
        assert kafka.cli("check", group).out.startswith("OK: nothing is lost")
        assert group not in kafka.cli("check", code=None).out
        for change in (
            ("reset", "--group", group, "--all-topics", "--to-earliest"),
            ("delete-offsets", "--group", group, "--topic", topic),
            ("delete-group", group),
        ):
            assert "has members: worker" in kafka.cli(*change, "--execute", code=1).text
    assert not journal()[1:]


def test_an_overtaken_group_shows_its_true_loss(kafka):
    topic, group = caught_up(kafka)
    produce(kafka, topic, 5)
    produce(kafka, topic, 20)
    kafka.trim(topic, 15)
    (row,) = rows(kafka, "check", group, code=2)
    assert (row["lag"], row["lost"], row["readable"], row["status"]) == (25, 5, 20, "lost")
    assert "lost at least 5 offsets" in row["message"]
    assert "goes on by itself from 15" in kafka.cli("why", topic).out
    described = kafka.tool("ShareGroupCommand", "--describe", "--group", group).stdout
    assert described.split()[-2:] == [str(row["start_offset"]), str(row["lag"])]
    with share_member(kafka, group, topic) as read:
        assert read(20) == list(range(15, 35))
        until(lambda: standing(kafka, group)["status"] == "safe", "the recovery")


def test_a_start_offset_just_past_the_end_is_not_taken_for_an_unknown_lag(kafka):
    row = standing(kafka, share_group(kafka, filled(kafka), {0: 11}))
    assert (row["lag"], row["status"]) == (-1, "at_risk")


def test_a_record_left_unfinished_is_never_called_safe_to_delete(kafka):
    topic = filled(kafka)
    group = share_group(kafka, topic, {0: 0})
    with share_member(kafka, group, topic) as read:
        read(10, released={2})
        until(lambda: standing(kafka, group)["lag"] == 1, "the acknowledgements")
    stopped(kafka, group)
    row = standing(kafka, group)
    assert (row["committed"], row["certainty"]) == (9, "estimate")
    assert f"{group} may lose up to 1 unread" in kafka.cli("trim", topic, "--to-offset", 5).out
    shortest = "--no-disk", "set-config", topic, "--shortest-safe"
    assert "cannot be read" in kafka.cli(*shortest, code=1).err
    assert "Nothing is deleted" in kafka.cli("trim", topic, "--to-slowest").out
    assert 2 in [
        r["offset"] for r in kafka.cli("records", topic, "--from-group", group, "--json").lines
    ]

    reset = "reset", "--group", group, "--all-topics"
    assert "MAY SKIP up to 1 offset" in kafka.cli(*reset, "--to-offset", 5).out
    assert rows(kafka, *reset, "--to-offset", 5, "--only-rewind")[0]["adjusted"] == "would_skip"
    assert rows(kafka, *reset, "--to-current")[0]["new_offset"] <= 2
    kafka.cli(*reset, "--to-latest", "--execute")
    kafka.cli("undo", "--execute")
    with share_member(kafka, group, topic) as read:
        assert 2 in read(8)


def test_records_written_during_a_look_do_not_count_as_finished(kafka, monkeypatch):
    topic, group = caught_up(kafka)
    produce(kafka, topic, 5)
    ask = shares.stored

    def ask_and_write(*arguments):
        found = ask(*arguments)
        produce(kafka, topic, 3)
        return found

    monkeypatch.setattr(shares, "stored", ask_and_write)
    assert standing(kafka, group)["committed"] == 10
    (row,) = rows(kafka, "reset", "--group", group, "--all-topics", "--to-earliest")
    assert row["old_offset"] <= 10


def test_a_look_that_still_knows_a_deleted_partition_gets_an_answer(kafka):
    topic = filled(kafka, partitions=2)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    session, scope = kafka.session(), Scope([Selection(topic)], [group])
    before = session.look(scope, Depth(topology=True, offsets=True))
    assert [each.committed for each in before.readings()] == [3, 4]
    kafka.delete_topic(topic)
    kafka.topic(name=topic)
    after = session.look(Scope([Selection(topic)]), Depth(topology=False, offsets=True), before)
    assert not after.group_problems


def test_a_group_is_at_risk_from_retention(kafka):
    topic = aged(kafka, [3, 2, 0])
    group = share_group(kafka, topic, {0: 1})
    assert rows(kafka, "set-config", topic, "retention.ms=1h")[0]["lost"] == {group: 1}
    kafka.configure(topic, {"retention.ms": 4 * 3_600_000})
    (row,) = rows(kafka, "check", group, "--within", "3h", code=1)
    assert (row["status"], row["reason"]) == ("at_risk", "time")


def test_a_reset_counts_from_what_was_finished_and_so_does_its_undo(kafka):
    topic, group = caught_up(kafka)
    reset = "reset", "--group", group, "--all-topics"
    for flags, new, replayed in (
        (["--to-latest"], 10, 0),
        (["--to-current"], 10, 0),
        (["--shift-by", -3], 7, 3),
        (["--by-duration", "1h"], 0, 10),
        (["--to-earliest", "--only-out-of-range"], 10, 0),
    ):
        (row,) = rows(kafka, *reset, *flags)
        assert (row["old_offset"], row["new_offset"]) == (10, new)
        assert (row["replayed"], row["skipped"]) == (replayed, 0)
    assert "read-only" in kafka.cli("--read-only", *reset, "--to-latest", "--execute", code=1).text

    assert "delivery counts" in kafka.cli(*reset, "--to-earliest", "--execute").out
    assert standing(kafka, group)["lag"] == 10
    (entry,) = rows(kafka, "history")
    assert entry["changes"][0]["group_type"] == "share"
    kafka.cli("undo", "--execute")
    assert share_starts(kafka, group, topic) == [10]
    kafka.cli(*reset, "--to-offset", 0, "--execute")
    with share_member(kafka, group, topic) as read:
        assert read(10) == list(range(10))


def test_a_csv_and_the_undo_of_a_first_start_offset(kafka, tmp_path):
    topic, file = filled(kafka, partitions=2), tmp_path / "offsets.csv"
    group = share_group(kafka, topic, {0: 3})
    reset = "reset", "--group", group
    file.write_text(kafka.cli(*reset, "--topic", topic, "--to-offset", 6, "--export").out)
    kafka.cli(*reset, "--from-file", file, "--execute")
    assert share_starts(kafka, group, topic, (0, 1)) == [6, 6]
    assert "cannot remove the start offset of one" in kafka.cli("undo", "--execute").out
    assert share_starts(kafka, group, topic, (0, 1)) == [3, None]


def test_deletions_and_their_undo_keep_it_a_share_group(kafka):
    topic = filled(kafka, partitions=2)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    offsets = "delete-offsets", "--group", group, "--topic"
    assert "for a whole topic" in kafka.cli(*offsets, f"{topic}:0", "--execute", code=1).err
    for deletion in (*offsets, topic), ("delete-group", group):
        assert "not the delivery counts" in kafka.cli(*deletion, "--execute").out
        assert share_starts(kafka, group, topic, (0, 1)) == [None, None]
        undone = kafka.cli("undo", "--execute").out
        assert share_starts(kafka, group, topic, (0, 1)) == [3, 4]
    assert "creates it as a share group" in undone
    assert {row["type"] for row in rows(kafka, "groups", group)} == {"share"}


def test_an_undo_never_writes_to_a_group_of_the_other_type(kafka):
    topic = filled(kafka)
    group = share_group(kafka, topic, {0: 3})
    kafka.cli("delete-group", group, "--execute")
    kafka.commit(topic, {0: 7}, group)
    assert "is now a classic group" in kafka.cli("undo", *AT_ONCE, "--execute", code=1).text
    assert kafka.committed(group, topic) == [7]

    kafka.cli("delete-group", group, *AT_ONCE, "--execute")
    of_share, of_classic = (entry["id"] for entry in journal())
    kafka.cli("undo", of_share, "--execute")
    assert "is now a share group" in kafka.cli("undo", of_classic, "--execute", code=1).text
    assert share_starts(kafka, group, topic) == [3]


def test_without_the_lag_a_group_is_unknown_and_is_not_reset(kafka, monkeypatch):
    topic = filled(kafka)
    group = share_group(kafka, topic, {0: 3})
    as_in_4_1 = dataclasses.replace(messages.SHARE_OFFSETS, newest=0)
    monkeypatch.setattr(shares, "SHARE_OFFSETS", as_in_4_1)
    assert "needs Kafka 4.2" in kafka.cli("check", group, code=3).out
    assert "needs Kafka 4.2" in kafka.cli("trim", topic, "--to-offset", 1).out
    kafka.cli("trim", topic, "--to-slowest", code=1)
    reset = "reset", "--group", group, "--all-topics", "--to-latest", "--execute"
    shown = kafka.cli(*reset, code=1).text
    assert "MAY SKIP up to 7" in shown and "resetting one needs Kafka 4.2" in shown
    assert share_starts(kafka, group, topic) == [3]
    assert "That undo needs Kafka 4.2" in kafka.cli("delete-group", group).out


@pytest.mark.long
def test_a_busy_group_that_keeps_up_stays_safe(kafka):
    topic = kafka.topic({"retention.ms": 20_000, "segment.ms": 1000})
    group = share_group(kafka, topic, {0: 0})
    with (
        share_member(kafka, group, topic) as read,
        repeating(lambda: produce(kafka, topic, 5), 0.05),
    ):
        while kafka.range(topic)[0] == 0:
            read(20)
            assert standing(kafka, group)["lost"] == 0
        read(20)
        assert standing(kafka, group)["status"] == "safe"


@pytest.mark.long
def test_the_printed_commands_do_the_same(kafka, tmp_path):
    topic = filled(kafka, partitions=2)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    reset = "reset", "--group", group
    changes = [
        ((*reset, "--topic", f"{topic}:1", "--to-latest"), [3, 10]),
        ((*reset, "--all-topics", "--to-datetime", "1h"), [0, 0]),
        (("delete-offsets", "--group", group, "--topic", topic), [None, None]),
    ]
    if not is_before("4.4"):
        changes.insert(2, ((*reset, "--all-topics", "--shift-by", 2), [2, 2]))
    for words, starts in changes:
        run_printed(kafka.cli(*words).out, tmp_path)
        assert share_starts(kafka, group, topic, (0, 1)) == starts
    run_printed(kafka.cli("delete-group", group).out, tmp_path)
    assert "There is no group" in kafka.cli("groups", group, code=1).err
