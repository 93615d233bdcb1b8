"""Ten thousand groups keep no topic off the screen."""

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from kafkatui.session.scheduler import Focus
from tests.rig.lanes import running
from tests.rig.waiting import until

MANY = 10_000


@pytest.mark.parametrize("groups", [1200, pytest.param(MANY, marks=pytest.mark.long)])
def test_topics_appear_first_and_groups_fill_in_behind(own_kafka, groups):
    shown, other = own_kafka.topic(), own_kafka.topic()
    own_kafka.produce(shown, [b"record"] * 3)
    own_kafka.commit(shown, {0: 1}, "reader")
    for start in range(1, groups, 500):
        commits = [
            own_kafka.admin.alter_consumer_group_offsets(
                [ConsumerGroupTopicPartitions(f"group-{n}", [TopicPartition(other, 0, 0)])]
            )
            for n in range(start, min(groups, start + 500))
        ]
        for future in (future for each in commits for future in each.values()):
            assert future.result().topic_partitions[0].error is None
    subscription, early = own_kafka.subscription(refresh_s=2, no_disk=True), set()

    def note():
        snapshot = subscription.snapshot
        if not snapshot.groups_listed and shown in snapshot.topics:
            early.add(snapshot.topics[shown].partitions[0].range)

    subscription.on_change(note)
    with running(subscription, Focus((shown,), (shown,))):
        until(lambda: sum(1 for _ in subscription.snapshot.readings()) == groups, "every group")
    if groups == MANY:  # Fewer can be listed before the first offsets are in.
        assert (0, 3) in early
    assert subscription.snapshot.topics[shown].partitions[0].readings["reader"].position.lag == 2
