"""Resets on a real broker, with kafka-consumer-groups.sh as the oracle."""

import csv
import itertools
import json
import os
import signal
import subprocess
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from confluent_kafka import TopicPartition

from kafkatui.changes.groups import plan_reset
from kafkatui.changes.plans.groups import ResetRequest
from kafkatui.cluster import groups
from kafkatui.model.groups import Commit
from kafkatui.model.points import AtCommit, AtOffset, AtTime, Earliest, Latest
from kafkatui.model.reset import Target
from kafkatui.model.topology import Selection
from tests.rig.changing import (
    AT_ONCE,
    HOUR,
    aged,
    commit_with_metadata,
    journal,
    planned_by,
    run_printed,
)
from tests.rig.kafka import KAFKATUI, is_before, repeating, unique
from tests.rig.waiting import now_ms, until

AGES = [9.5, 8.5, 7.5, 6.5, 5.5, 4.5, 3.5, 2.5, 1.5, 0.5]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def world(kafka):
    """Only dry runs touch it. Partitions: whole, trimmed to 3, emptied, and of another topic."""
    a, b = aged(kafka, AGES, partitions=3), aged(kafka, AGES[:4], partitions=2)
    kafka.trim(a, 3, 1)
    kafka.trim(a, 10, 2)
    full = kafka.commit(a, {0: 5, 1: 1, 2: 10})
    kafka.commit(b, {0: 99, 1: 2}, full)
    return SimpleNamespace(a=a, b=b, full=full, part=kafka.commit(a, {1: 7}), none=unique("none"))


def reset(kafka, *arguments, **options):
    return kafka.cli("reset", *AT_ONCE, *arguments, **options)


def kafkas(kafka, *arguments):
    done = kafka.tool("ConsumerGroupCommand", "--reset-offsets", *arguments)
    assert done.returncode == 0, done
    return done.stdout


def csv_rows(text):
    """Kafka's tool prints warnings between its rows."""
    return sorted(
        row for row in csv.reader(text.splitlines()) if len(row) > 2 and row[-1].isdigit()
    )


def plan(kafka, group, topic, target, **options):
    request = ResetRequest(group, target, [Selection(topic)], **options)
    return planned_by(plan_reset, kafka.session(), request)


def stamp(hours_ago, zone=UTC):
    return (EPOCH + timedelta(milliseconds=now_ms() - hours_ago * HOUR)).astimezone(zone)


THREE = "--group {full} --group {part} --group {none}"
BOTH = "--topic {a} --topic {b}"


@pytest.mark.parametrize(
    "line",
    [
        f"{THREE} {BOTH} --to-earliest",
        f"{THREE} {BOTH} --to-latest",
        f"{THREE} {BOTH} --to-current",
        f"{THREE} --topic {{a}}:0,1 --topic {{b}}:1 --to-offset 2",
        "--group {full} --group {part} --all-topics --shift-by -3",
        "--group {full} --all-topics --shift-by 4",
        f"--group {{none}} {BOTH} --to-datetime {{utc}}",
        f"--group {{full}} {BOTH} --to-datetime {{seoul}}",
        f"--group {{part}} {BOTH} --by-duration PT3H",
    ],
)
def test_every_scenario_agrees_with_kafkas_tool(kafka, world, line):
    times = {
        "utc": stamp(7).replace(tzinfo=None).isoformat(timespec="milliseconds"),
        "seoul": stamp(5, timezone(timedelta(hours=9))).isoformat(timespec="milliseconds"),
    }
    arguments = [*line.format(**vars(world), **times).split(), "--dry-run", "--export"]
    expected = csv_rows(kafkas(kafka, *arguments))
    assert len(expected) >= 5
    assert sorted(csv.reader(reset(kafka, *arguments).out.splitlines())) == expected
    assert kafka.committed(world.full, world.a, range(3)) == [5, 1, 10]
    assert journal() == []


def test_the_preview_says_what_is_read_again_or_skipped_and_why(kafka, world):
    scope = ("--group", world.full, "--topic", world.a)
    rows = reset(kafka, *scope, "--to-offset", 0, "--json").rows
    keys = "old_offset", "new_offset", "replayed", "skipped", "adjusted"
    assert [[row[key] for key in keys] for row in rows] == [
        [5, 0, 5, 0, None],
        [1, 3, 0, 0, "deleted"],
        [10, 10, 0, 0, "deleted"],
    ]
    back = reset(kafka, *scope, "--to-offset", 0)
    assert "0 was deleted; 3 is the earliest" in back.out and "Side effects repeat" in back.out
    assert "dry run" in back.err and "SKIPS" not in back.out
    forward = reset(kafka, *scope, "--to-datetime", "5m").out
    assert "SKIPS 12 offsets" in forward and "the group goes to the END" in forward


