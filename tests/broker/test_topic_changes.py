"""Settings, trimming, creating and deleting, and what each preview promises."""

import random

import pytest
from confluent_kafka import Producer

from kafkatui.changes.config import plan_config
from kafkatui.changes.plans.config import ConfigRequest
from kafkatui.changes.plans.topics import CreateRequest
from kafkatui.changes.plans.trim import TrimRequest
from kafkatui.changes.topics import plan_create, plan_delete_topic
from kafkatui.changes.trim import plan_trim
from kafkatui.model.points import AtOffset, Latest
from kafkatui.model.topology import Selection
from kafkatui.present import strip
from kafkatui.present.table import Tone
from tests.rig.changing import (
    HOUR,
    KEEPS_ALL,
    aged,
    earliest,
    journal,
    log_sizes,
    overrides_become,
    planned_by,
    run_printed,
    settled_overrides,
    whole_check,
)
from tests.rig.kafka import unique
from tests.rig.waiting import now_ms, until

KEPT = settled_overrides(KEEPS_ALL)
AGES = [5.5, 4.5, 3.5, 2.5, 1.5, 0.5]


def config_plan(kafka, topic, values, **options):
    return planned_by(plan_config, kafka.session(**options), ConfigRequest(topic, values))


def words(plan):
    return " ".join(note.text for note in plan.preview.notes)


def topics(kafka):
    return kafka.admin.list_topics(timeout=10).topics


def test_config_shows_sources_groups_and_traps(kafka):
    topic = kafka.topic({"retention.bytes": 1 << 30, "max.message.bytes": 10 << 20}, partitions=10)
    kafka.produce(topic, ["x" * 100] * 50)
    rows = {row["name"]: row for row in kafka.cli("config", topic, "--json").rows}
    assert (rows["retention.bytes"]["source"], rows["retention.bytes"]["group"]) == (
        "topic",
        "Retention",
    )
    assert (rows["retention.ms"]["value"], rows["retention.ms"]["source"]) == (
        "604800000",
        "default",
    )
    trapped = {name for name, row in rows.items() if row["traps"]}
    assert trapped == {"retention.bytes", "retention.ms", "max.message.bytes", "compression.type"}
    shown = kafka.cli("config", topic).out
    assert "10 × 1.0 GiB is 10.0 GiB" in shown and "7 days" in shown

    plain = kafka.topic()
    kafka.produce(plain, [f"{n:x}" * 50 for n in range(900)], config={"compression.type": "gzip"})
    assert not any(row["traps"] for row in kafka.cli("config", plain, "--json").rows)


def test_a_change_takes_human_units_touches_no_other_key_and_is_undone(kafka):
    before = {"segment.jitter.ms": "5", "retention.ms": "999999999", "compression.type": "lz4"}
    topic = kafka.topic(before)
    line = ("set-config", topic, "retention.ms=7d", "segment.bytes=1GiB")
    line += ("min.cleanable.dirty.ratio=.50", "--delete-config", "compression.type")
    assert "compression.type lz4 → producer" in kafka.cli(*line).out
    assert (kafka.overrides(topic), journal()) == (before, [])
    kafka.cli(*line, "--execute")
    assert kafka.overrides(topic) == {
        "segment.jitter.ms": "5",
        "retention.ms": "604800000",
        "segment.bytes": "1073741824",
        "min.cleanable.dirty.ratio": "0.5",
    }
    assert "Nothing needed" in kafka.cli(*line, "--execute").out
    assert "deleted meanwhile does not" in kafka.cli("undo", "--execute").out
    assert kafka.overrides(topic) == before


