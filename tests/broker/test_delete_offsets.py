"""The way out for a group that has left a topic."""

import pytest

from tests.rig.changing import AT_ONCE, aged, commit_with_metadata, journal, run_printed
from tests.rig.kafka import is_before, unique
from tests.rig.waiting import until


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_running_group_is_freed_of_a_topic_that_it_has_left(kafka, protocol):
    if protocol == "consumer" and is_before("4.0"):
        pytest.skip("KIP-848 groups need Kafka 4")
    left, read, group = aged(kafka, [3, 2, 1]), kafka.topic(), unique("billing")
    commit_with_metadata(kafka, group, left, 0, 1, "note")
    kafka.commit(read, {0: 0}, group)
    kafka.trim(left, 3)
    with kafka.member(read, group, {"group.protocol": protocol}):
        until(lambda: kafka.cli("groups", group, "--json").rows[0]["state"] == "Stable", "Stable")
        (row,) = kafka.cli("check", group, "--json", code=2).rows
        assert (row["subscribed"], row["trend"]) == (False, "stopped")
        assert f"no member subscribes to {left}" in row["message"]
        offered = row["message"].partition("kafkatui ")[2].split()

        still_read = "delete-offsets", "--group", group, "--topic", read, "--json"
        assert kafka.cli(*still_read).rows[0]["blocked"] == "group_active"
        assert "only once the group has stopped" in kafka.cli(*offered).out
        assert kafka.committed(group, left) == [1]
        (row,) = kafka.cli(*offered, "--execute", "--json").rows
        assert (row["topic"], row["old_offset"], row["new_offset"]) == (left, 1, None)
        assert kafka.cli("check", group).out.startswith("OK")
        assert "has members" in kafka.cli("undo", "--execute", code=1).err
    assert (kafka.committed(group, left), kafka.committed(group, read)) == ([None], [0])
    kafka.cli("undo", *AT_ONCE, "--execute")
    assert kafka.committed(group, left) == [1]
    assert [(each["kind"], each["state"]) for each in journal()] == [
        ("delete-offsets", "restored"),
        ("reset", "applied"),
    ]


def test_the_printed_command_does_the_same(kafka, tmp_path):
    topic = aged(kafka, [1], partitions=2)
    group = kafka.commit(topic, {0: 1, 1: 1})
    line = "delete-offsets", "--group", group, "--topic", f"{topic}:1", *AT_ONCE
    run_printed(kafka.cli(*line).out, tmp_path)
    assert kafka.committed(group, topic, (0, 1)) == [1, None]
    assert f"has no commit on {topic}:1" in kafka.cli(*line, code=1).err
    missing = "delete-offsets", "--group", unique("typo"), "--topic", topic
    assert "There is no group" in kafka.cli(*missing, code=1).err
