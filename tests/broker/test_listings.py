"""`topics`, `partitions`, `groups` and `disks`, against Kafka's own tools."""

import json
import shutil

import pytest

from kafkatui.model.units import DAY
from kafkatui.session.disks import DiskMeter
from tests.rig.kafka import is_before, java, unique
from tests.rig.nodes import WITH_ZOOKEEPER
from tests.rig.waiting import until


@pytest.fixture(scope="module")
def shop(kafka):
    """Partition 0 is emptied, 1 is trimmed, and 2 has records but no commit."""
    topic = kafka.topic({"retention.ms": 7 * DAY}, partitions=3)
    for partition, count in enumerate((1000, 50, 7)):
        kafka.produce(topic, ["v"] * count, partition)
    group = kafka.commit(topic, {0: 10, 1: 30})
    kafka.trim(topic, 1000)
    kafka.trim(topic, 20, 1)
    return topic, group


def stored(kafka, topic, partition):
    return sum(f.stat().st_size for f in kafka.node.log_dir.glob(f"{topic}-{partition}/*.log"))


def test_partitions_agrees_with_get_offset_shell(kafka, shop):
    topic, _ = shop
    rows = kafka.cli("partitions", topic, "--json").rows
    at = "--broker-list" if is_before("3.0") else "--bootstrap-server", kafka.address
    for key, time in (("earliest", -2), ("latest", -1)):
        theirs = java("GetOffsetShell", *at, "--topic", topic, "--time", time).stdout.split()
        assert [f"{row['topic']}:{row['partition']}:{row[key]}" for row in rows] == sorted(theirs)
    assert [row["records"] for row in rows] == [0, 30, 7]
    (blind,) = kafka.cli("partitions", f"{topic}:1", "--json", "--no-disk").rows
    assert (blind["records"], blind["size_bytes"]) == (None, stored(kafka, topic, 1))


def test_groups_agrees_with_kafkas_tool_and_tells_lost_from_readable(kafka, shop):
    topic, group = shop
    result = kafka.cli("groups", group, "--json")
    keys = ("group", "topic", "partition", "committed", "latest", "lag")
    ours = [[str(row[key]) for key in keys] for row in result.rows[:2]]
    said = kafka.tool("ConsumerGroupCommand", "--describe", "--group", group).stdout
    assert ours == sorted(line.split()[:6] for line in said.splitlines() if topic in line)
    assert [(row["lag"], row["lost"], row["readable"]) for row in result.rows] == [
        (990, 990, 0),
        (20, 0, 20),
        (None, None, 7),
    ]
    assert "auto.offset.reset=earliest resumes at 1,000" in result.err
    lines = [line for line in kafka.cli("groups").out.splitlines() if group in line]
    assert ["no commit" in line for line in lines] == [False, False, True]


def test_topics_lists_retention_size_and_the_worst_group(kafka, shop):
    topic, _ = shop
    rows = {row["topic"]: row for row in kafka.cli("topics", "--json").rows}
    keys = ("partitions", "retention", "groups", "status")
    assert [rows[topic][key] for key in keys] == [3, "7 days", 1, "lost"]
    assert rows[topic]["size_bytes"] >= stored(kafka, topic, 1) + stored(kafka, topic, 2)
    assert "__consumer_offsets" not in rows
    assert "__consumer_offsets" in kafka.cli("topics", "--internal").out


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_live_group_of_either_protocol_is_shown_with_its_member(kafka, protocol):
    if protocol == "consumer" and is_before("4.0"):
        pytest.skip("KIP-848 is off by default before Kafka 4")
    topic = kafka.topic(partitions=3)
    kafka.produce(topic, ["v"] * 7, 2)
    group = kafka.commit(topic, {2: 5})
    with kafka.member(topic, group, {"group.protocol": protocol}):
        for arguments in ([], [group]):
            rows = kafka.cli("groups", *arguments, "--json").rows
            (row,) = [row for row in rows if (row["group"], row["partition"]) == (group, 2)]
            keys = ("type", "state", "members", "lag")
            assert [row[key] for key in keys] == [protocol, "Stable", 1, 2]


