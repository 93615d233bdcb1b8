"""Finding a record's schema: framings, logins, TLS, and registries that fail."""

import base64
import pickle
import random
import ssl
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from cryptography.hazmat.primitives import serialization

from kafkatui.decoding import registry_client, schema_cache
from kafkatui.model.problem import Code, Failure
from kafkatui.settings import logfile
from kafkatui.settings.options import Options, resolve
from tests.rig import secured
from tests.rig.schemas import ScriptedRegistry, avro_record, decoder, framed, key_of, value_of

HI = b"\x04hi"
SECRET = "hunter2,/@x"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
JAAS = f'org.apache.kafka.common.security.plain.PlainLoginModule required username="me" password="{SECRET}";'  # noqa: E501


@pytest.fixture
def registry():
    with ScriptedRegistry() as server:
        server.serve('"string"')
        yield server


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(schema_cache, "monotonic", lambda: now[0])
    return now


def from_file(tmp_path, text):
    (tmp_path / "client.properties").write_text(text)
    return {"command_config": str(tmp_path / "client.properties")}


def test_without_a_registry_only_plausible_frames_are_named():
    read = decoder()
    assert not read.reveals_text
    decoded = value_of(read, framed(HI))
    assert decoded.source == "schema id 7" and "--schema-registry" in decoded.problem.message
    assert key_of(read, framed(b"\x06abc", 100_001)).source == "schema id 100001"
    for key in ((7).to_bytes(8), (1_700_000_000_000).to_bytes(8), (7).to_bytes(4), b"", b"text"):
        assert key_of(read, key) is None
    for value in (framed(HI, 0), "text".encode("utf-16-be"), framed(HI, 2**31), b"{}"):
        assert value_of(read, value) is None


def test_a_search_must_decode_only_where_something_can_be(registry):
    assert registry.decoder().reveals_text and decoder(key_format="int").reveals_text
    assert decoder("__consumer_offsets").reveals_text
    assert not decoder(properties=("schema.registry.url=mock://test",)).reveals_text


def test_a_long_key_draws_no_complaint_but_a_short_framed_one_is_decoded(registry):
    assert key_of(registry.decoder(), (1_700_000_000_000).to_bytes(8)) is None
    assert key_of(registry.decoder(), framed(HI)).data == "hi"


def test_decoders_share_what_was_fetched(registry):
    for topic in ("a", "b", "a"):
        assert value_of(registry.decoder(topic), framed(HI)).data == "hi"
    assert len(registry.requests) == 1


def test_a_guid_in_a_header_as_confluent_writes_it(registry):
    client = SchemaRegistryClient.new_client({"url": "mock://guids"})
    write = AvroSerializer(
        client, '"string"', conf={"schema.id.serializer": header_schema_id_serializer}
    )
    for part, read in ((MessageField.KEY, key_of), (MessageField.VALUE, value_of)):
        context = SerializationContext("orders", part, [])
        payload = write("hi", context)
        guid = UUID(bytes=context.headers[0][1][1:])
        assert read(decoder(), payload, context.headers).source == f"schema GUID {guid}"
        registry.serve('"string"', at=f"/schemas/guids/{guid}")
        assert read(registry.decoder(), payload, context.headers).data == "hi"


def test_an_id_in_a_header_has_the_message_indexes_with_it(registry):
    registry.serve('syntax = "proto3"; message A {} message B { int32 n = 1; }', "PROTOBUF")
    headers = [("__value_schema_id", b"older"), ("__value_schema_id", framed(b"\x02\x02"))]
    assert value_of(registry.decoder(), b"\x08\x05", headers).data == {"n": 5}
    assert value_of(registry.decoder(), b"plain", headers[:1]) is None


def test_references_that_are_missing_circular_or_name_a_path(registry):
    registry.serve(avro_record(a="A"), at="/schemas/ids/1", A="gone")
    registry.serve(avro_record(a="A"), at="/schemas/ids/2", A="a/b")
    registry.serve(avro_record("A", n="int"), at="/subjects/a%2Fb/versions/1", A="a/b")
    registry.serve("message M {}", "PROTOBUF", "/schemas/ids/3", **{"a/../../b.proto": "a/b"})
    missing, circular, path = (value_of(registry.decoder(), framed(b"\x02", n)) for n in (1, 2, 3))
    assert "does not have version 1 of gone" in missing.problem.message
    assert circular.data == {"a": {"n": 1}}
    assert "cannot be the name" in path.problem.message


def silent(handler):
    handler.server.closing.wait()