@pytest.mark.parametrize(
    ("pair", "code", "said"),
    [
        ("retension.ms=1d", 1, "Did you mean retention.ms?"),
        ("replication.factor=3", 1, "reassignment"),
        ("retention.ms=soon", 2, "not a duration"),
        ("compression.type=rar", 1, "zstd"),
        ("retention.ms=-5", 1, "at least -1"),
    ],
)
def test_an_invalid_setting_changes_nothing(kafka, pair, code, said):
    topic = kafka.topic()
    assert said in kafka.cli("set-config", topic, "segment.ms=1h", pair, "--execute", code=code).err
    assert (kafka.overrides(topic), journal()) == ({}, [])


def test_retention_has_no_effect_under_compact(kafka):
    topic = aged(kafka, AGES, {"cleanup.policy": "compact"})
    said = kafka.cli("set-config", topic, "retention.ms=1h", "--execute").out
    assert "no effect under cleanup.policy=compact" in said and "permanently" not in said
    assert kafka.overrides(topic) == {
        **KEPT,
        "cleanup.policy": "compact",
        "retention.ms": "3600000",
    }
    both = config_plan(kafka, topic, {"cleanup.policy": "compact,delete"})
    assert both.preview.rows[0]["earliest_after"] == 5 and both.name_to_type == topic


def test_switching_to_compact_warns_and_needs_the_name(kafka):
    planned = config_plan(kafka, topic := aged(kafka, AGES), {"cleanup.policy": "compact"})
    assert "discards records that have no key" in words(planned)
    assert planned.name_to_type == topic


def test_a_settings_change_is_dropped_once_a_precondition_fails(kafka):
    topic = aged(kafka, AGES)
    reader = kafka.commit(topic, {0: 3})
    planned = config_plan(kafka, topic, {"retention.ms": str(3 * HOUR)})
    late = kafka.commit(topic, {0: 0})
    planned = planned.refused(f"{late} would now lose")
    kafka.configure(topic, {"retention.ms": 100 * HOUR})
    planned = planned.refused("someone changed")
    assert journal() == []
    kafka.commit(topic, {0: 4}, reader)
    assert planned.apply().ok


def random_log(rng, partition, now):
    """Ages are on the half hour and limits on the hour, so no outcome hangs on the clock."""
    age, records = rng.randrange(2, 30), []
    for _ in range(rng.choice([0, 1, 5, 12, 12, 20, 20])):
        age = max(-1, age - rng.choice([0, 0, 1, 1, 2, 4, -3]))
        value = "x" * rng.choice([10, 100, 1500])
        stamp = now - age * HOUR - HOUR // 2
        records.append({"value": value, "timestamp": stamp, "partition": partition})
    return records


def test_on_random_partitions_the_preview_is_what_happens(kafka):
    rng, now, count = random.Random(5), now_ms(), 12
    limits = [
        {"retention.ms": 3 * HOUR},
        {"retention.ms": 12 * HOUR},
        {"retention.ms": 0},
        {"retention.bytes": 2500},
        {"retention.bytes": 0},
        {"retention.ms": 10 * HOUR, "retention.bytes": 5000},
    ]
    cases = []
    for limit in limits:
        topic = kafka.topic(KEEPS_ALL, count)
        logs = [random_log(rng, partition, now) for partition in range(count)]
        kafka.produce(topic, [record for log in logs for record in log], batched=False)
        for partition in rng.sample(range(count), 3):
            kafka.trim(topic, rng.randint(0, len(logs[partition])), partition)
        commits = [{p: rng.randint(0, len(log)) for p, log in enumerate(logs)} for _ in range(2)]
        cases.append(
            (topic, settled_overrides(limit), {kafka.commit(topic, c): c for c in commits})
        )
    whole_check(kafka)

    promised = []
    for topic, limit, _ in cases:
        sizes = [log_sizes(kafka, topic, partition) for partition in range(count)]
        blind = config_plan(kafka, topic, limit, no_disk=True, no_probe=True)
        assert "this is a bound" in words(blind)
        planned = config_plan(kafka, topic, limit)
        promised.append((earliest(kafka, topic, count), sizes, planned.preview, blind.preview))
        assert planned.apply().ok
    whole_check(kafka)

    moved = losses = 0
    for (topic, _, readers), (starts, sizes, exact, blind) in zip(cases, promised, strict=True):
        for p, after in enumerate(earliest(kafka, topic, count)):
            left = log_sizes(kafka, topic, p)
            lost = {group: after - max(own[p], starts[p]) for group, own in readers.items()}
            lost = {group: amount for group, amount in lost.items() if amount > 0}
            assert exact.rows[p] == {
                "topic": topic,
                "partition": p,
                "earliest": starts[p],
                "earliest_after": after,
                "earliest_at_most": after,
                "bytes_freed": sum(sizes[p].values()) - sum(left.values()),
                "remote_bytes_freed": 0,
                "bytes_estimated": False,
                "local_copies": [],
                "segments": sorted(sizes[p].keys() - left.keys()),
                "certainty": "exact",
                "lost": lost,
                "groups_partial": False,
            }
            bound = blind.rows[p]
            assert bound["certainty"] != "exact" and bound["earliest_at_most"] >= after
            assert all(bound["lost"].get(group, 0) >= amount for group, amount in lost.items())
            moved, losses = moved + (after > starts[p]), losses + len(lost)
    assert moved >= 25 and losses >= 25


