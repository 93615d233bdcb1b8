"""The batch, record and index formats, sound and damaged."""

import random
import re
import struct
import tracemalloc

import pytest

from kafkatui.disk import batches, codecs, decode, indexes, segment_file
from kafkatui.disk.batches import Damage, whole_batches
from kafkatui.model.problem import Failure
from kafkatui.model.records import Record
from kafkatui.present.contents import batch_columns, batch_row, kind_words, plain_line
from kafkatui.records import contents
from tests.rig.batches import (
    CODECS,
    NAME,
    batch,
    compress,
    marker,
    old_batch,
    plain,
    random_records,
    sealed,
    segment,
    with_body,
)
from tests.rig.kafka import kafkatui

COMPRESSING = [codec for codec in CODECS if codec != "none"]
THREE = [batch(plain(0, 1)), batch(plain(2, 3)), batch(plain(4))]
SECOND, THIRD, END = (len(b"".join(THREE[:count])) for count in (1, 2, 3))


def decoded(data):
    return [each for head, whole in whole_batches(data) for each in decode.records(head, whole)]


def walk(file):
    """Each batch's base offset, and each damage as its position in a list."""
    return [
        [each.position] if isinstance(each, Damage) else each[0].batch.base_offset
        for each in contents.salvage(file)
    ]


def dump(directory, data, *options, name=NAME, code=1):
    (directory / name).write_bytes(data)
    return kafkatui("dump", directory / name, *options, code=code)


@pytest.mark.parametrize("codec", CODECS)
def test_any_records_come_back_as_they_were_encoded(codec):
    dice = random.Random(codec)
    for _ in range(60):
        records = random_records(dice, dice.choice([0, 1 << 40]))
        assert decoded(batch(records, codec)) == records


def test_the_size_of_the_reading_window_changes_nothing(tmp_path, monkeypatch):
    dice, records, data = random.Random(2), [], b""
    for _ in range(30):
        more = random_records(dice, records[-1].offset + 1 if records else 0)
        records, data = records + more, data + batch(more, dice.choice(list(CODECS)))
    file = segment(tmp_path, data)
    for window in (1, 17, 61, 62, 5000, len(data)):
        monkeypatch.setattr(segment_file, "FIRST_WINDOW", window)
        monkeypatch.setattr(segment_file, "WINDOW", window)
        assert [r for head, whole in file.batches() for r in decode.records(head, whole)] == records


def test_the_first_page_reads_only_the_start_of_a_large_file(tmp_path):
    file = segment(tmp_path, b"".join(batch(plain(offset)) for offset in range(300)))
    with open(file.path, "ab") as grown:
        file.length = grown.truncate(1 << 30)
    asked, read = [], file.source.read
    file.source.read = lambda reads: (asked.extend(reads), read(reads))[1]
    assert len(list(zip(range(200), contents.lines(file), strict=False))) == 200
    assert sum(each.length for each in asked) <= 1 << 20


@pytest.mark.parametrize("magic", [0, 1])
@pytest.mark.parametrize("codec", ["none", "gzip"])
def test_old_formats_give_their_records_at_the_right_offsets(magic, codec):
    records = [
        each._replace(timestamp_ms=each.timestamp_ms if magic else None) for each in plain(7, 8)
    ]
    records.append(records[0]._replace(offset=9, key=None, value=b""))
    data = old_batch(magic, records, codec) + batch(plain(10))
    assert decoded(data) == [*records, *plain(10)]
    assert all(head.crc_ok(whole) for head, whole in whole_batches(data))


def test_a_file_cut_anywhere_gives_the_whole_batches_and_where_the_torn_one_starts(tmp_path):
    starts = [0, SECOND, THIRD, END]
    for cut in range(END + 1):
        whole = sum(end <= cut for end in starts[1:])
        torn = [] if cut in starts else [[starts[whole]]]
        assert walk(segment(tmp_path, b"".join(THREE)[:cut])) == [0, 2, 4][:whole] + torn


def test_a_flipped_bit_costs_no_other_batch(tmp_path):
    for at in range(SECOND, THIRD):
        data = bytearray(b"".join(THREE))
        data[at] ^= 0x80
        found = list(contents.salvage(segment(tmp_path, data)))
        sound = [e[0].batch.position for e in found if not isinstance(e, Damage) and e[0].crc_ok]
        # Kafka's CRC covers neither the base offset nor the leader epoch.
        unseen = at - SECOND in (*range(1, 8), *range(12, 16))
        assert sound == [0, *[SECOND] * unseen, THIRD], at - SECOND