def test_a_time_is_shown_in_utc_and_local_time(kafka, world):
    scope = ("--group", world.full, "--topic", world.a, "--to-datetime")
    said = reset(kafka, *scope, "2020-03-01 14:00", env={"TZ": "KST-9"}).out
    assert "2020-03-01 14:00:00 UTC, which is 2020-03-01 23:00:00 KST" in said
    assert "without a zone is UTC" in said
    assert reset(kafka, *scope, "2h", "--json").rows[0]["new_offset"] == 8
    assert "--to-offset 10" in reset(kafka, *scope, "9" * 18).out


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("--group {part} --topic {a} --shift-by 1", 1, "no commit to shift from"),
        ("--group {none} --all-topics --to-earliest", 1, "no commits yet"),
        ("--group {full} --topic {a}x --to-earliest", 1, "Did you mean"),
        ("--group {full} --topic {a}:3 --to-earliest", 1, "has no partition 3"),
        ("--group {full} --topic {a} --to-earliest --to-latest", 2, "only one of"),
        ("--group {full} --to-earliest", 2, "--topic"),
        ("--group {full} --topic {a} --to-earliest --dry-run", 2, "not both"),
        ("--group {full} --topic {a} --to-datetime soon", 2, "not a time"),
        ("--group {full} --from-file /no/such.csv", 1, "Cannot read"),
        ("--group \udcff --topic {a} --to-earliest", 2, "not UTF-8"),
    ],
)
def test_bad_input_names_its_cause(kafka, world, line, code, said):
    assert said in reset(kafka, *line.format(**vars(world)).split(), "--execute", code=code).err
    assert journal() == []
    assert f"{world.a}x" not in kafka.admin.list_topics(timeout=10).topics


def test_each_reset_commits_exactly_the_previewed_number(kafka, world):
    group = unique("new")
    for target, expected in [
        (Target(Earliest()), [0, 3, 10]),
        (Target(AtTime(now_ms() - 4 * HOUR)), [6, 6, 10]),
        (Target(AtOffset(4)), [4, 4, 10]),
        (Target(AtCommit(group), shift=-2), [2, 3, 10]),
    ]:
        planned = plan(kafka, group, world.a, target)
        assert [row["new_offset"] for row in planned.preview.rows] == expected
        assert planned.apply().ok
        assert kafka.committed(group, world.a, range(3)) == expected


def test_latest_means_the_latest_of_the_preview(kafka):
    topic, group = aged(kafka, [2, 1]), unique("group")
    planned = plan(kafka, group, topic, Target(Latest()))
    assert any("does not exist yet" in note.text for note in planned.preview.notes)
    kafka.produce(topic, ["later"])
    assert planned.apply().ok
    assert kafka.committed(group, topic) == [2]


def test_files_pass_between_the_two_tools(kafka, world, tmp_path):
    one, two, file = unique("a, b"), unique("two"), tmp_path / "offsets.csv"
    both = ("--group", one, "--group", two)
    file.write_text(reset(kafka, *both, "--topic", world.a, "--to-offset", 6, "--export").out)
    kafkas(kafka, *both, "--from-file", file, "--execute")
    assert [kafka.committed(each, world.a, range(3)) for each in (one, two)] == [[6, 6, 10]] * 2

    scope = ("--group", two, "--topic", f"{world.a}:0,1")
    file.write_text(kafkas(kafka, *scope, "--to-offset", 1, "--dry-run", "--export"))
    reset(kafka, "--group", two, "--from-file", file, "--execute")
    assert kafka.committed(two, world.a, range(3)) == [1, 3, 10]

    file.write_text(f"{two},{world.a},0,4\n{two},{world.a},1,999\n")
    done = reset(kafka, "--all-groups", "--from-file", file, "--execute", "--export")
    assert done.out == f"{two},{world.a},0,4\n{two},{world.a},1,10\n"
    assert kafka.committed(two, world.a, range(3)) == [4, 10, 10]