def test_an_empty_active_segment_leaves_the_preview_exact(kafka):
    topic = aged(kafka, [3, 3, 3])
    group = kafka.commit(topic, {0: 0})
    said = kafka.cli("set-config", topic, "retention.ms=1h", "--execute").out
    assert f"{group} loses 3 unread offsets" in said and "file.delete.delay.ms" in said
    until(lambda: log_sizes(kafka, topic) == {3: 0}, "an empty segment")
    (row,) = config_plan(kafka, topic, {"retention.ms": "1000"}).preview.rows
    assert (row["certainty"], row["earliest_after"], row["bytes_freed"]) == ("exact", 3, 0)


def test_a_transaction_marker_is_no_loss(kafka):
    topic = kafka.topic(KEEPS_ALL)
    producer = Producer({**kafka.client, "transactional.id": unique("tx")})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, "only")
    producer.commit_transaction(60)
    until(lambda: kafka.range(topic) == (0, 2), "the marker")
    behind = kafka.commit(topic, {0: 0})
    kafka.commit(topic, {0: 1})
    assert config_plan(kafka, topic, {"retention.bytes": "0"}).step.what_if.losses == {behind: 2}


@pytest.mark.parametrize("disk", [(), ("--no-disk",)])
def test_the_shortest_safe_retention_frees_only_what_is_read(kafka, disk):
    topic = aged(kafka, AGES)
    kafka.commit(topic, {0: 6})
    kafka.commit(topic, {0: 2})
    done = kafka.cli("set-config", topic, "--shortest-safe", *disk, "--execute", "--json")
    assert (done.rows[0]["earliest_after"], done.rows[0]["lost"]) == (2, {})
    assert "costs these 2 groups nothing" in done.err
    limit = int(kafka.overrides(topic)["retention.ms"])
    assert 3.5 * HOUR < limit < 3.7 * HOUR
    until(lambda: earliest(kafka, topic) == [2], "the deletion")
    # Over two hours the same records are two hours older.
    refused = kafka.cli("set-config", topic, "--shortest-safe", "--for", "2h", *disk, code=1)
    assert "No shorter retention is safe" in refused.err and "need 5 h" in refused.err


def test_a_group_at_risk_is_given_the_retention_that_saves_it(kafka):
    topic = aged(kafka, AGES, {"retention.ms": 6 * HOUR})
    group = kafka.commit(topic, {0: 0})
    kafka.cli("set-config", topic, "--save-group", group, "--execute")
    assert kafka.overrides(topic)["retention.ms"] == str(30 * HOUR)
    assert "threaten" in kafka.cli("set-config", topic, "--save-group", "nobody", code=1).err


