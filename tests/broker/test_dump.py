"""`dump` beside Kafka's DumpLogSegments, on files that a real broker wrote."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.rig.batches import NAME, batch, old_batch, plain
from tests.rig.docker import MOUNT
from tests.rig.kafka import is_before, java, kafkatui, unique
from tests.rig.records import COMPACT_AT_ONCE, Transactor, consume, directory_of
from tests.rig.waiting import now_ms, until

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
HOUR = 3_600_000


def from_java(kafka, topic, codec, payloads):
    options = [f"bootstrap.servers={kafka.address}", f"compression.type={codec}"]
    options += ["batch.size=100000", "linger.ms=200"]
    options += [f"transactional.id={unique('java')}"] * (codec == "zstd")
    transactions = ["--transaction-duration-ms", 60_000] * (codec == "zstd")
    done = java(
        "ProducerPerformance",
        *("--topic", topic, "--num-records", 300, "--throughput", -1, *transactions),
        *("--payload-file", payloads, "--producer-props", *options),
    )
    assert done.returncode == 0, done.stdout + done.stderr


def write_codecs(kafka, directory):
    payloads = directory / "payloads"
    payloads.write_text("".join(f"{n}-{'java' * 15 * n}\n" for n in range(20)))
    topics = {"java": kafka.topic(), "librdkafka": kafka.topic()}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda codec: from_java(kafka, topics["java"], codec, payloads), CODECS))
    until(lambda: kafka.range(topics["java"])[1] >= 1501, "Java's commit marker")
    for codec in CODECS:
        records = [
            {
                "key": [None, "", f"key-{n}"][n % 3],
                "value": [None, "", f"{codec}-{'rd' * 5 * n}", "x"][n % 4],
                "headers": [("h", "1"), ("h", None)][: n % 3],
                "timestamp": now_ms() - n % 7 * 1000,
            }
            for n in range(100)
        ]
        config = {"compression.type": codec, "linger.ms": 500}
        kafka.produce(topics["librdkafka"], records, config=config)
    return topics


def write_transactions(kafka):
    topic = kafka.topic()
    one, two = Transactor(kafka, topic), Transactor(kafka, topic, {"compression.type": "lz4"})
    one.begin("undone", "undone")
    two.begin("kept" * 99)
    kafka.produce(topic, ["plain"])
    one.end("abort")
    two.end("commit")
    one.begin("kept").end("commit")
    two.begin("undone").end("abort")
    return topic


def write_compacted(kafka):
    topic = kafka.topic({**COMPACT_AT_ONCE, "segment.ms": HOUR})
    then = now_ms() - 2 * HOUR
    records = [{"key": f"k{n % 7}", "value": f"{n}" * 50, "timestamp": then + n} for n in range(40)]
    records[0]["key"], records[-1]["value"] = "first", None
    kafka.produce(topic, records, config={"compression.type": "gzip", "linger.ms": 500})
    kafka.produce(topic, [{"key": "roll", "value": "roll"}])
    until(lambda: len(consume(kafka, topic)) == 9, "the cleaner")
    return topic


def write_indexed(kafka):
    topic = kafka.topic({"segment.ms": HOUR, "index.interval.bytes": 200})
    stamps = [now_ms() - hours * HOUR + n * 1000 for hours in (4, 2) for n in range(20)]
    records = [{"value": "v" * 100, "timestamp": stamp} for stamp in stamps]
    kafka.produce(topic, [*records, "roll"], batched=False)
    return topic


@pytest.fixture(scope="module")
def world(kafka, tmp_path_factory):
    """Copies of the files, and what one run of Kafka's tool says of each."""
    root = tmp_path_factory.mktemp("dump")
    topics = write_codecs(kafka, root)
    topics["compacted"], topics["indexed"] = write_compacted(kafka), write_indexed(kafka)
    topics["transactions"] = write_transactions(kafka)
    topics["stamped"] = kafka.topic({"message.timestamp.type": "LogAppendTime"})
    kafka.produce(topics["stamped"], [{"value": "v", "timestamp": 5 + n} for n in range(3)])
    for name, topic in topics.items():
        skipped = shutil.ignore_patterns("*.deleted")
        shutil.copytree(directory_of(kafka, topic), root / f"{name}-0", ignore=skipped)
    (root / "old-0").mkdir()
    old = [old_batch(0, plain(0)), old_batch(0, plain(1, 2), "gzip"), old_batch(1, plain(3))]
    old += [old_batch(1, plain(4, 5, 6), "gzip"), batch(plain(7))]
    (root / "old-0" / NAME).write_bytes(b"".join(old))
    files = [*root.glob(f"*-0/{NAME}"), *root.glob("transactions-0/*.txnindex")]
    files += root.glob(f"indexed-0/{20:020}.*index")
    listed = ",".join(map(str, files))
    done = java("DumpLogSegments", "--print-data-log", "--files", listed)
    assert done.returncode == 0, done.stderr
    parts = (part.splitlines() for part in done.stdout.split("Dumping ")[1:])
    said = {lines[0]: lines[1:] for lines in parts}
    return SimpleNamespace(root=root, topics=topics, said=said)


def fields(line):
    return dict(re.findall(r"(\w+): (\[.*?\]|\S*)", line))


