"""A group stops, retention overtakes it, and it is restarted before a person looks."""

import pytest
from confluent_kafka import KafkaError

from kafkatui.model import units
from kafkatui.model.units import HOUR
from kafkatui.session.memory.file import memory_path
from tests.conftest import lone_broker
from tests.rig import prometheus
from tests.rig.kafka import repeating
from tests.rig.serving import serving
from tests.rig.waiting import until
from tests.rig.watching import aged


def stopped_group(kafka):
    topic = aged(kafka, [50 * HOUR, 49 * HOUR, 2 * HOUR, HOUR], {"retention.ms": 100 * HOUR})
    group = kafka.commit(topic, {0: 5})
    with kafka.member(topic, group):
        pass
    return topic, group


def overtake(kafka, topic):
    kafka.configure(topic, {"retention.ms": 24 * HOUR})
    until(lambda: kafka.range(topic)[0] == 20, "retention")


def restart(kafka, topic, group, policy):
    """It commits its first record. Under `latest`, that is one which is written meanwhile."""
    with kafka.consumer(group, {"auto.offset.reset": policy}) as consumer:
        consumer.subscribe([topic])

        def next_message():
            message = consumer.poll(1)
            if message is None and policy == "latest":
                kafka.produce(topic, ["new"])
            return [message] if message is not None else None

        (message,) = until(next_message, "a record")
        if message.error():
            assert message.error().code() == KafkaError._AUTO_OFFSET_RESET
        else:
            consumer.commit(message, asynchronous=False)


def losses(kafka, group, *options):
    rows = kafka.cli("losses", group, "--json", *options).rows
    return {row["kind"]: row for row in rows}


@pytest.mark.parametrize("policy", ["earliest", "latest", "error"])
def test_the_report_of_a_new_process_is_true(kafka, policy):
    topic, group = stopped_group(kafka)
    fifth = kafka.cli("records", topic, "--offset", 5, "--json").lines[0]["timestamp_ms"]
    kafka.cli("check", group)
    overtake(kafka, topic)
    kafka.cli("check", group, code=2)
    restart(kafka, topic, group, policy)

    report = kafka.cli("report", group, process=True).out
    assert "**Lost:** 15 offsets" in report and "(5–19)" in report and "retention.ms" in report
    assert f"from {units.instant(fifth)} to {units.instant(fifth + HOUR)}" in report
    assert ("**Skipped:**" in report) == (policy == "latest")
    assert ("still out of range" in report) == (policy == "error")
    assert kafka.cli("check", group, code=2).out.startswith(f"LOST: {group}")
    kafka.cli("check", group, "--since", "0", code=2 if policy == "error" else 0)
    if policy == "latest":
        skipped = losses(kafka, group)["skipped"]
        assert [skipped["start_offset"], skipped["end_offset"]] == [
            20,
            *kafka.committed(group, topic),
        ]


def test_with_no_look_in_between_the_loss_is_a_bound(kafka):
    topic, group = stopped_group(kafka)
    kafka.cli("groups", group, "--no-disk")
    overtake(kafka, topic)
    restart(kafka, topic, group, "earliest")
    lost = losses(kafka, group)["lost"]
    assert (lost["start_offset"], lost["end_offset"], lost["certainty"]) == (5, 20, "bound")
    assert "may have lost up to 15 offsets" in kafka.cli("check", group, code=3).out


def test_our_own_reset_deals_with_a_loss_and_is_no_skip(kafka):
    topic, group = stopped_group(kafka)
    overtake(kafka, topic)
    kafka.cli("reset", "--group", group, "--all-topics", "--to-latest", "--settle", 0, "--execute")
    kafka.cli("check", group)
    assert list(losses(kafka, group)) == ["lost"]
    report = kafka.cli("report", group).out
    assert "It was reset at" in report and "## Changes" in report


def test_without_the_memory_nothing_is_kept(kafka):
    topic, group = stopped_group(kafka)
    overtake(kafka, topic)
    kafka.cli("check", group, "--no-memory", code=2)
    assert not memory_path(kafka.node.cluster_id).parent.exists()


def test_a_memory_that_cannot_be_written_is_told_once_and_stops_no_look(kafka, tmp_path):
    topic, group = stopped_group(kafka)
    (tmp_path / "file").touch()
    found = kafka.cli("check", group, env={"XDG_STATE_HOME": str(tmp_path / "file")}, process=True)
    assert found.out.startswith("OK") and found.err.count("--no-memory") == 1
    assert kafka.committed(group, topic) == [5]


def test_serve_sees_the_weekend_and_a_real_prometheus_scrapes_it(kafka, tmp_path):
    topic, group = stopped_group(kafka)
    with serving(kafka.address) as served, prometheus.scraping(served.address, tmp_path) as query:
        (left_s,) = until(lambda: query(f'kafkatui_group_headroom_seconds{{group="{group}"}}'))
        assert left_s == pytest.approx(50 * 3600, abs=300)
        overtake(kafka, topic)
        served.expect("kafkatui_group_lost_offsets", 15, group=group)
        until(lambda: memory_path(kafka.node.cluster_id).exists() and losses(kafka, group))
        kafka.commit(topic, {0: 21}, group)
        past = f'kafkatui_group_past_loss_offsets{{group="{group}",certainty="exact"}}'
        assert until(lambda: query(past), "the loss to be scraped") == [15]
        losses(kafka, group, "--dismiss")
        until(lambda: not served.values("kafkatui_group_past_loss_offsets", group=group))


def test_serve_starts_without_a_cluster_and_names_a_taken_port(kafka):
    with serving("127.0.0.1:1") as served:
        served.expect("kafkatui_up", 0)
        assert "kafkatui_group_lag_offsets{" not in served.text()
        refused = kafka.cli("serve", "--listen", served.address, code=1, process=True)
        assert f"Cannot listen on {served.address}" in refused.err


@pytest.mark.long
def test_an_expiry_is_forecast_and_recorded():
    quick = {"offsets.retention.minutes": "1", "offsets.retention.check.interval.ms": "1000"}
    with lone_broker(quick) as kafka:
        topic, group = stopped_group(kafka)
        (row,) = kafka.cli("check", group, "--json", code=1).rows
        assert "expires" in row["message"] and row["offsets"] == 35
        # Unwatched for the whole minute, it could have read on first, and the loss is a bound.
        with repeating(lambda: kafka.cli("losses", process=True, code=None), 10):
            until(lambda: kafka.committed(group, topic) == [None], "the expiry", 120)
        expired = losses(kafka, group)["expired"]
        assert (expired["start_offset"], expired["end_offset"]) == (5, 40)
        assert 0 <= expired["at_ms"] - row["expires_at_ms"] < 15_000
        assert "lost its commit, with 35 offsets unread" in kafka.cli("check", code=2).out
