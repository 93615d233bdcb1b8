"""Previewing, finding and resending records, by the app's keys."""

import json
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from kafkatui.model.decoded import Decoded, DecodedRecord
from kafkatui.model.problem import Code, Problem
from kafkatui.present.table import Tone
from kafkatui.records.browse import Browser
from kafkatui.session.session import Session
from kafkatui.ui.screens import record_search, records
from kafkatui.ui.wizards import export
from tests.rig.app import open_app
from tests.rig.kafka import unique
from tests.rig.schemas import ScriptedRegistry, avro_bytes, avro_record, framed
from tests.rig.waiting import eventually, now_ms, until


class Shouting:
    """Decodes a value to its text in capitals, once it is let go."""

    def __init__(self):
        self.may_answer = threading.Event()

    def decode(self, record):
        assert threading.current_thread() is not threading.main_thread()
        self.may_answer.wait(60)
        data = {"said": record.value.decode().upper()}
        return DecodedRecord(record, None, Decoded("Avro, schema id 7", data))


def marked(widget, tone=Tone.CURRENT_MATCH):
    """The lines on screen that have something in this tone."""
    lines = [line for line in widget.draw(*widget.size) if any(each.tone is tone for each in line)]
    return " ".join("".join(each.text for each in line) for line in lines)


def stored(kafka, topic, partition, offset):
    with kafka.consumer(unique("reader")) as consumer:
        consumer.assign([TopicPartition(topic, partition, offset)])
        return until(lambda: [found] if (found := consumer.poll(0.1)) is not None else None)[0]


async def browse(person, topic):
    await person.choose("1", topic)
    await person.press("m")


async def test_decoded_records_in_the_browser_and_the_segment_viewer(kafka, monkeypatch):
    decoder, closed, close = Shouting(), [], Browser.close
    monkeypatch.setattr(Session, "decoder", lambda *_: decoder)
    monkeypatch.setattr(Browser, "close", lambda self: (close(self), closed.append(self.committed)))
    monkeypatch.setattr(records, "SLOW_S", 1)
    topic = kafka.topic()
    kafka.produce(topic, ["one", "two"])
    async with open_app(kafka.address) as person:
        await browse(person, topic)
        await person.see(r"Waiting for records for \d+ s")
        decoder.may_answer.set()
        await person.see('{"said": "TWO"} .*Avro, schema id 7')
        screen = person.app.screen
        assert "Waiting" not in person.text and "replay" not in person.text
        assert screen.preview.region.x == screen.list.region.right
        await person.press("j", "y")
        assert '"said": "ONE"' in screen.preview.text
        copied = json.loads(person.app.clipboard)
        assert (copied["topic"], copied["value"]) == (topic, "one")
        await person.press("enter", "d")
        assert person.app.clipboard == '{"said": "ONE"}'
        await person.press("escape", "z", "O")
        await person.see("oldest first")
        assert "schema id" not in person.text and not closed
        await person.press("z", "i", "escape")
        await eventually(lambda: set(closed) == {False, True}, "both consumers to be closed")
        await person.see("0–1 .*active")
        await person.press("3", "enter")
        await person.see("Enter shows a batch")
        await person.press("enter")
        await person.see('Batch at byte.*{"said": "ONE"}')
        await person.press("enter")
        await person.see('Record · .*Avro, schema id 7 · 3 B { "said": "ONE" }')


async def test_avro_from_a_registry_is_shown_and_searched(kafka):
    topic, schema = kafka.topic(), avro_record(city="string", total="int")
    orders = [{"city": "Oslo", "total": 5}, {"city": "Lima", "total": 70}]
    values = [framed(avro_bytes(schema, each)) for each in orders]
    kafka.produce(topic, [*values, framed(b"\x02", number=8)])
    with ScriptedRegistry() as registry:
        registry.serve(schema)
        async with open_app(kafka.address, schema_registry=registry.url) as person:
            await browse(person, topic)
            await person.see("schema id 8")
            await person.see('"city": "Lima".*"city": "Oslo"')
            await person.press("F", *'"total": 70', "enter")
            await person.see("1 match for")
            assert '"total": 70' in marked(person.app.screen.preview), person.text
            assert "Avro, schema id 7" in person.text


async def test_next_and_previous_go_through_deep_matches_and_on_to_other_records(kafka):
    topic, filler = kafka.topic(), [{"n": "x"}] * 25_000
    long = json.dumps([*filler, "first Zürich", *filler, "second Zürich", *filler])
    trace = {"value": "v", "headers": [("trace", "at x\n" * 50 + "third Zürich")]}
    kafka.produce(topic, [long, "miss", trace])
    async with open_app(kafka.address, (80, 24)) as person:
        await browse(person, topic)
        await person.see("miss")
        screen = person.app.screen
        assert screen.preview.region.y == screen.list.region.bottom
        await person.press("J")
        assert screen.preview.top > 0
        await person.press("F", *"Zürich", "enter")
        await person.see("2 matches for 'Zürich' in 100%.*n next")
        for key, wanted in zip(
            "pnnnpp", ["first", "second", "third", "third", "second", "first"], strict=True
        ):
            await person.press(key)
            assert f"{wanted} Zürich" in marked(screen.preview), person.text
            assert f"{wanted} Zürich" in marked(screen.list), person.text
        await person.press("enter", "n")
        await person.see("Record · .*match 2 of 2")
        assert "second Zürich" in marked(person.app.screen.view)