def test_batches_beyond_a_hole_are_found_across_window_edges(tmp_path, monkeypatch):
    monkeypatch.setattr(segment_file, "WINDOW", 100)
    for hole in range(18, 240):
        file = segment(tmp_path, THREE[0] + bytes(hole) + THREE[1] + THREE[2])
        assert walk(file) == [0, [SECOND], 2, 4]


def test_dump_shows_what_precedes_a_torn_tail(tmp_path):
    result = dump(tmp_path, b"".join(THREE)[:-5], "--json", "--records")
    assert [row["offset"] for row in result.lines if row["type"] == "record"] == [0, 1, 2, 3]
    assert (result.lines[-1]["error"], result.lines[-1]["position"]) == ("damaged", THIRD)
    assert f"byte {THIRD}: a torn batch" in result.err


def test_dump_goes_on_after_a_wrong_crc(tmp_path):
    data = b"".join(THREE).replace(b"value 2", b"value X")
    rows = dump(tmp_path, data, "--json").lines
    assert [row["crc_ok"] for row in rows if row["type"] == "batch"] == [True, False, True]
    assert [row["position"] for row in rows if row["type"] == "damage"] == [SECOND]
    assert "WRONG" in dump(tmp_path, data).out.splitlines()[2]
    assert list(contents.scan(segment(tmp_path, data))) == [(1.0, 3, 5, [SECOND], None)]


def test_dump_names_zero_padding(tmp_path):
    result = dump(tmp_path, b"".join(THREE) + bytes(1 << 20))
    assert len(result.out.splitlines()) == 4
    assert f"byte {END}: zero padding" in result.err


@pytest.mark.parametrize(
    "data",
    [b"[2026-01-01] INFO Kafka Server started\n" * 9, compress("gzip", THREE[0]), b"\xff" * 99],
    ids=["text", "gzip", "ones"],
)
def test_dump_says_that_a_file_is_no_segment(tmp_path, data):
    assert "byte 0: this is no log segment" in dump(tmp_path, data, name="server.log").err


def test_dump_of_an_empty_file_a_directory_and_nothing(tmp_path):
    assert "is empty" in dump(tmp_path, b"", code=0).err
    assert "no ordinary file" in kafkatui("dump", tmp_path, code=1).err
    assert "There is no file" in kafkatui("dump", tmp_path / "x.log", code=1).err


def test_dump_lets_no_stored_escape_reach_the_terminal(tmp_path):
    data = batch([Record(0, 0, 1, b"\x1b[2J", b"a\nb\xc2\x9b", (("\x1b]0;x", b"\r"),))])
    out = dump(tmp_path, data, "--records", code=0).out
    assert out.splitlines()[2].endswith(r"\x1b[2J  a\nb\x9b  \x1b]0;x=\r")


def test_a_file_renamed_by_retention_is_still_read_and_an_unlinked_one_is_named(tmp_path):
    file = segment(tmp_path, b"".join(THREE))
    renamed = (tmp_path / NAME).rename(tmp_path / f"{NAME}.deleted")
    assert walk(file) == [0, 2, 4]
    renamed.unlink()
    with pytest.raises(Failure, match="has just been deleted"):
        walk(file)


def peak_while_refusing(work, message):
    tracemalloc.start()
    try:
        with pytest.raises(Damage, match=message):
            work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("codec", COMPRESSING)
def test_a_bomb_is_refused_without_being_expanded(codec, monkeypatch):
    monkeypatch.setattr(codecs, "LARGEST_BATCH", 1 << 20)
    bomb = with_body(THREE[0], codec, compress(codec, bytes(24 << 20)))
    assert peak_while_refusing(lambda: decoded(bomb), "expands past the limit") < 6 << 20


@pytest.mark.parametrize("codec", COMPRESSING)
def test_a_batch_just_within_the_limit_is_read(codec, monkeypatch):
    records = [Record(0, 0, 1, None, bytes(1 << 20))]
    monkeypatch.setattr(codecs, "LARGEST_BATCH", len(batch(records)) - 61)
    assert decoded(batch(records, codec)) == records


def test_dump_states_the_limit_and_goes_on_after_a_bomb(tmp_path):
    bomb = with_body(THREE[0], "zstd", compress("zstd", bytes(batches.LARGEST_BATCH + 1)))
    result = dump(tmp_path, bomb + THREE[1], "--records")
    assert "expands past the limit of 64" in result.err and "value 3" in result.out


def test_lengths_are_checked_before_memory_is_taken(tmp_path):
    file = segment(tmp_path, THREE[0][:8] + struct.pack(">i", 1 << 29) + THREE[0][12:])
    assert peak_while_refusing(lambda: list(file.batches()), "torn") < 1 << 20
    with open(file.path, "ab") as grown:
        file.length = grown.truncate(1 << 30)
    assert peak_while_refusing(lambda: list(file.batches()), "over the limit") < 1 << 20
    countless = sealed(THREE[0][:57] + struct.pack(">i", 2**31 - 1) + THREE[0][61:])
    assert peak_while_refusing(lambda: decoded(countless), "malformed") < 1 << 20
    headers = batch([Record(0, 0, 1, None, None, (("", None),) * (decode.MOST_HEADERS + 1))])
    assert peak_while_refusing(lambda: decoded(headers), "headers") < 1 << 20