def test_only_out_of_range_and_only_rewind(kafka, world):
    group = kafka.commit(world.a, {0: 5, 1: 1})
    scope = ("--group", group, "--topic", world.a, "--execute")
    reset(kafka, *scope, "--to-earliest", "--only-out-of-range")
    assert kafka.committed(group, world.a, range(3)) == [5, 3, None]
    reset(kafka, *scope, "--to-offset", 4, "--only-rewind")
    assert kafka.committed(group, world.a, range(3)) == [4, 3, None]
    assert "Nothing needed" in reset(kafka, *scope, "--to-latest", "--only-out-of-range").out
    assert [len(entry["changes"]) for entry in journal()] == [1, 1]


def test_skipped_records_are_saved_first(kafka, world, tmp_path):
    group, file = kafka.commit(world.a, {0: 5}), tmp_path / "skipped.jsonl"
    line = ("--group", group, "--all-topics", "--shift-by", 2, "--save-skipped")
    assert "v5" in reset(kafka, *line, file).out and not file.exists()
    reset(kafka, *line, file, "--execute")
    saved = [json.loads(each) for each in file.read_text().splitlines()][1:-1]
    assert [(each["offset"], each["value"]) for each in saved] == [(5, "v5"), (6, "v6")]
    assert "exists" in reset(kafka, *line, file, "--execute", code=1).err
    inside = kafka.node.log_dir / "skipped.jsonl"
    assert "log directory" in reset(kafka, *line, inside, "--execute", code=1).err
    assert kafka.committed(group, world.a) == [7]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_live_group_is_previewed_but_refused(kafka, world, protocol):
    if protocol == "consumer" and is_before("4.0"):
        pytest.skip("KIP-848 groups are off by default before Kafka 4.0")
    live, idle = kafka.commit(world.a, {0: 5}), kafka.commit(world.a, {0: 5})
    line = ("--group", live, "--topic", f"{world.a}:0", "--to-earliest", "--json")
    with kafka.member(world.a, live, {"group.protocol": protocol, "client.id": "worker-7"}):
        (row,) = reset(kafka, *line).rows
        assert (row["new_offset"], row["blocked"]) == (0, "group_active")
        done = reset(kafka, *line, "--group", idle, "--execute", code=1)
        assert "worker-7 on 127.0.0.1" in done.err
        assert [row.get("error") for row in done.rows] == ["group_active", None]
        assert "worker-7" in kafka.cli("delete-group", live, "--execute", code=1).err
    assert [kafka.committed(each, world.a) for each in (live, idle)] == [[5], [0]]
    assert [entry["subject"] for entry in journal()] == [idle]


def test_a_moving_commit_counts_as_a_live_group(kafka, world):
    group, steps = kafka.commit(world.a, {0: 1}), itertools.count(2)
    with kafka.consumer(group) as consumer:
        consumer.assign([TopicPartition(world.a, 0)])

        def commit():
            consumer.commit(offsets=[TopicPartition(world.a, 0, next(steps))], asynchronous=False)

        with repeating(commit, 1):
            line = ("reset", "--group", group, "--all-topics", "--to-earliest")
            assert "Before the write, it is watched" in kafka.cli(*line).out
            assert "would be overwritten" in kafka.cli(*line, "--settle", "1min").err
            assert {row["blocked"] for row in kafka.cli(*line, "--json").rows} == {"group_active"}
            assert "commit is moving" in kafka.cli(*line, "--execute", code=1).err
            assert "commit is moving" in kafka.cli("delete-group", group, "--execute", code=1).err
    assert journal() == []


def test_ctrl_c_ends_the_wait_for_several_groups(kafka, world):
    line = f"reset --group {world.full} --group {world.part} --all-topics --to-latest --settle 1h"
    terminal, its_end = os.openpty()
    command = [*KAFKATUI, "-b", kafka.address, *line.split()]
    with subprocess.Popen(command, stdout=its_end, stderr=its_end) as process:
        try:
            said = b""
            while b"Checking" not in said:
                said += os.read(terminal, 1000)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)


