"""Reading from the broker: the `records` command, pages, searches and the compaction view."""

import json
import select
import signal
import tracemalloc
from itertools import islice, pairwise, repeat

import psutil
import pytest

from kafkatui.cluster import writes
from kafkatui.cluster.consumer import MOST_AT_ONCE
from kafkatui.cluster.partitioner import partition_for
from kafkatui.disk.source import LocalSource
from kafkatui.model.points import Earliest, Latest
from kafkatui.model.problem import Code, Failure, Problem
from kafkatui.model.records import Draft
from kafkatui.model.topology import Range, Selection, TopicPartition
from kafkatui.present.compaction import cleaner_sentence
from kafkatui.records import browse, compaction, search
from kafkatui.records.child import Child
from kafkatui.records.matching import Pattern
from kafkatui.records.query import Filter, Query
from kafkatui.records.shape import to_json
from kafkatui.records.stream import Stream
from tests.rig.kafka import java, unique
from tests.rig.records import COMPACT_AT_ONCE, Transactor, consume, running
from tests.rig.waiting import now_ms, until
from tests.rig.watching import view_of

HOUR = 3_600_000
NEW_YEAR = 1_767_225_600_000  # 2026-01-01T00:00:00Z
FOR_EVER = {"retention.ms": -1}


@pytest.fixture(scope="module")
def orders(kafka):
    """Order n is at second n, on partition n % 2, at offset n // 2. The third stays empty."""
    topic = kafka.topic(FOR_EVER, partitions=3)
    records = [
        {
            "partition": n % 2,
            "key": f"order-{n}",
            "value": ["PAID", "Zürich", b"\xff\0", None, ""][n % 5],
            "headers": [("trace", "abc")] * (n == 7),
            "timestamp": NEW_YEAR + n * 1000,
        }
        for n in range(20)
    ]
    kafka.produce(topic, records, config={"compression.type": "zstd"})
    return topic


def numbers(result):
    return sorted(int(row["key"].removeprefix("order-")) for row in result.lines)


def rows_of(topic, records):
    added = {"topic": topic, "decoded_key": None, "decoded_value": None}
    return [{**to_json(each), **added} for each in records]


def streamed(kafka, topic, extent=None, *, follow=False):
    session = kafka.session()
    browser = session.browser(Selection(topic), committed=False)
    now = browser.extent()
    extent, everything = extent or now, Filter(Query(), session.decoder(topic))
    return Stream(browser, extent, dict.fromkeys(extent.limits, 0), everything).read(follow=follow)


def search_job(kafka, topic, pattern):
    """The arguments of `search.search`."""
    extent = opened(kafka, topic)[0].extent()
    return kafka.session().settings, Selection(topic), extent, Query(pattern), False


def opened(kafka, topic, committed=False):
    browser = kafka.session().browser(Selection(topic), committed=committed)
    return browser, browser.extent().limits


def test_all_records_are_what_another_client_reads(kafka, orders):
    result = kafka.cli("records", orders, "--json")
    assert result.lines == rows_of(orders, consume(kafka, orders, range(3)))
    assert (result.lines[1]["value"], result.lines[1]["value_encoding"]) == ("/wA=", "base64")
    assert f"{orders}-2: The partition is empty: nothing was ever written" in result.err


def test_plain_lines_tell_null_from_empty_and_binary(kafka, orders):
    lines = kafka.cli("records", f"{orders}:1").out.splitlines()
    assert lines[0] == "1@0  2026-01-01 00:00:01.000  order-1  Zürich"
    assert [line.split("  ", 3)[3] for line in lines[1:5]] == [
        "(null)",
        "PAID",
        "0xff00  trace=abc",
        "(empty)",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--offset", 8], [16, 17, 18, 19]),
        (["--offset", "latest"], []),
        (["--from-datetime", "2026-01-01T00:00:16.500Z"], [17, 18, 19]),
        (["--last", 3], [17, 18, 19]),
        (["--last", 500], list(range(20))),
        (["--offset", 1, "--max-messages", 2], [2, 4]),
        (["--grep", "Zü"], [1, 6, 11, 16]),
        (["--grep", "abc"], [7]),
        (["--grep", "paid", "--ignore-case", "--max-messages", 2], [0, 10]),
        (["--grep", r"order-1[0-2]$", "--regex"], [10, 11, 12]),
        (["--where", "value == 'PAID' && offset > `2`"], [10, 15]),
        (["--where", "headers.trace == 'abc' || key == 'order-3'"], [3, 7]),
        (["--where", "partition == `1`", "--grep", "Zü"], [1, 11]),
        (["--max-messages", 0], []),
    ],
    ids=lambda value: " ".join(map(str, value)),
)
def test_starts_limits_and_searches(kafka, orders, options, expected):
    assert numbers(kafka.cli("records", orders, "--json", *options)) == expected


