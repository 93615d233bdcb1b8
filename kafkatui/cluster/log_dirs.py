"""The brokers' own report of their log directories."""

from collections.abc import Iterable
from typing import NamedTuple

from kafkatui.cluster.brokers import Brokers
from kafkatui.cluster.errors import CLUSTER_AUTHORIZATION_FAILED, broker_problem
from kafkatui.cluster.messages import DESCRIBE_LOG_DIRS
from kafkatui.cluster.metadata import by_topic, leaders
from kafkatui.model.problem import Failure, Problem
from kafkatui.model.topology import Partition, TopicPartition


class Report(NamedTuple):
    path: str
    total: int | None
    free: int | None
    sizes: dict[TopicPartition, int]
    arriving: dict[TopicPartition, int]
    problem: Problem | None


def report(brokers: Brokers, broker: int, tps: Iterable[TopicPartition] | None) -> list[Report]:
    """With the sizes of the given partitions, or (None) of all."""
    entry = DESCRIBE_LOG_DIRS.request.DescribableLogDirTopic
    topics = None
    if tps is not None:
        nested = by_topic(dict.fromkeys(tps))
        topics = [entry(topic=name, partitions=list(own)) for name, own in nested.items()]
    answer = brokers.call(broker, DESCRIBE_LOG_DIRS, topics=topics)
    subject = f"The log-dirs report of broker {broker}"
    if answer.error_code:
        raise Failure.of(broker_problem(answer.error_code, subject))
    if not answer.results and topics != []:
        # Before Kafka 3.2, a refusal is an empty answer.
        raise Failure.of(broker_problem(CLUSTER_AUTHORIZATION_FAILED, subject))
    reports = []
    for each in answer.results:
        found = Report(
            each.log_dir,
            None if each.total_bytes < 0 else each.total_bytes,
            None if each.usable_bytes < 0 else each.usable_bytes,
            {},
            {},
            broker_problem(each.error_code, each.log_dir) if each.error_code else None,
        )
        for topic in each.topics:
            for replica in topic.partitions:
                sizes = found.arriving if replica.is_future_key else found.sizes
                sizes[TopicPartition(topic.name, replica.partition_index)] = replica.partition_size
        reports.append(found)
    return reports


def leader_sizes(
    brokers: Brokers, partitions: Iterable[Partition]
) -> dict[TopicPartition, int | Problem]:
    def ask(broker: int, tps: list[TopicPartition]) -> dict[TopicPartition, int]:
        return {
            tp: size for each in report(brokers, broker, tps) for tp, size in each.sizes.items()
        }

    return brokers.spread(leaders(partitions), ask, DESCRIBE_LOG_DIRS)
