import contextlib
import socket

import pytest
from confluent_kafka import Producer, TopicPartition

from kafkatui.model.units import DAY, HOUR, MINUTE
from kafkatui.session import scheduler
from tests.rig.kafka import kafkatui, repeating, unique
from tests.rig.waiting import now_ms, until
from tests.rig.watching import aged, remembering, view_of

AN_HOUR = {"retention.ms": HOUR}


@contextlib.contextmanager
def steady_writes(kafka, topic, size=10):
    producer = Producer({**kafka.client, "enable.idempotence": False})
    with repeating(lambda: (producer.produce(topic, "v" * size), producer.poll(0)), 0.02):
        until(lambda: kafka.range(topic)[1], "the first write")
        yield
    producer.flush(30)


def test_the_whole_cluster_is_judged_by_its_worst_group(own_kafka):
    kafka = own_kafka
    assert kafka.cli("check").out == "OK: there are no commits to judge\n"
    topic = aged(kafka, [50 * MINUTE, 40 * MINUTE, 0], AN_HOUR)
    for group, offset in (("fine", 30), ("late", 14), ("old-1", 0), ("old-2", 1)):
        kafka.commit(topic, {0: offset}, group)
    kafka.trim(topic, 5)
    rows = kafka.cli("check", "--json", "--sample", "0s", code=2).rows
    keys = ("group", "topic", "partition", "status", "certainty", "offsets")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("old-1", topic, 0, "lost", "exact", 5),
        ("old-2", topic, 0, "lost", "exact", 4),
        ("late", topic, 0, "at_risk", "exact", 6),
    ]
    assert kafka.cli("check", "--sample", "0s", code=2).out.startswith("LOST: old-1 and old-2\n")
    assert kafka.cli("check", "--ignore", "old-*", "--sample", "0s", code=1).out.startswith(
        "AT RISK: late\n"
    )
    kafka.cli("check", "fine", "--within", "100000000d")
    fine = kafka.cli("check", "--ignore", "old-*", "--within", "10m")
    assert fine.out == "OK: nothing is lost within 10 min by these 2 groups\n"
    line = "check", "late", "--no-disk", "--json", "--sample", "0s"
    probed = kafka.cli(*line, code=1).rows
    assert [(row["certainty"], row["offsets"]) for row in probed] == [("exact", 6)]
    bounded = kafka.cli(*line, "--no-probe", code=1).rows
    assert [(row["certainty"], row["offsets"]) for row in bounded] == [("bound", 16)]


@pytest.mark.parametrize(
    "arguments", [["--within", "soon"], ["--frobnicate"], ["a", "b"], ["no-such-group"]]
)
def test_wrong_usage_is_unknown_to_a_monitor(kafka, arguments):
    result = kafka.cli("check", *arguments, code=3)
    assert result.out == "" and result.err.startswith("kafkatui: ")


def test_no_connection_is_unknown():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert address in kafkatui("-b", address, "check", code=3).err


def test_a_live_group_that_keeps_up_is_fine_though_retention_is_short(kafka):
    topic, group = kafka.topic({"retention.ms": MINUTE, "segment.ms": 1000}), unique("live")
    settings = {"enable.auto.commit": True, "auto.offset.reset": "earliest"}
    with steady_writes(kafka, topic), kafka.consumer(group, settings) as consumer:
        consumer.subscribe([topic])
        with repeating(lambda: consumer.consume(1000, 0), 0.1):
            until(lambda: kafka.committed(group, topic)[0], "its first commit")
            for flags in ([], ["--no-disk"]):
                assert kafka.cli("check", group, *flags).out.startswith("OK")


def test_a_stuck_group_is_named_with_its_member_and_host(kafka):
    topic = aged(kafka, [50 * MINUTE, 0], AN_HOUR)
    group = kafka.commit(topic, {0: 3})
    with kafka.member(topic, group, {"client.id": "worker-7"}):
        unmeasured = kafka.cli("check", group, "--sample", "0s", code=3).out
        assert "Add --sample" in kafka.cli("groups", group).err
        (row,) = kafka.cli("check", group, "--sample", "7s", "--json", code=1).rows
    assert unmeasured.startswith(f"UNKNOWN: cannot judge {group}")
    assert (row["trend"], row["offsets"], row["client_id"]) == ("stuck", 7, "worker-7")
    assert f"member worker-7 on {row['host']} holds it" in row["message"]
    assert "127.0.0.1" in row["host"]


