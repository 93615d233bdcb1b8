"""`produce`: what it writes, what it refuses, and what it reports when it cannot finish."""

import os
import random
import shutil
import signal
import subprocess

import pytest

from kafkatui.changes import placing, produce, sending
from kafkatui.changes.entry import EntryState
from kafkatui.changes.plans.produce import ProduceRequest
from kafkatui.cluster import messages
from kafkatui.cluster.partitioner import partition_for
from kafkatui.cluster.producer import Sender
from kafkatui.present.changes.plans import step_result
from kafkatui.records.loading import Format
from tests.rig.changing import journal, planned_by
from tests.rig.docker import need
from tests.rig.kafka import is_before, kafkatui, unique
from tests.rig.proxy import Fault
from tests.rig.records import consume, directory_of
from tests.rig.waiting import now_ms, until

INCOMPRESSIBLE = random.Random(1).randbytes(500).hex()
BEFORE, AFTER = ("difference", "difference") if is_before("3.6") else ("before", "after")


def send(kafka, topic, form, text, *options, code=0):
    return kafka.cli(
        "produce", topic, "--format", form, "--execute", *options, stdin=text, code=code
    )


def test_lines_are_previewed_then_written_and_their_offsets_reported(kafka):
    topic, before = kafka.topic(), now_ms()
    kafka.produce(topic, ["old"])
    dry = kafka.cli("produce", topic, "--format", "lines", stdin="a:1\nb\n")
    assert "Produce 2 records" in dry.out and "dry run" in dry.err
    assert "read-only" in send(kafka, topic, "lines", "a\n", "--read-only", code=1).err
    assert kafka.range(topic) == (0, 1)
    (row,) = send(kafka, topic, "lines", "a:1\r\n\nZürich", "--json").rows
    assert (row["written"], row["first_offset"], row["last_offset"]) == (2, 1, 2)
    records = consume(kafka, topic)[1:]
    assert [(each.key, each.value) for each in records] == [
        (None, b"a:1"),
        (None, "Zürich".encode()),
    ]
    assert all(before <= each.timestamp_ms <= now_ms() for each in records)


def test_partition_headers_timestamp_and_tombstones(kafka):
    topic = kafka.topic({"retention.ms": -1}, partitions=3)
    options = ["--partition", 2, "--header", "h=1", "--header", "h", "--null-marker", "NULL"]
    options += ["--timestamp", "2026-01-01T00:00:00Z"]
    assert "a tombstone): 1" in send(kafka, topic, "keyed", "a:x:y\nb:NULL\nc:\n", *options).out
    stamp, headers = 1_767_225_600_000, (("h", b"1"), ("h", None))
    assert consume(kafka, topic, range(3)) == [
        (2, offset, stamp, key, value, headers)
        for offset, (key, value) in enumerate([(b"a", b"x:y"), (b"b", None), (b"c", b"")])
    ]


def test_the_preview_points_out_likely_slips(kafka):
    topic = kafka.topic()

    def preview(form, text):
        return kafka.cli("produce", topic, "--format", form, stdin=text).out

    assert "which are kept: 2" in preview("keyed", "a :1\nb: 2\nc:3 4\n")
    out = preview("records", '{"value": " v", "timestamp_ms": 1767225600}\n{"value": "v"}')
    assert "milliseconds are due: 1" in out and "soon deleted: 1" in out and "spaces" not in out


def test_keys_land_where_javas_producer_puts_them(kafka):
    ours, theirs = kafka.topic(partitions=7), kafka.topic(partitions=7)
    text = "".join(f"{'k' * (n % 9)}{n}:v\n" for n in range(200)) + ":empty key\n"
    send(kafka, ours, "keyed", text)
    options = "--topic", theirs, "--property", "parse.key=true", "--property", "key.separator=:"
    done = kafka.tool("ConsoleProducer", *options, stdin=text)
    assert done.returncode == 0, done.stderr
    places = [
        [(r.partition, r.offset, r.key) for r in consume(kafka, t, range(7))]
        for t in (ours, theirs)
    ]
    assert places[0] == places[1] and len(places[0]) == 201


