"""Retention overtakes a group: from creating the topic to deleting it, by the app's keys alone."""

import pytest
from confluent_kafka import KafkaError

from tests.rig.app import open_app
from tests.rig.kafka import unique
from tests.rig.waiting import eventually, now_ms, until

SETTINGS = (
    "cleanup.policy=delete retention.ms=-1 retention.bytes=-1 segment.ms=1000 "
    "segment.jitter.ms=0 message.timestamp.type=LogAppendTime"
)


async def stands(person, group, *expected):
    """Earliest, latest, committed, lag, lost and readable, as the panes have them."""

    def figures():
        view, line = person.panes.partition, person.panes.groups.selected
        if view and view.range and line and line.name == group:
            totals = [line.sums.lag, line.sums.lost, line.sums.readable]
            return (*view.range, line.committed, *totals)
        return None

    await eventually(lambda: figures() == expected, lambda: f"{expected} on:\n{person.text}")


def first_event(kafka, topic, group, policy, commit=False):
    """What a real consumer of the group meets first."""
    with kafka.consumer(
        group, {"auto.offset.reset": policy, "enable.partition.eof": True}
    ) as consumer:
        consumer.subscribe([topic])
        (message,) = until(lambda: [m] if (m := consumer.poll(0.2)) is not None else None)
        if commit:
            consumer.commit(asynchronous=False)
        return message


@pytest.mark.parametrize("disk", ["local", "docker"])
async def test_scenario(kafka, disk, request, tmp_path):
    topic, group = unique("order-retention"), unique("retention-reader")
    bystander = kafka.topic()
    options = {"docker": request.getfixturevalue("container")} if disk == "docker" else {}
    async with open_app(kafka.address, **options) as person:
        await person.create(topic, SETTINGS)
        await person.produce("order-41:PAID\norder-45:PAID")
        written = now_ms()
        await eventually(lambda: now_ms() > written + 1100, "the segment to age")
        await person.produce("order-41:SHIPPING")
        await person.see(r"0–1 \d+ B .*closed.* 2 \d+ B .*active")
        await person.see(f"disk: {disk}")
        for line in person.panes.segments.rows:
            assert {"log", "index", "timeindex"} <= {file.name[21:] for file in line.segment.files}

        await person.press("m")
        await person.see(
            r"0 2 \S+ \S+ order-41 SHIPPING 0 1 \S+ \S+ order-45 PAID 0 0 \S+ \S+ order-41 PAID"
        )
        await person.press("escape", "r")
        await person.preview(group=group, to="offset", offset="0")
        await person.see("does not exist yet")
        assert kafka.committed(group, topic) == [None]
        await person.apply()
        await stands(person, group, 0, 3, 0, 3, 0, 3)

        await person.press("c")
        await person.see("retention.ms unlimited topic override")
        await person.press("enter")
        await person.preview(value="1000", lasts="until deleted")
        await person.see(f"{group} (loses|may lose up to) 3 unread offsets")
        await person.apply(topic)
        await person.press("escape")
        assert kafka.overrides(topic)["retention.ms"] == "-1"
        await stands(person, group, 3, 3, 0, 3, 3, 0)
        await person.see(r"0–1 .*deleted files go in.* 3 \(empty\) 0 B")

        await person.press("e")
        await person.fill(path=str(tmp_path / "rescued.jsonl"))
        await person.push("export")
        await person.see("Saved 3 records")
        await person.press("enter")

        await person.produce("order-45:RECHECKED")
        await stands(person, group, 3, 4, 0, 4, 3, 1)
        await person.press("4")
        await person.see("earliest resumes at 3; latest, the default, jumps to 4, skipping 1")
        assert first_event(kafka, topic, group, "earliest").offset() == 3
        at_end = first_event(kafka, topic, group, "latest")
        assert (at_end.error().code(), at_end.offset()) == (KafkaError._PARTITION_EOF, 4)
        assert "out of range" in first_event(kafka, topic, group, "error").error().str()

        await person.press("r")
        await person.preview(to="offset", offset="0")
        await person.see("0 was deleted; 3 is the earliest.*Empty.*0@3 order-45 RECHECKED")
        await person.apply()
        assert first_event(kafka, topic, group, "error", commit=True).value() == b"RECHECKED"
        await stands(person, group, 3, 4, 4, 0, 0, 0)

        await person.press("4", "ctrl+d")
        await person.previewed()
        await person.apply()
        assert kafka.committed(group, topic) == [None]
        await person.press("1", "ctrl+d")
        await person.previewed()
        await person.push("apply")
        assert person.app.screen.stage == "preview", "it went ahead without the name"
        await person.apply(topic)
        left = kafka.admin.list_topics(timeout=10).topics
        assert topic not in left and bystander in left
