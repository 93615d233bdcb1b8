"""What each format's bytes become, whether sound, garbled or hostile."""

import json
import random
import struct
import subprocess
import sys
from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
from google.protobuf import any_pb2, struct_pb2

from kafkatui.decoding import limits
from kafkatui.model.problem import Code
from kafkatui.model.records import Record
from tests.rig import batches
from tests.rig.kafka import kafkatui
from tests.rig.schemas import (
    ScriptedRegistry,
    avro_bytes,
    avro_record,
    decoder,
    framed,
    key_of,
    value_of,
)

ID = UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")
ORDER = avro_record(city="string", count="int")
OSLO = {"city": "Oslo", "count": 3}
OSLO_AVRO, OSLO_PROTO = b"\x08Oslo\x06", b"\x0a\x04Oslo\x10\x03"
PROTO = 'syntax = "proto3"; package shop; message Order { string city = 1; int64 count = 2; }'
RICH_PROTO = """syntax = "proto3"; package shop;
    import "google/protobuf/any.proto"; import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
    import "google/protobuf/duration.proto"; import "google/type/date.proto";
    import "confluent/meta.proto"; import "confluent/type/decimal.proto";
    message Rich {
      enum Kind { NONE = 0; BIG = 1; }
      google.protobuf.Any any = 1; google.protobuf.Struct extra = 2;
      google.protobuf.Timestamp at = 3; google.protobuf.Int64Value boxed = 4;
      confluent.type.Decimal total = 5 [(confluent.field_meta) = {doc: "EUR"}];
      google.type.Date day = 6; Kind kind = 7; float ratio = 8; bytes blob = 9; Rich next = 10;
      google.protobuf.Duration took = 11; repeated Kind kinds = 12;
    }"""
DEFAULTS = {"kind": "NONE", "ratio": 0.0, "blob": "", "kinds": []}