def test_trim_to_an_offset_and_a_time(kafka):
    topic = aged(kafka, AGES, partitions=2)
    group, sizes = kafka.commit(topic, {0: 1}), log_sizes(kafka, topic)
    (row,) = kafka.cli("trim", f"{topic}:0", "--to-offset", 2, "--execute", "--json").rows
    assert (row["earliest_after"], row["lost"]) == (2, {group: 1})
    assert earliest(kafka, topic, 2) == [2, 0]
    until(lambda: min(log_sizes(kafka, topic)) == 2, "the segments to go")
    assert row["bytes_freed"] == sum(sizes.values()) - sum(log_sizes(kafka, topic).values())

    kafka.cli("trim", topic, "--to-datetime", "3h", "--execute")
    assert earliest(kafka, topic, 2) == [3, 3]
    assert "ALL of it goes" in kafka.cli("trim", topic, "--to-datetime", "1m").out
    assert (
        "1 offset is deleted permanently" in kafka.cli("trim", f"{topic}:1", "--to-offset", 4).out
    )
    assert "latest is 6" in kafka.cli("trim", topic, "--to-offset", 7, "--execute", code=1).err
    assert "cannot come back" in kafka.cli("undo", "--execute", code=1).err
    assert earliest(kafka, topic, 2) == [3, 3]


def test_trim_to_the_slowest_spares_every_reader(kafka):
    topic = aged(kafka, AGES, partitions=2)
    line = ("trim", topic, "--to-slowest", "--execute")
    assert "No group has a commit" in kafka.cli(*line, code=1).err
    kafka.commit(topic, {0: 4, 1: 5})
    kafka.commit(topic, {0: 2})
    with kafka.member(topic, unique("yet-to-commit")):
        assert "Nothing needed" in kafka.cli(*line).out
    kafka.cli(*line)
    assert earliest(kafka, topic, 2) == [2, 0]


def test_a_trim_that_frees_no_space_says_so(kafka):
    topic = aged(kafka, [1, 1, 1])
    sizes = log_sizes(kafka, topic)
    planned = planned_by(plan_trim, kafka.session(), TrimRequest(Selection(topic), Latest()))
    assert "No disk space comes back" in words(planned)
    kafka.produce(topic, [{"value": "after the preview", "timestamp": now_ms() - 2 * HOUR}])
    assert planned.apply().ok
    whole_check(kafka)
    assert kafka.range(topic) == (3, 4) and log_sizes(kafka, topic)[0] > sizes[0]


def test_trim_is_refused_for_a_new_loser_and_under_compact(kafka):
    topic = aged(kafka, AGES)
    planned = planned_by(plan_trim, kafka.session(), TrimRequest(Selection(topic), AtOffset(3)))
    kafka.commit(topic, {0: 1})
    planned.refused("would now lose")
    kafka.configure(topic, {"cleanup.policy": "compact"})
    assert "is compacted" in kafka.cli("trim", topic, "--to-latest", "--execute", code=1).err
    assert (earliest(kafka, topic), journal()) == ([0], [])


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("events", "retention.ms=604800000 compression.type=producer min.insync.replicas=2"),
        ("stream-intermediate", "retention.ms=86400000 segment.ms=3600000 compression.type=zstd"),
        (
            "compacted-state",
            "cleanup.policy=compact min.compaction.lag.ms=0 delete.retention.ms=86400000 "
            "segment.bytes=104857600",
        ),
        (
            "large-messages",
            "max.message.bytes=10485760 compression.type=zstd retention.ms=2592000000",
        ),
        (
            "critical",
            "min.insync.replicas=3 unclean.leader.election.enable=false retention.ms=-1 "
            "retention.bytes=-1",
        ),
    ],
)
def test_presets(kafka, preset, expected):
    name = unique(preset)
    assert planned_by(plan_create, kafka.session(), CreateRequest(name, 2, 1, preset)).apply().ok
    assert kafka.overrides(name) == dict(pair.split("=") for pair in expected.split())


