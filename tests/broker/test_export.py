"""Export, rescue, and loading back."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from kafkatui.model.points import Earliest, Latest
from kafkatui.model.problem import Failure
from kafkatui.model.topology import Selection
from kafkatui.present.export import export_notes, space_warning
from kafkatui.records import export
from kafkatui.records.child import Child
from kafkatui.session.export import plan_export, ranges_between
from kafkatui.session.topics import look_at_topic
from tests.rig.docker import MOUNT
from tests.rig.records import Transactor, consume, directory_of, running
from tests.rig.waiting import now_ms, until

HOUR = 3_600_000
FOR_EVER = {"retention.ms": -1}
LINGERING = {**FOR_EVER, "segment.ms": HOUR, "file.delete.delay.ms": HOUR}
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "export-v1.jsonl"


def contents(path):
    head, *records, tail = map(json.loads, path.read_text().splitlines())
    assert head["kafkatui_export"] == 1 and tail["records"] == len(records)
    return records, [(each["start"], each["end"]) for each in tail["missed"]]


def saved(kafka, topic, directory, *options, code=0):
    """The values in the export, and the ranges that it owns up to lacking."""
    kafka.cli("export", topic, "-o", directory / "out", "--overwrite", *options, code=code)
    records, missed = contents(directory / "out")
    return "".join(record["value"] for record in records), missed


def planned(kafka, topic, path):
    session = kafka.session()
    view = look_at_topic(session, Selection(topic), readers=False).topic
    ranges = ranges_between(session, view, Earliest(), Latest())
    return session.settings, plan_export(session, view, ranges, str(path))


@pytest.fixture(scope="module")
def letters(kafka):
    topic = kafka.topic(FOR_EVER)
    kafka.produce(
        topic, [{"value": v, "timestamp": 1000 + n * 1000} for n, v in enumerate("abcde")]
    )
    return topic


def test_export_then_produce_gives_back_identical_records(kafka, tmp_path):
    source, copy = kafka.topic(FOR_EVER, partitions=3), kafka.topic(FOR_EVER, partitions=3)
    # librdkafka takes a timestamp of 0 for "now", so that one comes from the stored export.
    kafka.cli("produce", source, VERSION_1, "--format", "records", "--execute")
    fields = [None, b"", b"text", bytes(range(256)), "Zürich\r\n\u2028😀".encode(), b"\xed\xa0\x80"]
    records = [
        {
            "partition": n % 3,
            "key": fields[n % 6],
            "value": fields[n // 6],
            "headers": [("h", fields[n % 6]), ("h", None), ("ü", b"")][: n % 4],
            "timestamp": [1, now_ms(), -86_400_000, -1, now_ms() - HOUR][n % 5],
        }
        for n in range(36)
    ]
    records += [{"value": bytes([n]) * 300_000} for n in (1, 200)]
    kafka.produce(source, records, config={"compression.type": "snappy"})
    original = consume(kafka, source, range(3))
    assert {0, None, -86_400_000} <= {record.timestamp_ms for record in original}

    result = kafka.cli("export", source, "-o", tmp_path / "out", "--json")
    assert (result.rows[0]["records"], result.rows[0]["missed"]) == (42, 0)
    kafka.cli("produce", copy, tmp_path / "out", "--format", "records", "--execute")
    assert consume(kafka, copy, range(3)) == original


def test_ranges_by_offset_time_and_group(kafka, letters, tmp_path):
    assert saved(kafka, letters, tmp_path, "--offset", 1, "--to-offset", 3) == ("bc", [])
    times = "--from-datetime", "1970-01-01T00:00:02.5Z", "--to-datetime", "1970-01-01T00:00:05Z"
    assert saved(kafka, letters, tmp_path, *times) == ("cd", [])
    assert saved(kafka, letters, tmp_path, "--from-group", kafka.commit(letters, {0: 3})) == (
        "de",
        [],
    )
    kafka.cli("export", letters, "-o", tmp_path / "no", "--offset", 3, "--to-offset", 1, code=2)
    kafka.cli("export", letters, "-o", tmp_path / "no", "--from-group", "nobody", code=1)
    assert not (tmp_path / "no").exists()


def test_an_open_transaction_is_owned_up_to(kafka, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, ["a"])
    writer = Transactor(kafka, topic).begin("b")
    assert saved(kafka, topic, tmp_path, code=1) == ("a", [(1, 2)])
    kafka.produce(topic, "cd")
    assert saved(kafka, topic, tmp_path, "--offset", 3, code=1) == ("", [(3, 4)])
    writer.end("abort")
    assert saved(kafka, topic, tmp_path) == ("acd", [])


@pytest.fixture(scope="module")
def deleted(kafka):
    """Retention has taken three segments, whose files linger. Capitals were committed."""
    topic = kafka.topic(LINGERING)
    then = now_ms() - 48 * HOUR
    kafka.produce(topic, [{"value": "A", "timestamp": then}, {"value": "B", "timestamp": then + 1}])
    one, two = Transactor(kafka, topic), Transactor(kafka, topic)
    one.begin({"value": "x", "timestamp": then + 2 * HOUR})
    two.begin({"value": "C", "timestamp": then + 2 * HOUR})
    one.end("abort")  # Markers bear the present time, so they start a new segment.
    two.end("commit")
    group = kafka.commit(topic, {0: 1})
    kafka.configure(topic, {"retention.ms": 1})
    until(lambda: kafka.range(topic) == (6, 6), "retention")
    kafka.configure(topic, FOR_EVER)
    until(lambda: len(list(directory_of(kafka, topic).glob("*.log.deleted"))) == 3, "the renaming")
    kafka.produce(topic, ["D"])
    return topic, group, then


def test_deleted_files_are_rescued_without_markers_and_aborted_records(kafka, deleted, tmp_path):
    topic, group, then = deleted
    assert saved(kafka, topic, tmp_path) == ("ABCD", [])
    records, _ = contents(tmp_path / "out")
    assert [each["offset"] for each in records] == [0, 1, 3, 6]
    assert records[1]["timestamp_ms"] == then + 1
    assert saved(kafka, topic, tmp_path, "--from-group", group) == ("BCD", [])
    assert saved(kafka, topic, tmp_path, "--isolation-level", "read_uncommitted") == ("ABxCD", [])


def test_times_reach_into_deleted_files(kafka, deleted, tmp_path):
    topic, _, then = deleted
    times = "--from-datetime", then + 1, "--to-datetime", then + HOUR
    assert saved(kafka, topic, tmp_path, *times) == ("B", [])


def test_deleted_files_are_rescued_through_docker(kafka, deleted, container, tmp_path):
    options = "--docker", container, "--log-dirs", MOUNT
    assert saved(kafka, deleted[0], tmp_path, *options) == ("ABCD", [])


def test_without_the_files_the_export_says_what_it_lacks(kafka, deleted, tmp_path):
    topic, group, _ = deleted
    options = "--from-group", group, "--log-dirs", tmp_path / "elsewhere"
    assert saved(kafka, topic, tmp_path, *options, code=1) == ("D", [(1, 6)])


def test_retention_and_unlinking_between_plan_and_export(kafka, tmp_path):
    topic, then = kafka.topic(LINGERING), now_ms() - 48 * HOUR
    records = [{"value": v, "timestamp": then + n * 2 * HOUR} for n, v in enumerate("abcd")]
    kafka.produce(topic, records, batched=False)
    settings, order = planned(kafka, topic, tmp_path / "out")
    kafka.trim(topic, 3)
    until(lambda: len(list(directory_of(kafka, topic).glob("*.log.deleted"))) == 3, "the renaming")
    (directory_of(kafka, topic) / f"{0:020}.log.deleted").unlink()
    *_, done = Child(export.run, settings, order)
    records, missed = contents(tmp_path / "out")
    assert ([each["value"] for each in records], missed) == (["b", "c", "d"], [(0, 1)])
    assert f"{topic}-0: 0 could not be read" in list(export_notes(order, done))[1].text


def test_nothing_is_overwritten_unasked_or_put_in_a_log_directory(kafka, letters, tmp_path):
    (tmp_path / "out").write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    inside = directory_of(kafka, letters) / "out"
    for path, options, words in [
        (tmp_path / "out", [], "exists"),
        (tmp_path / "link", [], "exists"),
        (tmp_path, ["--overwrite"], "no ordinary file"),
        (tmp_path / "no" / "out", [], "Cannot write"),
        (inside, [], "inside a log directory"),
    ]:
        assert words in kafka.cli("export", letters, "-o", path, *options, code=1).err
    assert (tmp_path / "out").read_text() == "precious" and not inside.exists()


def test_a_file_that_appears_meanwhile_is_kept(kafka, letters, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "REPORT_S", -1)
    steps = export.run(*planned(kafka, letters, tmp_path / "out"))
    next(steps)
    (tmp_path / "out").write_text("precious")
    with pytest.raises(Failure, match="exists"):
        list(steps)
    assert (tmp_path / "out").read_text() == "precious"


@pytest.fixture(scope="module")
def long_topic(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [b"v"] * 300_000, config={"queue.buffering.max.messages": 0})
    return topic


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_an_interrupted_export_cannot_pass_for_whole(kafka, long_topic, tmp_path, how):
    (tmp_path / "out").write_text("the last export")
    with running(kafka, "export", long_topic, "-o", tmp_path / "out", "--overwrite") as process:
        (partial,) = until(
            lambda: [p for p in tmp_path.glob("*.partial") if p.stat().st_size > 9999]
        )
        process.send_signal(how)
        err = process.communicate(timeout=60)[1]
    assert process.returncode != 0 and (how == signal.SIGKILL or str(partial) in err)
    assert (tmp_path / "out").read_text() == "the last export"
    copy = kafka.topic()
    load = "produce", copy, partial, "--format", "records", "--execute"
    assert "interrupted" in kafka.cli(*load, code=1).err and kafka.range(copy) == (0, 0)
    kafka.cli(*load, "--allow-incomplete")
    assert 0 < kafka.range(copy)[1] < 300_000


def test_an_export_warns_before_filling_the_logs_disk_and_stops_short_of_it(
    kafka, letters, tmp_path, monkeypatch
):
    def leave_free(size):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=size))

    usage = shutil.disk_usage(tmp_path)
    settings, order = planned(kafka, letters, kafka.node.directory / "beside-the-log")
    leave_free(export.KEEP_FREE + 100 * order.expected_size)
    assert not order.tight
    leave_free(export.KEEP_FREE + 2 * order.expected_size)
    assert order.tight
    assert "could fill the disk that holds the broker's log" in space_warning(order)
    leave_free(export.KEEP_FREE - 1)
    monkeypatch.setattr(export, "REPORT_S", -1)
    with pytest.raises(Failure, match="is left free"):
        list(export.run(settings, order))
    assert not order.path.exists()