def trickling(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
    while not handler.server.closing.wait(0.01):
        handler.wfile.write(b"x")


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (silent, Code.TIMEOUT),
        (trickling, Code.TIMEOUT),
        (lambda handler: None, Code.UNREACHABLE),
        (lambda handler: handler.wfile.write(b"hello\r\n"), Code.PROTOCOL),
        (["a", "page"], Code.PROTOCOL),
        (503, Code.PROTOCOL),
        (302, Code.PROTOCOL),
        (401, Code.AUTHENTICATION),
    ],
)
def test_a_failing_registry_is_asked_once_and_again_later(
    registry, monkeypatch, clock, answer, code
):
    monkeypatch.setattr(registry_client, "TIMEOUT_S", 0.5)
    registry.otherwise = answer
    read = registry.decoder()
    assert {value_of(read, framed(HI, n)).problem.code for n in range(1, 100)} == {code}
    assert [path for path, _ in registry.requests] == ["/schemas/ids/1"]
    clock[0] += schema_cache.RETRY_AFTER_S
    assert value_of(read, framed(HI)).data == "hi"


def test_random_ids_cause_few_lookups_and_hold_up_no_other_topic(registry, clock):
    dice, read = random.Random(1), registry.decoder()
    found = [value_of(read, framed(HI, dice.randrange(8, 2**31))) for _ in range(5000)]
    assert all(each.problem for each in found)
    assert len(registry.requests) == schema_cache.MOST_MISSES
    assert value_of(registry.decoder("other"), framed(HI)).data == "hi"


def test_one_denied_or_unknown_schema_is_remembered_and_spoils_no_other(registry, clock):
    registry.answers["/schemas/ids/1"] = 403
    read = registry.decoder()
    codes = [value_of(read, framed(HI, n)).problem.code for n in (1, 2, 1, 2)]
    assert codes == [Code.NOT_AUTHORIZED, Code.BAD_INPUT] * 2 and len(registry.requests) == 2
    assert value_of(read, framed(HI)).data == "hi"


def test_the_next_url_of_a_list_takes_over(registry):
    with ScriptedRegistry() as busy:
        busy.otherwise = 503
        read = decoder(schema_registry=f"{busy.url}/, {registry.url}")
        assert value_of(read, framed(HI)).data == "hi"
        assert "does not have" in value_of(read, framed(HI, 8)).problem.message
        assert len(busy.requests) == 1


URL = "schema.registry.url=http://{at}\n"
SOURCE = "basic.auth.credentials.source"


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        (URL, None),
        (f"{URL}{SOURCE}=USER_INFO\nbasic.auth.user.info=me:{SECRET}", BASIC),
        (f"{URL}schema.registry.basic.auth.user.info=me:${{env:PW}}", BASIC),
        (f"schema.registry.url=http://me:{SECRET}@{{at}}", BASIC),
        ("schema.registry.url=http://me:hunter2%2C%2F%40x@{at}\n" + f"{SOURCE}=URL", BASIC),
        (f"{URL}{SOURCE}=SASL_INHERIT\nsasl.jaas.config={JAAS}", BASIC),
        (f"{URL}{SOURCE}=SASL_INHERIT\nsasl.username=me\nsasl.password={SECRET}", BASIC),
        (f"{URL}sasl.username=me\nsasl.password={SECRET}", None),
        (f"{URL}bearer.auth.token=hunter2", "Bearer hunter2"),
        (
            f"spring.kafka.properties.{URL}spring.kafka.properties[basic.auth.user.info]=me:${{PW}}",
            BASIC,
        ),
        (
            f"spring.kafka.admin.security.protocol=PLAINTEXT\nspring.kafka.consumer.properties.{URL}"
            f"spring.kafka.consumer.properties.basic.auth.user.info=me:{SECRET}",
            BASIC,
        ),
    ],
)
def test_logins_are_sent_and_never_shown(registry, tmp_path, monkeypatch, text, sent):
    monkeypatch.setenv("PW", SECRET)
    options = from_file(tmp_path, text.replace("{at}", registry.url.removeprefix("http://")))
    registry.otherwise = 401
    logfile.start(tmp_path / "log")
    try:
        assert value_of(decoder(**options), framed(HI)).data == "hi"
        refused = value_of(decoder(**options), framed(HI, 8))
    finally:
        logfile.start(None)
    assert registry.requests[0][1]["Authorization"] == sent
    settings = resolve(Options("127.0.0.1:9092", **options)).decoding
    assert pickle.loads(pickle.dumps(settings)) == settings
    shown = f"{settings!r} {refused!r} {(tmp_path / 'log').read_text()}"
    assert "HTTP 401" in shown and "hunter2" not in shown and BASIC[6:] not in shown


