"""What the app does when things change, or are damaged, while a screen is open."""

import os
import signal

from tests.rig.app import open_app
from tests.rig.changing import HOUR, aged
from tests.rig.waiting import eventually


async def test_freeing_space_for_a_time_allows_for_that_time_and_can_be_ended_early(kafka):
    topic = aged(kafka, [9, 6, 3, 0])
    kafka.commit(topic, {0: 2})
    kept = kafka.overrides(topic)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("f")
        await person.previewed()
        await person.press("escape")
        await person.preview(**{"lasts": "for a time", "for": "2h"})
        await person.fill(typed=topic)
        await person.push("apply")
        await person.see("Restores in (1 h 59 min|2 h)")
        assert 5 * HOUR < int(kafka.overrides(topic)["retention.ms"]) < 6 * HOUR
        await person.press("escape", "u")
        await person.see("Restores in")
        await person.push("restore-now")
        await person.see("The old settings are back")
        assert kafka.overrides(topic) == kept


async def test_a_group_that_went_back_is_previewed_again(kafka):
    topic = aged(kafka, [3, 2, 1, 0])
    group = kafka.commit(topic, {0: 2})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("t")
        await person.preview(to="offset", offset="3")
        await person.see(f"{group} loses 1 unread")
        kafka.commit(topic, {0: 0}, group)
        await person.fill(typed=topic)
        await person.push("apply")
        await person.see(f"Nothing was written: {group} has gone back.*loses 3 unread")
        assert kafka.range(topic) == (0, 4)


async def test_the_config_view_follows_and_a_plan_can_be_saved_twice(kafka, tmp_path):
    topic, file = kafka.topic(), tmp_path / "plan.csv"
    kafka.produce(topic, ["x"] * 3)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("c")
        await person.see("retention.ms 7 days")
        kafka.configure(topic, {"retention.ms": 2 * 24 * HOUR})
        await person.see("retention.ms 2 days")
        await person.press("escape", "r")
        await person.preview(group="fresh", export=str(file))
        await person.press("escape")
        await person.preview(to="latest")
        assert file.read_text() == f"{topic},0,3\n"
        await person.press("escape", "escape", "e")
        await person.fill(end="0")
        await person.push("export")
        await person.see("The end must lie after the start")


async def test_every_screen_says_when_the_broker_has_stopped_answering(spare_kafka):
    topic = spare_kafka.topic()
    group = spare_kafka.commit(topic, {0: 0})
    async with open_app(spare_kafka.address) as person:
        await person.see(group)
        await person.press("4", "enter", "r")
        await person.preview()
        os.kill(spare_kafka.node.pid, signal.SIGSTOP)
        await person.see("This may be out of date")
        await person.push("apply")
        await person.see("Nothing was written")
        await person.press("escape")
        await person.see(f"Group · {group}.*OLD DATA")


async def test_damage_is_named_and_what_lies_beyond_it_is_shown(spare_kafka):
    topic = spare_kafka.topic()
    spare_kafka.produce(topic, [f"{n:04}" for n in range(600)], batched=False)
    file = spare_kafka.node.log_dir / f"{topic}-0" / f"{0:020}.log"
    size = file.stat().st_size // 600
    with file.open("r+b") as log:
        log.seek(20 * size + 8)
        log.write(b"\x7f\xff\xff\xf0")

    read = spare_kafka.cli("records", topic, "--json", code=1)
    assert len(read.lines) == 20 and "offset 20 " in read.err
    assert spare_kafka.cli("partitions", topic, "--json").rows[0]["records"] is None
    async with open_app(spare_kafka.address) as person:
        await person.see("0–599 .*active")
        await person.press("3", "enter")
        await person.see(f"Damage at byte {20 * size:,}")
        batches = person.app.screen.list

        def shows(first, last):
            rows = batches.rows
            return rows[0].batch.base_offset == first and rows[-1].batch.base_offset == last

        assert shows(0, 199)
        await person.press("v")
        await person.see("599 batches")
        await person.press("o", *"550", "enter")
        await eventually(lambda: shows(550, 599))
        await person.press("left_square_bracket")
        await eventually(lambda: shows(350, 549))
        spare_kafka.produce(topic, ["more"])
        subscription = person.app.subscription
        await eventually(
            lambda: subscription.snapshot.topics[topic].partitions[0].log.size > 600 * size
        )
        await person.press("right_square_bracket")
        await eventually(lambda: shows(550, 600))


async def test_the_browser_says_that_its_start_was_deleted(kafka):
    topic = aged(kafka, [3, 2, 1, 0])
    kafka.trim(topic, 2)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("m", "o", "1", "enter")
        await person.see("1 was deleted; 2 is the earliest")