def test_a_size_limit_is_not_overlooked_behind_a_distant_time_limit(kafka):
    topic = kafka.topic({"retention.ms": 7 * DAY, "retention.bytes": 10**6, "segment.ms": 1000})
    kafka.produce(topic, ["v" * 1000] * 500)
    group = kafka.commit(topic, {0: 0})
    assert kafka.cli("check", group).out.startswith("OK")
    with steady_writes(kafka, topic):
        (row,) = kafka.cli("check", group, "--sample", "2s", "--json", code=1).rows
        (listed,) = kafka.cli("groups", group, "--sample", "2s", "--json").rows
        first = kafka.cli("segments", topic, "--json").rows[0]
    assert (listed["status"], listed["loses_at_ms"] is None) == ("at_risk", False)
    assert (first["reason"], first["certainty"], first["eligible_at_ms"]) == (
        "size",
        "estimate",
        None,
    )
    assert (row["reason"], row["certainty"]) == ("size", "estimate")


@pytest.mark.parametrize("retention_ms", [10 * MINUTE, 7 * DAY])
def test_a_final_transaction_marker_raises_no_alarm_even_once_it_has_expired(
    kafka, tmp_path, retention_ms
):
    topic, env = kafka.topic({"retention.ms": retention_ms}), {"XDG_CACHE_HOME": str(tmp_path)}
    producer = Producer({**kafka.client, "transactional.id": unique("writer")})
    producer.init_transactions(60)
    producer.begin_transaction()
    for _ in range(3):
        producer.produce(topic, "v")
    producer.commit_transaction(60)
    until(lambda: kafka.range(topic) == (0, 4), "the marker")
    done, behind = kafka.commit(topic, {0: 3}), kafka.commit(topic, {0: 2})
    rows = kafka.cli("groups", "--outlook", "--json", env=env, code=None).rows
    found = {row["group"]: (row["lag"], row["trend"], row["status"]) for row in rows}
    assert found[done] == (1, "caught_up", "safe")
    assert found[behind] == (2, "stopped", "at_risk" if retention_ms < HOUR else "safe")
    kafka.configure(topic, {"retention.ms": 1})
    until(lambda: kafka.range(topic) == (4, 4), "everything to expire")
    kafka.cli("check", done, env=env)
    kafka.cli("check", behind, env=env, code=2)


def test_a_jump_to_latest_is_reported_as_a_skip(kafka):
    topic = aged(kafka, [0], each=100)
    group = kafka.commit(topic, {0: 10})
    kafka.trim(topic, 40)
    session = remembering(kafka.session())

    def outlook():
        return view_of(session, topic).readings[group].outlook

    assert (outlook().status, outlook().offsets) == ("lost", 30)
    with kafka.consumer(group, {"auto.offset.reset": "latest"}) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        first = until(lambda: (kafka.produce(topic, ["v"]), consumer.poll(0.5))[1], "a record")
        consumer.commit(first, asynchronous=False)
    assert first.offset() >= 100
    assert (outlook().status, outlook().offsets) == ("skipped", first.offset() + 1 - 40)
    kafka.commit(topic, {0: 40}, group)
    assert outlook().status == "safe"


def test_commands_read_the_files_of_every_exposed_partition(kafka):
    """Without its files, a partition whose oldest record is past the limit looks at risk."""
    count, now = scheduler.MOST_EXPOSED_LOGS + 2, now_ms()
    topic = kafka.topic({"retention.ms": 5 * HOUR}, count)
    records = [
        {"value": "v", "timestamp": stamp, "partition": partition}
        for stamp in (now - 6 * HOUR, now)
        for partition in range(count)
    ]
    kafka.produce(topic, records, config={"linger.ms": 1000})
    group = kafka.commit(topic, dict.fromkeys(range(count), 0))
    assert {row["status"] for row in kafka.cli("groups", group, "--json").rows} == {"safe"}
    rows = kafka.cli("groups", "--outlook", "--json").rows
    assert {row["status"] for row in rows if row["group"] == group} == {"safe"}
    probed = kafka.cli("groups", group, "--no-disk", "--json").rows
    assert {(row["status"], row["certainty"]) for row in probed} == {("safe", "exact")}
    blind = kafka.cli("groups", group, "--no-disk", "--no-probe", "--json").rows
    assert "safe" not in {row["status"] for row in blind}