def test_reading_from_a_commit_joins_nothing_and_commits_nothing(spare_kafka):
    kafka = spare_kafka
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, [{"key": f"order-{n}", "partition": n // 4} for n in range(6)])
    group = kafka.commit(topic, {0: 2})

    def state():
        groups = kafka.admin.list_consumer_groups().result().valid
        commits = [kafka.range("__consumer_offsets", partition) for partition in range(3)]
        topics = set(kafka.admin.list_topics(timeout=10).topics)
        return [(each.group_id, each.state) for each in groups], commits, topics

    before = state()
    assert numbers(kafka.cli("records", topic, "--from-group", group, "--json")) == [2, 3, 4, 5]
    assert "no commit" in kafka.cli("records", topic, "--from-group", "nobody", code=1).err
    assert "absent" in kafka.cli("records", "absent", code=1).err
    assert state() == before


@pytest.mark.parametrize(
    "options",
    [
        ["--offset", 1, "--last", 1],
        ["--offset", "x"],
        ["--regex"],
        ["--regex", "--grep", "("],
        ["--where", "city == 'Oslo'"],
    ],
    ids=str,
)
def test_wrong_usage(kafka, orders, options):
    assert kafka.cli("records", orders, *options, code=2).out == ""


def test_an_offset_that_is_gone_and_a_partition_that_was_emptied(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["a", "b", "c"], config={"linger.ms": 500})
    kafka.trim(topic, 2)
    result = kafka.cli("records", topic, "--offset", 0, "--json")
    assert [row["offset"] for row in result.lines] == [2] and "starting at 2" in result.err
    kafka.trim(topic, 3)
    assert "empty because its records were deleted" in kafka.cli("records", topic).err


def test_many_empty_partitions_still_say_so(kafka):
    err = kafka.cli("records", kafka.topic(partitions=10)).err
    assert "nothing was ever written" in err and "2 more partitions" in err


def test_isolation_levels_agree_with_another_client(kafka):
    topic = kafka.topic()

    def read(level):
        result = kafka.cli("records", topic, "--isolation-level", level, "--json")
        assert result.lines == rows_of(topic, consume(kafka, topic, isolation=level))
        return "".join(row["value"] for row in result.lines), result.err

    one, two = Transactor(kafka, topic), Transactor(kafka, topic)
    one.begin("x", "y")
    values, err = read("read_committed")
    assert values == "" and "An open transaction" in err
    two.begin("A").end("commit")
    one.end("abort")
    one.begin("B").end("commit")
    two.begin("o")
    kafka.produce(topic, ["P"])
    assert read("read_committed")[0] == "AB"
    assert read("read_uncommitted")[0] == "xyABoP"
    two.end("abort")
    # From each offset, so that some reads begin inside a transaction.
    browser, limits = opened(kafka, topic, committed=True)
    ((partition, at),) = limits.items()
    expected = consume(kafka, topic, isolation="read_committed")
    for start in range(at.latest):
        page = browser.forward(limits, {partition: start}, 100)
        assert page.records == [each for each in expected if each.offset >= start] and not page.gaps


def test_follow_shows_records_as_they_arrive_and_ends_on_ctrl_c(kafka):
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, ["old"])
    with running(kafka, "records", topic, "--follow", "--json", "--grep", "l") as process:
        assert json.loads(process.stdout.readline())["value"] == "old"
        kafka.produce(topic, ["skipped".upper(), "late"], partition=1)
        assert json.loads(process.stdout.readline())["value"] == "late"
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


def test_a_reader_is_told_what_was_deleted_ahead_of_it_and_a_search_goes_on(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["v"] * 5)
    job = search_job(kafka, topic, Pattern("v"))
    kafka.trim(topic, 3)
    gap, found, _ = streamed(kafka, topic, job[2])
    assert "0–2 was deleted" in gap.gap.message
    assert [each.record.offset for each in found.records] == [3, 4]
    reports = list(search.search(*job))
    assert [each.record.offset for report in reports for each in report.records] == [3, 4]
    assert [gap.gap] == [each for report in reports for each in report.gaps]


def test_follow_outlasts_a_time_when_no_partition_answers(kafka, monkeypatch):
    topic = kafka.topic()
    found = streamed(kafka, topic, follow=True)
    assert next(found).caught_up
    offline = {TopicPartition(topic, 0): Problem(Code.REFUSED, "A storage error.")}
    with monkeypatch.context() as patch:
        patch.setattr(browse.offsets, "ranges", lambda *_, **__: offline)
        assert next(found).caught_up
    kafka.produce(topic, ["v"])
    assert next(found).records[0].record.value == b"v"


def test_a_quota_slows_the_reading_and_loses_nothing(kafka):
    topic, client = kafka.topic(), unique("limited")
    kafka.produce(topic, [b"x" * 100_000] * 6, batched=False)
    done = java(
        "ConfigCommand",
        *("--bootstrap-server", kafka.address, "--alter", "--client", client),
        *("--add-config", "consumer_byte_rate=50000"),
    )
    assert done.returncode == 0, done.stderr
    result = kafka.cli("-X", f"client.id={client}", "records", topic, "--json")
    assert [row["offset"] for row in result.lines] == list(range(6))


@pytest.fixture(scope="module")
def gappy(kafka):
    """Compacted: runs, long gaps and a gap at the start, with times that interleave."""
    topic = kafka.topic({**COMPACT_AT_ONCE, "segment.ms": HOUR}, partitions=3)
    then = now_ms() - 2 * HOUR
    kept = [{*range(5, 30), *range(700, 712)}, set(range(0, 1500, 97))]
    records = [
        {
            "partition": partition,
            "key": f"k{n}" if n in kept[partition] else "churn",
            "value": "v",
            "timestamp": then + 2 * n + partition,
        }
        for n in range(1500)
        for partition in (0, 1)
    ]
    kafka.produce(topic, records, config={"batch.num.messages": 40})
    kafka.produce(
        topic, [{"partition": p, "key": "roll", "timestamp": now_ms() + p} for p in (0, 1)]
    )
    until(lambda: len(consume(kafka, topic, range(2))) == 37 + 16 + 4, "the cleaner")
    return topic


def pages(turn, limits, cursor, count):
    while (page := turn(limits, cursor, count)).records:
        yield page
        cursor = page.end if turn.__name__ == "forward" else page.start


@pytest.mark.parametrize("count", [1, 7, 20, 100])
def test_paging_either_way_meets_each_record_once(kafka, gappy, count):
    browser, limits = opened(kafka, gappy)
    expected = sorted(consume(kafka, gappy, range(3)), key=lambda record: record.timestamp_ms)
    first, last = browser.locate(limits, Earliest()), browser.locate(limits, Latest())
    ahead = list(pages(browser.forward, limits, first, count))
    back = list(pages(browser.backward, limits, last, count))
    assert [record for page in ahead for record in page.records] == expected
    assert [record for page in back[::-1] for record in page.records] == expected
    assert all(len(page.records) == count for page in ahead[:-1] + back[:-1])
    for before, page in pairwise(ahead):
        assert browser.backward(limits, page.start, count).records == before.records


def test_large_records_shorten_a_page_and_none_is_skipped(kafka, monkeypatch):
    topic = kafka.topic()
    kafka.produce(topic, [{"key": b"k" * 200_000}] * 12)
    monkeypatch.setattr(browse, "PAGE_MEMORY", 500_000)
    browser, limits = opened(kafka, topic)
    back = pages(browser.backward, limits, dict.fromkeys(limits, 12), 100)
    assert [[r.offset for r in page.records] for page in back] == [
        [n, n + 1, n + 2] for n in (9, 6, 3, 0)
    ]
    assert list(browser.last(limits, 10)[0].values()) == [2]


def test_a_page_of_many_partitions_does_not_hold_a_batch_of_each(kafka):
    topic, value = kafka.topic(partitions=20), b"x" * 1000
    records = [{"partition": n % 20, "value": value} for n in range(16_000)]
    kafka.produce(topic, records, config={"linger.ms": 1000})
    browser, limits = opened(kafka, topic)
    tracemalloc.start()
    try:
        page = browser.forward(limits, dict.fromkeys(limits, 0), 200)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(page.records) == 200 and peak < 10 << 20


def test_a_search_in_a_child_process_finds_each_match(kafka, orders):
    reports = list(Child(search.search, *search_job(kafka, orders, Pattern("PAID"))))
    expected = [each for each in consume(kafka, orders, range(3)) if each.value == b"PAID"]
    assert [each.record for report in reports for each in report.records] == expected
    assert (reports[-1].share, reports[-1].cut_short) == (1.0, False)


def test_a_search_stops_at_its_limit_and_says_so(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["v"] * (search.MOST_MATCHES + 5))
    reports = list(search.search(*search_job(kafka, topic, Pattern("v"))))
    assert sum(len(each.records) for each in reports) == search.MOST_MATCHES
    assert reports[-1].cut_short


@pytest.fixture
def endless(kafka):
    """A search that reports progress, and then backtracks for years."""
    topic = kafka.topic()
    slow = ["a" * 13 + "b"] * (2 * MOST_AT_ONCE)
    kafka.produce(topic, [*slow, "a" * 99 + "b"])
    return Child(search.search, *search_job(kafka, topic, Pattern("(a+)+$", regex=True)))


def test_a_search_ends_when_the_app_is_killed(endless):
    reports = iter(endless)
    next(reports)
    process = psutil.Process(endless._process.pid)
    spent_s = process.cpu_times().user
    until(lambda: process.cpu_times().user > spent_s + 1.5, "it to reach the last record")
    endless._process.stdin.close()  # All that a child sees of its parent's death.
    until(lambda: endless._process.poll() is not None, "the search to end")


def test_cancel_ends_a_search_and_its_process(endless):
    reports = iter(endless)
    assert 0 < next(reports).share < 1
    process = psutil.Process(endless._process.pid)
    endless.cancel()
    assert list(reports) == [] and not process.is_running()


def test_a_search_killed_from_outside_is_no_empty_result(endless):
    reports = iter(endless)
    list(islice(reports, 1))
    endless._process.kill()
    with pytest.raises(Failure, match="was killed"):
        list(reports)


def test_a_large_result_arrives_whole_when_a_signal_interrupts_its_write(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    child = Child(repeat, bytes(1_000_000), 2)
    results = iter(child)
    first = next(results)
    until(lambda: select.select([child._process.stdout], [], [], 0)[0], "the next write")
    child._process.send_signal(signal.SIGALRM)
    assert [first, *results] == [bytes(1_000_000)] * 2


def test_a_failure_in_the_child_arrives_with_its_message(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["v"])
    job = search_job(kafka, topic, Pattern("v"))
    kafka.delete_topic(topic)
    with pytest.raises(Failure, match=topic):
        list(Child(search.search, *job))


def test_the_compaction_view_foretells_what_the_cleaner_does(kafka):
    config = {**COMPACT_AT_ONCE, "segment.ms": HOUR, "min.compaction.lag.ms": 24 * HOUR}
    topic, then = kafka.topic(config, partitions=2), now_ms() - 2 * HOUR
    session = kafka.session()

    def judge(partition=0):
        view = view_of(session, topic, partition, readers=False)
        whole, values = Range(*kafka.range(topic, partition)), kafka.overrides(topic)
        (found,) = Child(
            compaction.analyse, LocalSource(), view.log, whole, whole, values, now_ms()
        )
        entries = [(each.offset, each.survival, each.other) for each in found.entries]
        return entries, cleaner_sentence(found.cleaning)

    readings = [("sensor-A", "10"), ("sensor-A", "11"), ("sensor-A", "12"), ("sensor-B", None)]
    kafka.produce(topic, [{"key": k, "value": v, "timestamp": then} for k, v in readings])
    kafka.produce(topic, [{"key": "sensor-A", "value": "99"}], partition=1)
    entries, cleaner = judge()
    survivors = [(2, "latest", None), (3, "tombstone", None)]
    assert entries == [(0, "superseded", 2), (1, "superseded", 2), *survivors]
    assert "active segment" in cleaner and judge(1)[0] == [(0, "latest", None)]

    kafka.produce(topic, [{"key": "sensor-C", "value": "1"}])
    assert "min.compaction.lag.ms" in judge()[1] and len(consume(kafka, topic)) == 5

    kafka.configure(topic, {"min.compaction.lag.ms": 0})
    until(lambda: [each.offset for each in consume(kafka, topic)] == [2, 3, 4], "the cleaner")
    until(lambda: "done all below offset 4" in judge()[1], "the cleaner's checkpoint")
    assert judge()[0] == [(0, "gap", 2), *survivors, (4, "latest", None)]


def test_a_key_is_sought_on_its_own_partition_and_its_latest_value_told(kafka):
    topic, java = kafka.topic(partitions=5), {"partitioner": "murmur2_random"}
    records = [("k", "old"), ("other", "x"), ("k", "new"), ("gone", "x"), ("gone", None)]
    kafka.produce(topic, [{"key": k, "value": v, "partition": -1} for k, v in records], config=java)
    (home,) = {each.partition for each in consume(kafka, topic, range(5)) if each.key == b"k"}
    kafka.produce(topic, [{"key": "k", "value": "astray"}], partition=(home + 1) % 5)
    found = kafka.cli("records", topic, "--key", "k", "--json")
    assert [row["value"] for row in found.lines] == ["old", "new"]
    assert "The latest" in found.err and "is: new\nJava's producer" in found.err
    assert "a tombstone" in kafka.cli("records", topic, "--key", "gone").err
    assert "No record has the key 'none'." in kafka.cli("records", topic, "--key", "none").err
    assert "last found" in kafka.cli("records", topic, "--key", "k", "--max-messages", 1).err


def test_a_key_that_another_partitioner_placed_is_found_too(kafka):
    topic = kafka.topic(partitions=5)
    kafka.produce(topic, [{"key": "k", "value": "v"}], partition=(partition_for(b"k", 5) + 1) % 5)
    assert kafka.cli("records", topic, "--key", "k").err.endswith("is: v\n")


def test_json_escapes_are_shown_and_found_as_their_characters(kafka):
    topic, stored = kafka.topic(), json.dumps({"city": "Zürich"})
    kafka.produce(topic, ["other", stored])
    for search_by in (
        ("--grep", "Zürich"),
        ("--grep", "u00fc"),
        ("--where", "value.city == 'Zürich'"),
    ):
        assert kafka.cli("records", topic, *search_by).out.endswith('  {"city": "Zürich"}\n')
    assert kafka.cli("records", topic, "--json").lines[1]["value"] == stored


def test_where_holds_while_following(kafka):
    topic = kafka.topic()
    with running(
        kafka, "records", topic, "--follow", "--json", "--where", "value.n > `1`"
    ) as reader:
        kafka.produce(topic, ['{"n": 1}', "no JSON", '{"n": "2"}', '{"n": 2}'])
        assert json.loads(reader.stdout.readline())["offset"] == 3


class Latin(str):
    def encode(self, *_):
        return super().encode("latin-1")


def test_a_header_name_that_is_not_utf8_is_read(kafka):
    topic = kafka.topic()
    headers = [[("good", b"1")], [(Latin("bÿd"), b"2"), ("h", None)], [(Latin("þ"), b"3")]]
    browser, (partition,) = opened(kafka, topic)
    drafts = [Draft(None, b"v", each, 0, now_ms()) for each in headers]
    writes.append(browser._brokers, partition, drafts, {})
    rows = kafka.cli("records", topic, "--json", "--grep", "v", process=True).lines
    names = [[each["key"] for each in row["headers"]] for row in rows]
    assert names == [["good"], ["b\ufffdd", "h"], ["\ufffd"]]


def test_an_aborted_record_is_not_a_keys_latest_value(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [{"key": "k", "value": "kept"}])
    Transactor(kafka, topic).begin({"key": "k", "value": "undone"}).end("abort")
    assert kafka.cli("records", topic, "--key", "k").err.endswith("is: kept\n")
    said = kafka.cli("records", topic, "--key", "k", "--isolation-level", "read_uncommitted").err
    assert "counting aborted ones" in said and said.endswith("is: undone\n")


def test_where_tells_of_records_that_it_could_not_judge(kafka):
    topic = kafka.topic()
    kafka.produce(topic, ['{"a": "x"}', '{"b": "y"}'])
    said = kafka.cli("records", topic, "--where", "contains(value.a, 'x') || value.b == 'y'")
    assert len(said.out.splitlines()) == 1 and "in 1 record, and left" in said.err


def test_follow_goes_back_with_a_log_that_was_cut_back(kafka):
    topic = kafka.topic()
    kafka.produce(topic, "ab")
    session = kafka.session()
    browser = session.browser(Selection(topic), committed=False)
    extent, everything = browser.extent(), Filter(Query(), session.decoder(topic))
    found = Stream(browser, extent, dict.fromkeys(extent.limits, 9), everything).read(follow=True)
    assert "was cut back to offset 2" in next(each for each in found if each.gap).gap.message
    kafka.produce(topic, "c")
    assert next(each for each in found if each.records).records[0].record.offset == 2
