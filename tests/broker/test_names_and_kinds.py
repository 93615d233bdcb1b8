"""Names that are wrong, and groups that are not consumer groups."""

import pytest

from tests.conftest import lone_broker
from tests.rig import heartbeats
from tests.rig.kafka import is_before, unique


def test_a_mistyped_topic_is_never_created(kafka):
    topic = kafka.topic()
    typo = topic.replace("topic", "topc")
    commands = [
        *(f"{name} {typo}" for name in ("partitions", "segments", "config", "why", "records")),
        f"watch {typo}",
        f"reset --group {unique('group')} --topic {typo} --to-earliest --execute",
        f"set-config {typo} retention.ms=1 --execute --yes",
        f"trim {typo} --to-latest --execute --yes",
        f"produce {typo} --format lines --execute",
    ]
    for command in commands:
        assert f"Did you mean '{topic}'?" in kafka.cli(*command.split(), stdin="a\n", code=1).err
    # The controller works in order, so a creation set off above would be seen by now.
    kafka.topic()
    assert typo not in kafka.admin.list_topics(timeout=10).topics


@pytest.mark.parametrize("name", ["caf\udce9", "g" * 40_000], ids=["latin-1", "too long"])
def test_a_group_name_that_kafka_cannot_carry(kafka, name):
    assert "for Kafka." in kafka.cli("groups", name, code=1).err


@pytest.fixture(scope="module")
def apart():
    """A share group would be a blind spot for every later test on the shared broker."""
    with lone_broker() as cluster:
        yield cluster


@pytest.mark.skipif(is_before("4.0"), reason="Kafka 3 has no share or streams groups")
@pytest.mark.parametrize("kind", ["share", "streams"])
def test_other_kinds_of_group_are_never_dead_or_resettable(apart, kind):
    kafka = apart
    topic, group, heartbeat = kafka.topic(), unique("group"), getattr(heartbeats, kind)
    kafka.produce(topic, [b"record"] * 3)
    kafka.commit(topic, {0: 1})  # which also makes sure of a coordinator
    for left in (False, True):
        heartbeat(kafka.node, group, topic, leave=left)
        (row,) = kafka.cli("groups", group, "--json").rows
        assert row["type"] == kind and row["state"] != "Dead" and (row["state"] == "Empty") == left
        assert row["members"] is None, "its members are not asked for, so they are unknown"
        for change in (
            f"reset --group {group} --topic {topic} --to-latest",
            f"delete-group {group}",
        ):
            said = kafka.cli(*change.split(), "--execute", "--yes", code=1)
            assert f"is a {kind} group" in said.text
    assert f"({kind})" in kafka.cli("groups", group).out
    if kind == "share":
        assert "share group" in kafka.cli("check", group, code=3).out
    listed = kafka.tool("GroupsCommand", "--list").stdout.splitlines()
    assert [line.split()[1].lower() for line in listed if group in line] == [kind]