@pytest.mark.parametrize("codec", COMPRESSING)
def test_compressed_data_that_is_cut_short_is_damage(codec):
    whole = batch(plain(*range(50)), codec)
    for cut in (9, 20, len(whole) - 62):
        with pytest.raises(Damage):
            decoded(sealed(whole[:-cut]))


def mutated(dice, data):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 8])):
        at = dice.randrange(len(data))
        new = dice.choice(
            [b"", b"\0", b"\x01", b"\xff" * 11, b"\x7f\xff\xff\xff", dice.randbytes(2)]
        )
        data[at : at + dice.choice([0, 1, len(new), len(new)])] = new
    return bytes(data)


def test_fuzzed_segments_give_records_or_damage_and_never_another_error(tmp_path):
    dice = random.Random(6)
    seeds = [batch(random_records(dice, pieces=[b"ab", b"\0"]), c) for c in [*CODECS] * 3]
    seeds += [old_batch(m, plain(3, 4), codec) for m in (0, 1) for codec in ("none", "gzip")]
    seeds += [marker(5, 1, "abort"), batch(plain(1), producer=1)]
    read = refused = 0
    for _ in range(4000):
        data = mutated(dice, dice.choice(seeds))
        if len(data) > 61 and data[16] == 2 and dice.random() < 0.8:
            data = sealed(data)
        for found in contents.salvage(segment(tmp_path, data + THREE[2])):
            if isinstance(found, Damage):
                assert 0 <= found.position < len(data) + len(THREE[2])
                continue
            line, whole = found
            assert batch_row(line) and plain_line(line)
            assert all(column.cell(line) for column in batch_columns())
            try:
                read += len(list(decode.records(line.batch, whole)))
            except Damage:
                refused += 1
    assert read > 5000 and refused > 500


def test_an_abort_is_found_in_the_index_of_a_later_segment(tmp_path):
    parts = [batch(plain(0), producer=7), marker(1, 7, "commit"), batch(plain(2), producer=7)]
    file = segment(tmp_path, b"".join([*parts, batch(plain(3), producer=8), batch(plain(4))]))
    (tmp_path / f"{5:020}.txnindex").write_bytes(indexes.ABORT_ENTRY.pack(0, 7, 2, 5, 3))
    lines = [line for line, _ in contents.lines(file)]
    kinds = ["transactional", "commit marker", "aborted", "transactional", "data"]
    assert [kind_words(line) for line in lines] == kinds
    assert [batch_row(line).aborted for line in lines] == [
        None,
        False,
        True,
        None,
        False,
    ]


@pytest.mark.parametrize(
    "name", ["{}.index", "{}.index.deleted", "{}.index.swap", "copy-{}.index.bak"]
)
def test_an_index_is_read_under_any_of_its_names_and_without_its_padding(tmp_path, name):
    data = struct.pack(">iiii", 5, 4100, 9, 8300) + bytes(8000)
    rows = dump(tmp_path, data, "--json", name=name.format(f"{100:020}"), code=0).lines
    assert [(row["offset"], row["position"]) for row in rows] == [(105, 4100), (109, 8300)]


@pytest.mark.parametrize(
    "tail", [b"\0\0\x01", struct.pack(">ii", 4, 9000), struct.pack(">ii", 6, -1)]
)
def test_a_damaged_index_gives_its_sound_entries_and_the_position(tmp_path, tail):
    rows = dump(tmp_path, struct.pack(">ii", 5, 4100) + tail, "--json", name="0.index").lines
    assert [(row["type"], row["position"]) for row in rows] == [("index", 4100), ("damage", 8)]


def test_damage_keeps_its_position_and_cause():
    damage = Damage(1200, "a torn batch")
    assert (damage.position, damage.what) == (1200, "a torn batch")


def test_dump_loads_no_kafka_client_and_no_decoder_library(tmp_path):
    (path := tmp_path / f"{0:020}.log").write_bytes(THREE[0])
    result = kafkatui("dump", path, "--records", env={"PYTHONPROFILEIMPORTTIME": "1"}, process=True)
    loaded = set(re.findall(r"\| +(\w+)", result.err))
    assert "crc32c" in loaded and not loaded & {
        "kafka",
        "confluent_kafka",
        "fastavro",
        "grpc_tools",
    }
