"""What the app shows first, and the ways to get about: the header, the palette, the mouse."""

import itertools
from unittest import mock

import pytest
from confluent_kafka import KafkaError, TopicPartition

from kafkatui.demo.broker import free_port
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.wizards import frame
from tests.rig.app import open_app
from tests.rig.kafka import repeating, unique
from tests.rig.waiting import eventually, until


@pytest.fixture(scope="module")
def overtaken(kafka):
    """A topic that sorts last, and a group that has lost 3 offsets of it."""
    kafka.topic(name="a-calm-one", partitions=2)
    topic = kafka.topic(name="z-in-trouble")
    kafka.produce(topic, ["x"] * 10)
    group = kafka.commit(topic, {0: 1})
    kafka.trim(topic, 4)
    return topic, group


async def test_it_opens_on_trouble_and_every_screen_has_the_header_why_and_copy(kafka, overtaken):
    topic, _ = overtaken
    async with open_app(kafka.address, (80, 24), read_only=True) as person:
        await person.see(rf"\[1\] Topics \(\d+\).*Partitions · {topic}.*✗ lost 3")
        assert person.panes.topics.rows[0].name == topic
        await eventually(lambda: person.panes.snapshot.losses and person.panes.segments.rows)
        await person.see("1 group in trouble")
        assert "…" not in person.text.splitlines()[0]
        for keys in (["c"], ["m"], ["v"], ["W"], ["L"], ["O"], ["4", "enter"], ["3", "enter"]):
            await person.press(*keys)
            await person.see("Reading…", gone=True)
            await person.see(f"^kafkatui {kafka.address} · read-only")
            await person.press("w")
            await person.see(f"Why · {topic}-0.*What goes next")
            await person.press("y")
            assert "What goes next" in person.app.clipboard
            while not isinstance(person.app.screen, MainScreen):
                await person.press("escape")
        await person.press("r")
        await person.see(f"^kafkatui {kafka.address} · read-only")


async def test_notes_take_the_lines_that_few_rows_leave(kafka, overtaken):
    async with open_app(kafka.address, (80, 24)) as person:
        await person.see("✗ lost 3")
        await person.press("4", "enter")
        await person.see("With none, the consumer stops with an error")


async def test_what_a_stop_would_do_is_not_said_to_be_so_now(kafka, overtaken):
    async with open_app(kafka.address, (80, 24)) as person:
        await person.press("B")
        await person.see("Do not stop broker")
        await person.press("enter")
        await person.see(r"if broker \d+ stops.*once that broker has stopped: It has no leader")


async def test_the_palette_finds_topics_groups_and_everyday_words(kafka, overtaken):
    _, group = overtaken
    async with open_app(kafka.address) as person:
        await person.see(group)
        await person.press("question_mark")
        await person.see(r"Help ─+╮ Legend")
        await person.press("colon", *"a-calm", "enter")
        await person.see("Partitions · a-calm-one")
        await person.press("colon", *"consume", "enter")
        await person.see(r"a-calm-one \(all\) · newest first")
        await person.press("colon", *group, "enter")
        await eventually(lambda: (line := person.panes.groups.selected) and line.name == group)


async def test_the_footer_and_the_column_headers_take_clicks(kafka, overtaken):
    async with open_app(kafka.address) as person:
        await person.choose("1", "a-calm-one")
        screen, partitions = person.app.screen, person.panes.partitions
        await person.see("Earliest")
        await person.pilot.click(partitions, offset=(2, 1))
        await person.pilot.click(partitions, offset=(3, 1))
        await eventually(lambda: [view.tp.partition for view in partitions.rows] == [1, 0])
        await person.pilot.click(screen.keys, offset=(screen.keys.text.index("config"), 0))
        await person.see("Config · a-calm-one")


async def test_without_a_broker_it_offers_an_address_the_profiles_and_the_demo(kafka, tmp_path):
    (tmp_path / "profiles.toml").write_text('[profiles.prod]\nbootstrap_server = "prod:9092"\n')
    nowhere = f"127.0.0.1:{free_port()}"
    async with open_app(nowhere, (80, 24), read_only=True) as person:
        await person.see("Type an address.*Profile prod.*Start the demo")
        await person.press("enter")
        await person.fill(address=kafka.address)
        await person.press("enter")
        await person.see(rf"kafkatui {kafka.address} · read-only.*\[1\] Topics")
    async with open_app(nowhere) as person:
        await person.see("Start the demo")
        with mock.patch.object(person.app, "exit") as leaves:
            await person.press("G", "enter")
            await eventually(lambda: leaves.called and person.app.wants_demo)


async def test_any_short_log_is_drawn_record_by_record(kafka):
    topic = kafka.topic({"cleanup.policy": "compact"})
    kafka.produce(topic, [{"key": "k", "value": "old"}, {"key": "k", "value": "\x1b[2J"}])
    async with open_app(kafka.address, no_disk=True) as person:
        await person.choose("1", topic)
        await person.press("3")
        await person.see("0 × 1 2 .*k=old k=")
        await person.press("v")
        await person.see("Rule compact.*0 × 1 2 .*k=old k=.*superseded")
        assert "\x1b" not in person.text


@pytest.mark.parametrize("committed", [1, 6, 40])
def test_a_real_consumer_starts_where_it_is_said_to(kafka, committed):
    topic = kafka.topic(partitions=2)
    for partition in (0, 1):
        kafka.produce(topic, ["x"] * 10, partition)
    group = kafka.commit(topic, {0: committed})
    kafka.trim(topic, 4)
    rows = kafka.cli("groups", group, "--on-restart", "--json").rows
    for policy, key in (("earliest", "earliest"), ("latest", "latest"), ("error", "none")):
        for row in rows:
            options = {"auto.offset.reset": policy, "enable.partition.eof": True}
            with kafka.consumer(group, options) as consumer:
                consumer.assign([TopicPartition(topic, row["partition"])])
                first = until(
                    lambda consumer=consumer: [m] if (m := consumer.poll(0.1)) is not None else None
                )[0]
            failed = first.error() and first.error().code() != KafkaError._PARTITION_EOF
            assert row["on_restart"][key] == (None if failed else first.offset())
    assert "no valid commit" in kafka.cli("groups", group, "--on-restart").out


async def test_apply_waits_for_a_hidden_reader_and_the_preview_does_not(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 5)
    group = kafka.commit(topic, {0: 1}, unique("hidden"))
    async with open_app(kafka.address) as person:
        with mock.patch.object(frame, "SETTLE_MS", 3_600_000):
            await person.choose("1", topic)
            await person.see(group)
            await person.press("r")
            await person.preview()
            await person.push("apply")
            await person.see("Checking once more")
            offsets = itertools.cycle([2, 3])
            with repeating(lambda: kafka.commit(topic, {0: next(offsets)}, group), 0.3):
                await person.see("its commit is moving")
    assert kafka.committed(group, topic) != [0]
