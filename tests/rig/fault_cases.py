"""Every kind of change, each with a way to see from outside which parts of it have landed."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.rig.changing import AT_ONCE
from tests.rig.group_types import share_group, share_starts, streams_group
from tests.rig.kafka import unique

KEPT = {"retention.ms": "-1", "segment.jitter.ms": "7"}
SHORTER = {**KEPT, "retention.ms": "3600000"}


@dataclass
class Case:
    arguments: tuple
    look: Callable[[], dict]
    """By a name for each part: the journal row's subject and partition, or any for a bystander."""
    before: dict
    after: dict
    stdin: str = ""
    temporary: bool = False
    retries: bool = False
    """Its writes are idempotent, and may be sent again."""


def _topic(kafka):
    topic = kafka.topic(KEPT, partitions=2)
    kafka.produce(topic, [{"value": "v", "partition": p} for p in (0, 1) for _ in range(5)])
    return topic


def _of_commits(kafka, topic, groups, arguments, before, after):
    def look():
        found = {group: kafka.committed(group, topic, (0, 1)) for group in groups}
        return {(group, p): found[group][p] for group in groups for p in (0, 1)}

    before, after = ({(g, p): own[p] for g in groups for p in (0, 1)} for own in (before, after))
    return Case((*arguments, *AT_ONCE), look, before, after)


def reset(kafka):
    topic = _topic(kafka)
    groups = [kafka.commit(topic, {0: 3, 1: 4}) for _ in range(2)]
    named = [word for group in groups for word in ("--group", group)]
    arguments = "reset", *named, "--topic", f"{topic}:0", "--to-earliest"
    return _of_commits(kafka, topic, groups, arguments, [3, 4], [0, 4])


def undo_reset(kafka):
    """It commits on one partition, and deletes the commit on the other."""
    topic = _topic(kafka)
    group = kafka.commit(topic, {0: 3})
    kafka.cli("reset", "--group", group, "--topic", topic, "--to-offset", 1, *AT_ONCE, "--execute")
    return _of_commits(kafka, topic, [group], ["undo"], [1, 1], [3, None])


def delete_offsets(kafka):
    topic = _topic(kafka)
    group = kafka.commit(topic, {0: 3, 1: 4})
    arguments = "delete-offsets", "--group", group, "--topic", f"{topic}:1"
    return _of_commits(kafka, topic, [group], arguments, [3, 4], [3, None])


def delete_group(kafka):
    topic = _topic(kafka)
    group = kafka.commit(topic, {0: 3, 1: 4})
    return _of_commits(kafka, topic, [group], ["delete-group", group], [3, 4], [None, None])


def _of_starts(kafka, topic, group, arguments, before, after):
    def parts(starts):
        return {(group, p): starts[p] for p in (0, 1)}

    def look():
        return parts(share_starts(kafka, group, topic, (0, 1)))

    return Case(arguments, look, parts(before), parts(after))


def share_reset(kafka):
    topic = _topic(kafka)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    arguments = "reset", "--group", group, "--topic", f"{topic}:0", "--to-earliest"
    return _of_starts(kafka, topic, group, arguments, [3, 4], [0, 4])


def share_delete_offsets(kafka):
    topic = _topic(kafka)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    arguments = "delete-offsets", "--group", group, "--topic", topic
    return _of_starts(kafka, topic, group, arguments, [3, 4], [None, None])


def share_delete_group(kafka):
    topic = _topic(kafka)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    return _of_starts(kafka, topic, group, ("delete-group", group), [3, 4], [None, None])


def share_undo_delete_group(kafka):
    topic = _topic(kafka)
    group = share_group(kafka, topic, {0: 3, 1: 4})
    kafka.cli("delete-group", group, "--execute")
    return _of_starts(kafka, topic, group, ("undo",), [None, None], [3, 4])


def streams_reset(kafka):
    topic = _topic(kafka)
    group = streams_group(kafka, topic, {0: 3, 1: 4})
    arguments = "reset", "--group", group, "--topic", f"{topic}:0", "--to-earliest"
    return _of_commits(kafka, topic, [group], arguments, [3, 4], [0, 4])


def _of_settings(kafka, topic, arguments, before, after, **more):
    def look():
        return {(topic, None): kafka.overrides(topic)}

    return Case(arguments, look, {(topic, None): before}, {(topic, None): after}, **more)


def set_config(kafka):
    topic = _topic(kafka)
    return _of_settings(kafka, topic, ("set-config", topic, "retention.ms=1h"), KEPT, SHORTER)


def undo_config(kafka):
    topic = _topic(kafka)
    kafka.cli("set-config", topic, "retention.ms=1h", "--execute")
    return _of_settings(kafka, topic, ("undo",), SHORTER, KEPT)


def temporary(kafka):
    topic = _topic(kafka)
    arguments = "set-config", topic, "retention.ms=1h", "--for", "1ms"
    return _of_settings(kafka, topic, arguments, KEPT, SHORTER, temporary=True)


def _of_ranges(kafka, topic, arguments, after, **more):
    def look():
        return {(topic, p): kafka.range(topic, p) for p in (0, 1)}

    before = {(topic, p): (0, 5) for p in (0, 1)}
    return Case(arguments, look, before, {(topic, p): after[p] for p in (0, 1)}, **more)


def trim(kafka):
    topic = _topic(kafka)
    return _of_ranges(kafka, topic, ("trim", f"{topic}:0", "--to-offset", 2), [(2, 5), (0, 5)])


def produce(kafka):
    topic = _topic(kafka)
    lines = "".join(f'{{"partition": {p}, "value": "new"}}\n' for p in (0, 1, 1))
    arguments = "produce", topic, "--format", "records"
    return _of_ranges(kafka, topic, arguments, [(0, 6), (0, 7)], stdin=lines, retries=True)


def _of_existence(kafka, topic, arguments, before, after):
    def look():
        found = kafka.admin.list_topics(timeout=30).topics.get(topic)
        return {(topic, None): found and len(found.partitions)}

    return Case(arguments, look, {(topic, None): before}, {(topic, None): after})


def create_topic(kafka):
    topic = unique("topic")
    return _of_existence(kafka, topic, ("create-topic", topic, "--partitions", 2), None, 2)


def delete_topic(kafka):
    topic = _topic(kafka)
    return _of_existence(kafka, topic, ("delete-topic", topic), 2, None)


CASES = (
    reset,
    undo_reset,
    delete_offsets,
    delete_group,
    set_config,
    undo_config,
    temporary,
    trim,
    produce,
    create_topic,
    delete_topic,
)
GROUP_TYPE_CASES = (
    share_reset,
    share_delete_offsets,
    share_delete_group,
    share_undo_delete_group,
    streams_reset,
)
"""They need a broker with share and streams groups."""
