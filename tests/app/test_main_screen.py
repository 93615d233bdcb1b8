"""The panes, the reset wizard's guards, and what the screen says when things go wrong."""

import pytest
from confluent_kafka import TopicPartition
from textual.widgets import Button, Checkbox

from kafkatui.demo.broker import free_port
from kafkatui.ui.main.screen import MainScreen
from kafkatui.ui.routes import ROUTES
from tests.rig.app import open_app
from tests.rig.kafka import is_before, repeating, unique
from tests.rig.waiting import eventually

HOSTILE = "[/] [b]\x1b]52;c;QQ==\x07\x1b[2J\u202e 주문 🙂"


async def test_filter_sort_marks_zoom_pause_and_palette(kafka):
    stem = unique("list")
    names = [
        kafka.topic(partitions=count, name=f"{stem}-{letter}")
        for letter, count in zip("abc", (2, 3, 1), strict=True)
    ]
    async with open_app(kafka.address) as person:
        topics = person.panes.topics

        def listed():
            return [topic.name for topic in topics.rows]

        await person.press("slash", *stem, "enter")
        await eventually(lambda: listed() == names)
        await person.press("j", "z")
        await person.see("Parts +Keeps +Size +Groups +Writes +Status")
        assert "Segments" not in person.text
        await person.press("s", "s")
        assert listed() == [names[1], names[0], names[2]] and topics.selected.name == names[1]
        await person.press("space", "space", "r")
        await eventually(
            lambda: person.app.screen.form.values["topics"] == f"{names[0]} {names[1]}"
        )
        await person.press("escape", "escape", "slash", "exclamation_mark", *stem, "enter")
        assert not set(names) & set(listed())
        await person.press("escape", "escape", "escape", "escape")
        await person.choose("1", names[2])
        await person.see("0 0 0")
        await person.press("p")
        await person.see("PAUSED")
        kafka.produce(names[2], ["a"])
        await person.press("colon", *"resume")
        await person.see("Pause or resume")
        await person.press("enter")
        await eventually(lambda: person.panes.partition.range == (0, 1))
        assert "PAUSED" not in person.text


async def test_trouble_is_counted_and_found_and_a_jump_is_no_recovery(kafka):
    topic, calm = kafka.topic(partitions=2), kafka.topic()
    kafka.produce(topic, ["x"] * 10)
    group = kafka.commit(topic, {0: 1})
    kafka.trim(topic, 4)
    async with open_app(kafka.address) as person:
        await person.see(r"\d+ groups? in trouble")
        await person.press("exclamation_mark")
        await eventually(lambda: topic in [each.name for each in person.panes.topics.rows])
        assert calm not in [each.name for each in person.panes.topics.rows]
        await person.choose("1", topic)
        await person.see("✗ lost 3")
        await person.press("4", "enter")
        await person.see("-1 no commit")
        await person.press("escape")
        kafka.commit(topic, {0: 10}, group)
        await person.see("✗ skipped ~6.*r to preview the reset back")
        await person.press("r")
        await person.previewed()
        await person.apply()
        assert kafka.committed(group, topic, [0, 1]) == [4, None]
        await person.press("exclamation_mark", "a", "slash", *group, "enter")
        await person.see(f"whole cluster.*{group} Empty")


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
async def test_the_wizard_names_members_and_waits_for_them_to_leave(kafka, protocol):
    if protocol == "consumer" and is_before("4.0"):
        pytest.skip("KIP-848 groups need Kafka 4")
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 5)
    group = kafka.commit(topic, {0: 5})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        with kafka.member(topic, group, {"client.id": "till-7", "group.protocol": protocol}):
            await person.see(f"{group} Stable")
            await person.press("r")
            await person.preview()
            await person.see("has members: till-7 on 127.0.0.1.*Side effects repeat")
            assert "Apply" not in person.text
        await person.see(r"\[ Apply \]")
        await person.apply()
        assert kafka.committed(group, topic) == [0]
        await person.press("u")
        await person.previewed()
        await person.apply()
        assert kafka.committed(group, topic) == [5]


