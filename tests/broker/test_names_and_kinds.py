"""Names that are wrong."""

import pytest

from tests.rig.kafka import unique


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
