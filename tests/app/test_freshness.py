"""What the main screen shows while some requests fail, and while the cluster changes under it."""

import asyncio

import pytest

from kafkatui.cluster.messages import DESCRIBE_CONFIGS, LIST_OFFSETS
from tests.rig.app import open_app
from tests.rig.kafka import kafkatui, unique
from tests.rig.proxy import Fault, pass_all, proxied_broker
from tests.rig.waiting import eventually


@pytest.fixture(scope="module")
def proxied():
    with proxied_broker() as both:
        yield both


def dropping(api):
    return lambda api_key, _: Fault.DROP_AND_CLOSE if api_key == api.request.API_KEY else Fault.PASS


async def test_offsets_go_on_while_settings_cannot_be_read_and_the_settings_look_old(proxied):
    kafka, proxy = proxied
    topic = kafka.topic({"retention.ms": 3_600_000})
    proxy.rule = pass_all
    async with open_app(proxy.address) as person:
        await person.choose("1", topic)
        await person.see("keeps 1 h")
        proxy.rule = dropping(DESCRIBE_CONFIGS)
        await person.see(r"settings \d+ ?s old")
        kafka.produce(topic, ["a", "b"])
        await eventually(lambda: person.panes.partition.range == (0, 2))
        assert "OLD DATA" not in person.text
        proxy.rule = pass_all
        await person.see(r"settings \d+ ?s old", gone=True)


@pytest.mark.parametrize(("command", "code"), [("partitions", 1), ("segments", 1), ("check", 3)])
def test_a_command_fails_where_the_app_goes_on_without_settings(proxied, command, code):
    kafka, proxy = proxied
    topic = kafka.topic()
    subject = kafka.commit(topic, {0: 0}) if command == "check" else topic
    proxy.rule = dropping(DESCRIBE_CONFIGS)
    said = kafkatui("-b", proxy.address, command, subject, code=code)
    assert "closed the connection" in said.text


async def test_a_verdict_that_is_no_longer_refreshed_is_safe_nowhere(kafka, monkeypatch):
    topic = kafka.topic()
    kafka.produce(topic, ["a"])
    kafka.commit(topic, {0: 0})
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await person.see("○ stopped.*loses nothing")
        person.app.subscription.stop()
        await person.see("OLD DATA")
        await person.see("No verdict")
        await person.see("✓ safe|○ stopped|loses nothing", gone=True)


async def test_in_the_whole_cluster_view_the_ticker_is_never_ahead_of_the_groups(spare_kafka):
    topic = spare_kafka.topic()
    spare_kafka.produce(topic, ["x"] * 10)
    group = spare_kafka.commit(topic, {0: 1})
    async with open_app(spare_kafka.address) as person:
        await person.press("a")
        await person.see(f"whole cluster.*{group}.*○ stopped")
        spare_kafka.trim(topic, 4)
        await eventually(lambda: any(event.lost for event in person.panes.events))
        assert person.panes.groups.selected.worst.outlook.status == "lost"


async def test_offsets_that_cannot_be_read_look_old_although_the_broker_answers(proxied):
    kafka, proxy = proxied
    topic = kafka.topic()
    kafka.produce(topic, ["a"])
    kafka.commit(topic, {0: 0})
    proxy.rule = pass_all
    async with open_app(proxy.address) as person:
        await person.choose("1", topic)
        await person.see("○ stopped")
        proxy.rule = dropping(LIST_OFFSETS)
        await person.see("OLD DATA")
        assert "○ stopped" not in person.text and "✓ safe" not in person.text
        proxy.rule = pass_all
        await person.see("OLD DATA", gone=True)
        await person.see("○ stopped")


async def test_a_new_topic_at_the_top_does_not_take_the_selection(spare_kafka):
    first = spare_kafka.topic(name="orders")
    async with open_app(spare_kafka.address) as person:
        topics = person.panes.topics
        await eventually(lambda: topics.selected and topics.selected.name == first)
        spare_kafka.topic(name="aaa")
        await eventually(lambda: [topic.name for topic in topics.rows] == ["aaa", first])
        assert topics.selected.name == first


async def test_a_key_that_is_held_down_does_not_stop_the_refresh(kafka):
    topic = kafka.topic(name=unique("held"))
    async with open_app(kafka.address) as person:
        await person.choose("1", topic)
        await eventually(lambda: person.panes.partition and person.panes.partition.range)

        async def hold():
            while True:
                await person.press("j")

        holding = asyncio.create_task(hold())
        try:
            for latest in (1, 2, 3):
                await asyncio.to_thread(kafka.produce, topic, ["v"])
                await eventually(lambda end=latest: person.panes.partition.range == (0, end))
        finally:
            holding.cancel()
