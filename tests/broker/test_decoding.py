"""Records from Confluent's serializers, a real registry, and Kafka's own topics."""

import base64
import importlib
import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import IntegerSerializer, MessageField, SerializationContext

from tests.rig.kafka import VERSION, is_before, java, kafkatui, unique
from tests.rig.registry import apicurio
from tests.rig.waiting import until

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
"""The default asks for associations, which Apicurio lacks and does not always answer."""
CITIES = ("Oslo", "Zürich", "Lima")
ID = "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"
PROTOS = {
    "geo/country.proto": 'syntax = "proto3"; package geo; message Country { string code = 1; }',
    "geo/address.proto": """syntax = "proto3"; package geo; import "geo/country.proto";
        message Address { string city = 1; Country country = 2; }""",
    "shop_order.proto": """syntax = "proto3"; package shop;
        import "geo/address.proto"; import "google/protobuf/timestamp.proto";
        message Other { bool unused = 1; }
        message Shop {
          map<string, int32> stock = 1;
          message Order {
            int64 number = 1; geo.Address address = 2; google.protobuf.Timestamp at = 3;
            map<string, int32> items = 4;
          }
        }""",
}


@pytest.fixture(scope="module")
def url():
    with apicurio() as address:
        yield address


@pytest.fixture(scope="module")
def client(url):
    with SchemaRegistryClient({"url": url, "timeout": 30}) as registry:
        yield registry


def address(city):
    return {"city": city, "country": {"code": city[:2]}}


def register(client, name, schema, kind, references=()):
    subject = unique("shared/type")
    text = schema if isinstance(schema, str) else json.dumps(schema)
    client.register_schema(subject, Schema(text, kind, list(references)))
    return [SchemaReference(name, subject, 1)]


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "namespace": "shop", "fields": listed}


def avro(client, _):
    country = register(client, "shop.Country", record("Country", code="string"), "AVRO")
    place = record("Address", city="string", country="shop.Country")
    order = record(
        "Order",
        number="long",
        address="shop.Address",
        total={"type": "bytes", "logicalType": "decimal", "precision": 24, "scale": 2},
        day={"type": "int", "logicalType": "date"},
        at=["null", {"type": "long", "logicalType": "timestamp-micros"}],
        id={"type": "string", "logicalType": "uuid"},
    )
    references = register(client, "shop.Address", place, "AVRO", country)
    total = "1234567890123456789012.30"
    written = {
        "total": Decimal(total),
        "day": date(2024, 2, 29),
        "at": datetime(2024, 2, 29, 1, 2, 3, 456789, UTC),
        "id": UUID(ID),
    }
    shown = {"total": total, "day": "2024-02-29", "at": "2024-02-29T01:02:03.456789Z", "id": ID}
    serializer = AvroSerializer(
        client, Schema(json.dumps(order), "AVRO", references), conf=BY_TOPIC
    )
    return serializer, lambda common: common | written, shown


def json_schema(client, _):
    country = {"type": "object", "properties": {"code": {"type": "string"}}}
    place = {"type": "object", "properties": {"country": {"$ref": "country.json"}}}
    order = {"title": "Order", "type": "object", "properties": {"address": {"$ref": "place.json"}}}
    nested = register(client, "country.json", country, "JSON")
    references = register(client, "place.json", place, "JSON", nested)
    return (
        JSONSerializer(Schema(json.dumps(order), "JSON", references), client, conf=BY_TOPIC),
        dict,
        {},
    )


def protobuf(client, directory):
    for name, text in PROTOS.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", *PROTOS]
    subprocess.run(protoc, cwd=directory, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory)
        order = importlib.import_module("shop_order_pb2").Shop.Order
    more = {"at": {"seconds": 1709168523, "nanos": 5}, "items": {"tea": 2}}
    shown = {"at": "2024-02-29T01:02:03.000000005Z", "items": {"tea": 2}}
    return (
        ProtobufSerializer(order, client, BY_TOPIC),
        lambda common: order(**common, **more),
        shown,
    )


@pytest.mark.parametrize("make", [avro, json_schema, protobuf])
def test_what_confluent_wrote_is_shown_and_found(kafka, url, client, make, tmp_path):
    topic = kafka.topic()
    serializer, build, shown = make(client, tmp_path)
    keys = AvroSerializer(client, '"string"', conf=BY_TOPIC)
    common = [{"number": 2**60 + n, "address": address(city)} for n, city in enumerate(CITIES)]
    records = [
        {
            "key": keys(f"order-{n}", SerializationContext(topic, MessageField.KEY)),
            "value": serializer(build(each), SerializationContext(topic, MessageField.VALUE)),
        }
        for n, each in enumerate(common)
    ]
    kafka.produce(topic, records)
    expected = [each | shown for each in common]

    def values(*options):
        rows = kafka.cli("records", topic, "--json", "--schema-registry", url, *options).lines
        return [row["decoded_value"] for row in rows]

    assert values() == expected
    assert values("--grep", '"city": "Zürich"') == [expected[1]]
    assert values("--where", f"value.number > `{2**60 + 1}`") == [expected[2]]
    assert values("--where", "key == 'order-0' && value.address.country.code == 'Os'") == [
        expected[0]
    ]
    assert values("--key", "order-1") == [expected[1]]

    segment = kafka.node.log_dir / f"{topic}-0" / f"{0:020}.log"
    dumped = kafkatui("dump", segment, "--records", "--json", "--schema-registry", url).lines
    assert [row["decoded_value"] for row in dumped if row["type"] == "record"] == expected

    without = kafka.cli("records", topic)
    number = int.from_bytes(records[0]["value"][1:5])
    assert without.out.count(f"(schema id {number})") == 3 and "--schema-registry" in without.err

    saved = tmp_path / "saved.jsonl"
    kafka.cli("export", topic, "-o", saved, "--schema-registry", url)
    assert "decoded" not in saved.read_text()