def their_batch(line):
    said = fields(line)

    def known(name):
        return None if said[name] == "-1" else int(said[name])

    horizon = re.search(r"\d+", said.get("deleteHorizonMs", ""))
    return {
        "base_offset": int(said["baseOffset"]),
        "last_offset": int(said["lastOffset"]),
        "count": int(said["count"]),
        "codec": said["compresscodec"].lower(),
        "crc": int(said["crc"]),
        "crc_ok": said["isvalid"] == "true",
        "position": int(said["position"]),
        "size_bytes": int(said["size"]),
        "magic": int(said["magic"]),
        "max_timestamp_ms": known("CreateTime" if "CreateTime" in said else "LogAppendTime"),
        "log_append_time": "LogAppendTime" in said,
        "leader_epoch": known("partitionLeaderEpoch"),
        "producer_id": known("producerId"),
        "producer_epoch": None if said["producerId"] == "-1" else known("producerEpoch"),
        "base_sequence": known("baseSequence"),
        "transactional": said["isTransactional"] == "true",
        "control": said["isControl"] == "true",
        "delete_horizon_ms": horizon and int(horizon[0]),
        "marker": None,
    }


def their_rows(lines):
    rows = []
    for line in lines:
        said = fields(line)
        if line.startswith("baseOffset"):
            rows.append(their_batch(line))
        elif "endTxnMarker" in said:
            rows[-1]["marker"] = said["endTxnMarker"].lower()
        elif line.startswith("|"):
            stamp = said.get("CreateTime") or said["LogAppendTime"]
            rows.append(
                {
                    "offset": int(said["offset"]),
                    "timestamp_ms": int(stamp),
                    "key": said.get("key"),
                    "value": said.get("payload"),
                    "headers": re.findall(r"\w+", said["headerKeys"]),
                }
            )
    return rows


def agreed_batches(world, name):
    path = world.root / f"{name}-0" / NAME
    ours, theirs = (
        kafkatui("dump", path, "--records", "--json").lines,
        their_rows(world.said[str(path)]),
    )
    assert len(ours) == len(theirs) > 0
    for row, expected in zip(ours, theirs, strict=True):
        row["headers"] = [header["key"] for header in row.get("headers", ())]
        assert {key: row[key] for key in expected} == expected
    return [row for row in ours if row["type"] == "batch"]


@pytest.mark.parametrize("producer", ["java", "librdkafka"])
def test_every_codec(world, producer):
    batches = agreed_batches(world, producer)
    assert {row["codec"] for row in batches} == set(CODECS)
    data = (world.root / f"{producer}-0" / NAME).read_bytes()
    assert (b"\x82SNAPPY" in data) == (producer == "java")
    assert any(row["marker"] == "commit" for row in batches) == (producer == "java")


def test_transactions(world):
    batches = agreed_batches(world, "transactions")
    assert [row["marker"] for row in batches if row["control"]] == [
        "abort",
        "commit",
        "commit",
        "abort",
    ]
    undone = [
        range(row["base_offset"], row["last_offset"] + 1) for row in batches if row["aborted"]
    ]
    assert [offset for span in undone for offset in span] == [0, 1, 8]


def test_after_compaction(world):
    batches = agreed_batches(world, "compacted")
    assert sum(row["count"] for row in batches) == 8 and batches[-1]["last_offset"] == 39
    assert is_before("3.1") or batches[-1]["delete_horizon_ms"] > now_ms()


def test_times_set_by_the_broker(world):
    assert all(row["log_append_time"] for row in agreed_batches(world, "stamped"))


def test_old_message_formats(world):
    path = world.root / "old-0" / NAME
    rows = kafkatui("dump", path, "--records", "--json").lines
    theirs = re.findall(r"\| offset: (\d+) .* payload: (.*)", "\n".join(world.said[str(path)]))
    assert [(row["offset"], row["value"]) for row in rows if row["type"] == "record"] == [
        (int(offset), value) for offset, value in theirs
    ]
    batches = [(r["magic"], r["count"], r["last_offset"]) for r in rows if r["type"] == "batch"]
    assert batches == [(0, 1, 0), (0, None, 2), (1, 1, 3), (1, None, 6), (2, 1, 7)]


@pytest.mark.parametrize(
    ("file", "names"),
    [
        (f"indexed-0/{20:020}.index", {"offset": "offset", "position": "position"}),
        (f"indexed-0/{20:020}.timeindex", {"timestamp_ms": "timestamp", "offset": "offset"}),
        (
            f"transactions-0/{0:020}.txnindex",
            {
                "producer_id": "producerId",
                "first_offset": "firstOffset",
                "last_offset": "lastOffset",
                "last_stable_offset": "lastStableOffset",
            },
        ),
    ],
    ids=["index", "timeindex", "txnindex"],
)
def test_index_files(world, file, names):
    ours = kafkatui("dump", world.root / file, "--json").lines
    theirs = [fields(line) for line in world.said[str(world.root / file)]]
    assert len(ours) >= 2
    assert [[row[name] for name in names] for row in ours] == [
        [int(said[name]) for name in names.values()] for said in theirs
    ]


@pytest.mark.parametrize(
    ("name", "ending"), [("java", "log"), ("java", "index"), ("transactions", "log")]
)
def test_a_live_file_reads_alike_through_docker(kafka, world, container, name, ending):
    file = f"{world.topics[name]}-0/{0:020}.{ending}"
    local = kafkatui("dump", kafka.node.log_dir / file, "--records", "--json")
    remote = kafkatui("--docker", container, "dump", f"{MOUNT}/{file}", "--records", "--json")
    assert remote.lines == local.lines != []


def test_a_missing_file_in_a_container_is_named(container):
    result = kafkatui("dump", f"{MOUNT}/no $(such)/x.log", "--docker", container, code=1)
    assert "There is no file" in result.err and "no $(such)/x.log" in result.err