@pytest.mark.parametrize("command", ["partitions", "segments", "why", "watch"])
def test_a_mistyped_topic_is_named_and_not_created(kafka, command):
    name = unique("typo")
    assert name in kafka.cli(command, name, code=1).err
    assert name not in kafka.admin.list_topics(timeout=10).topics


def test_segments_without_disk_access_says_so(kafka, shop):
    said = kafka.cli("segments", shop[0], "--no-disk", "--no-probe", code=1).err
    assert "--no-disk" in said and "--no-probe" in said


def test_a_compacted_topic_is_counted_by_records_and_not_by_offsets(kafka):
    config = {"cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0}
    topic = kafka.topic(config)
    records = [{"key": str(n % 199), "value": "v", "timestamp": 1000} for n in range(1999)]
    kafka.produce(topic, records)
    kafka.produce(topic, [{"key": "last", "value": "v"}])

    def row(*flags):
        return kafka.cli("partitions", topic, "--json", *flags).rows[0]

    assert until(lambda: (found := row())["records"] == 200 and found)["span"] == 2000
    assert row("--no-disk")["records"] is None


def test_disks_agrees_with_the_log_dirs_tool_with_and_without_files(kafka, shop):
    topic, _ = shop
    said = kafka.tool("LogDirsCommand", "--describe", "--topic-list", topic).stdout
    (directory,) = json.loads(said.splitlines()[-1])["brokers"][0]["logDirs"]
    theirs = {each["partition"]: each["size"] for each in directory["partitions"]}
    for flags in ([], ["--no-disk"]):
        rows = kafka.cli("disks", "--json", "--sample", "0s", *flags).rows
        own = [row for row in rows if row["topic"] == topic]
        assert {f"{topic}-{row['partition']}": row["size_bytes"] for row in own} == theirs
        places = {(row["broker"], row["log_dir"], row["role"]) for row in own}
        assert places == {(1, directory["logDir"], "leader")}
        if is_before("3.3"):
            assert "needs Kafka 3.3" in kafka.cli("disks", "--sample", "0s", *flags).text
        else:
            assert 0 < own[0]["free_bytes"] < own[0]["total_bytes"]
        assert any(row["topic"] == "__consumer_offsets" and row["internal"] for row in rows)
        assert any(row["role"] == "metadata" for row in rows) == (not flags and not WITH_ZOOKEEPER)


@pytest.mark.parametrize("access", ["local", "docker"])
def test_disks_finds_strays_and_leftovers(kafka, shop, request, access):
    flags = ["--docker", request.getfixturevalue("container")] if access == "docker" else []
    topic, leftover, root = shop[0], unique("leftover"), kafka.node.log_dir
    copies = [root / f"{topic}-1.{'a' * 32}-stray", root / f"{leftover}-0"]
    try:
        for copy in copies:
            shutil.copytree(root / f"{topic}-1", copy)
        rows = kafka.cli("disks", "--json", "--sample", "0s", *flags).rows
    finally:
        for copy in copies:
            shutil.rmtree(copy)
    found = {(row["topic"], row["role"], row["size_bytes"]) for row in rows}
    size = stored(kafka, topic, 1)
    assert {(topic, "stray", size), (topic, "leader", size), (leftover, "unlisted", size)} <= found


def test_disks_says_when_the_files_that_were_asked_for_cannot_be_read(kafka, shop, tmp_path):
    result = kafka.cli("disks", "--sample", "0s", "--log-dirs", tmp_path)
    assert "Strays cannot be seen" in result.err and shop[0] in result.out


@pytest.mark.skipif(is_before("3.3"), reason="brokers report free space from Kafka 3.3 on")
def test_growth_dates_a_full_disk(kafka):
    topic, meter = kafka.topic(), DiskMeter(kafka.session(no_disk=True))
    assert meter.measure().directories[0].full_in_ms is None

    def filling():
        kafka.produce(topic, ["v" * 500_000])
        (directory,) = meter.measure().directories
        return directory.full_in_ms and directory

    directory = until(filling, "growth")
    fastest = max(directory.replicas, key=lambda replica: replica.growth)
    assert fastest.topic == topic
    assert directory.full_in_ms == pytest.approx(directory.free / fastest.growth * 1000)
