"""Records on links that are slow or stall, and in topics that change under the reader."""

import json
import os
import threading

import pytest

from kafkatui.cluster import messages
from kafkatui.model.topology import Selection
from kafkatui.records import reader, tracks
from kafkatui.session.session import Session
from kafkatui.settings.options import Options, resolve
from tests.rig.kafka import kafkatui
from tests.rig.proxy import Fault
from tests.rig.records import consume, directory_of, running
from tests.rig.scripted import APIS

FETCH = messages.FETCH.request.API_KEY
MIB = 1 << 20
LARGE = {"message.max.bytes": 32 * MIB}


def exported(address, topic, directory, code=0):
    path = directory / "out"
    said = kafkatui("-b", address, "--no-disk", "export", topic, "-o", path, code=code)
    _, *rows, tail = map(json.loads, path.read_text().splitlines())
    return [(row["partition"], row["offset"]) for row in rows], tail, said.err


def browser_at(address, topic):
    return Session(resolve(Options(address))).browser(Selection(topic), committed=False)


def test_a_reader_makes_no_group_call_but_the_lookup_that_librdkafka_insists_on(proxied):
    kafka, proxy = proxied
    topic = kafka.topic()
    kafka.produce(topic, "ab")
    assert len(kafkatui("-b", proxy.address, "records", topic).out.splitlines()) == 2
    names = {APIS[key].name for key in proxy.received} - {"FindCoordinator"}
    assert names == {"ApiVersions", "Metadata", "ListOffsets", "Fetch"}


@pytest.mark.parametrize(
    ("sizes", "bytes_per_s"),
    [
        ([100_000] * 10, 200_000),
        pytest.param([20 * MIB], 4_000_000, marks=pytest.mark.long),
    ],
    ids=["200 kB/s", "20 MiB at 4 MB/s"],
)
def test_a_slow_link(proxied, tmp_path, sizes, bytes_per_s):
    kafka, proxy = proxied
    topic = kafka.topic({"max.message.bytes": 32 * MIB})
    kafka.produce(topic, map(os.urandom, sizes), config=LARGE)
    proxy.bytes_per_s = bytes_per_s
    assert len(exported(proxy.address, topic, tmp_path)[0]) == len(sizes)


def test_a_stall_of_everything(proxied, tmp_path):
    kafka, proxy = proxied
    topic, over = kafka.topic(), threading.Event()
    kafka.produce(topic, "abc")

    def stalling(key, number):
        if (key, number) == (FETCH, 1):
            threading.Timer(5, lambda: (over.set(), proxy.release())).start()
        return Fault.HOLD if proxy.received[FETCH] and not over.is_set() else Fault.PASS

    proxy.rule = stalling
    assert len(exported(proxy.address, topic, tmp_path)[0]) == 3


def test_empty_answers_of_a_slow_remote_store_are_not_the_end(proxied):
    kafka, proxy = proxied
    topic = kafka.topic()
    kafka.produce(topic, "abc")
    proxy.rule = lambda key, n: Fault.NO_RECORDS if key == FETCH and n < 20 else Fault.PASS
    assert len(kafkatui("-b", proxy.address, "records", topic).out.splitlines()) == 3


def test_a_broker_that_never_serves_a_record_is_given_up(proxied, tmp_path, monkeypatch):
    kafka, proxy = proxied
    topic = kafka.topic()
    kafka.produce(topic, "abc")
    monkeypatch.setattr(reader, "LONGEST_TRANSFER_S", 1)
    proxy.rule = lambda key, _: Fault.NO_RECORDS if key == FETCH else Fault.PASS
    places, tail, said = exported(proxy.address, topic, tmp_path, code=1)
    assert (places, tail["missed"]) == ([], [{"partition": 0, "start": 0, "end": 3}])
    assert "nothing came from offset 0 for 1 s" in said


@pytest.mark.parametrize("way", ["forward", "backward"])
def test_a_page_of_large_records_fetches_about_what_it_shows(proxied, way):
    kafka, proxy = proxied
    topic = kafka.topic({"max.message.bytes": 32 * MIB})
    kafka.produce(topic, [bytes(5 * MIB)] * 16, config=LARGE, batched=False)
    with browser_at(proxy.address, topic) as browser:
        limits = browser.extent().limits
        page = getattr(browser, way)(
            limits, dict.fromkeys(limits, 0 if way == "forward" else 16), 200
        )
    assert len(page.records) == 5 and proxy.bytes_answered < 8 * 5.1 * MIB


