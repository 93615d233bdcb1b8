"""The files that `export` writes and `produce` reads."""

import io
import json
import random
from pathlib import Path

import pytest

from kafkatui.changes.plans.produce import size_alone
from kafkatui.model.problem import Failure
from kafkatui.model.records import Draft
from kafkatui.records.exported import from_exported_lines
from kafkatui.records.lines import Block
from kafkatui.records.loading import Format, drafts, parse_headers
from kafkatui.records.shape import from_json, json_lines, to_json
from tests.rig.batches import batch, random_records

VERSION_1 = (Path(__file__).parents[1] / "fixtures" / "export-v1.jsonl").read_bytes()
HEADERS = (("h", b"1"), ("h", None), ("", b"\xfe"), ("e", b""))
IN_VERSION_1 = [
    Draft(b"order-41", '{"city": "Zürich"}\n'.encode(), (), 0, 1767225000000),
    Draft(b"\xff\0", b"\x80\x81\x82", HEADERS, 0, 0),
    Draft(b"", None, (), 0, -1),
    Draft(None, b"", (), 1, 1767225000001),
]


def load(data, name="records", **options):
    loaded = drafts(io.BytesIO(data), Format(name, **options))
    return [draft for found, _ in loaded for draft in found.rows()]


def test_an_export_of_format_version_1_always_loads():
    assert load(VERSION_1) == IN_VERSION_1


def test_any_record_survives_json():
    dice = random.Random(4)
    pieces = [b"a", b"\n", b"\0", b"\xed\xa0\x80", b"\xef\xbb\xbf", "😀\u2028".encode()]
    for record in (r for _ in range(200) for r in random_records(dice, pieces=pieces)):
        stamp = -1 if record.timestamp_ms is None else record.timestamp_ms
        draft = Draft(record.key, record.value, record.headers, 0, stamp)
        assert from_json(json.loads(json.dumps(to_json(record)))) == draft


def test_the_size_held_against_max_message_bytes_is_exact():
    dice = random.Random(5)
    for record in (each for _ in range(100) for each in random_records(dice)):
        draft = Draft(record.key, record.value, record.headers)
        assert size_alone(draft) == len(batch([record])) <= draft.size + 61


def test_an_export_cut_anywhere_is_refused_and_loads_its_whole_lines_on_request():
    first = VERSION_1.index(b"\n")
    for cut in range(1, len(VERSION_1) - 1):
        with pytest.raises(Failure, match="--allow-incomplete" if cut >= first else "not JSON"):
            load(VERSION_1[:cut])
        if cut >= first:
            whole = VERSION_1[: cut + 1].count(b"\n") - 1
            assert load(VERSION_1[:cut], allow_incomplete=True) == IN_VERSION_1[:whole]


def test_an_export_that_lost_a_line_is_refused():
    lines = VERSION_1.splitlines(keepends=True)
    for data in (lines[:2] + lines[3:], lines[2:], lines[:3] + lines):
        with pytest.raises(Failure, match="interrupted or edited"):
            load(b"".join(data))


def test_exports_may_be_joined_and_a_newer_one_asks_for_an_upgrade():
    assert load(VERSION_1 + b"\xef\xbb\xbf" + VERSION_1) == IN_VERSION_1 * 2
    with pytest.raises(Failure, match=r"Line 1: .*Upgrade"):
        load(VERSION_1.replace(b'export": 1', b'export": 2'))


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "utf-16 big-endian, unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \t\n")).encode(),
    "end mark": lambda text: text.encode() + b"\x1a",
    "end mark on the last line": lambda text: text.rstrip().encode() + b"\x1a",
    "joined, each with a bom": lambda text: text.replace("\n", "\n\ufeff").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_loads_alike_however_it_was_saved(way):
    assert load(SAVED[way](VERSION_1.decode())) == IN_VERSION_1
    keyed = [Draft(b"a", "Zürich".encode()), Draft(b"b", b"10:30")]
    assert load(SAVED[way]("a:Zürich\nb:10:30\n"), "keyed") == keyed


@pytest.mark.parametrize("value", [b"a\0bcd", b"\0abcd", b'\0\0\0\0\x01{"id": 1}'])
def test_zero_bytes_at_the_start_of_utf_8_input_are_data(value):
    assert load(value + b"\n", "lines") == [Draft(None, value)]


def test_invalid_text_far_into_the_input_is_refused_at_its_line():
    with pytest.raises(Failure, match="Line 50,001: it is not UTF-8"):
        load(b"fine\n" * 50_000 + b"Z\xfcrich\nfine\n", "lines")


@pytest.mark.parametrize("damage", [b"\x00\xd8", b"\xd8\xd8", b"\xe9"])
def test_invalid_utf_16_is_refused(damage):
    with pytest.raises(Failure, match="Line 1: "):
        load("one".encode("utf-16") + damage + "\n".encode("utf-16-le"), "lines")