def test_create_and_delete(kafka):
    name, bystander = unique("made"), kafka.topic()
    line = ("create-topic", name, "--partitions", 3, "--config", "retention.ms=2h")
    kafka.cli(*line)
    assert "5 replicas" in kafka.cli(*line, "--preset", "critical", "--execute", code=1).err
    assert "mean segment.ms" in kafka.cli(*line, "--config", "segmnt.ms=1h", code=1).err
    assert name not in topics(kafka)
    kafka.cli(*line, "--execute")
    assert len(topics(kafka)[name].partitions) == 3
    assert "already exists" in kafka.cli(*line, "--execute", code=1).err
    assert "delete the topic" in kafka.cli("undo", "--execute", code=1).err

    kafka.produce(name, "abc")
    group = kafka.commit(name, {0: 1})
    said = kafka.cli("delete-topic", name, "--execute").out
    assert "3 offsets" in said and f"commits of {group}" in said
    assert name not in topics(kafka) and bystander in topics(kafka)
    kept = {"topic": name, "partitions": 3, "config": {"retention.ms": "7200000"}}
    assert journal()[-1]["changes"] == [kept]
    assert "cannot come back" in kafka.cli("undo", "--execute", code=1).err
    assert "Kafka's own" in kafka.cli("delete-topic", "__consumer_offsets", code=1).err


def test_a_namesake_is_not_deleted(kafka):
    planned = planned_by(plan_delete_topic, kafka.session(), topic := kafka.topic())
    kafka.delete_topic(topic)
    kafka.topic(name=topic)
    planned.refused("made again")
    assert topic in topics(kafka)


def test_the_printed_commands_do_the_same(kafka, tmp_path):
    name = unique("a.b")
    lookalike = kafka.topic(name=name.replace(".", "x"))
    given = ("--config", "retention.ms=1d", "--config", "segment.ms=1h")
    run_printed(kafka.cli("create-topic", name, "--partitions", 2, *given).out, tmp_path)
    overrides_become(kafka, name, {"retention.ms": "86400000", "segment.ms": "3600000"})

    change = ("cleanup.policy=compact,delete", "retention.ms=2d", "--delete-config", "segment.ms")
    run_printed(kafka.cli("set-config", name, *change).out, tmp_path)
    overrides_become(kafka, name, {"retention.ms": "172800000", "cleanup.policy": "compact,delete"})

    kafka.produce(name, [{"key": key, "value": "v"} for key in "abc"], partition=1)
    run_printed(kafka.cli("trim", f"{name}:1", "--to-offset", 2).out, tmp_path)
    assert earliest(kafka, name, 2) == [0, 2]

    run_printed(kafka.cli("delete-topic", name).out, tmp_path)
    until(lambda: name not in topics(kafka), "the topic to go")
    assert lookalike in topics(kafka)


def test_the_picture_calls_safe_only_a_group_with_nothing_left_to_lose(kafka):
    topic = aged(kafka, AGES)
    for offset in (1, 4, 6):
        kafka.commit(topic, {0: offset})
    view, after = config_plan(kafka, topic, {"retention.ms": str(3 * HOUR)}).preview.picture
    marks = strip.draw(view, 200, now_ms(), after).bookmarks
    assert [cell.tone for cell in marks if "▲" in cell.text] == [Tone.BAD, Tone.DIM, Tone.GOOD]


def test_a_preview_names_who_is_overtaken_later_and_a_safe_group_needs_no_saving(kafka):
    topic = aged(kafka, [9, 3, 0], {"retention.ms": 48 * HOUR})
    group = kafka.commit(topic, {0: 1})
    warning = f"later checks can overtake {group}"
    assert warning in kafka.cli("set-config", topic, "retention.ms=5h", "--for", "3h").out
    assert warning not in kafka.cli("set-config", topic, "retention.ms=5h", "--for", "1h").out
    assert "already keeps" in kafka.cli("set-config", topic, "--save-group", group, code=1).err