def test_nothing_is_written_once_a_precondition_fails(kafka):
    topic = aged(kafka, AGES)
    group = kafka.commit(topic, {0: 5})

    def refused(planned, cause):
        fresh = planned.refused(cause)
        assert journal() == []
        return fresh.step

    planned = plan(kafka, group, topic, Target(Earliest()))
    with kafka.member(topic, group, {"client.id": "latecomer"}):
        assert refused(planned, "latecomer").blocker
    assert kafka.committed(group, topic) == [5]

    kafka.trim(topic, 2)
    assert refused(planned, "offset 0 of .* has left the log").moves[0].new.offset == 2

    planned = plan(kafka, group, topic, Target(Earliest()))
    kafka.commit(topic, {0: 6}, group)
    refused(planned, "commit is moving")
    assert kafka.committed(group, topic) == [6]

    planned = plan(kafka, unique("new"), topic, Target(Earliest()))
    kafka.delete_topic(topic)
    kafka.topic(name=topic)
    refused(planned, "no longer those of the preview")


def test_undo_restores_metadata_absence_and_a_commit_out_of_range(kafka, world):
    group = kafka.commit(world.a, {1: 1})
    commit_with_metadata(kafka, group, world.a, 0, 4, 'säved "state"', epoch=0)

    def stored():
        return groups.look_up(kafka.session().brokers, group)[1]

    before = stored()
    assert before[world.a, 0].metadata.startswith('säved "state"') and len(before) == 2
    reset(kafka, "--group", group, "--topic", world.a, "--to-latest", "--execute")
    assert set(stored().values()) == {Commit(10)}
    preview = kafka.cli("undo", *AT_ONCE).out
    assert "Only the commits come back" in preview and "out of range" in preview
    assert set(stored().values()) == {Commit(10)}

    kafka.cli("undo", *AT_ONCE, "--execute")
    assert stored() == before
    assert kafka.committed(group, world.a, range(3)) == [4, 1, None]
    newest, first = kafka.cli("history", "--json").rows
    assert (newest["undoes"], newest["state"]) == (first["id"], "applied")
    assert "already taken back" in kafka.cli("undo", first["id"], code=1).err


def test_a_deleted_group_comes_back(kafka, world):
    group = kafka.commit(world.a, {1: 1})
    assert "1 commit goes with it" in kafka.cli("delete-group", group, *AT_ONCE).out
    commit_with_metadata(kafka, group, world.a, 0, 4, "kept")
    before = groups.look_up(kafka.session().brokers, group)[1]
    kafka.cli("delete-group", group, *AT_ONCE, "--execute")
    assert group not in {g.group_id for g in kafka.admin.list_consumer_groups().result().valid}
    assert "no group" in kafka.cli("delete-group", group, code=1).err
    assert "out of range: the log holds 3–9" in kafka.cli("undo", "--execute").out
    assert groups.look_up(kafka.session().brokers, group)[1] == before


def test_undo_leaves_out_a_topic_that_was_made_again(kafka, world):
    topic = aged(kafka, [2, 1])
    group = kafka.commit(world.a, {0: 4}, kafka.commit(topic, {0: 1}))
    reset(kafka, "--group", group, "--all-topics", "--to-latest", "--execute")
    kafka.delete_topic(topic)
    kafka.topic(name=topic)
    assert f"Nor do those on {topic}" in kafka.cli("undo", *AT_ONCE, "--execute").out
    assert kafka.committed(group, world.a) == [4]
    until(lambda: kafka.committed(group, topic) == [None], "the old topic's commit to go")


def test_the_printed_commands_do_the_same(kafka, world, tmp_path):
    group = kafka.commit(world.a, {0: 9}, unique("it's $HOME"))
    scope = ("--group", group, "--topic", f"{world.a}:0,1")
    run_printed(reset(kafka, *scope, "--to-datetime", "4h").out, tmp_path)
    assert kafka.committed(group, world.a, range(3)) == [6, 6, None]

    reset(kafka, "--group", group, "--topic", f"{world.a}:1,2", "--to-latest", "--execute")
    run_printed(kafka.cli("undo", *AT_ONCE).out, tmp_path)
    assert kafka.committed(group, world.a, range(3)) == [6, 6, None]

    run_printed(kafka.cli("delete-group", group, *AT_ONCE).out, tmp_path)
    assert kafka.committed(group, world.a, range(3)) == [None] * 3


def test_a_commit_left_out_of_range_is_promised_no_records(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 5)
    group = kafka.commit(topic, {0: 0})
    kafka.trim(topic, 2)
    shown = kafka.cli("reset", "--group", group, "--all-topics", "--to-current", *AT_ONCE).out
    assert "It gets first" not in shown and "auto.offset.reset" in shown