def test_proto_text_with_references_and_an_unknown_id(kafka, url, client):
    names = "geo/country.proto", "geo/address.proto"
    country = register(client, names[0], PROTOS[names[0]], "PROTOBUF")
    number = client.register_schema(unique("s"), Schema(PROTOS[names[1]], "PROTOBUF", country))
    topic, payload = kafka.topic(), b"\x00" + b"\x0a\x04Oslo" + b"\x12\x04\x0a\x02Os"
    unknown = b"\x00" + (99_999).to_bytes(4) + payload
    kafka.produce(topic, [unknown, b"\x00" + number.to_bytes(4) + payload])
    raw, known = kafka.cli("records", topic, "--json", "--schema-registry", url).lines
    assert known["decoded_value"] == address("Oslo")
    assert re.match("schema id 99999: .* does not have", raw["value_not_decoded"])
    assert base64.b64encode(unknown).decode() in raw.values()


def test_an_integer_key_is_found_in_its_partition(kafka):
    topic, as_java = kafka.topic(partitions=5), IntegerSerializer()
    records = [{"key": as_java(n), "value": f"v{n}"} for n in (-1, 7, 70_000)]
    kafka.produce(topic, records, partition=-1, config={"partitioner": "murmur2"})
    for number in (-1, 70_000):
        (row,) = kafka.cli("records", topic, "--json", "--key-format=int", f"--key={number}").lines
        assert (row["decoded_key"], row["value"]) == (number, f"v{number}")


def internal(kafka, topic, where):
    rows = kafka.cli("records", topic, "--json", "--where", where).lines
    assert not any("value_not_decoded" in row for row in rows), rows
    return [(row["decoded_key"], row["decoded_value"]) for row in rows]


def test_commits_and_classic_groups(kafka):
    topic = kafka.topic(partitions=2)
    group = kafka.commit(topic, {1: 41})
    with kafka.member(topic, group, {"client.id": "reader"}):
        found = internal(kafka, "__consumer_offsets", f"key.group == '{group}'")
    key, commit = next(each for each in found if each[0]["type"] == "offset_commit")
    assert (key["topic"], key["partition"], commit["offset"]) == (topic, 1, 41)
    (member,) = next(value["members"] for _, value in found if value.get("members"))
    assert (member["client_id"], member["subscription"]) == ("reader", [topic])
    assert member["assignment"] == [{"topic": topic, "partitions": [0, 1]}]


@pytest.mark.skipif(is_before("4.0"), reason=f"Kafka {VERSION} has only classic groups")
def test_groups_of_the_consumer_protocol(kafka):
    topic, group = kafka.topic(partitions=2), unique("group")
    with kafka.member(topic, group, {"group.protocol": "consumer", "client.id": "reader"}):
        found = internal(kafka, "__consumer_offsets", f"key.group == '{group}'")
    last = {key["type"].removeprefix("consumer_group_"): value for key, value in found}
    assert last["member_metadata"]["client_id"] == "reader"
    assert last["member_metadata"]["subscription"] == [topic]
    assert last["metadata"]["epoch"] == last["current_member_assignment"]["member_epoch"] > 0
    for name in ("target_assignment_member", "current_member_assignment"):
        (assigned,) = last[name]["assignment"]
        assert sorted(assigned["partitions"]) == [0, 1]
    metadata = (kafka.node.log_dir / f"{topic}-0" / "partition.metadata").read_text()
    assert assigned["topic_id"] == metadata.split()[-1]


def test_transactions_agree_with_kafkas_dump(kafka):
    topic, name = kafka.topic(), unique("tx")
    producer = Producer({**kafka.client, "transactional.id": name, "transaction.timeout.ms": 54321})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, "a", partition=0)
    producer.commit_transaction(60)

    def completed():
        found = internal(kafka, "__transaction_state", f"key.transactional_id == '{name}'")
        return found[-1][1]["state"] == "CompleteCommit" and [value for _, value in found]

    values = until(completed, "the commit's last record")
    states = [each["state"] for each in values]
    assert states == ["Empty", "Ongoing", "PrepareCommit", "CompleteCommit"]
    assert values[1]["partitions"] == [{"topic": topic, "partitions": [0]}]
    assert {each["timeout_ms"] for each in values} == {54321}
    segment = kafka.node.log_dir / "__transaction_state-0" / f"{0:020}.log"
    theirs = java("DumpLogSegments", "--transaction-log-decoder", "--files", segment).stdout
    lines = [line for line in theirs.splitlines() if name in line]
    for line, value in zip(lines, values, strict=True):
        assert re.search(rf"producerId\W+{value['producer_id']}\b", line)
        assert str(value["update_timestamp_ms"]) in line
    assert '"state": "Ongoing"' in kafkatui("dump", segment, "--records").out
