"""Nothing is called safe, lost by nobody or zero without evidence, and no advice does harm."""

import shlex
import subprocess

import pytest

from tests.rig.changing import AT_ONCE, HOUR, KEEPS_ALL, aged, earliest
from tests.rig.kafka import KAFKATUI, unique
from tests.rig.waiting import now_ms


def exported(kafka, selection, group, tmp_path):
    line = "export", selection, "--from-group", group, "-o", tmp_path / unique("saved"), "--json"
    return kafka.cli(*line).rows[0]["records"]


@pytest.fixture
def added_partition(kafka):
    """A stopped group has read partition 0. It has no commit on 1, where 500 records wait."""
    topic = kafka.topic({"retention.ms": 4 * HOUR}, partitions=2)
    stamp = now_ms() - 7 * HOUR // 2
    kafka.produce(topic, [{"value": "read", "timestamp": stamp}] * 10)
    kafka.produce(topic, [{"value": "unread", "timestamp": stamp}] * 500, partition=1)
    return topic, kafka.commit(topic, {0: 10})


@pytest.mark.parametrize("disk", [(), ("--no-disk",)])
def test_records_without_a_commit_are_unread_in_previews_and_checks(kafka, added_partition, disk):
    topic, group = added_partition
    for change in (("set-config", topic, "retention.ms=1h"), ("trim", topic, "--to-latest")):
        done = kafka.cli(*change, *disk, "--json")
        assert [row["lost"] for row in done.rows] == [{}, {group: 500}]
        assert "No unread record is lost" not in done.err and "no valid commit" in done.err
    (row,) = kafka.cli("check", group, "--sample", "0s", *disk, "--json", code=1).rows
    figures = [row[key] for key in ("partition", "committed", "lag", "readable", "offsets")]
    assert figures == [1, None, None, 500, 500] and "no commit on this partition" in row["message"]


def test_records_without_a_commit_are_kept_saved_and_skipped(kafka, added_partition, tmp_path):
    topic, group = added_partition
    assert exported(kafka, topic, group, tmp_path) == 500
    assert exported(kafka, f"{topic}:1", group, tmp_path) == 500
    assert len(kafka.cli("records", topic, "--from-group", group, "--json").lines) == 500
    assert f"{group} 500" in kafka.cli("delete-topic", topic).out
    line = "reset", "--group", group, "--topic", topic, "--to-latest", *AT_ONCE, "--json"
    assert [row["skipped"] for row in kafka.cli(*line).rows] == [0, 500]
    line = "reset", "--group", group, "--all-topics", "--to-earliest", *AT_ONCE
    assert f"Left out, for lack of a commit: {topic}-1" in kafka.cli(*line).out
    assert "3 h 3" in kafka.cli("set-config", topic, "--shortest-safe").out
    kafka.cli("trim", topic, "--to-slowest", "--execute")
    assert earliest(kafka, topic, 2) == [10, 0]


def test_a_commit_beyond_the_end_proves_nothing(kafka, tmp_path):
    """MirrorMaker 2 leaves such commits on partitions that it has not filled yet."""
    topic = kafka.topic()
    group = kafka.commit(topic, {0: 100})
    kafka.produce(topic, ["new"] * 30)
    kafka.cli("trim", topic, "--to-slowest", "--execute")
    assert kafka.range(topic) == (0, 30) and exported(kafka, topic, group, tmp_path) == 30
    assert kafka.cli("trim", topic, "--to-latest", "--json").rows[0]["lost"] == {group: 30}
    (row,) = kafka.cli("groups", group, "--json").rows
    assert (row["readable"], row["status"], row["trend"]) == (30, "at_risk", None)
    reset = "reset", "--group", group, "--all-topics", *AT_ONCE
    assert "back in range, 30 to read" in kafka.cli(*reset, "--to-earliest").out
    (row,) = kafka.cli(*reset, "--to-latest", "--only-rewind", "--json").rows
    assert row["adjusted"] == "would_skip"


