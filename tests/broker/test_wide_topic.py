"""A topic too wide to be read whole at each refresh."""

from kafkatui.model import snapshot as snapshots
from kafkatui.model.topology import TopicPartition
from kafkatui.session import scheduler
from kafkatui.session.scheduler import Focus
from tests.rig.lanes import running
from tests.rig.waiting import until


def test_the_sweep_finds_trouble_out_of_view_and_a_partition_without_a_commit(kafka, monkeypatch):
    for module in (snapshots, scheduler):
        monkeypatch.setattr(module, "MOST_WEIGHT", 8)
    topic = kafka.topic(partitions=12)
    kafka.produce(topic, [{"value": "x", "partition": p} for p in range(12)] * 5)
    group = kafka.commit(topic, dict.fromkeys(range(1, 12), 1))
    subscription = kafka.subscription()
    focus = Focus(detailed=(topic,), logs=(TopicPartition(topic, 0),))

    def reading(partition):
        view = subscription.snapshot.partition(TopicPartition(topic, partition))
        return view.readings.get(group) if view else None

    with running(subscription, focus):
        until(lambda: subscription.snapshot.swept == 1 and subscription.snapshot.is_wide(topic))
        kafka.trim(topic, 4, 11)
        kafka.produce(topic, ["x"])
        until(lambda: reading(11).outlook.status == "lost", "the loss")
        until(lambda: reading(0).range.latest == 6 and reading(0).committed is None, "the write")

    said = kafka.cli("why", topic).out
    assert f"have lost records: {group}" in said and said.count("The rule") == 1
    assert (
        f"{topic}-11" in said and kafka.cli("why", topic, "--details").out.count("The rule") == 12
    )