async def test_where_and_key_are_refused_in_place_and_work_while_following(kafka, monkeypatch):
    monkeypatch.setattr(record_search, "MOST_MATCHES", 2)
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, [{"key": "k", "value": f'{{"total": {n}}}'} for n in (5, 50, 7)], 1)
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.press("2", "m", "F", "enter")
        await person.see("Type what to look for")
        for wrong, complaint in [("total >", "no JMESPath"), ("nope(key)", "cannot be used")]:
            await person.fill(where=wrong)
            await person.push("ok")
            await person.see(complaint)
            assert person.app.focused.id == "where"
        await person.fill(where="value.total > `10`")
        await person.press("enter", "a", "f")
        await person.see("1 match for value.total > `10` in 100% of the log and in new")
        kafka.produce(topic, ['{"total": 1}', '{"total": 99}'])
        await person.see('"total": 99.*2 matches')
        await person.press("a", "F")
        await person.tab_to("where")
        await person.press("backspace")
        await person.fill(key="k")
        await person.press("enter")
        await person.see(
            r"Key 'k' has 3 records.* The latest on partition 1, offset 2 .*older ones are left out"
        )
        assert [each.record.offset for each in person.app.screen.list.rows] == [2, 1]
        await person.press("f")
        kafka.produce(topic, [{"key": "k", "value": None}], 1)
        await person.see(r"has 4 records.* partition 1, offset 3 .*the key is deleted")


async def test_a_damaged_batch_is_named_and_an_endless_search_can_be_stopped(kafka, monkeypatch):
    monkeypatch.setattr(records, "SLOW_S", 1)
    topic = kafka.topic()
    kafka.produce(topic, ["good-0", "good-1", "good-2", "a" * 50 + "!"], batched=False)
    log = Path(kafka.node.properties["log.dirs"]) / f"{topic}-0" / f"{0:020}.log"
    with log.open("r+b") as file:
        file.seek(file.read().index(b"good-1"))
        file.write(b"x")
    async with open_app(kafka.address) as person:
        await browse(person, topic)
        await person.see("good-2.*good-0.*1 is damaged")
        await person.press("F", *"good", "enter")
        await person.see("1 is damaged.*2 matches for 'good' in 100%")
        await person.press("F")
        await person.fill(text="(a+)+$", regex="yes")
        await person.press("enter")
        await person.see(r"no progress for \d+ s")
        await person.press("escape")
        await person.see("Stopped")


HEADERS = [("n", None), ("n", b""), ("bin", b"\0\xff"), ("trace", b'"a"\r\n\tb ')]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (b"\xff\0", b"\0\x01\xfe"),
        (b"", b"a\r\n\tb\r\n"),
        (None, b""),
        (b" k\n", None),
        (b"k", b"x" * 70_000),
    ],
    ids=["binary", "crlf", "empty", "tombstone", "long"],
)
async def test_a_record_sent_again_arrives_byte_for_byte(kafka, key, value):
    topic, before = kafka.topic(partitions=3), now_ms()
    record = {"key": key, "value": value, "headers": HEADERS, "timestamp": before - 60_000}
    kafka.produce(topic, [record], 1)
    async with open_app(kafka.address, (80, 24)) as person:
        await browse(person, topic)
        await person.see("1@0")
        await person.press("P", "enter")
        await person.previewed()
        await person.apply()
    copy = stored(kafka, topic, 1, 1)
    assert (copy.key(), copy.value(), copy.headers()) == (key, value, HEADERS)
    assert copy.timestamp()[1] >= before


async def test_an_edited_record_and_one_for_another_topic_go_where_the_key_belongs(kafka):
    dead, source, then = kafka.topic(partitions=3), kafka.topic(partitions=3), now_ms() - 60_000
    # Java's partitioner puts both keys on partition 2 of 3.
    kafka.produce(dead, [{"key": "k", "value": "a\r\nb", "timestamp": then}], 1)
    async with open_app(kafka.address, (80, 24)) as person:
        await browse(person, dead)
        await person.see("1@0")
        await person.press("P")
        await person.fill(topic="no-such-topic")
        await person.push("preview")
        await person.see("no-such-topic.*Preview")
        assert person.app.focused.id == "topic"
        await person.preview(topic=source, time="original")
        await person.apply()
        await person.press("P")
        await person.fill(key="b", value="new\n", headers="by=base64:!")
        await person.push("preview")
        await person.see("Line 1: That is not base64")
        assert person.app.focused.id == "headers"
        await person.press("backspace", *"AAE=")
        await person.preview()
        await person.apply()
    moved, edited = stored(kafka, source, 2, 0), stored(kafka, dead, 2, 0)
    assert (moved.value(), moved.timestamp()[1]) == (b"a\r\nb", then)
    assert (edited.key(), edited.value()) == (b"b", b"new\r\na\r\nb")
    assert edited.headers() == [("by", b"\0\x01")]


async def test_an_export_names_the_partitions_that_it_left_out(kafka, tmp_path, monkeypatch):
    look, topic = export.look_to_export, kafka.topic(partitions=12)
    offline = Problem(
        Code.NO_LEADER, "It has no leader. Start a broker that holds one of its replicas."
    )

    def only_the_first_answers(*arguments):
        found = look(*arguments)
        first, *rest = found.partitions
        return replace(
            found, partitions=(first, *(each._replace(problem=offline) for each in rest))
        )

    monkeypatch.setattr(export, "look_to_export", only_the_first_answers)
    kafka.produce(topic, ["kept"])
    async with open_app(kafka.address, (80, 24)) as person:
        await person.choose("1", topic)
        await person.press("e")
        await person.fill(path=str(tmp_path / "saved.jsonl"))
        await person.press("enter")
        await person.see(f"Saved 1 record.*{topic}-1 is left out. It has no leader.*more lines")
        await person.press(*["down"] * 10)
        await person.see("1 more such partition")
        assert person.app.focused.region.bottom < 24
