"""Tiered storage, on a real store."""

import pytest

from kafkatui.model.units import DAY, HOUR
from tests.rig import tiered
from tests.rig.app import open_app
from tests.rig.tiered import in_both_tiers, local_bases, remote_sizes
from tests.rig.waiting import until
from tests.rig.watching import watching

pytestmark = pytest.mark.skipif(not tiered.AVAILABLE, reason="tiered storage came with Kafka 3.9")
WAYS = pytest.mark.parametrize("disk", [(), ("--no-disk",)], ids=["files", "no disk"])
TURN_OFF = "remote.storage.enable=false", "remote.log.delete.on.disable=true"


@pytest.fixture(scope="module")
def store():
    with tiered.tiered_broker() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def topic(store):
    """For tests that only look. `reader` has read 4 records."""
    name = in_both_tiers(store)
    store.commit(name, {0: 4}, "reader")
    return name


def said(result):
    return " ".join(result.out.split())


@WAYS
def test_both_tiers_are_one_list(store, topic, disk):
    rows = store.cli("segments", topic, *disk, "--json").rows
    assert [(row["base_offset"], row["tier"]) for row in rows] == [
        *((base, "remote") for base in (0, 10, 20)),
        *((base, "both") for base in (30, 40)),
        (50, "local"),
    ]
    assert {row["base_offset"]: row["size_bytes"] for row in rows[:5]} == remote_sizes(store, topic)
    assert [row["found_by"] == "files" for row in rows] == [False] * 3 + [not disk] * 3
    for row in rows:
        assert row["eligible_at_ms"] == row["largest_timestamp_ms"] + 7 * DAY + 1
    # Remote retention runs twice as often as this broker's usual check.
    assert rows[0]["deletes_by_ms"] - rows[0]["eligible_at_ms"] == 500 + 400
    assert rows[0]["local_deletes_from_ms"] is None
    assert abs(rows[3]["local_deletes_from_ms"] - rows[3]["largest_timestamp_ms"] - DAY) < 2000


@WAYS
def test_sizes_say_when_they_are_local(store, topic, disk):
    sizes = remote_sizes(store, topic)
    (row,) = store.cli("partitions", topic, *disk, "--json").rows
    assert (row["local_only"], row["local_earliest"], row["earliest"]) == (True, 30, 0)
    assert row["remote_size_bytes"] == sizes[0] + sizes[10] + sizes[20]
    assert "KiB local" in store.cli("partitions", topic, *disk).out
    (listed,) = [row for row in store.cli("topics", "--json").rows if row["topic"] == topic]
    assert listed["size_partial"] and listed["local_only"]
    assert "~2.0 KiB in remote storage alone" in said(store.cli("delete-topic", topic, *disk))
    blind = store.cli("delete-topic", topic, *disk, "--no-probe")
    assert "in remote storage alone" in said(blind)


@WAYS
def test_why_names_the_setting_for_the_records_and_for_the_copy(store, topic, disk):
    (row,) = store.cli("why", topic, *disk, "--json").rows
    assert "For local copies, local.retention.ms is 1 day (a topic override)." in row["policy"]
    assert "remote.log.manager.task.interval.ms, every 500 ms" in row["policy"]
    assert row["next"].startswith("Offsets 0–9 (690 B, in remote storage), by retention.ms, in ~4 ")
    assert "Offsets 30–39 (690 B): the local copy goes by local.retention.ms" in row["next"]
    assert "▄" in store.cli("why", topic, *disk).out


@WAYS
def test_a_group_is_judged_by_its_records_and_not_by_their_local_copy(store, topic, disk):
    line = "groups", "reader", *disk, "--json", "--within"
    assert [row["status"] for row in store.cli(*line, "4d").rows] == ["safe"]
    (row,) = store.cli(*line, "5d").rows
    assert (row["status"], row["offsets"]) == ("at_risk", 6)


def test_unprobed_remote_bytes_are_not_guessed(store, topic):
    (row,) = store.cli("partitions", topic, "--no-probe", "--json").rows
    assert row["remote_size_bytes"] is None
    (row,) = store.cli("set-config", topic, "retention.bytes=1GiB", "--no-probe", "--json").rows
    assert row["certainty"] == "unknown"


def test_local_copies_are_told_of_only_where_they_go_apart_from_the_records(store, topic):
    preview = said(store.cli("set-config", topic, "local.retention.ms=2d", "--no-disk"))
    assert "removes no local copy" in preview and "bound" not in preview
    together = said(store.cli("set-config", topic, "local.retention.ms=-2", "retention.ms=1ms"))
    assert "Once all are uploaded" in together and "local copy" not in together


async def test_the_app_shows_both_tiers(store, topic):
    async with open_app(store.address) as person:
        await person.choose("1", topic)
        await person.see("0–9 690 B 2 days.* remote retention.ms in ~4 days 21 h.*30–39 .* both")
        await person.see("▄.*█.*▓")
        await person.press("3", "enter")
        await person.see("Looking inside a segment needs its file")


@WAYS
def test_each_what_if_comes_true(store, disk):
    topic = in_both_tiers(store)
    group = store.commit(topic, {0: 4})

    def change(*settings):
        preview = said(store.cli("set-config", topic, *settings, *disk))
        (row,) = store.cli("set-config", topic, *settings, *disk, "--json").rows
        store.configure(topic, dict(each.split("=") for each in settings))
        return row, preview

    row, preview = change(f"local.retention.ms={15 * HOUR}")
    assert (row["local_copies"], row["bytes_freed"], row["lost"]) == ([30], 690, {})
    assert "no record is deleted" in preview and "1 local copy goes (690 B)" in preview
    until(lambda: local_bases(store, topic) == [40, 50], "the local copy to go")

    row, preview = change(f"retention.ms={45 * HOUR}")
    assert (row["earliest_after"], row["certainty"], row["lost"]) == (10, "exact", {group: 6})
    assert "690 B in remote storage, and nothing on the brokers' disks" in preview
    until(lambda: store.range(topic) == (10, 60), "remote retention")

    row, _ = change("retention.bytes=2500")
    assert (row["earliest_after"], row["lost"]) == (20, {group: 10})
    until(lambda: store.range(topic) == (20, 60), "remote retention by size")

    temporary = store.cli("set-config", topic, *TURN_OFF, "--for", "1m", "--execute", code=1)
    assert "cannot be temporary" in temporary.err
    row, preview = change(*TURN_OFF)
    assert (row["earliest_after"], row["certainty"], row["lost"]) == (40, "exact", {group: 20})
    assert "At once, 20 offsets are deleted permanently" in preview
    until(lambda: store.range(topic) == (40, 60), "the remote records to go")


@WAYS
def test_watch_tells_a_copy_from_the_records(store, disk):
    topic = in_both_tiers(store)
    group = store.commit(topic, {0: 4})
    with watching(store, topic, *disk) as stream:
        stream.expect("announced", start_offset=0, end_offset=10, local_only=False)
        stream.expect("announced", start_offset=30, end_offset=40, local_only=True)
        store.configure(topic, {"local.retention.ms": 15 * HOUR})
        stream.expect("deleted", start_offset=30, end_offset=40, local_only=True, lost={})
        store.configure(topic, {"retention.ms": 45 * HOUR})
        stream.expect("deleted", end_offset=10, reason="time", local_only=False, lost={group: 6})
    assert not stream.of("trimmed") and not stream.of("rolled")