def test_a_token_from_an_oauth_server(registry):
    with secured.token_server() as tokens:
        keys = {
            "credentials.source": "OAUTHBEARER",
            "issuer.endpoint.url": f"{tokens.url}/token",
            "client.id": "inspector",
            "client.secret": secured.CLIENT_SECRET,
            "logical.cluster": "lsrc-1",
        }
        read = registry.decoder(properties=[f"bearer.auth.{k}={v}" for k, v in keys.items()])
        assert value_of(read, framed(HI)).data == "hi"
    headers = registry.requests[0][1]
    assert headers["Authorization"].startswith("Bearer ey")
    assert headers["target-sr-cluster"] == "lsrc-1"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("schema.registry.url=me:hunter2@127.0.0.1", "is no URL"),
        ("schema.registry.url=${env:UNSET_URL}", "UNSET_URL"),
        (f"{URL}basic.auth.user.info=hunter2", "NAME:PASSWORD"),
        (f"{URL}{SOURCE}=VAULT", "URL, USER_INFO or SASL_INHERIT"),
        (f"{URL}bearer.auth.token=hunter2\\nHost: x", "one word"),
    ],
)
def test_faulty_properties_cost_only_the_decoding(registry, tmp_path, text, reason):
    options = from_file(tmp_path, text.replace("http://{at}", registry.url))
    assert resolve(Options("127.0.0.1:9092", **options)).bootstrap
    message = value_of(decoder(**options), framed(HI)).problem.message
    assert reason in message and "hunter2" not in message


def test_the_brokers_oauth_login_is_inherited_as_a_token_only(registry):
    with secured.token_server() as tokens:
        login = [
            "sasl.mechanism=OAUTHBEARER",
            f"sasl.oauthbearer.token.endpoint.url={tokens.url}/token",
            "sasl.oauthbearer.client.id=inspector",
            f"sasl.oauthbearer.client.secret={secured.CLIENT_SECRET}",
        ]
        with pytest.raises(Failure, match="SASL_OAUTHBEARER_INHERIT"):
            registry.decoder(properties=[*login, f"{SOURCE}=SASL_INHERIT"])
        bearer = [*login, "bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT"]
        assert value_of(registry.decoder(properties=bearer), framed(HI)).data == "hi"
    assert [headers["Authorization"][:9] for _, headers in registry.requests] == ["Bearer ey"]


def test_a_faulty_option_is_refused_at_once():
    with pytest.raises(Failure, match="is no URL"):
        resolve(Options(schema_registry="127.0.0.1:8081"))
    with pytest.raises(Failure, match="not both"):
        resolve(Options(key_schema="a.avsc", key_format="int"))


def test_the_option_wins_over_the_profile_and_that_over_the_file(tmp_path):
    from_file(tmp_path, "bootstrap.servers=127.0.0.1:1\nschema.registry.url=http://127.0.0.1:1")
    (tmp_path / "profiles.toml").write_text(
        '[profiles.p]\ncommand_config = "client.properties"\nkey_format = "uuid"\n'
        'schema_registry = ["http://127.0.0.1:2", "http://127.0.0.1:3"]\n'
        'value_schema = "a.proto:shop.Order"'
    )
    chosen = resolve(Options(profile="p")).decoding
    assert [each.url[-1] for each in chosen.registry.servers] == ["2", "3"]
    assert chosen.value_schema.path == str(tmp_path / "a.proto")
    assert (chosen.value_schema.message, chosen.key_format) == ("shop.Order", "uuid")
    given = Options(profile="p", schema_registry="http://127.0.0.1:4", key_schema="k.avsc")
    chosen = resolve(given).decoding
    assert [each.url[-1] for each in chosen.registry.servers] == ["4"] and not chosen.key_format


def test_mutual_tls_in_either_spelling(tmp_path):
    authority = secured.certificate("authority")
    (tmp_path / "ca").write_bytes(authority[1].public_bytes(secured.PEM))
    key, signed = secured.certificate("localhost", authority)
    form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    own = tmp_path / "own"
    own.write_bytes(key.private_bytes(secured.PEM, *form) + signed.public_bytes(secured.PEM))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca")
    context.load_cert_chain(own)
    context.verify_mode = ssl.CERT_REQUIRED
    with ScriptedRegistry(context) as registry:
        registry.serve('"string"')

        def decoded(prefix="schema.registry.ssl", **files):
            given = [f"{prefix}.{kind}.location={tmp_path / name}" for kind, name in files.items()]
            return value_of(registry.decoder(properties=given), framed(HI))

        assert decoded(truststore="ca", keystore="own").data == "hi"
        assert decoded(ca="ca", certificate="own", key="own").data == "hi"
        assert "is not trusted" in decoded("ssl", truststore="ca", keystore="own").problem.message
        assert decoded(truststore="ca").problem.code in (Code.TLS, Code.UNREACHABLE)
