import pytest

from kafkatui.model.units import DAY, HOUR, MINUTE
from tests.conftest import lone_broker
from tests.rig.kafka import is_before
from tests.rig.waiting import now_ms, until
from tests.rig.watching import ANY_TIMESTAMP, aged

A_DAY = {"retention.ms": DAY}


def why(kafka, topic, *flags):
    (row,) = kafka.cli("why", topic, "--json", *flags).rows
    return row


def test_it_says_what_goes_next_and_who_loses_by_it(kafka):
    topic = aged(kafka, [DAY - 29 * MINUTE, 0], A_DAY)
    group = kafka.commit(topic, {0: 4})
    row = why(kafka, topic)
    assert row["next"].startswith("Offsets 0–9 (690 B), by retention.ms, in 2")
    assert row["groups"].startswith(f"{group} on {topic}-0 loses 6 in 2")
    assert "23 h old, less than retention.ms" in row["oldest"]
    probed = why(kafka, topic, "--no-disk")
    assert probed["next"].startswith("Offsets 0–9 (690 B), by retention.ms, in 2")
    assert probed["groups"].startswith(f"{group} on {topic}-0 loses 6 in 2")
    blind = why(kafka, topic, "--no-disk", "--no-probe")
    assert "for at least 2" in blind["next"] and "this is a bound" in blind["next"]
    assert "may lose ≤6 in ≥2" in blind["groups"]
    assert "Why the oldest record is still here" in kafka.cli("why", topic).out


def test_a_record_in_microseconds_is_named_as_holding_back_the_rest(kafka):
    # The index rolls the later segments: by segment.ms, none could follow that record.
    config = {**ANY_TIMESTAMP, "segment.index.bytes": 24, "index.interval.bytes": 1}
    topic, now = kafka.topic({**config, "retention.ms": -1}), now_ms()
    stamps = [now * 1000] + [now - 3 * DAY + n for n in range(8)]
    kafka.produce(topic, [{"value": "v", "timestamp": stamp} for stamp in stamps], batched=False)
    kafka.configure(topic, A_DAY)
    later = len(list(kafka.node.log_dir.glob(f"{topic}-0/*.log"))) - 1
    row = why(kafka, topic)
    assert row["oldest"].startswith(f"Segment 0 holds a record stamped {now * 1000} (outside any")
    assert f"microseconds. It holds back itself and the {later} later segments" in row["oldest"]
    assert "~never" in row["next"]
    blind = why(kafka, topic, "--no-disk", "--no-probe")["oldest"]
    assert blind.startswith("The record at offset 0 is stamped") and "Lower" not in blind


def test_a_segment_that_spans_a_week_is_blamed_and_segment_ms_offered(kafka):
    topic, now = kafka.topic(A_DAY), now_ms()
    ages = [6 * DAY + HOUR, HOUR]
    kafka.produce(
        topic, [{"value": "v", "timestamp": now - age} for age in ages], config={"linger.ms": 500}
    )
    offer = "segment.ms is 7 days; set to 6 h"
    said = why(kafka, topic)["oldest"]
    assert "this one spans 6 days" in said and offer in said
    assert offer in why(kafka, topic, "--no-disk", "--no-probe")["oldest"]


def test_the_live_retention_is_given_with_its_source():
    with lone_broker({"log.retention.hours": "24", "log.retention.minutes": "4320"}) as kafka:
        inherited = why(kafka, kafka.topic())["policy"]
        overridden = why(kafka, kafka.topic({"retention.ms": 30 * DAY}))["policy"]
    assert "retention.ms is 3 days (from the broker's log.retention.minutes)" in inherited
    assert "is 30 days (a topic override, which wins over the broker's 3 days)" in overridden


@pytest.mark.parametrize("policy", ["compact", ""])
def test_a_policy_without_delete_is_why_old_records_stay(kafka, policy):
    if not policy and is_before("4.2"):
        pytest.skip("an empty cleanup.policy is defined from Kafka 4.2 on")
    topic = kafka.topic({"cleanup.policy": policy, "retention.ms": 1})
    kafka.produce(topic, [{"key": "k", "value": "v", "timestamp": 1000}])
    row = why(kafka, topic)
    assert row["next"].startswith("No") and "retention.ms" not in row["policy"]
    cause = "Age and size delete nothing here" if policy else "no time or size limit applies"
    assert cause in row["oldest"]


def test_a_size_limit_says_how_much_more_it_takes(kafka):
    row = why(kafka, aged(kafka, [HOUR, 0], {"retention.bytes": 1000}))
    assert (
        row["next"]
        == "Offsets 0–9 (690 B), by retention.bytes, once later segments hold 310 B more."
    )


def test_trimmed_bytes_and_an_emptied_partition_are_explained(kafka):
    topic = aged(kafka, [0], A_DAY)
    kafka.trim(topic, 4)
    assert "its bytes stay until all of it goes" in why(kafka, topic)["oldest"]
    kafka.configure(topic, {"retention.ms": 1})
    until(lambda: kafka.range(topic) == (10, 10), "the deletion")
    assert why(kafka, topic)["oldest"].endswith("were deleted. The next offset is 10.")