def test_many_partitions_are_fetched_together_and_saved_in_order(proxied, tmp_path):
    kafka, proxy = proxied
    topic = kafka.topic(partitions=60)
    kafka.produce(topic, [{"value": "v", "partition": n % 60} for n in range(180)])
    proxy.delay_s[FETCH] = 0.1
    places, _, _ = exported(proxy.address, topic, tmp_path)
    assert places == [(p, offset) for p in range(60) for offset in range(3)]
    assert proxy.received[FETCH] < 10


def test_partitions_that_do_not_fit_in_memory_wait_their_turn(kafka, tmp_path, monkeypatch):
    topic = kafka.topic(partitions=9)
    counts = [3000, 5, 2500, 0, 1200, 1, 4000, 700, 2]
    kafka.produce(
        topic, [{"value": "v", "partition": p} for p, n in enumerate(counts) for _ in range(n)]
    )
    monkeypatch.setattr(tracks, "HELD_BYTES", 100_000)
    monkeypatch.setattr(reader, "ROUND_BYTES", 50_000)
    places, _, _ = exported(kafka.address, topic, tmp_path)
    assert places == [(p, offset) for p, count in enumerate(counts) for offset in range(count)]


def test_a_topic_made_again_is_not_spliced_into_records(kafka):
    topic = kafka.topic()
    kafka.produce(topic, [b"old" * 10_000] * 1500)
    with running(kafka, "records", topic) as process:
        first = process.stdout.readline()  # It now waits for us, as for `less`.
        kafka.delete_topic(topic)
        kafka.produce(kafka.topic(name=topic), [b"new"] * 1500)
        out, err = process.communicate(timeout=120)
    assert "old" in first and "new" not in out and process.returncode == 1
    assert "deleted and made again. Stopped after" in err


def test_a_topic_made_again_is_not_spliced_into_an_export(proxied, tmp_path):
    kafka, proxy = proxied
    topic = kafka.topic()
    kafka.produce(topic, [b"old" * 200_000] * 6, batched=False)

    def replacing(key, number):
        if (key, number) == (FETCH, 2):
            kafka.delete_topic(topic)
            kafka.produce(kafka.topic(name=topic), [b"new"] * 6)
        return Fault.PASS

    proxy.rule = replacing
    said = kafkatui("-b", proxy.address, "export", topic, "-o", tmp_path / "out", code=1)
    (partial,) = tmp_path.glob("out*")
    assert "The export stopped" in said.err and str(partial) in said.err
    assert '"new"' not in partial.read_text()


def test_a_damaged_batch_is_named_and_the_rest_is_read(spare_kafka, tmp_path):
    kafka, topic = spare_kafka, spare_kafka.topic()
    for values in (["a", "b"], ["DAMAGED", "c", "d"], ["e"], ["LAST"]):
        kafka.produce(topic, values, config={"linger.ms": 1000})
    whole, path = consume(kafka, topic), directory_of(kafka, topic) / f"{0:020}.log"
    with path.open("r+b") as file:
        for word in (b"DAMAGED", b"LAST"):
            file.seek(path.read_bytes().index(word))
            file.write(b"?")
    places, tail, said = exported(kafka.address, topic, tmp_path, code=1)
    assert [offset for _, offset in places] == [
        0,
        1,
        5,
    ] and "offset 2 is damaged, which costs 3 offsets" in said
    assert [(each["start"], each["end"]) for each in tail["missed"]] == [(2, 5), (6, 7)]
    assert "offset 6 is damaged" in kafka.cli("records", topic, "--last", 1, code=1).err
    with browser_at(kafka.address, topic) as browser:
        limits = browser.extent().limits
        for turn, start in ((browser.forward, 0), (browser.backward, 7)):
            page = turn(limits, dict.fromkeys(limits, start), 200)
            assert page.records == [whole[n] for n in (0, 1, 5)] and len(page.gaps) == 2
