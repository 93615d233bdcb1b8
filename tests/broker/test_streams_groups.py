"""Streams groups on a real broker, with kafka-streams-groups.sh as the oracle."""

import pytest

from tests.rig.changing import AT_ONCE, aged, run_printed
from tests.rig.group_types import needs_group_types, streams_group, streams_member
from tests.rig.kafka import unique
from tests.rig.waiting import until

pytestmark = needs_group_types


def standing(kafka, group, topic):
    rows = kafka.cli("groups", group, "--json").rows
    return next(row for row in rows if row["topic"] == topic)


def with_internal_topics(kafka, group):
    for name in ("repartition", "changelog"):
        kafka.topic(name=f"{group}-{name}")


def test_a_running_group_shows_its_members_and_can_only_drop_a_topic_that_it_left(kafka):
    topic, left = aged(kafka, [3, 2, 1]), aged(kafka, [1])
    group = kafka.commit(topic, {0: 1}, unique("streams"))
    kafka.commit(left, {0: 0}, group)
    with_internal_topics(kafka, group)
    with streams_member(kafka, group, topic) as heartbeat:

        def holding():
            heartbeat()
            row = standing(kafka, group, topic)
            return row["host"] and row["state"] == "Stable" and row

        row = until(holding, "its tasks")
        assert (row["type"], row["members"], row["subscribed"]) == ("streams", 1, True)
        assert (row["host"], row["lag"], row["status"]) == ("127.0.0.1", 2, "safe")
        offsets = "delete-offsets", "--group", group, "--topic"
        for change in (
            ("reset", "--group", group, "--topic", topic, "--to-latest"),
            ("delete-group", group),
            (*offsets, topic),
        ):
            assert kafka.cli(*change, "--json").rows[0]["blocked"] == "group_active"
        kafka.cli(*offsets, left, "--execute")
    assert (kafka.committed(group, topic), kafka.committed(group, left)) == ([1], [None])


def test_a_reset_names_the_internal_topics_and_is_undone(kafka):
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 2}, unique("streams"))
    with_internal_topics(kafka, group)
    kafka.commit(f"{group}-repartition", {0: 0}, group)
    with streams_member(kafka, group, topic):
        reset = "reset", "--group", group, "--to-earliest"
    assert "which it writes itself" in kafka.cli(*reset, "--all-topics").out
    shown = kafka.cli(*reset, "--topic", topic, "--execute").out
    assert f"repartition topics keep their records: {group}-repartition" in shown
    assert f"changelog topics keep their records: {group}-changelog" in shown
    assert "which it writes itself" not in shown
    assert kafka.committed(group, topic) == [0]
    kafka.cli("undo", "--execute")
    row = standing(kafka, group, topic)
    assert (row["type"], row["committed"]) == ("streams", 2)


def test_the_application_takes_over_the_commits_of_an_undone_deletion(kafka):
    topic = aged(kafka, [3, 2, 1])
    group = streams_group(kafka, topic, {0: 2})
    assert "topology comes back only" in kafka.cli("delete-group", group, "--execute").out
    assert kafka.committed(group, topic) == [None]
    assert "listed as a classic group" in kafka.cli("undo", *AT_ONCE, "--execute").out
    with streams_member(kafka, group, topic):
        row = standing(kafka, group, topic)
    assert (row["type"], row["committed"]) == ("streams", 2)


@pytest.mark.long
def test_the_printed_commands_do_the_same(kafka, tmp_path):
    topic = aged(kafka, [3, 2, 1])
    group = kafka.commit(topic, {0: 2}, unique("streams"))
    with_internal_topics(kafka, group)
    repartition = f"{group}-repartition"
    kafka.produce(repartition, ["record"])
    kafka.commit(repartition, {0: 0}, group)
    with streams_member(kafka, group, topic):
        reset = "reset", "--group", group
    for words, committed in (
        ((*reset, "--topic", f"{topic}:0", "--shift-by", -1), 1),
        ((*reset, "--all-topics", "--to-latest"), 3),
        (("delete-offsets", "--group", group, "--topic", topic), None),
    ):
        run_printed(kafka.cli(*words).out, tmp_path)
        assert kafka.committed(group, topic) == [committed]
    assert kafka.committed(group, repartition) == [1]
    run_printed(kafka.cli("delete-group", group).out, tmp_path)
    assert "There is no group" in kafka.cli("groups", group, code=1).err
