"""Shortening retention, compaction, settings and the record browser, by the app's keys alone."""

import json

from kafkatui.present.changes.plans import confirmation
from tests.rig.app import open_app
from tests.rig.kafka import unique
from tests.rig.waiting import eventually, now_ms


async def test_shortening_retention_empties_the_partition(kafka, tmp_path):
    topic, file = unique("sensor-history"), tmp_path / "readings.jsonl"
    file.write_text("".join(f'{{"id":"reading-00{n}","value":{9 + n}}}\n' for n in (1, 2, 3)))
    async with open_app(kafka.address, (80, 24)) as person:
        await person.create(
            topic, "retention.ms=1h retention.bytes=-1 segment.ms=5s file.delete.delay.ms=1s"
        )
        await person.press("m")
        await person.see("nothing was ever written")
        await person.press("escape", "P")
        # Already past the new limit, so that the plan cannot get worse before Apply.
        await person.preview(source="file", path=str(file), time="1m")
        await person.apply()
        await person.press("m")
        await person.see(r"newest first.* 0 2 .* 0 1 .* 0 0 ")
        await person.press("enter")
        await person.see(r'Key \(null\) Value JSON · \d+ B { "id": "reading-003", "value": 12 }')
        await person.press("escape", "escape", "c")
        await person.see("retention.ms 1 h")
        await person.press("enter")
        await person.preview(value="20s")
        await person.see("retention.ms 1 h → 20 s")
        await person.apply(confirmation(person.app.screen.plan))
        await person.press("escape")
        await eventually(lambda: person.panes.partition.range == (3, 3), "the deletion")
        assert kafka.range(topic) == (3, 3)
        await eventually(lambda: person.panes.partition.log.records == 0, "a count of 0")
        await person.press("m")
        await person.see("empty because its records were deleted. The next offset is 3")


async def test_compaction_view_before_and_after_the_cleaner(kafka):
    topic = unique("sensor-state")
    async with open_app(kafka.address) as person:
        await person.create(topic, "cleanup.policy=compact segment.ms=1s", partitions="2")
        await person.produce(
            "sensor-A:10\nsensor-A:11\nsensor-A:12\nold:-", partition="0", null="-", time="1m"
        )
        await person.produce("sensor-A:99", partition="1")
        await person.press("C")
        await person.see(
            "0 superseded by 2 sensor-A 10 1 superseded by 2 sensor-A 11 2 latest for its key "
            r"sensor-A 12 3 tombstone old \(null\).*active segment"
        )
        await person.press("escape")
        await person.produce("sensor-B:20", partition="0")
        await eventually(lambda: person.panes.partition.log.records == 3, "the cleaner")
        await person.press("C")
        await person.see("0–1 gap.* 2 latest for its key sensor-A 12")
        await person.press("escape", "2", "j", "C")
        await person.see("0 latest for its key sensor-A 99")


async def test_presets_traps_overrides_and_their_undo(kafka):
    topic = unique("large")
    async with open_app(kafka.address) as person:
        await person.press("n")
        await person.preview(
            name=topic, partitions="10", preset="large-messages", settings="retention.bytes=1GiB"
        )
        await person.apply()
        made = {
            "max.message.bytes": "10485760",
            "compression.type": "zstd",
            "retention.ms": "2592000000",
        }
        assert kafka.overrides(topic) == {**made, "retention.bytes": "1073741824"}
        await person.choose("1", topic)
        await person.press("c")
        await person.see("10 × 1.0 GiB is 10.0 GiB.*max.request.size")
        await person.press("j", "x")
        await person.previewed()
        await person.apply()
        assert kafka.overrides(topic) == made
        await person.see("retention.bytes unlimited default")
        await person.press("enter")
        await person.fill(value="lots")
        await person.press("enter")
        await person.see("retention.bytes: 'lots' is not a size")
        await person.press("escape", "escape", "h")
        await person.see("applied.*retention.bytes 1.0 GiB → unlimited")
        await person.press("enter")
        await person.previewed()
        await person.see("whatever was deleted meanwhile does not")
        await person.apply()
        assert kafka.overrides(topic)["retention.bytes"] == "1073741824"


async def test_paging_search_and_skipping_a_poison_record(kafka, tmp_path):
    topic, saved = kafka.topic(partitions=2), tmp_path / "skipped.jsonl"
    kafka.produce(topic, [b"\x00\xffpoison" if n == 7 else f"value-{n}" for n in range(450)])
    group = kafka.commit(topic, {0: 6, 1: 0})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.see(group)
        await person.press("2", "m")
        await person.see("value-449")
        await person.press("left_square_bracket")
        await person.see("value-249")
        await person.press("O")
        await person.see("oldest first.* 0 0 .*value-0 ")
        await person.press("o")
        await person.fill(offset="300")
        await person.press("enter")
        await person.see("value-300")
        await person.press("f")
        await person.see("following")
        kafka.produce(topic, ["fresh"])
        await person.see("450 .* fresh")
        await person.press("F")
        await person.fill(text="p.is+on", regex="yes")
        await person.press("enter")
        await person.see("1 match for 'p.is\\+on' in 100%")
        await person.press("enter")
        await person.see("Record · .*binary · 8 B .*0000 00 ff 70")
        await person.press("escape", "x")
        await person.preview(save=str(saved))
        await person.see("SKIPS 2 offsets.*0@6 .*value-6 0@7")
        await person.apply()
    assert kafka.committed(group, topic, [0, 1]) == [8, 0]
    assert [json.loads(line).get("offset") for line in saved.read_text().splitlines()] == [
        None,
        6,
        7,
        None,
    ]


async def test_inside_a_segment(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [f"value-{n:040}" for n in range(260)], batched=False)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.see("0–259 .*active")
        await person.press("3", "enter")
        await person.see("1 of 200")
        await person.press("right_square_bracket")
        await person.see("200 1 .* 1 of 60")
        await person.press("v")
        await person.see("260 batches, 260 records. Every CRC is right")
        await person.press("enter")
        await person.see("value-0+200")
        await person.press("escape", "x")
        await person.see(r"\.index \d+ is in the batch at byte")


async def test_a_full_disk_is_relieved_in_a_few_keys_and_a_group_saved(kafka):
    topic = kafka.topic({"retention.ms": 5 * 3_600_000, "segment.ms": 60_000})
    ages = [(5 * 60 - 20) * 60_000, 3 * 3_600_000, 3_600_000, 0]
    kafka.produce(
        topic,
        [{"value": b"x" * 900_000, "timestamp": now_ms() - age} for age in ages],
        batched=False,
    )
    group = kafka.commit(topic, {0: 0})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.see(rf"{group} .*! loses 1 in (19|20):")
        await person.press("w")
        await person.see("What goes next Offsets? 0 .* by retention.ms")
        await person.press("escape", "4", "l")
        await person.previewed()
        await person.apply()
        await person.see(rf"{group} .*○ stopped")
        kafka.commit(topic, {0: 2}, group)
        await person.press("d")
        await person.see("free of")
        await person.press("slash", *topic, "enter", "enter")
        await person.see(f"▾ {topic}")
        await person.press("f")
        await person.previewed()
        await person.see("shortest retention.*frees 1.7 MiB")
        kept = kafka.overrides(topic)
        await person.apply(topic)
        assert kafka.range(topic) == (2, 4) and kafka.overrides(topic) == kept
        await person.press("t")
        await person.preview(to="offset", offset="3")
        await person.see(f"{group} loses 1 unread offset")
        await person.push("rescue-first")
        await person.see("Overwrite")
        await person.press("escape")
        await person.apply(topic)
        assert kafka.range(topic) == (3, 4)