async def test_an_open_preview_notices_a_moving_commit(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x"] * 5)
    group = kafka.commit(topic, {0: 1})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.see(group)
        await person.press("r")
        await person.preview()
        offsets = iter(range(2, 10_000))
        with (
            kafka.consumer(group) as hidden,
            repeating(
                lambda: hidden.commit(
                    offsets=[TopicPartition(topic, 0, next(offsets))], asynchronous=False
                ),
                0.3,
            ),
        ):
            await person.see("its commit is moving")
            assert "Apply" not in person.text


async def test_read_only_previews_but_offers_no_apply(kafka):
    topic = kafka.topic()
    async with open_app(kafka.address, read_only=True) as person:
        await person.choose("1", topic)
        await person.press("ctrl+d")
        await person.previewed()
        await person.see("read-only, so this cannot be applied")
        assert "Apply" not in person.text


async def test_outside_text_stays_text_on_every_screen(kafka):
    topic = kafka.topic()
    text = HOSTILE.replace("\x07", "")  # With a bell it would be shown as hex.
    kafka.produce(topic, [{"key": text, "value": text, "headers": [(HOSTILE, text)]}])
    kafka.commit(topic, {0: 0}, unique(HOSTILE))
    async with open_app(kafka.address, (200, 50)) as person:
        await person.choose("1", topic)
        await person.see(r"\[/\] \[b\]\\x1b")
        for keys in (["4", "enter"], ["m"], ["m", "enter"], ["C"], ["r", "enter"], ["ctrl+d"]):
            for key in keys:
                await person.press(key)
                await person.see("Reading…|Working out", gone=True)
            await person.see(r"\[/\] \[b\]\\x1b")
            shown = "".join(strip.text for strip in person.app.screen._compositor.render_strips())
            assert not set(shown) & {"\x1b", "\x07", "\u202e"}
            while not isinstance(person.app.screen, MainScreen):
                await person.press("escape")


async def test_every_form_fits_a_small_terminal(kafka):
    topic = kafka.topic()
    async with open_app(kafka.address, (80, 24)) as person:
        await person.choose("1", topic)
        for key in "rnPte":
            await person.press(key)
            box = person.app.screen.box
            controls = person.app.screen.focus_chain
            assert len(controls) > 3

            def fits(box=box, controls=controls):
                fields = [each for each in controls if not isinstance(each, Button | Checkbox)]
                inside = all(box.content_region.contains_region(each.region) for each in controls)
                return inside and all(each.region.width > 50 for each in fields)

            await eventually(fits, lambda: f"the form to fit:\n{person.text}")
            await person.press("escape")


async def test_every_key_is_harmless_without_a_broker(monkeypatch):
    port, reached = free_port(), []
    for name, route in ROUTES.items():
        monkeypatch.setitem(ROUTES, name, lambda s, n=name, r=route: (reached.append(n), r(s))[1])
    async with open_app(f"127.0.0.1:{port}", (80, 24)) as person:
        await person.see(f"Cannot reach 127.0.0.1:{port}: connection refused")
        opened = set()
        for binding in MainScreen.BINDINGS:
            before = len(reached)
            await person.press(binding.key)
            person.paint()
            if not isinstance(person.app.screen, MainScreen):
                opened.update(reached[before:])
            while not isinstance(person.app.screen, MainScreen):
                await person.press("escape")
        assert set(reached) == ROUTES.keys() - {"group", "segment"}
        views = {"disks", "brokers", "audit", "events", "history", "losses", "report"}
        assert opened == views | {"create", "reset"}
        assert person.app.is_running


async def test_an_empty_cluster_a_restart_and_another_profile(own_kafka, kafka, tmp_path):
    (tmp_path / "profiles.toml").write_text(
        f'[profiles.prod]\nbootstrap_server = "{kafka.address}"\nread_only = true\ncolour = "red"\n'
    )
    elsewhere = kafka.topic()
    async with open_app(own_kafka.address, (80, 24), no_disk=True, no_probe=True) as person:
        await person.see("No topics yet")
        topic = own_kafka.topic()
        await person.see("Disk access is turned off")
        own_kafka.node.stop()
        await person.see("OLD DATA")
        assert person.panes.topic.name == topic
        own_kafka.node.start()
        own_kafka.produce(topic, ["x"])
        await eventually(lambda: person.panes.partition.range == (0, 1))
        await person.see("OLD DATA|Cannot reach", gone=True)
        await person.press("o")
        await person.see("prod")
        await person.press("enter")
        await person.see("kafkatui prod · read-only")
        await person.choose("1", elsewhere)
        assert topic not in person.panes.snapshot.topics