def test_lines_keep_their_spaces_and_only_the_marker_means_null():
    assert load(b" a: b \nnull\n", "lines") == [Draft(None, b" a: b "), Draft(None, b"null")]
    found = load(b"k=>~\n~=>v\n=>\n", "keyed", separator="=>", null_marker="~")
    assert found == [Draft(b"k", None), Draft(None, b"v"), Draft(b"", b"")]
    assert parse_headers(["a=1=2", "a=", "b"]) == (("a", b"1=2"), ("a", b""), ("b", None))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"id": 1}', "--format lines"),
        (b'{"value":' * 100_000, "not JSON"),
        (b'[{"value": "v"}]', "JSON array"),
        (b"[", "jq -c"),
        (b"# orders", "Remove comments"),
        (b'{"value": "v"},', "the comma"),
        (b'{"kafkatui_export": "1"}', "number of the format version"),
        (b'{"value": {"a": 1}}', "string or null"),
        (b'{"value": "v", "timestamp": 1}', 'no field "timestamp"'),
        (b'{"value": "v", "value": "w"}', '"value" twice'),
        (b'{"value": "v", "partition": -1}', "0 or more"),
        (b'{"value": "v", "partition": true}', "whole number"),
        (b'{"value": "v", "timestamp_ms": 1e99}', "whole number"),
        (b'{"value": "!", "value_encoding": "base64"}', "not valid base64"),
        (b'{"value": "v", "value_encoding": "hex"}', '"utf8" or "base64"'),
        (b'{"value": "\\ud800"}', "surrogate"),
        (b'{"value": "v", "headers": {"a": "b"}}', "must be a list"),
        (b'{"value": "v", "headers": [{"key": "a", "val": "b"}]}', 'no field "val"'),
        (b'{"value": "Z\xfcrich"}', "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_named_by_line_and_cause(line, message):
    with pytest.raises(Failure) as caught:
        load(b'{"value": "fine"}\n\n' + line + b"\n")
    assert str(caught.value).startswith("Line 3: ") and message in str(caught.value)


def test_a_line_without_separator_or_end_is_named(monkeypatch):
    with pytest.raises(Failure, match="Line 2: it has no ':'"):
        load(b"a:1\nb\n", "keyed")
    monkeypatch.setattr("kafkatui.records.lines.LONGEST_LINE", 100)
    with pytest.raises(Failure, match="Line 1: it is longer"):
        load(b"x" * 1000, "lines")


def test_the_quick_ways_in_and_out_agree_with_the_plain_ones():
    dice = random.Random(5)
    pieces = [b"a", b'":', b"\\", b'"', b"\0", b"\xff", "ü😀\u2028".encode()]
    records = [each for _ in range(300) for each in random_records(dice, pieces=pieces)]
    lines = json_lines(records).splitlines()
    assert lines == [json.dumps(to_json(each)) for each in records]
    tried = {
        line: from_exported_lines(Block(range(1), f"{line}\n"), checked=False) for line in lines
    }
    quick = {line: found.rows()[0] for line, found in tried.items() if found}
    assert len(quick) == len(tried)
    assert quick == {line: from_json(json.loads(line)) for line in quick}


def test_a_repeated_field_is_refused_also_in_a_line_as_export_writes_it():
    line = VERSION_1.splitlines()[1].replace(b'"offset"', b'"key": "other", "offset"')
    with pytest.raises(Failure, match='"key" twice'):
        load(line + b"\n")


PLACE = '"topic": "t", "partition": 2, "offset": 9'


@pytest.mark.parametrize(
    "fields",
    [
        '"tstype": "create", "ts": 1000, "broker": 1, "headers": ["h", "1"], "payload": "v"',
        '"timestamp": 1000, "headers": [{"key": "h", "value": "1"}], "value": "v"',
        '"timestamp": "1970-01-01T00:00:01Z", "headers": {"h": "1"}, "content": "v", "keySize": 1',
    ],
    ids=["kcat", "rpk", "Kafka UI"],
)
def test_other_tools_records(fields):
    line = f'{{{PLACE}, "key": "k", {fields}}}'
    assert load(line.encode()) == [Draft(b"k", b"v", (("h", b"1"),), 2, 1000)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"payload": "plain data"}', "For plain JSON use --format lines"),
        (f'{{{PLACE}, "key": "k"}}', "another tool"),
        (f'{{{PLACE}, "payload": {{}}, "value_schema_id": 7}}', "decoded by a schema"),
        (f'{{{PLACE}, "value": "v", "timestamp": "2026-01-01 10:00"}}', "with its zone"),
        (f'{{{PLACE}, "content": "{{}}", "valueSerde": "SchemaRegistry"}}', "decoded by a schema"),
        (f'{{{PLACE}, "key": "k", "timestamp": 1}}', "add null for a tombstone"),
        ('{\n"topic": "t"\n}', "jq -c"),
    ],
)
def test_what_cannot_be_written_as_it_was_is_refused_without_harmful_advice(line, words):
    with pytest.raises(Failure, match=words):
        load(line.encode())