def test_a_member_that_has_committed_nothing_has_read_nothing_for_sure(kafka):
    topic, joined = aged(kafka, [3, 2]), unique("joined")
    kafka.commit(topic, {0: 2})
    with kafka.member(topic, joined):
        assert kafka.cli("trim", topic, "--to-latest", "--json").rows[0]["lost"] == {joined: 2}
        assert f"{joined} loses 2" in kafka.cli("set-config", topic, "retention.ms=1h").out
        assert "without commits" in kafka.cli("set-config", topic, "--shortest-safe", code=1).err
        assert f"In use right now by {joined}" in kafka.cli("delete-topic", topic).out
        (row,) = kafka.cli("groups", joined, "--json").rows
        assert (row["committed"], row["readable"], row["status"]) == (None, 2, "safe")
        kafka.configure(topic, {"retention.ms": 3 * HOUR + HOUR // 2})
        said = kafka.cli("check", joined, code=3).out
        assert f"cannot judge {joined}" in said and "is running and has no commit" in said
        assert joined in kafka.cli("why", topic).out


def test_no_retention_is_called_safe_for_a_topic_that_no_group_reads(kafka):
    kept_for_ever = kafka.cli("set-config", aged(kafka, [3]), "--shortest-safe", code=1).text
    limited = aged(kafka, [3], {"retention.ms": 9 * HOUR})
    for said in (kept_for_ever, kafka.cli("set-config", limited, "--shortest-safe").text):
        assert "cannot know who needs it" in said and "safe" not in said


def test_rows_of_a_file_that_are_not_used_are_named(kafka, tmp_path):
    topic, file = aged(kafka, [3, 2, 1]), tmp_path / "offsets.csv"
    group = kafka.commit(topic, {0: 3})
    file.write_text(f"{group},{topic},0,1\ntypo,{topic},0,1\n{group},{topic},0,2\n")
    for chosen in (("--group", group), ("--all-groups",)):
        said = kafka.cli("reset", *chosen, "--from-file", file, *AT_ONCE).out
        assert f"not chosen: line 2 (typo on {topic}-0)" in said
        assert f"same partition: line 1 ({group} on {topic}-0)" in said
    line = "reset", "--group", group, "--topic", "other", "--from-file", file, *AT_ONCE
    assert "--topic is ignored" in kafka.cli(*line).err


def in_a_shell(kafka, words):
    line = f"{shlex.join(KAFKATUI)} -b {kafka.address} {words}"
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, timeout=200)


@pytest.mark.parametrize(
    ("redirection", "status"),
    [(">&-", 3), ("> >(:)", 3), ("2>&-", 0), ("<&-", 0), (">&- 2>&-", 3)],
)
def test_a_check_whose_verdict_cannot_be_printed_is_unknown(kafka, redirection, status):
    done = in_a_shell(kafka, f"check --ignore '*' {redirection}")
    assert done.returncode == status and "Traceback" not in done.stderr
    assert "Unexpected" not in done.stderr and done.stdout.startswith("OK") is (status == 0)


def test_nothing_is_written_when_the_preview_cannot_be_printed(kafka):
    topic = aged(kafka, [1])
    assert in_a_shell(kafka, f"trim {topic} --to-latest --execute >&-").returncode == 1
    assert kafka.range(topic) == (0, 1)


def test_a_dry_run_says_that_read_only_blocks_it(kafka):
    topic = aged(kafka, [1])
    for change in (("trim", topic, "--to-latest"), ("create-topic", unique("new"))):
        assert kafka.cli(*change, "--read-only", "--json").rows[0]["blocked"] == "read_only"
        assert kafka.cli(*change, "--json").rows[0]["blocked"] is None


@pytest.mark.parametrize("disk", [(), ("--no-disk",)])
def test_seconds_for_milliseconds_are_named(kafka, disk):
    topic = kafka.topic(KEEPS_ALL)
    kafka.produce(topic, [{"value": "v", "timestamp": now_ms() // 1000}])
    group = kafka.commit(topic, {0: 0})
    said = kafka.cli("why", topic, *disk).out
    assert "stamps seconds, where Kafka expects milliseconds" in said and "years" not in said
    assert "1970?" in kafka.cli("groups", group, *disk).out


@pytest.mark.parametrize("disk", [(), ("--no-disk",)])
def test_a_compacted_log_is_explained_by_its_cleaner(kafka, disk):
    kafka.commit(kafka.topic(), {0: 0})
    rows = kafka.cli("why", "__consumer_offsets", *disk, "--json").rows
    said = " ".join(row["oldest"] for row in rows)
    assert "active segment" in said and "segment.bytes is" in said
    assert ("Every record is in the active segment" in said) is not bool(disk)
    assert "compact,delete" not in said and "retention.ms" not in said


def test_a_delete_policy_for_kafkas_own_state_is_warned_of(kafka):
    kafka.commit(kafka.topic(), {0: 0})
    line = "set-config", "__consumer_offsets", "cleanup.policy=compact,delete", "retention.ms=1"
    said = kafka.cli(*line).out
    assert "holds state by key" in said and "Kafka's own topics" in said


def test_compaction_is_never_previewed_as_harmless(kafka):
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 1})
    kafka.configure(topic, {"retention.ms": 9 * HOUR})
    done = kafka.cli("set-config", topic, "cleanup.policy=compact", "--json")
    assert [(row["certainty"], row["lost"]) for row in done.rows] == [("unknown", {group: 2})]
    assert f"may lose some: {group} (2)" in done.err and "Nothing is deleted" not in done.err


def test_no_advice_deletes_the_state_of_a_key(kafka):
    topic = kafka.topic({"cleanup.policy": "compact,delete"})
    kafka.produce(topic, [{"key": "k", "value": "v", "timestamp": now_ms() + HOUR // 2}])
    kafka.commit(topic, {0: 1})
    assert "holds state by key" in kafka.cli("set-config", topic, "--shortest-safe", code=1).err
    said = kafka.cli("why", topic).out
    assert "A trim would also delete" in said and "Trim past it" not in said
    assert "still stays" not in said