@pytest.fixture
def registry():
    with ScriptedRegistry() as server:
        yield server


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def varint(number):
    return avro_bytes("long", number // 2 if number % 2 == 0 else -(number + 1) // 2)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


@pytest.mark.parametrize(
    ("kind", "written", "shown"),
    [
        (logical("bytes", "decimal", precision=30, scale=4), Decimal("-1.1000"), "-1.1000"),
        (logical("bytes", "decimal", precision=30, scale=9), Decimal("1E-9"), "0.000000001"),
        (logical("fixed", "decimal", name="D", size=4, precision=5), Decimal(-12), "-12"),
        (logical("int", "date"), -1, "1969-12-31"),
        (logical("int", "date"), 2**31 - 1, 2**31 - 1),
        (logical("int", "time-millis"), time(1, 2, 3, 4000), "01:02:03.004"),
        (logical("long", "time-micros"), time(23, 59, 59, 1), "23:59:59.000001"),
        (logical("long", "timestamp-millis"), -1, "1969-12-31T23:59:59.999Z"),
        (logical("long", "timestamp-millis"), 2**63 - 1, 2**63 - 1),
        (logical("long", "timestamp-nanos"), 10**9 + 1, "1970-01-01T00:00:01.000000001Z"),
        (logical("long", "local-timestamp-micros"), 1, "1970-01-01T00:00:00.000001"),
        (
            ["null", "string", logical("long", "timestamp-millis")],
            datetime(2024, 2, 29, tzinfo=UTC),
            "2024-02-29T00:00:00.000Z",
        ),
        (logical("string", "uuid"), ID, str(ID)),
        (logical("fixed", "uuid", name="U", size=16), ID.bytes, str(ID)),
        (
            logical("fixed", "duration", name="D", size=12),
            struct.pack("<III", 1, 2, 3),
            {"months": 1, "days": 2, "milliseconds": 3},
        ),
        (logical("long", "made-up"), 5, 5),
        ("bytes", b"\xff\x00", "/wA="),
        ("double", float("nan"), "NaN"),
        ("float", float("-inf"), "-Infinity"),
        ("float", 0.1, 0.1),
        ("float", 3.4028234663852886e38, 3.4028235e38),
        ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B", "B"),
        (
            {"type": "map", "values": {"type": "array", "items": "null"}},
            {"a": [None]},
            {"a": [None]},
        ),
    ],
)
def test_avro_types(registry, kind, written, shown):
    schema = avro_record(it=kind)
    registry.serve(schema)
    decoded = value_of(registry.decoder(), framed(avro_bytes(schema, {"it": written})))
    assert decoded == ("Avro, schema id 7", {"it": shown}, None)


def test_avro_schemas_that_are_no_record_or_have_unsound_defaults(registry):
    lax = {"type": "record", "name": "R", "fields": [{"name": "n", "type": "int", "default": None}]}
    for number, schema in enumerate(('"bytes"', '["null", "long"]', lax), start=1):
        registry.serve(schema, at=f"/schemas/ids/{number}")
    found = [
        value_of(registry.decoder(), framed(b"\x02\x04"[: 3 - n // 3 * 2], n)) for n in (1, 2, 3)
    ]
    assert [each.data for each in found] == ["AgQ=", 2, {"n": 1}]


def doubling(levels):
    """No bytes at all hold 2 ** levels nulls."""
    schema = avro_record("L0", a="null")
    for level in range(1, levels):
        schema = avro_record(f"L{level}", a=schema, b=f"L{level - 1}")
    return schema


BILLION = avro_bytes("long", 10**9) + b"\x00"


@pytest.mark.parametrize(
    ("schema", "payload", "reason"),
    [
        ({"type": "array", "items": "null"}, BILLION, "too many values"),
        ({"type": "array", "items": {"type": "null"}}, BILLION, "too many values"),
        ({"type": "array", "items": avro_record("Empty")}, BILLION, "too many values"),
        (
            {"type": "array", "items": {"type": "fixed", "name": "F", "size": 0}},
            BILLION,
            "too many",
        ),
        ({"type": "array", "items": "null"}, avro_bytes("long", 10_000) + b"\x00", "too many"),
        ({"type": "array", "items": logical("int", "date")}, BILLION + bytes(10**6), "too many"),
        ({"type": "array", "items": "int"}, BILLION, "end too soon"),
        (doubling(40), b"", "too many values"),
        ('"string"', avro_bytes("long", 2**62) + b"abc", "end too soon"),
        ('"long"', b"\xff" * 1_000_000, "do not fit"),
        (avro_record("Self", again="Self"), b"", "levels deep"),
        (avro_record("Link", next=["null", "Link"]), b"\x02" * 1_000_000 + b"\x00", "levels deep"),
        (ORDER, OSLO_AVRO + b"\x00", "1 byte left over"),
        (ORDER, OSLO_AVRO[:-1], "end too soon"),
        (ORDER, b"\x02\xff\x00", "not UTF-8"),
        ('["null", "int"]', b"\x08", "out of range"),
        ('"string"', bytes(limits.LARGEST + 1), "larger than 4"),
        ('{"type": "record"}', b"", "'fields' is missing"),
        ('"Nowhere"', b"", "Nowhere, which is not defined"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_avro_that_stays_raw(registry, schema, payload, reason):
    registry.serve(schema)
    decoded = value_of(registry.decoder(), framed(payload))
    assert decoded.data is None and reason in decoded.problem.message


def test_protobufs_well_known_types(registry):
    registry.serve(RICH_PROTO, "PROTOBUF")
    extra = struct_pb2.Struct()
    extra.update({"a": [1.5, None, {"b": True}]})
    packed = any_pb2.Any(type_url="x/shop.Rich", value=b"\x38\x01")
    unknown = any_pb2.Any(type_url="x/Stranger", value=b"\xff")
    cases = [
        (
            field(1, packed.SerializeToString()),
            {"any": {"@type": "x/shop.Rich", **DEFAULTS, "kind": "BIG"}},
        ),
        (field(1, unknown.SerializeToString()), {"any": {"@type": "x/Stranger", "value": "/w=="}}),
        (field(2, extra.SerializeToString()), {"extra": {"a": [1.5, None, {"b": True}]}}),
        (field(3, b"\x08\x01"), {"at": "1970-01-01T00:00:01Z"}),
        (field(3, b"\x08" + varint(2**60)), {"at": {"seconds": 2**60, "nanos": 0}}),
        (field(4, b""), {"boxed": 0}),
        (field(5, field(1, b"\xfb\x2e") + b"\x18\x02"), {"total": "-12.34"}),
        (field(6, b"\x08\x07"), {"day": {"year": 7, "month": 0, "day": 0}}),
        (b"\x45" + struct.pack("<f", float("nan")), {"ratio": "NaN"}),
        (field(9, b"\xff") + field(99, b""), {"blob": "/w==", "@unknown_fields": [99]}),
        (field(11, b"\x08\x05") + field(12, b"\x01\x09"), {"took": "5s", "kinds": ["BIG", 9]}),
    ]
    for payload, shown in cases:
        assert value_of(registry.decoder(), framed(b"\x00" + payload)).data == DEFAULTS | shown


def test_protobuf_that_stays_raw(registry):
    registry.serve(RICH_PROTO, "PROTOBUF")
    deep = packed = b""
    for _ in range(500):
        deep = field(10, deep)
        packed = field(1, field(1, b"x/shop.Rich") + field(2, packed))
    cases = [
        (b"\x00" + deep, "they are no shop.Rich"),
        (b"\x00" + packed, "levels deep"),
        (b"\x00" + field(12, bytes(600_000)), "too many values"),
        (b"\x00\x4a" + varint(2**40), "they are no shop.Rich"),
        (b"\x00" + field(99, b""), "no field of shop.Rich"),
        (b"\x02\x0a", "no message at the indexes [5]"),
        (b"\x01", "message indexes"),
        (varint(2**30), "message indexes"),
        (b"", "message indexes"),
    ]
    for payload, reason in cases:
        assert reason in value_of(registry.decoder(), framed(payload)).problem.message


def test_message_indexes_and_maps_as_registries_spell_them(registry):
    text = """syntax = "proto3"; message First { int32 a = 1; }
        message Second {
          repeated TagsEntry tags = 1;
          message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; }
          message Inner { int32 b = 1; }
        }"""
    registry.serve(text, "PROTOBUF")
    cases = {
        b"\x00\x08\x05": {"a": 5},
        b"\x02\x02" + field(1, b"\x0a\x01k\x10\x02"): {"tags": {"k": 2}},
        b"\x04\x02\x02\x08\x05": {"b": 5},
        b"\x04\x02\x00\x08\x05": {"b": 5},  # From a writer that does not count the map's entry.
    }
    assert {each: value_of(registry.decoder(), framed(each)).data for each in cases} == cases


def test_json_schema_holds_only_what_json_can(registry):
    registry.serve("{}", "JSON")
    read = registry.decoder()
    numbers = value_of(read, framed(b"[NaN, 1e999, 0.25, 1234567890123456789.01]")).data
    assert numbers == ["NaN", "1e999", 0.25, "1234567890123456789.01"]
    assert value_of(read, framed(b"[" + b"{}," * 500 + b"1]")).data[-1] == 1
    assert "not JSON" in value_of(read, framed(b"{} {}")).problem.message
    for depth in (200, 100_000):
        assert "levels deep" in value_of(read, framed(b"[" * depth + b"]" * depth)).problem.message


COMMIT_KEY = b"\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x02"
COMMIT = {"offset": 41, "leader_epoch": None, "metadata": "m", "commit_timestamp_ms": 9}


def test_commits_of_old_brokers_and_records_of_future_ones():
    read = decoder("__consumer_offsets")
    old = struct.pack(">hqh1sqq", 1, 41, 1, b"m", 9, 10)
    assert value_of(read, old, key=COMMIT_KEY).data == COMMIT | {"expire_timestamp_ms": 10}
    assert (
        value_of(read, struct.pack(">hqih1sq", 3, 41, -1, 1, b"m", 9), key=COMMIT_KEY).data
        == COMMIT
    )
    assert value_of(read, None, key=COMMIT_KEY) is None
    assert (
        "version, 99, is not known" in value_of(read, b"\x00\x63", key=COMMIT_KEY).problem.message
    )
    assert key_of(read, b"\x00\x0b\x00\x01g").data == {"type": "share_group_metadata", "group": "g"}
    assert "type, 99, is not known" in key_of(read, b"\x00\x63\x00\x01g").problem.message


def garbled(dice, data):
    data = bytearray(data)
    for _ in range(dice.randrange(4)):
        at = dice.randrange(len(data) + 1)
        data[at : at + dice.randrange(3)] = dice.randbytes(dice.randrange(3))
    return bytes(data)


def test_garbage_gives_json_or_a_reason(registry):
    dice = random.Random(1)
    rich = avro_record(
        a=["null", "Order"],
        b={"type": "map", "values": "float"},
        c=logical("bytes", "decimal", precision=4, scale=2),
        d=logical("long", "timestamp-micros"),
        e={"type": "enum", "name": "E", "symbols": ["A"]},
        f="boolean",
    )
    registry.serve(rich, at="/schemas/ids/1")
    registry.serve(RICH_PROTO, "PROTOBUF", at="/schemas/ids/2")
    registry.serve("{}", "JSON", at="/schemas/ids/3")
    avro = avro_bytes(
        rich, {"a": None, "b": {"x": 1}, "c": Decimal(1), "d": 5, "e": "A", "f": True}
    )
    proto = field(3, b"\x08\x01") + field(5, b"\x0a\x01\x05\x18\x02") + field(11, b"\x10\x05")
    group = struct.pack(">hh8sihhqi", 3, 8, b"consumer", 1, -1, -1, 5, 0)
    seeds = [
        (registry.decoder(), None, framed(b"", 1), avro),
        (
            registry.decoder(),
            None,
            framed(b"", 2),
            b"\x00" + proto + field(2, b"\x0a\x03\x0a\x01a"),
        ),
        (registry.decoder(), None, framed(b"", 3), b'{"a": [1.5e3, "b"]}'),
        (decoder("__consumer_offsets"), COMMIT_KEY, b"", struct.pack(">hqibqb", 4, 1, 1, 1, 1, 0)),
        (decoder("__consumer_offsets"), b"\x00\x02\x00\x01g", b"", group),
        (decoder("__transaction_state"), b"\x00\x00\x00\x01t", b"", bytes(37)),
    ]
    for read, key, prefix, seed in seeds:
        found = [value_of(read, prefix + garbled(dice, seed), key=key) for _ in range(3000)]
        json.dumps([each.data for each in found], allow_nan=False)
        codes = {each.problem and each.problem.code for each in found}
        assert {None, Code.DAMAGED} <= codes <= {None, Code.DAMAGED, Code.UNSUPPORTED}


@pytest.mark.parametrize(
    ("key_format", "typed", "stored", "shown"),
    [
        ("int", "-2", b"\xff\xff\xff\xfe", -2),
        ("int", str(2**40), (2**40).to_bytes(8), 2**40),
        ("long", "7", (7).to_bytes(8), 7),
        ("uuid", str(ID).upper(), str(ID).encode(), str(ID)),
        ("int", "seven", b"seven", None),
        ("uuid", "seven", b"seven", None),
    ],
)
def test_key_formats(key_format, typed, stored, shown):
    read = decoder(key_format=key_format)
    assert read.key_bytes(typed) == stored
    decoded = key_of(read, stored)
    assert decoded.data == shown and bool(decoded.problem) == (shown is None)


def test_short_integers_and_binary_uuids():
    assert key_of(decoder(key_format="int"), b"\x01\x00").data == 256
    assert key_of(decoder(key_format="uuid"), ID.bytes).data == str(ID)


def test_local_avro_bare_or_framed_with_types_from_other_files(tmp_path):
    files = {
        "order": avro_record(note=["null", "string"], place="geo.Place", country="geo.Country"),
        "Place": avro_record("geo.Place", country="Country"),
        "geo.Country": avro_record("geo.Country", a="int", b="int"),
    }
    for name, schema in files.items():
        (tmp_path / f"{name}.avsc").write_text(json.dumps(schema), "utf-16")
    path = str(tmp_path / "order.avsc")
    read = decoder(value_schema=path, key_schema=path)
    # These bare bytes look like the schema id 2 and no payload.
    bare = b"\x00\x00\x00\x00\x02"
    shown = {"note": None, "place": {"country": {"a": 0, "b": 0}}, "country": {"a": 0, "b": 1}}
    assert value_of(read, bare).data == key_of(read, framed(bare)).data == shown


def test_local_protobuf_from_text_or_descriptors(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/order.proto").write_text(PROTO)
    (tmp_path / "shop/all.proto").write_text(
        """syntax = "proto3"; import "shop/order.proto"; import "google/protobuf/empty.proto";
        message Other { google.protobuf.Empty e = 5; } message Box { shop.Order order = 1; }"""
    )
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "-oall.desc"]
    subprocess.run([*protoc, "shop/order.proto", "shop/all.proto"], cwd=tmp_path, check=True)
    box = field(1, OSLO_PROTO)
    for name in ("shop/all.proto", "all.desc"):
        unnamed = decoder(value_schema=f"{tmp_path}/{name}")
        assert value_of(unnamed, framed(b"\x02\x02" + box)).data == {"order": OSLO}
        assert "Other, Box. Name one" in value_of(unnamed, box).problem.message
        named = decoder(value_schema=f"{tmp_path}/{name}:Order")
        assert value_of(named, OSLO_PROTO).data == OSLO
        assert value_of(named, framed(b"\x02\x08" + OSLO_PROTO)).data == OSLO


@pytest.fixture
def segment(tmp_path):
    values = [framed(OSLO_AVRO), framed(b"x", 8), framed(b"y", 8), b"plain"]
    records = [Record(0, n, 1000, (n + 1).to_bytes(8), each) for n, each in enumerate(values)]
    (tmp_path / "orders-0").mkdir()
    return batches.segment(tmp_path / "orders-0", batches.batch(records)).path


def test_dump_decodes_without_a_broker_and_says_each_reason_once(registry, segment, tmp_path):
    registry.serve(ORDER)
    properties = tmp_path / "client.properties"
    properties.write_text(f"sasl.mechanism=GSSAPI\nschema.registry.url={registry.url}\n")
    command = "dump", segment, "--records", "--command-config", properties, "--key-format", "int"
    plain = kafkatui(*command)
    assert f"1  {json.dumps(OSLO)}" in plain.out and plain.out.count("(schema id 8) 0x") == 2
    assert plain.err.count("does not have") == 1
    rows = kafkatui(*command, "--json").lines[1:]
    assert [row["decoded_key"] for row in rows] == [1, 2, 3, 4]
    assert [row["decoded_value"] for row in rows] == [OSLO, None, None, None]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.avsc", "{", "not JSON"),
        ("a.avsc", '{"type": "array", "items": "x.Item"}', "Put Item.avsc beside it"),
        ("a.avsc:Order", '"int"', "Leave out :Order"),
        ("a.proto", 'syntax = "proto3";\nmessage {', "a.proto:2:9"),
        ("a.proto", 'syntax = "proto3"; import "b.proto";', "b.proto"),
        ("a.proto:Ordre", PROTO, "no message Ordre. It has shop.Order"),
        ("a.txt", PROTO, "no descriptor set"),
        ("a.avsc", None, "no such file"),
    ],
)
def test_a_faulty_schema_file_ends_the_command(segment, tmp_path, name, text, reason):
    if text:
        (tmp_path / name.partition(":")[0]).write_text(text)
    ended = kafkatui("dump", segment, "--records", "--value-schema", tmp_path / name, code=None)
    assert ended.code and not ended.out and reason in ended.err