@pytest.fixture(scope="module")
def strict(kafka):
    hour = 3_600_000
    limits = {f"message.timestamp.{side}.max.ms": hour for side in (BEFORE, AFTER)}
    return kafka.topic({"cleanup.policy": "compact", "max.message.bytes": 1000, **limits})


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ('{"key": "k", "value": "v"', "not JSON"),
        ('{"key": "k", "value": "v", "partition": 1}', "no partition 1"),
        ('{"value": "v"}', "without a key"),
        ('{"key": "k", "value": "v", "timestamp_ms": -5}', f"{BEFORE}.max.ms"),
        ('{"key": "k", "value": "v", "timestamp_ms": 1767225600000000}', f"{AFTER}.max.ms"),
        (f'{{"key": "k", "value": "{INCOMPRESSIBLE[:930]}"}}', "max.message.bytes"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_last_line_keeps_the_first_from_being_sent(kafka, strict, last, words):
    before = kafka.range(strict)
    err = send(kafka, strict, "records", '{"key": "k", "value": "v"}\n' * 3000 + last, code=1).err
    assert "Line 3,001" in err and words in err and kafka.range(strict) == before


def test_a_record_that_just_fits_is_written(kafka, strict):
    text = f"a:1\nk:{INCOMPRESSIBLE[:929]}\n" + "b:2\n" * 300
    assert send(kafka, strict, "keyed", text, "--json").rows[0]["written"] == 302


def test_what_cannot_be_produced_to_or_from(kafka, strict, tmp_path):
    assert "holds no record" in send(kafka, strict, "lines", "\n \n", code=1).err
    assert "Cannot read" in send(kafka, strict, "lines", "", tmp_path / "absent", code=1).err
    assert "never-made" in send(kafka, "never-made", "lines", "a\n", code=1).err
    assert "never-made" not in kafka.admin.list_topics(timeout=10).topics
    assert "--format" in kafka.cli("produce", strict, stdin="a\n", code=2).err


@pytest.fixture
def numbers(tmp_path):
    """Enough lines for several batches."""
    (tmp_path / "numbers").write_text("".join(f"{n:01000}\n" for n in range(2000)))
    with (tmp_path / "numbers").open("rb") as file:
        yield file


def plan_for(kafka, topic, file, *properties):
    session = kafka.session(properties=properties)
    return planned_by(produce.plan_produce, session, ProduceRequest(topic, file, Format("lines")))


def ending(planned):
    written = planned.result()
    return written.state, step_result(written)


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(sending, "SHARE_BYTES", 400_000)


def before_third_batch(monkeypatch, event):
    calls, start = [], Sender.start

    def watched(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            event()
        return start(*arguments)

    monkeypatch.setattr(Sender, "start", watched)


def assert_report_is_exact(kafka, topic, outcome):
    records = consume(kafka, topic, range(2))
    assert 0 < len(records) < 2000
    for row in outcome.rows:
        own = [each for each in records if each.partition == row["partition"]]
        assert row["written"] <= len(own) <= row["written"] + row["unconfirmed"]
        assert row["last_offset"] == (row["written"] - 1 if row["written"] else None)
        lines = [n for n in range(2000) if n // placing.KEYLESS_RUN % 2 == row["partition"]]
        assert [int(each.value) for each in own] == lines[: len(own)]
    total = sum(row["written"] for row in outcome.rows)
    assert f"{total:,} of 2,000 records are written" in outcome.notes[0].text


def test_order_is_kept_from_share_to_share(kafka, numbers):
    topic = kafka.topic(partitions=2)
    assert plan_for(kafka, topic, numbers).apply().ok
    runs = [range(start, start + 500) for start in (0, 1000, 500, 1500)]
    assert [int(each.value) for each in consume(kafka, topic, range(2))] == [
        n for r in runs for n in r
    ]


def test_a_file_changed_after_the_preview_is_not_sent(kafka, numbers):
    topic = kafka.topic()
    plan = plan_for(kafka, topic, numbers)
    os.truncate(numbers.name, 5005)
    assert "5 records" in plan.refused("file has changed").preview.title and kafka.range(topic) == (
        0,
        0,
    )


def test_a_file_changed_mid_write_reports_what_was_written(kafka, numbers, monkeypatch):
    topic = kafka.topic(partitions=2)
    before_third_batch(monkeypatch, lambda: os.truncate(numbers.name, 0))
    state, outcome = ending(plan_for(kafka, topic, numbers))
    assert state is EntryState.PARTIAL and "file has changed" in outcome.notes[0].text
    assert_report_is_exact(kafka, topic, outcome)


def test_a_write_refused_midway_reports_what_was_written(kafka, numbers, monkeypatch):
    topic = kafka.topic(partitions=2)
    before_third_batch(monkeypatch, lambda: kafka.configure(topic, {"max.message.bytes": 70}))
    state, outcome = ending(plan_for(kafka, topic, numbers))
    assert state is EntryState.PARTIAL and not any(row["unconfirmed"] for row in outcome.rows)
    assert_report_is_exact(kafka, topic, outcome)


def test_an_unforeseen_error_mid_write_reports_what_was_written(kafka, numbers, monkeypatch):
    def fail():
        raise OSError("The disk is gone.")

    topic = kafka.topic(partitions=2)
    before_third_batch(monkeypatch, fail)
    state, outcome = ending(plan_for(kafka, topic, numbers))
    assert state is EntryState.PARTIAL
    assert_report_is_exact(kafka, topic, outcome)


def test_ctrl_c_mid_write_reports_what_was_written(kafka, numbers, monkeypatch):
    topic = kafka.topic(partitions=2)
    before_third_batch(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    state, outcome = ending(plan_for(kafka, topic, numbers))
    assert state is EntryState.PARTIAL and "Interrupted" in outcome.notes[0].text
    assert_report_is_exact(kafka, topic, outcome)


def test_a_broker_lost_mid_write_reports_what_was_written(spare_kafka, numbers, monkeypatch):
    kafka, topic = spare_kafka, spare_kafka.topic(partitions=2)
    before_third_batch(monkeypatch, kafka.node.stop)
    state, outcome = ending(plan_for(kafka, topic, numbers, "request.timeout.ms=1000"))
    assert state in (EntryState.PARTIAL, EntryState.UNKNOWN)
    assert journal()[-1]["changes"] == outcome.rows and all(row["error"] for row in outcome.rows)
    kafka.node.start()
    until(lambda: kafka.cli("partitions", topic, code=None).code == 0, "the partitions' leader")
    assert_report_is_exact(kafka, topic, outcome)


def test_a_topic_made_again_mid_write_stops_it(kafka, numbers, monkeypatch):
    topic = kafka.topic(partitions=2)

    def replace():
        kafka.delete_topic(topic)
        kafka.topic(partitions=2, name=topic)

    before_third_batch(monkeypatch, replace)
    state, outcome = ending(plan_for(kafka, topic, numbers))
    assert state is EntryState.UNKNOWN and "was deleted meanwhile" in outcome.notes[0].text
    in_the_new_one = len(consume(kafka, topic, range(2)))
    assert in_the_new_one <= sum(row["unconfirmed"] for row in outcome.rows) < 500


def test_a_quota_slows_the_writing_and_loses_nothing(kafka):
    topic, client, dice = kafka.topic(), unique("limited"), random.Random(2)
    quota = "--add-config", "producer_byte_rate=20000"
    assert kafka.tool("ConfigCommand", "--alter", "--client", client, *quota).returncode == 0
    values = [dice.randbytes(500).hex() for _ in range(330)]
    options = "-X", f"client.id={client}", "-X", "request.timeout.ms=1000"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sending, "SHARE_BYTES", 50_000)
        send(kafka, topic, "lines", "\n".join(values), *options)
    assert [each.value.decode() for each in consume(kafka, topic)] == values


def test_records_are_compressed_and_a_large_one_fits_by_that(kafka, strict):
    before, value = kafka.range(strict)[1], "v" * 20_000
    send(kafka, strict, "keyed", f"large:{value}\n")
    assert [each.value for each in consume(kafka, strict) if each.offset == before] == [
        value.encode()
    ]


def placed(kafka, topic, partitions):
    return {each.key: each.partition for each in consume(kafka, topic, range(partitions))}


def test_a_record_from_another_topic_goes_where_its_key_belongs(kafka, tmp_path):
    dead, home = kafka.topic(partitions=2), partition_for(b"order-41", 6)
    kafka.produce(dead, [{"key": "order-41", "value": "v"}], partition=0 if home else 1)
    (read_from,) = placed(kafka, dead, 2).values()
    kafka.cli("export", dead, "-o", tmp_path / "out")
    for text in (kafka.cli("records", dead, "--json").out, (tmp_path / "out").read_text()):
        source, kept = kafka.topic(partitions=6), kafka.topic(partitions=6)
        assert "were read from: 1" in send(kafka, source, "records", text).out
        send(kafka, kept, "records", text, "--keep-partitions")
        assert placed(kafka, source, 6) == {b"order-41": home}
        assert placed(kafka, kept, 6) == {b"order-41": read_from}


def test_kcats_json_lines_are_loaded(kafka):
    need(shutil.which("kcat"), "kcat")
    source, copy = kafka.topic(), kafka.topic()
    headers = [("h", "1"), ("h", None)]
    kafka.produce(source, [{"key": "k", "value": "Zürich", "headers": headers}, {"key": "gone"}])
    words = "kcat", "-b", kafka.address, "-C", "-t", source, "-e", "-q", "-J"
    send(kafka, copy, "records", subprocess.run(words, capture_output=True, text=True).stdout)
    assert consume(kafka, copy) == consume(kafka, source)


def test_records_read_from_this_topic_keep_their_partition(kafka):
    topic, astray = kafka.topic(partitions=3), (partition_for(b"k", 3) + 1) % 3
    kafka.produce(topic, [{"key": "k", "value": "v"}], partition=astray)
    send(kafka, topic, "records", kafka.cli("records", topic, "--json").out)
    assert kafka.range(topic, astray) == (0, 2)


def test_a_header_name_with_a_nul_is_written_whole(kafka):
    topic = kafka.topic()
    send(kafka, topic, "records", '{"value": "v", "headers": [{"key": "x\\u0000y", "value": "1"}]}')
    assert b"x\0y" in (directory_of(kafka, topic) / f"{0:020}.log").read_bytes()


def test_a_refused_retry_does_not_deny_that_the_first_try_landed(proxied):
    kafka, proxy = proxied
    topic = kafka.topic()

    def rule(key, number):
        if key == messages.PRODUCE.request.API_KEY and number == 1:
            return Fault.DROP_ANSWER_AND_CLOSE
        if key == messages.PRODUCE.request.API_KEY:
            kafka.configure(topic, {"cleanup.policy": "compact"})
        return Fault.PASS

    proxy.rule = rule
    line = "produce", topic, "--format", "lines", "--execute", "--json"
    (row,) = kafkatui("-b", proxy.address, *line, stdin="a\nb\nc\n", code=None).rows
    assert kafka.range(topic)[1] == row["written"] + row["unconfirmed"] == 3
